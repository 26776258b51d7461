use testsieve_config::Config;
use testsieve_core::patterns::Patterns;
use testsieve_core::time::Period;

fn error(text: &str) -> String {
    Config::parse("testsieve.toml", text).unwrap_err().to_string()
}

#[test]
fn mistakes_name_the_line_and_a_way_out() {
    assert_eq!(
        error("[products.a]\n\nartefacts = []"),
        "testsieve.toml:3: unknown key `artefacts`; did you mean `artifacts`?"
    );
    assert_eq!(
        error("max_age = '1d'"),
        "testsieve.toml:1: unknown key `max_age`; did you mean `max-age`?"
    );
    assert_eq!(
        error("[products.a]\n[tests]\ngranularity = 'tests'"),
        "testsieve.toml:3: unknown value `tests`; did you mean `test`?"
    );
    let cases = [
        ("max-age = 'soon'\n[products.a]", ":1: `soon` is not a period"),
        ("[products.a]\ninputs = ['a{']", ":2: `a{` is not a glob"),
        ("[products.a\n", ":1: "),
        ("", "no product is configured"),
        (
            "[products.a]\n[[metafiles]]\npath = 'm'\nline = '(x)'",
            ":2: `line` needs a group named product",
        ),
        (
            "[products.a]\n[[test-code]]\npath = '(?<m>.)'\nneeds = 'src/{module}/**'",
            ":4: `path` has no group named module",
        ),
        (
            "[products.a]\n[tests]\nroot = 'tests'\n[test-sets.s]\npaths = ['smoke']",
            ":5: `smoke` is outside the test root",
        ),
        ("[products.a]\n[tests]\nroot = '../x'", ":3: `../x` must be a path inside"),
        ("[products.\"a\\nb\"]", "is no name"),
    ];
    cases
        .iter()
        .for_each(|(text, expected)| assert!(error(text).contains(expected), "{}", error(text)));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let config = Config::parse("t", "\u{feff}max-age = '7D'\r\n[tests]\r\nroot = '.\\qa\\robot\\'\r\n[products.a]\r\ninputs = ['rigs\\a\\*']\r\n").unwrap();
    assert_eq!(
        (config.test_root(), config.max_age),
        ("qa/robot", "168h".parse::<Period>().unwrap())
    );
    assert!(config.products["a"].inputs.matches("rigs/a/x"));
}

#[test]
fn patterns_match_as_in_gitignore() {
    let patterns =
        Patterns::parse(&["*.md", "docs/**", "out/*/version.h", "rigs/", "a[1].txt", "/top"])
            .unwrap();
    for file in ["a.md", "x/y/a.md", "docs/a/b", "out/a/version.h", "rigs/a/b", "a[1].txt", "top"] {
        assert!(patterns.matches(file), "{file}");
    }
    for file in ["a.mdx", "x/docs/a", "out/a/b/version.h", "rigsx", "x/top"] {
        assert!(!patterns.matches(file), "{file}");
    }
}

#[test]
fn any_number_of_patterns_match_and_an_endless_one_is_refused() {
    use testsieve_core::patterns::Patterns;

    let mut texts: Vec<_> = (0..20).map(|at| format!("{at}/{}", "?".repeat(16_000))).collect();
    texts.push("src/*/?.c".into());
    let patterns = Patterns::parse(&texts).unwrap();
    assert!(patterns.matches("src/uart/a.c"));
    assert!(!patterns.matches("9/x"));
    let cause = Patterns::parse(&["?".repeat(500_000)]).unwrap_err();
    assert_eq!(cause, "a pattern may have 16384 bytes; write several");
}
