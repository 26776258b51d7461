use testsieve_history::overview::{Overview, SetCounts, Turnaround};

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
    let mut all: Vec<(&str, Turnaround)> = Vec::new();
    for overview in &overviews {
        let last = all
            .iter()
            .rfind(|(revision, _)| *revision == overview.revision)
            .map(|(_, own)| own.clone());
        let own = Turnaround::with(last, overview);
        match all.iter_mut().find(|(_, known)| known.from == own.from) {
            Some((_, known)) => *known = own,
            None => all.push((&overview.revision, own)),
        }
    }
    let ended = all.iter().filter(|(_, own)| own.waiting.is_empty());
    let seconds: Vec<i64> = ended.map(|(_, own)| (own.to - own.from) / 1_000_000).collect();
    assert_eq!(seconds, [450, 0, 700]);
}
