//! Rejects Groovy that works under plain `groovy` but breaks, or is unsafe, under Jenkins.

mod rules;
mod source;

use std::path::{Path, PathBuf};

use testsieve_test_support::source_root;

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(
            |path| if path.is_dir() && !path.is_symlink() { files_in(&path) } else { vec![path] },
        )
        .collect()
}

#[test]
fn our_groovy_is_clean() {
    let mut sources: Vec<(String, String)> = Vec::new();
    for file in files_in(&source_root().join("jenkins")) {
        assert!(!file.is_symlink(), "`libraryPath` rejects the link {}", file.display());
        if file
            .extension()
            .is_some_and(|extension| extension == "groovy" || extension == "Jenkinsfile")
        {
            sources.push((file.display().to_string(), std::fs::read_to_string(&file).unwrap()));
        }
    }
    assert!(sources.len() >= 10);
    let manual = std::fs::read_to_string(source_root().join("docs/jenkins.md")).unwrap();
    let snippets = manual.split("```groovy").skip(1).filter_map(|rest| rest.split("```").next());
    sources.extend(snippets.map(|snippet| ("docs/jenkins.md".into(), snippet.into())));
    for (name, text) in sources {
        assert_eq!(rules::check(&text), [], "{name}");
    }
}

#[test]
fn each_rule_fires() {
    let samples = [
        ("shell-text", r#"sh "git checkout ${env.BRANCH_NAME}""#),
        ("shell-text", r#"sh("echo $TOKEN")"#),
        ("shell-text", "sh 'robot ' + set"),
        ("shell-text", "sh command"),
        ("shell-text", "sh label: 'x',\n  script: \"\"\"robot\n${set}\"\"\""),
        ("shell-text", "x = sh(returnStdout: true, script: 'a %s'.replace('%s', set))"),
        ("shell-text", r#"bat "robot ${set}""#),
        ("shell-text", r#"testsieveBuild product: 'a', command: "make ${product}""#),
        ("both-returns", "sh script: 'true', returnStdout: true, returnStatus: true"),
        ("unserialisable", "def found = name =~ /a/"),
        ("unserialisable", "def found = pattern.matcher(name)"),
        ("unserialisable", "def answer = new JsonSlurper().parseText(json)"),
        ("sandbox", "@NonCPS\ndef parse(json) { new JsonSlurperClassic().parseText(json) }"),
        ("sandbox", "new File('a').text"),
        ("sandbox", "'ls'.execute()"),
        ("cps-closure", "sets.sort { a, b -> a <=> b }"),
        ("cps-closure", "sets.toSorted({ it.size() })"),
        ("cps-closure", "text.eachLine { echo it }"),
        ("loop-capture", "for (set in sets) { branches[set] = { echo set } }"),
        ("loop-capture", "for (String set : sets) { branches.put(set, { echo set }) }"),
        ("step-outside-cps", "@NonCPS\ndef parse(json) { echo 'parsing' }"),
        ("step-outside-cps", "def helper() { 1 }\n@NonCPS\ndef parse(json) { helper() }"),
        ("step-outside-cps", "class Plan { Plan(steps) { steps.sh 'true' } }"),
        ("plugin", "httpRequest url: server"),
        ("plugin", "def answer = readJSON(text: json)"),
        ("plugin", "robot outputPath: 'out'"),
        ("empty-junit", "junit 'junit.xml'"),
        ("revision", "def commit = env.GIT_PREVIOUS_SUCCESSFUL_COMMIT"),
        ("revision", "node { def commit = env.GIT_COMMIT }"),
    ];
    for (rule, sample) in samples {
        let fired: Vec<&str> = rules::check(sample).into_iter().map(|(_, rule)| rule).collect();
        assert_eq!(fired, [rule], "{sample}");
    }
    assert!(rules::RULES.iter().all(|(rule, _)| samples.iter().any(|(name, _)| name == rule)));
}

#[test]
fn sound_groovy_passes() {
    for sample in [
        r#"withEnv(["SET=${set}"]) { sh 'robot --suite "$SET"' }"#,
        r#"sh label: "Run ${set}", script: libraryResource('run.sh'), returnStatus: true"#,
        r#"sh "echo \$HOME""#,
        "// sh \"${set}\"\n/* sets.sort { } */ echo 'text.eachLine { }'",
        "@NonCPS\ndef parse(json) { new JsonSlurper().parseText(json).sort { it.name } }",
        "sets.sort()\nif (name ==~ 'a') { for (set in sets) { if (set) { echo set } } }",
        "sets.each { set -> branches[set] = { echo set } }",
    ] {
        assert_eq!(rules::check(sample), [], "{sample}");
    }
}
