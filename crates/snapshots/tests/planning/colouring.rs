//! Where each machine has a component of its own and many runs, a plan colours the graph of their
//! conflicts. On these graphs the relaxation needs fewer colours, so it proves nothing.

use std::time::Duration;

use testsieve_config::SnapshotFile;
use testsieve_snapshots::Problem;

fn colours(nodes: usize, are_joined: impl Fn(usize, usize) -> bool) -> usize {
    let mut text = String::from("snapshot-cost = 20\nimages.bare = []\n");
    for node in 0..nodes {
        let rivals = (0..nodes).filter(|other| are_joined(node, *other));
        let rivals = Vec::from_iter(rivals.map(|other| format!("c{other}")));
        text += &format!(
            "components.c{node} = {{ cost = 1, conflicts = {rivals:?} }}
             machines.m{node} = ['c{node}']
             tests.t{node} = {{ runs = 1000, machines.m{node} = 1 }}\n"
        );
    }
    let plan = Problem::of_file(&SnapshotFile::parse("graph", &text).unwrap()).plan(Duration::MAX);
    assert!(plan.optimal);
    assert_eq!(plan.cost, (20 * plan.snapshots.len() + nodes) as f64);
    plan.snapshots.len()
}

#[test]
fn a_ring_of_fifteen_takes_three_snapshots() {
    assert_eq!(colours(15, |one, other| (one + 1) % 15 == other), 3);
}

#[test]
fn the_groetzsch_graph_takes_four() {
    let are_joined = |one: usize, other: usize| match (one, other) {
        (..10, ..5) => [1, 4].contains(&((one + 5 - other) % 5)),
        (10, 5..10) => true,
        _ => false,
    };
    assert_eq!(colours(11, are_joined), 4);
}
