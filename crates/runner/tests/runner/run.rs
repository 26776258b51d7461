use std::collections::BTreeSet;

use testsieve_config::Retry;
use testsieve_core::suite::{Outcome, TestResult};
use testsieve_runner::schedule::{
    Ending, Finished, Job, Next, Pool, RobotOptions, Rules, State, Task, TaskTest, Worker,
};

fn some_of(random: &mut fastrand::Rng, names: &[&str], one_in: u8) -> BTreeSet<String> {
    names.iter().filter(|_| random.u8(..one_in) == 0).map(ToString::to_string).collect()
}

#[test]
fn random_pools_end_and_account_for_every_test() {
    for seed in 0..500 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let tasks: Vec<Task> = (0..random.usize(1..12))
            .map(|suite| Task {
                machines: Default::default(),
                suite,
                path: suite.to_string(),
                tests: vec![TaskTest::default()],
                seconds: random.f64(),
                suspect: random.u8(..5) == 0,
                exclusive: some_of(random, &["x", "y"], 4),
                needs: some_of(random, &["oven"], 6),
                shared_setup: some_of(random, &["a", "b"], 3).pop_first(),
                after: BTreeSet::new(),
                is_numbered: random.bool(),
            })
            .collect();
        let workers: Vec<Worker> = (0..random.usize(1..5))
            .map(|_| Worker { has: some_of(random, &["oven"], 2), ..Worker::default() })
            .collect();
        let retry = [Retry::Never, Retry::OnFailure, Retry::Always][random.usize(..3)];
        let rules = Rules { retry, retries: 2, max_failures: None, keep_order: false };
        let mut pool = Pool::new(&tasks, &workers, rules);

        let (mut running, mut done): (Vec<Option<Job>>, _) =
            (vec![None; workers.len()], vec![false; workers.len()]);
        let (mut broken, mut runs) = (BTreeSet::new(), vec![Vec::new(); tasks.len()]);
        for attempt in 0.. {
            assert!(attempt < 10_000, "seed {seed} does not end");
            let Some(worker) = random
                .choice((0..workers.len()).filter(|worker| !done[*worker]).collect::<Vec<_>>())
            else {
                break;
            };
            let Some(job) = running[worker].take() else {
                match pool.next(worker) {
                    Next::Run(job) => running[worker] = Some(job),
                    next => done[worker] = next == Next::Done,
                }
                let held = |job: &Job| {
                    job.iter().flat_map(|task| &tasks[*task].exclusive).collect::<BTreeSet<_>>()
                };
                let all: Vec<_> = running.iter().flatten().flat_map(held).collect();
                assert_eq!(all.len(), all.iter().collect::<BTreeSet<_>>().len(), "seed {seed}");
                continue;
            };
            assert!(
                !broken.contains(&worker)
                    && job.iter().all(|task| tasks[*task].needs.is_subset(&workers[worker].has))
            );
            let rig_fault = random.u8(..12) == 0;
            broken.extend(rig_fault.then_some(worker));
            let result = |task: &usize| {
                let outcome = if random.u8(..3) == 0 { Outcome::Fail } else { Outcome::Pass };
                runs[*task].extend((!rig_fault).then_some(outcome));
                (
                    *task,
                    Some(0),
                    (0, 0),
                    TestResult {
                        name: String::new(),
                        outcome,
                        seconds: 0.0,
                        message: String::new(),
                        started: String::new(),
                    },
                )
            };
            let results = job.iter().map(result).collect();
            pool.finish(Finished {
                job,
                attempt,
                worker,
                ending: Ending::Complete,
                rig_fault,
                results,
            });
        }

        let outcomes = pool.outcomes(|_| (String::new(), false));
        assert_eq!(outcomes.len(), tasks.len());
        for ((task, runs), outcome) in tasks.iter().zip(runs).zip(outcomes) {
            let wanted = match retry {
                Retry::Always => 3,
                Retry::OnFailure => {
                    runs.iter().position(|run| *run == Outcome::Pass).map_or(3, |at| at + 1)
                }
                _ => 1,
            };
            let has_rig = (0..workers.len())
                .any(|at| !broken.contains(&at) && task.needs.is_subset(&workers[at].has));
            assert!(runs.len() == wanted || (!has_rig && runs.len() < wanted), "seed {seed}");
            let failed = runs.last() == Some(&Outcome::Fail)
                || (retry == Retry::Always && runs.contains(&Outcome::Fail));
            let state = if runs.is_empty() {
                State::NotRun
            } else if failed {
                State::Failed
            } else {
                State::Passed
            };
            assert_eq!(outcome.state, state, "seed {seed}");
        }
    }
}

