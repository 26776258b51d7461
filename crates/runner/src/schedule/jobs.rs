//! Deals suites to starts of Robot.

use std::collections::{BTreeMap, BTreeSet};

use super::{Task, Worker};

/// Indices of the tasks that one Robot process runs, in order.
pub type Job = Vec<usize>;

/// With no durations yet, the number of tests stands in.
pub fn weight(task: &Task) -> f64 {
    task.seconds + task.tests.len() as f64 * 1e-3
}

/// The tasks of `job`, and all that must run before them.
pub fn with_predecessors(tasks: &[Task], mut job: Job) -> Job {
    let mut all = BTreeSet::new();
    while let Some(task) = job.pop() {
        if all.insert(task) {
            job.extend(&tasks[task].after);
        }
    }
    all.into_iter().collect()
}

/// The earlier tasks that some task of `job` has to run after.
pub fn predecessors_in(tasks: &[Task], job: impl Iterator<Item = usize>) -> BTreeSet<usize> {
    job.flat_map(|task| tasks[task].after.range(..task)).copied().collect()
}

/// Why tasks share a start of Robot.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Bond<'a> {
    Alone(usize),
    Setup(&'a str),
    /// With these predecessors; `None` on a single rig, where all followers share theirs.
    After(Option<&'a BTreeSet<usize>>),
}

/// Each suite is a job of its own, so that its result is safe as soon as it ends. Suites below a
/// shared setup, which may flash a device, go together in at most one job for each rig. So do those
/// that come after the same suites, which each of their jobs begins with.
pub fn deal(tasks: &[Task], workers: &[Worker], keep_order: bool) -> Vec<Job> {
    let rigs = workers.len();
    let weight_of = |job: &Job| job.iter().map(|task| weight(&tasks[*task])).sum::<f64>();
    let total: f64 = tasks.iter().map(weight).sum();
    let has_rig = |task: &usize| {
        let job = with_predecessors(tasks, vec![*task]);
        workers.iter().any(|rig| job.iter().all(|task| tasks[*task].needs.is_subset(&rig.has)))
    };
    let (possible, stranded): (Job, Job) = (0..tasks.len()).partition(has_rig);
    let carried = predecessors_in(tasks, possible.iter().copied());
    let followers = possible.iter().filter(|task| !tasks[**task].after.is_empty());
    let chained = Vec::from_iter(followers.chain(&carried).map(|task| &tasks[*task]));
    let chained_setups = BTreeSet::from_iter(chained.iter().flat_map(|it| &it.shared_setup));
    let chain_is_numbered = chained.iter().any(|task| task.is_numbered);
    // On a single rig, these could not keep their order from outside the followers' job.
    let is_entangled = |task: &Task| {
        (task.is_numbered && chain_is_numbered)
            || task.shared_setup.as_ref().is_some_and(|setup| chained_setups.contains(setup))
    };
    let mut groups: BTreeMap<_, Job> = BTreeMap::new();
    for index in possible.into_iter().filter(|task| !carried.contains(task)) {
        let task = &tasks[index];
        let bond = match &task.shared_setup {
            _ if !task.after.is_empty() => Bond::After((rigs > 1).then_some(&task.after)),
            _ if rigs == 1 && is_entangled(task) => Bond::After(None),
            Some(setup) => Bond::Setup(setup),
            None => Bond::Alone(index),
        };
        let [needs, exclusive] = [&task.needs, &task.exclusive].map(|it| (rigs > 1).then_some(it));
        groups.entry((bond, needs, exclusive)).or_default().push(index);
    }
    let mut jobs: Vec<Job> = Vec::new();
    for ((_, _, exclusive), mut group) in groups {
        // Half a rig's share or less is small enough to even out against other jobs.
        let wanted = (2.0 * rigs as f64 * weight_of(&group) / total).ceil() as usize;
        let most = if exclusive.is_none_or(BTreeSet::is_empty) { rigs.min(group.len()) } else { 1 };
        let mut shares = vec![(0.0, Job::new()); wanted.clamp(1, most.max(1))];
        group.sort_by(|a, b| weight(&tasks[*b]).total_cmp(&weight(&tasks[*a])));
        for task in group {
            if let Some(lightest) = shares.iter_mut().min_by(|a, b| f64::total_cmp(&a.0, &b.0)) {
                lightest.0 += weight(&tasks[task]);
                lightest.1.push(task);
            }
        }
        jobs.extend(shares.into_iter().map(|(_, job)| job));
    }
    jobs.extend(stranded.into_iter().map(|task| vec![task]));
    let mut jobs = Vec::from_iter(jobs.into_iter().map(|job| with_predecessors(tasks, job)));
    jobs.sort();
    if rigs > 1 && !keep_order {
        // Likely failures keep their rank. The others only have to end soon.
        let key = |job: &Job| match job.iter().any(|task| tasks[*task].suspect) {
            true => f64::INFINITY,
            false => weight_of(job),
        };
        let numbered = Vec::from_iter(jobs.iter().filter(|job| is_numbered(tasks, job)).cloned());
        jobs.sort_by(|a, b| key(b).total_cmp(&key(a)));
        let places = jobs.iter_mut().filter(|job| is_numbered(tasks, job));
        places.zip(numbered).for_each(|(place, job)| *place = job);
    }
    jobs
}

/// Such jobs start in their order.
pub fn is_numbered(tasks: &[Task], job: &Job) -> bool {
    job.last().is_some_and(|task| tasks[*task].is_numbered)
}
