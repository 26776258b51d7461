//! Several commands at once in one checkout.

use testsieve_test_support::{Project, Ran};

use crate::scene::*;

fn at_once<const N: usize>(project: &Project, scripts: [&str; N]) -> [Ran; N] {
    std::thread::scope(|scope| {
        scripts
            .map(|script| scope.spawn(move || project.try_sh(script)))
            .map(|ran| ran.join().unwrap().ok())
    })
}

#[test]
fn two_products_are_built_at_once_into_a_new_ledger() {
    let project = built();
    for _ in 0..4 {
        project.sh("rm -r .git/testsieve out");
        for ran in at_once(&project, ["testsieve build -p image", "testsieve build -p plain"]) {
            assert_eq!(ran.stderr, "");
        }
    }
    for product in ["image", "plain"] {
        pass(&project, product);
    }
    project.sh("echo -O2 > flags.txt");
    assert_eq!([project.owed_sets("image"), project.owed_sets("plain")], [BOTH, BOTH]);
}

#[test]
fn two_builds_of_one_product_do_not_pass_for_the_one_that_ends_last() {
    const WAIT: &str =
        "wait_for() { for _ in $(seq 6000); do [ -e ../$1 ] && break; sleep 0.01; done; }";
    let project = built();
    // The usual build pauses, if asked to, before it links.
    project.replace("build.sh", "cat out", &format!("{WAIT}\n[ -n \"$2\" ] || [ ! -e ../pause ] || {{ touch ../compiled; wait_for other; }}\ncat out"));
    project.sh("git commit -qanm Pause; rm -r out; testsieve build -p plain");
    pass(&project, "plain");
    project.sh("rm -r out; touch ../pause");
    let other = format!(
        "{WAIT}; wait_for compiled; testsieve build -p plain -- sh build.sh plain -O3; touch ../other"
    );
    for ran in at_once(&project, ["testsieve build -p plain", &other]) {
        ran.says("ran at the same time");
    }
    assert_eq!(project.owed_sets("plain"), BOTH);
    project.sh("rm ../pause; testsieve build -p plain");
    assert_eq!(project.owed_sets("plain"), BOTH, "the other's objects are still there");
    project.sh("rm -r out; testsieve build -p plain");
    assert_eq!(project.owed_sets("plain"), NONE);
}

#[test]
fn hooks_in_two_worktrees_answer_while_builds_replace_their_cache() {
    let project = built();
    project.sh("git worktree add -q ../second; git worktree add -q ../third");
    let commits = |folder: &str| {
        format!(
            "cd ../{folder}; for i in $(seq 8); do echo \"int a$i;\" >> src/radio.c; git commit -qam More; done"
        )
    };
    let builds = "for _ in $(seq 8); do testsieve build -p image; testsieve build -p plain; done";
    let [second, third, _] = at_once(&project, [&commits("second"), &commits("third"), builds]);
    for ran in [second, third] {
        assert_eq!(
            ran.stderr.matches("image, plain: src/radio.c: used by the build").count(),
            8,
            "{ran:?}"
        );
    }
}

#[test]
fn installations_at_once_keep_the_earlier_hook() {
    let project = built();
    project.sh("testsieve hook uninstall; cd .git/hooks; echo 'echo earlier' > pre-commit; chmod +x pre-commit");
    for _ in 0..10 {
        at_once(&project, ["testsieve hook install"; 4]);
        project.testsieve(&["hook", "uninstall"]).ok();
        assert_eq!(project.read(".git/hooks/pre-commit"), "echo earlier\n");
    }
}