#[test]
fn robot_options_are_known_in_each_spelling() {
    let sort = |line: &str| RobotOptions::sort(line, [], |_| None).unwrap();
    for line in ["-v A:1", "-vA:1", "--variable A:1", "--Variable=A:1"] {
        assert_eq!(sort(line).variables, [("A".into(), "1".into())], "{line}");
    }
    let options = sort(
        "--output-dir out --loglevel DEBUG --log l.html --incl smoke --variablef v.py --exitonfailure",
    );
    assert_eq!((options.output_dir.as_deref(), options.filters), (Some("out"), true));
    assert_eq!(options.rebot, ["--log", "l.html"]);
    assert_eq!(
        options.robot.join(" "),
        "--loglevel DEBUG --include smoke --variablefile v.py --exitonfailure"
    );
    assert_eq!(options.files, ["v.py"]);
    assert!(RobotOptions::sort("", ["-d".into()], |_| None).is_err());
}

#[test]
fn an_argument_file_may_be_named_twice_but_not_within_itself() {
    let reads = std::cell::Cell::new(0);
    let read = |name: &str| {
        reads.set(reads.get() + 1);
        Some(match name {
            "twice" => "-A plain\n-A plain".into(),
            "circle" => "-A plain\n-A back".into(),
            "back" => "-A circle".into(),
            _ => "-v A:1".into(),
        })
    };
    let cause = RobotOptions::sort("-A circle", [], read).unwrap_err();
    assert_eq!((&*cause, reads.get()), ("the argument file circle includes itself", 4));
    assert_eq!(RobotOptions::sort("-A twice -A twice", [], read).unwrap().variables.len(), 4);
}

#[test]
fn random_pools_put_predecessors_first_and_start_numbered_suites_in_order() {
    for seed in 0..1000 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (has_after, has_trouble) = (seed % 2 == 0, seed % 4 == 0);
        let tasks: Vec<Task> = (0..random.usize(1..10))
            .map(|suite| Task {
                suite,
                tests: vec![TaskTest::default()],
                seconds: random.f64(),
                exclusive: some_of(random, &["x"], 4),
                needs: some_of(random, &["oven"], 6),
                after: (0..suite).filter(|_| has_after && random.u8(..4) == 0).collect(),
                is_numbered: random.bool(),
                ..Task::default()
            })
            .collect();
        let oven = |rig| BTreeSet::from_iter((rig == 0).then(|| "oven".to_owned()));
        let workers: Vec<Worker> = (0..random.usize(1..4))
            .map(|rig| Worker { has: oven(rig), ..Worker::default() })
            .collect();
        let retry = if has_trouble {
            *random.choice(&[Retry::OnFailure, Retry::Always]).unwrap()
        } else {
            Retry::Never
        };
        let rules = Rules { retry, retries: 2, max_failures: None, keep_order: false };
        let mut pool = Pool::new(&tasks, &workers, rules);
        let (mut running, mut started) = (vec![None::<Job>; workers.len()], Vec::new());
        let mut asking = Vec::from_iter(0..workers.len());
        for attempt in 0.. {
            assert!(attempt < 10_000, "seed {seed} does not end");
            let Some(&worker) = random.choice(&asking) else { break };
            let Some(job) = running[worker].take() else {
                match pool.next(worker) {
                    Next::Run(job) => {
                        for (at, task) in job.iter().enumerate() {
                            assert!(tasks[*task].after.iter().all(|it| job[..at].contains(it)));
                        }
                        started.extend(job.iter().copied().filter(|it| tasks[*it].is_numbered));
                        running[worker] = Some(job);
                    }
                    Next::Done => asking.retain(|other| *other != worker),
                    Next::Wait => {}
                }
                continue;
            };
            let is_broken = has_trouble && random.u8(..4) == 0;
            let ending = if is_broken { Ending::Broken("crash".into()) } else { Ending::Complete };
            let results = job.iter().map(|task| {
                let fails = has_trouble && random.u8(..4) == 0;
                let outcome = if fails { Outcome::Fail } else { Outcome::Pass };
                let [name, message, started] = [const { String::new() }; 3];
                (
                    *task,
                    Some(0),
                    (0, 0),
                    TestResult { name, outcome, seconds: 0.0, message, started },
                )
            });
            let results = results.collect();
            pool.finish(Finished { job, attempt, worker, ending, rig_fault: false, results });
        }
        assert!(has_after || started.is_sorted(), "seed {seed}: {started:?}");
        let outcomes = pool.outcomes(|_| (String::new(), false));
        assert!(has_trouble || outcomes.iter().all(|test| test.state == State::Passed), "{seed}");
    }
}
