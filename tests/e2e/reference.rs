//! What the binary says of itself, and the schema of what it writes.

use testsieve_test_support::{Project, source_root};

#[test]
fn coverage_xml_follows_its_schema() {
    let project = Project::copy_of("docs/example");
    project.append("testsieve.toml", "[full-run]\nbranches = ['release/*']\n[test-sets.smoke]\ninputs = ['rigs/*.sh']\nalways = true\n");
    project.sh("testsieve build -p gateway -o ../dirty.xml; git commit -qam Clean; testsieve build -p gateway -o ../clean.xml; ! testsieve build -p gateway -o ../failed.xml -- false");
    project
        .with_env("SCHEMA", source_root().join("docs/coverage.xsd").to_str().unwrap())
        .sh("xmllint --noout --schema \"$SCHEMA\" ../*.xml");
}

#[test]
fn completions_and_manual_pages_know_the_nested_commands() {
    let project = Project::empty();
    let complete = "source <(testsieve completions bash); COMP_WORDS=(testsieve ledger b); \
        COMP_CWORD=2; _testsieve testsieve b ledger; echo \"${COMPREPLY[@]}\"";
    let completed = project.with_env("SCRIPT", complete).sh("bash -c \"$SCRIPT\"");
    assert_eq!(completed.stdout.trim(), "backup");
    let page = project.sh("testsieve man pages && cat pages/testsieve-ledger-prune.1").stdout;
    assert!(page.contains(".TH testsieve-ledger-prune 1") && page.contains(r"\-\-keep"), "{page}");
}

#[test]
fn no_color_keeps_a_terminal_plain() {
    let project = Project::empty();
    let on_terminal = |setting: &str| {
        let line = "script -qc 'testsieve --help' /dev/null </dev/null";
        project.sh(&format!("env -u NO_COLOR TERM=xterm {setting} {line}")).stdout
    };
    assert!(on_terminal("").contains('\x1b'));
    assert!(!on_terminal("NO_COLOR=1").contains('\x1b'));
}
