//! Each rule returns the offsets at which it is broken.

use std::ops::Range;

use super::source::Source;

type Rule = fn(&Source) -> Vec<usize>;

pub const RULES: [(&str, Rule); 10] = [
    ("shell-text", shell_text),
    ("both-returns", both_returns),
    // Jenkins saves every local at each step, and cannot save these.
    ("unserialisable", |source| in_cps(source, r"[^=]=~|\.matcher\(|\bnew (\w+\.)*JsonSlurper\b")),
    ("sandbox", |source| starts(source.find(r"JsonSlurperClassic|\bnew File\b|\.execute\(|@Grab"))),
    // Given a transformed closure, these stop after its first call.
    ("cps-closure", |source| in_cps(source, r"\.(sort|toSorted|eachLine)\s*(\([^)]*\)?\s*)?\{")),
    ("loop-capture", loop_capture),
    ("step-outside-cps", step_outside_cps),
    // Each needs a plugin, and has defaults that hang or let failures pass.
    ("plugin", |source| calls(source, "httpRequest|readJSON|robot", |_| true)),
    // A run in which everything was skipped may have no results.
    ("empty-junit", |source| {
        calls(source, "junit", |given| !given.contains(&"allowEmptyResults: true"))
    }),
    // Unset in scripted pipelines, or on a first build.
    ("revision", |source| starts(source.find(r"\benv\.GIT_(COMMIT|PREVIOUS_\w+)"))),
];

const STEPS: &str = r"sh|bat|echo|error|node|stage|parallel|dir|withEnv|writeFile|readFile|fileExists|isUnix|unstable|libraryResource|testsieve\w+";

/// The line and the name of each broken rule.
pub fn check(text: &str) -> Vec<(usize, &'static str)> {
    let source = &Source::new(text);
    let broken = |(name, rule): &(&'static str, Rule)| {
        let name = *name;
        rule(source).into_iter().map(move |offset| (source.line_of(offset), name))
    };
    RULES.iter().flat_map(broken).collect()
}

/// A script is a constant or a file of the library. Anything else could carry a name into the shell.
fn shell_text(source: &Source) -> Vec<usize> {
    let is_constant = |text: &str| {
        ["'S'", "libraryResource('S')", r#"libraryResource("G")"#].contains(&text.trim())
    };
    let has_constant = |arguments: &[&str], key: &str| {
        let named = arguments.iter().find_map(|argument| argument.strip_prefix(key));
        is_constant(named.unwrap_or(arguments[0]))
    };
    [
        calls(source, "sh|bat|powershell|pwsh", |arguments| !has_constant(arguments, "script:")),
        calls(source, "testsieveBuild", |arguments| !has_constant(arguments, "command:")),
    ]
    .concat()
}

fn both_returns(source: &Source) -> Vec<usize> {
    calls(source, "sh|bat", |arguments| {
        arguments.iter().filter(|argument| argument.starts_with("return")).count() > 1
    })
}

/// Closures made in a `for` share its last value.
fn loop_capture(source: &Source) -> Vec<usize> {
    within(starts(source.find(r"([=,(:]|<<)\s*\{")), &source.blocks(r"\bfor\s*\([^{]*\{"))
}

/// Constructors and `@NonCPS` methods can call neither steps nor transformed methods.
fn step_outside_cps(source: &Source) -> Vec<usize> {
    let last_word =
        |head: Range<usize>| source.0[head].trim_end_matches('(').rsplit(' ').next().unwrap();
    let plain_methods: Vec<&str> =
        source.find(r"@NonCPS\s+\w+ \w+\(").into_iter().map(last_word).collect();
    let methods = source.find(r"(?m)^\w+ \w+\(").into_iter().map(last_word);
    let transformed: Vec<&str> =
        methods.filter(|name| !plain_methods.contains(name)).chain([STEPS]).collect();
    let mut plain = non_cps(source);
    for class in source.find(r"\bclass \w+").into_iter().map(last_word) {
        plain.extend(source.blocks(&format!(r"\b{class}\([^)]*\)\s*\{{")));
    }
    within(calls(source, &transformed.join("|"), |_| true), &plain)
}

fn non_cps(source: &Source) -> Vec<Range<usize>> {
    source.blocks(r"@NonCPS[^{]*\{")
}

fn in_cps(source: &Source, pattern: &str) -> Vec<usize> {
    let found = starts(source.find(pattern));
    let exempt = within(found.clone(), &non_cps(source));
    found.into_iter().filter(|offset| !exempt.contains(offset)).collect()
}

fn calls(source: &Source, name: &str, is_wrong: impl Fn(&[&str]) -> bool) -> Vec<usize> {
    let wrong = source.calls(name).into_iter().filter(|(_, arguments)| is_wrong(arguments));
    wrong.map(|(offset, _)| offset).collect()
}

fn within(mut offsets: Vec<usize>, blocks: &[Range<usize>]) -> Vec<usize> {
    offsets.retain(|offset| blocks.iter().any(|block| block.contains(offset)));
    offsets
}

fn starts(matches: Vec<Range<usize>>) -> Vec<usize> {
    matches.into_iter().map(|found| found.start).collect()
}
