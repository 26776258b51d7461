use testsieve_core::config::Budget;
use testsieve_core::time::{Days, Period};
use testsieve_core::{c_text, tags};

#[test]
fn sources_name_files_in_several_ways() {
    let text = "#ifndef G\n#define G\n # include \"a.h\"\n#if X\n#include <b.h>\n#endif\n#if __has_include(<c.h>)\n#endif\n\
                asm(\".incbin \\\"d.bin\\\"\");\n.include \"e.inc\"\nint x; // #include \"no.h\"\n#endif\n";
    let found: Vec<_> = c_text::mentions(text)
        .into_iter()
        .map(|mention| (mention.name, mention.conditional))
        .collect();
    assert_eq!(
        found,
        [("a.h", false), ("b.h", true), ("c.h", false), ("d.bin", false), ("e.inc", false)]
    );
}

#[test]
fn only_comments_and_layout_are_comments() {
    let same =
        |old: &str, new: &str| c_text::differ_only_in_comments(old.as_bytes(), new.as_bytes());
    assert!(same("int a; // one\nint b;\n", "/* title */\n\nint  a; /* two */\r\nint b;"));
    assert!(!same("char *s = \"// one\";", "char *s = \"// two\";"));
    assert!(!same("char *s = \"a b\";", "char *s = \"a  b\";"));
    assert!(!same("#define F(x) 1", "#define F/**/(x) 1"));
    assert!(!same("// a\nint b;", "// a \\\nint b;"));
    assert!(!same("#define A 1\nint b;", "#define A 1 int b;"));
}

#[test]
fn code_is_not_mistaken_for_a_comment() {
    for text in [
        "// a\rint b = @;",
        "char *s = \"a\\\r\n// @\";",
        "int n = 1'000; char *s = \"it's // @\";",
        "/* a *\\\n/ int b = @; /* c */",
    ] {
        let [old, new] = ["1", "2"].map(|value| text.replace('@', value).into_bytes());
        assert!(!c_text::differ_only_in_comments(&old, &new), "{text}");
    }
    let names = c_text::mentions("#include <a.h>\r#include <b.h>\r");
    assert!(names.iter().map(|mention| mention.name).eq(["a.h", "b.h"]));
}

#[test]
fn a_long_line_is_scanned_once() {
    for piece in ["a#", ".incbin<"] {
        assert!(c_text::mentions(&piece.repeat(300_000)).is_empty());
    }
}

#[test]
fn any_text_can_be_scanned() {
    let pieces = [
        "#", "include", "if", "endif", "\"", "<", "\n", " ", "é", "\\", "/*", "*/", "//", "'",
        ".incbin", "\u{feff}",
    ];
    for seed in 0..3000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let text: String =
            (0..rng.usize(..25)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        assert!(c_text::mentions(&text).iter().all(|mention| text.contains(mention.name)));
        assert!(!c_text::differ_only_in_comments(
            text.as_bytes(),
            format!("code {text}").as_bytes()
        ));
    }
}

#[test]
fn tag_patterns_follow_robot() {
    let own = ["Radio_LTE".to_owned(), "slow".to_owned()];
    let chosen = |pattern: &str| tags::chosen(&own, &[pattern.into()], &[]);
    for pattern in [
        "radio lte",
        "r*",
        "s?ow",
        "slowANDradio*",
        "xORslow",
        "slowNOTx",
        "NOTx",
        "[r-t]low",
        "slow&r*",
    ] {
        assert!(chosen(pattern), "{pattern}");
    }
    for pattern in ["radio", "slowANDx", "slowNOTxNOTr*", "NOTslow", "[!s]low"] {
        assert!(!chosen(pattern), "{pattern}");
    }
    assert!(!tags::is_like("[a-c]", "-") && tags::is_like("[a-]", "-"));
    assert!(tags::is_like("[!]]", "a") && tags::is_like("[]a]", "]"));
}

#[test]
fn periods_days_and_budgets_read_back_as_they_are_shown() {
    let pieces =
        ["1", "25", "0.5", "9999999999", "w", "d", "h", "m", "s", " ", "-", "%", "..", "é"];
    let dates = ["2027-01-31", "9999-12-30", "0000-01-01"];
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), [0; 3]);
    for _ in 0..5000 {
        let pieces = (0..random.usize(1..5)).map(|_| match random.u8(..6) {
            0 => random.choice(dates).unwrap(),
            _ => random.choice(pieces).unwrap(),
        });
        let text: String = pieces.collect();
        if let Ok(period) = text.parse::<Period>() {
            assert_eq!(String::from(period).parse(), Ok(period));
            accepted[0] += 1;
        }
        if let Ok(days) = text.parse::<Days>() {
            assert_eq!(days.to_string().parse(), Ok(days));
            accepted[1] += 1;
        }
        if let Ok(budget) = text.parse::<Budget>() {
            assert_eq!(String::from(budget).parse(), Ok(budget));
            accepted[2] += 1;
        }
    }
    assert!(accepted.iter().all(|count| *count > 20), "{accepted:?}");
}

#[test]
fn a_wildcard_agrees_with_a_regular_expression() {
    let pieces = [("a", "a"), ("É", "é"), ("_", ""), ("*", ".*"), ("?", "."), ("[!a-b]", "[^a-b]")];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let (pattern, expression): (String, String) =
            (0..random.usize(..6)).map(|_| random.choice(pieces).unwrap()).unzip();
        let expression = regex::Regex::new(&format!("^{expression}$")).unwrap();
        for _ in 0..20 {
            let name: String =
                (0..random.usize(..5)).map(|_| random.choice(['a', 'é', '-']).unwrap()).collect();
            assert_eq!(tags::is_like(&pattern, &name), expression.is_match(&name), "{pattern}");
        }
    }
}
