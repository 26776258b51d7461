//! What is read of tags, held against git itself.

use testsieve_git::Repo;
use testsieve_test_support::Project;

fn tagged(tags: &[&str]) -> (Project, Repo) {
    let project = Project::with_files(&[("a", "")]);
    for tag in tags {
        project.sh(&format!("git tag {tag}; git commit -q --allow-empty -m Next"));
    }
    let repo = Repo::open_isolated(&project.root).unwrap();
    (project, repo)
}

#[test]
fn a_tag_describes_a_commit_only_with_gits_own_count() {
    let (project, repo) = tagged(&["v1.0", "fw-2.1"]);
    let head = repo.head().unwrap().unwrap();
    assert!(project.sh("git describe --tags").stdout.starts_with("fw-2.1-1-g"));
    assert_eq!(repo.describing_tag("lamp fw-2.1", 1, head), Some("fw-2.1"));
    assert_eq!(repo.describing_tag("lamp 2.1", 1, head), Some("2.1"));
    assert_eq!(repo.describing_tag("1.0", 2, head), Some("1.0"));
    assert_eq!(repo.describing_tag("fw-2.1", 2, head), None);
    assert_eq!(repo.describing_tag("fw-2.2", 1, head), None);
}

#[test]
fn the_nearest_tags_leave_out_old_ones_and_other_branches() {
    let (project, repo) = tagged(&["a", "b", "c", "d"]);
    project.sh("git tag elsewhere $(git commit-tree -m Aside -p HEAD HEAD^{tree})");
    assert_eq!(repo.nearest_tags(), ["d", "c", "b"]);
}
