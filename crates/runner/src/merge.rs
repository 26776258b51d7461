//! One output, log and report from all attempts, by the real rebot.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use testsieve_api::Output;
use testsieve_core::{path, time};

use crate::launcher::Launcher;
use crate::process::{self, POLL};
use crate::{ATTEMPTS, Run, Summary, suite_launcher};

const MODIFIER: &str = include_str!("../python/testsieve_merged.py");

pub struct Merger<'a> {
    run: &'a Run<'a>,
    rebot: Option<Launcher<'a>>,
}

impl<'a> Merger<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        let command = run.profile.rebot.clone().or_else(|| rebot_beside(run.profile.robot()));
        let options = [&["--output".into(), "output.xml".into()], &run.options.rebot[..]].concat();
        Self { run, rebot: command.map(|command| Launcher::new(run, "rebot", command, &options)) }
    }

    pub fn warm_up_when(&mut self, is_time: impl Fn() -> bool) {
        while !is_time() {
            std::thread::sleep(POLL * 4);
        }
        self.rebot.iter_mut().for_each(Launcher::warm_up);
    }

    pub fn merge(mut self, summary: &Summary) -> Result<()> {
        let run = self.run;
        ensure!(!run.signals.demand_stop(), "the run was stopped at once");
        let modifier = run.scratch.join("testsieve_merged.py");
        let mut arguments = format!("--outputdir {}\n--nostatusrc\n", run.output_dir.display());
        let mut launcher = if run.tasks.is_empty() {
            // Jenkins's Robot step fails without an output.
            let own = run.host.arguments(&[], &run.workers[0], &run.scratch.join(crate::HELPER))?;
            let is_launched = suite_launcher::words(&run.profile.robot(), run.root).is_some();
            // A launcher needs a suite. The `robot` that stands in must not pass for its Python.
            let lines = own.lines().filter(|line| !(is_launched && line.starts_with("--listener")));
            arguments.extend(lines.flat_map(|line| [line, "\n"]));
            let robot = if is_launched { vec!["robot".into()] } else { run.profile.robot() };
            Launcher::new(run, "empty", robot, &run.options.rebot)
        } else {
            ensure!(!summary.outputs.is_empty(), "Robot left no output");
            fs::write(&modifier, MODIFIER)?;
            let again = has_namesakes(summary).then(|| in_order_of_suites(summary));
            let again: Vec<_> = again.into_iter().flatten().collect();
            fs::write(run.scratch.join("merge_again.json"), serde_json::to_vec(&again)?)?;
            arguments += &format!(
                "--merge\n--processemptysuite\n--prerebotmodifier {}\n",
                modifier.display()
            );
            arguments.extend(
                in_order_of_suites(summary).map(|file| testsieve_robot::literal_glob(file) + "\n"),
            );
            self.rebot.take().context("set `rebot` under [run] to go with `robot`")?
        };
        let (file, log) =
            (run.scratch.join("merge.args"), run.output_dir.join(ATTEMPTS).join("merge.txt"));
        fs::write(&file, arguments)?;
        let go_on = || !run.signals.demand_stop();
        let mut status = launcher.start(&file, &log)?.wait_while(go_on)?;
        if status.is_some_and(process::was_terminated) {
            launcher.shield();
            status = launcher.start(&file, &log)?.wait_while(go_on)?;
        }
        if run.tasks.is_empty() && launcher.is_wrapper {
            record_version(run);
        }
        match status {
            Some(status) if status.success() => Ok(()),
            Some(status) => bail!("it ended with {status}{}", process::last_words(&log)),
            None => bail!("the run was stopped at once"),
        }
    }
}

/// Only an output tells which Robot a wrapper starts, and every skip rests on that.
fn record_version(run: &Run) {
    let named = run.options.rebot.windows(2).rfind(|pair| pair[0] == "--output");
    let name = named.map_or("output.xml", |pair| &pair[1]);
    let (file, now) = (run.output_dir.join(name), time::micros(SystemTime::now()));
    let read = |content| Output::read(&file.to_string_lossy(), now, content).ok();
    if let Some(output) = fs::File::open(&file).ok().and_then(read) {
        run.host.record(output, &run.workers[0]);
    }
}

/// rebot takes tests or suites of one name for attempts of each other.
fn has_namesakes(summary: &Summary) -> bool {
    let (mut tests, mut suites) = (HashSet::new(), HashMap::new());
    summary.tests.iter().any(|test| {
        !tests.insert(&test.test)
            || *suites.entry(&test.suite).or_insert(&test.source) != &test.source
    })
}

/// Later attempts replace earlier ones, and suites are listed in the order that they are merged.
fn in_order_of_suites(summary: &Summary) -> impl Iterator<Item = &std::path::Path> {
    let mut first_tries = HashMap::new();
    for test in &summary.tests {
        for (round, tried) in test.attempts.iter().enumerate() {
            let place =
                first_tries.entry(tried.attempt).or_insert((round, test.source.to_lowercase()));
            place.0 = place.0.max(round);
        }
    }
    let mut outputs: Vec<_> = summary.outputs.iter().collect();
    outputs.sort_by_key(|(attempt, _)| {
        first_tries.get(*attempt).map(|(round, source)| match round {
            0 => (0, source.clone()),
            _ => (**attempt, String::new()),
        })
    });
    outputs.into_iter().map(|(_, file)| file.as_path())
}

/// The command with `rebot` where it names `robot`.
fn rebot_beside(mut words: Vec<String>) -> Option<Vec<String>> {
    let Some(at) = words.iter().rposition(|word| path::stem(word) == "robot") else {
        return Some(vec!["rebot".into()]);
    };
    words.truncate(at + 1);
    let name = words[at].rfind("robot")?;
    let is_module = at > 0 && words[at - 1] == "-m";
    words[at].replace_range(name..name + 5, if is_module { "robot.rebot" } else { "rebot" });
    Some(words)
}
