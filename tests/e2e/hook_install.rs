//! Installing beside other hooks, and never getting in the way.

use crate::fixture::*;

const COMMIT: &str = "echo 'int more;' >> src/a/a.c; git commit -qam More";

#[test]
fn earlier_hooks_keep_their_name_input_and_veto_and_come_back() {
    let project = built(true);
    let script = "#!/bin/sh\n. \"$(dirname \"$0\")/library\"\necho \"$(basename \"$0\") $greeting $1 $(cut -d' ' -f1)\" >&2\ntest ! -e ../veto\n";
    project.write(".git/hooks/pre-push", script);
    project.write(".git/hooks/library", "greeting=hello");
    project.write(
        "../dispatch.py",
        "#!/usr/bin/env python3\nimport os, sys\nprint('python', os.path.basename(sys.argv[0]))\n",
    );
    project.sh("chmod +x .git/hooks/pre-push ../dispatch.py; ln -s ../../../dispatch.py .git/hooks/pre-commit; git init -q --bare ../remote");
    project.sh("testsieve hook install; testsieve hook install");
    project.sh(COMMIT).says("python pre-commit").says("a: src/a/a.c");
    project.try_sh("touch ../veto; git push -q ../remote main").exits(1);
    project
        .sh("rm ../veto; git push -q ../remote main")
        .says("pre-push hello ../remote refs/heads/main")
        .says("testsieve: all products");
    project.testsieve(&["hook", "uninstall"]).ok();
    assert_eq!(project.read(".git/hooks/pre-push"), script);
    assert_eq!(
        project
            .sh("readlink .git/hooks/pre-commit; ls .git/hooks | grep -c testsieve || true")
            .stdout,
        "../../../dispatch.py\n0\n"
    );
}

#[test]
fn the_hooks_go_where_git_looks_for_them() {
    let project = built(true);
    project.sh("git config core.hooksPath out/hooks");
    project.at("src").testsieve(&["hook", "install"]).ok().says("out/hooks/pre-commit");
    project.sh(COMMIT).says("a: src/a/a.c");
}

#[test]
fn no_failure_stops_a_commit() {
    let project = built(true);
    project.append("testsieve.toml", "[hook]\nblock = 'affected'\n[");
    project.sh("cp \"$(command -v testsieve)\" \"../it's here\"; \"../it's here\" hook install");
    project.sh(COMMIT).says("testsieve.toml:9:");
    project.sh("printf '#!/bin/sh\\nkill -SEGV $$' > \"../it's here\"");
    project.sh(COMMIT);
    project.sh("rm \"../it's here\" testsieve.toml");
    assert_eq!(project.sh(COMMIT).stderr, "", "a repository that does not use testsieve");
}

#[test]
fn blocking_is_opt_in() {
    let project = built(true);
    project.sh("printf '[hook]\\nblock = \"unclaimed\"\\n' >> testsieve.toml; git commit -qam Block; testsieve hook install");
    project.sh(COMMIT);
    project.try_sh("echo false >> flash.sh; git commit -qam Rig").exits(1).says("--no-verify");
}

#[test]
fn the_pre_commit_framework_runs_it_from_our_definition() {
    let project = built(true);
    let definition = testsieve_test_support::source_root().join(".pre-commit-hooks.yaml");
    project.sh(&format!("git init -q ../hooks; cp '{}' ../hooks; cd ../hooks; git add -A; git commit -qm Hooks; git tag v1", definition.display()));
    project.write(
        ".pre-commit-config.yaml",
        format!(
            "repos:\n- repo: {}\n  rev: v1\n  hooks: [{{id: testsieve}}, {{id: testsieve-push}}]\n",
            project.outside("hooks")
        ),
    );
    project.commit("Framework");
    project.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main; pre-commit install -t pre-commit -t pre-push");
    project.sh("git rm -q src/b/b.c; git commit -qm Delete").says("b: src/b/b.c");
    project.sh("git push -q origin main").says("1 of 2").says("b: src/b/b.c");
}
