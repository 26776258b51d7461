use testsieve_core::overview::{Overview, SetCounts, turnarounds};

/// Each set with how many of its tests were to run, and how many still are. Times are seconds.
fn selection(revision: &str, (from, to): (i64, i64), sets: &[(&str, usize, usize)]) -> Overview {
    let set = |&(set, run, owed): &(&str, usize, usize)| SetCounts {
        set: set.into(),
        run,
        owed,
        ..SetCounts::default()
    };
    let (selected_at, active_at) = (from * 1_000_000, to * 1_000_000);
    Overview {
        revision: revision.into(),
        selected_at,
        active_at,
        sets: sets.iter().map(set).collect(),
        ..Overview::default()
    }
}

#[test]
fn a_turnaround_runs_from_the_planning_selection_to_the_last_result() {
    let overviews = [
        selection("a", (0, 0), &[("radio", 2, 2), ("power", 1, 1)]),
        selection("skipped", (5, 5), &[("radio", 0, 0)]),
        selection("a", (60, 300), &[("radio", 2, 0)]),
        selection("a", (400, 450), &[("power", 1, 0)]),
        selection("a", (900, 900), &[("radio", 0, 0)]),
        selection("abandoned", (950, 950), &[("radio", 2, 2)]),
        selection("a", (5000, 5700), &[("radio", 2, 0), ("power", 1, 0)]),
    ];
    let seconds: Vec<f64> =
        turnarounds(overviews.into_iter()).into_iter().map(|(_, seconds)| seconds).collect();
    assert_eq!(seconds, [450.0, 0.0, 700.0]);
}
