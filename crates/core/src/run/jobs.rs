//! Deals suites to starts of Robot.

use std::collections::{BTreeMap, BTreeSet};

use super::Task;

/// Indices of the tasks that one Robot process runs, in order.
pub type Job = Vec<usize>;

/// With no durations yet, the number of tests stands in.
pub fn weight(task: &Task) -> f64 {
    task.seconds + task.tests.len() as f64 * 1e-3
}

/// Each suite is a job of its own, so that its result is safe as soon as it ends. Suites below a
/// shared setup, which may flash a device, go together in at most one job for each rig.
pub fn deal(tasks: &[Task], rigs: usize, keep_order: bool) -> Vec<Job> {
    let weight_of = |job: &Job| job.iter().map(|task| weight(&tasks[*task])).sum::<f64>();
    let total: f64 = tasks.iter().map(weight).sum();
    let mut groups: BTreeMap<_, Job> = BTreeMap::new();
    for (index, task) in tasks.iter().enumerate() {
        let exclusive = (rigs > 1).then_some(&task.exclusive);
        let setup = task.shared_setup.as_ref().ok_or(index);
        groups.entry((setup, &task.needs, exclusive)).or_default().push(index);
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
    jobs.iter_mut().for_each(|job| job.sort_unstable());
    jobs.sort();
    if rigs > 1 && !keep_order {
        // Likely failures keep their rank. The others only have to end soon.
        let key = |job: &Job| match job.iter().any(|task| tasks[*task].suspect) {
            true => f64::INFINITY,
            false => weight_of(job),
        };
        jobs.sort_by(|a, b| key(b).total_cmp(&key(a)));
    }
    jobs
}
