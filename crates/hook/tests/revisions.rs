//! Git's notations for a range, held against git itself.

use testsieve_git::Repo;
use testsieve_hook::Span;
use testsieve_test_support::Project;

#[test]
fn a_branch_is_compared_with_the_commit_at_which_it_left_its_base() {
    let project = Project::with_files(&[("a", "")]);
    project.sh("git branch base; git checkout -qb topic; git commit -q --allow-empty -m Topic
        git checkout -q base; git commit -q --allow-empty -m Later; git checkout -q topic");
    let repo = Repo::open_isolated(&project.root).unwrap();
    let id = |command: &str| project.sh(&format!("git {command}")).stdout.trim().to_owned();
    let (fork, base, topic) =
        (id("merge-base base topic"), id("rev-parse base"), id("rev-parse topic"));
    for (typed, from, to) in [
        ("base", &fork, None),
        ("base...topic", &fork, Some(&topic)),
        ("base...", &fork, Some(&topic)),
        ("base..topic", &base, Some(&topic)),
    ] {
        let span = Span::parse(&repo, typed).unwrap();
        assert_eq!(
            (&span.from.to_string(), span.to.map(|it| it.to_string()).as_ref()),
            (from, to),
            "{typed}"
        );
    }
    assert!(Span::parse(&repo, "nowhere").is_err());
}
