use testsieve_core::config::Config;

/// The products for which `old` and `new` differ.
fn affected(rule: &str, path: &str, old: &str, new: &str) -> String {
    let config = Config::parse(
        "t",
        &format!("[products.a]\n[products.b]\n[[metafiles]]\npath = '{path}'\n{rule}"),
    )
    .unwrap();
    let view = |product: &str, text: &str| {
        config.metafiles[0].view(&config, product, path, text.as_bytes())
    };
    ["a", "b"].into_iter().filter(|product| view(product, old) != view(product, new)).collect()
}

/// In each text, `@` is a's value, `%` is b's, and `^` is nobody's.
const FILES: &[(&str, &str, &str)] = &[
    (r"line = '^(?<product>\w+)\.'", "m.txt", "a.version=@\nB.version=%\nshared.version=^\n"),
    (
        "key = 'boards.{product}'",
        "m.json",
        "{\"boards\": {\"a\": {\"v\": @},\n\"b\": [%]}, \"all\": ^}",
    ),
    (
        "key = '[name={product}]'",
        "m.json",
        "[{\"name\": \"a\", \"v\": @},\n{\"name\": \"b\", \"v\": %}, {\"name\": \"c\", \"v\": ^}]",
    ),
    ("key = '*.{product}'", "m.toml", "all = ^\n[boards.a]\nv = @\n[boards.b]\nv = %\n"),
    (
        "key = 'board[id={product}]'",
        "m.toml",
        "[[board]]\nid = 'a'\nv = @\n[[board]]\nid = 'b'\nv = %\n[[board]]\nv = ^\n",
    ),
    (
        "key = 'boards.fw-{product}'",
        "m.yaml",
        "base: &base {v: ^}\nboards:\n  fw-a: {<<: *base, v: 1.@}\n  fw-b:\n    v: %\n",
    ),
    (
        "key = 'boards.board[name={product}]'",
        "m.xml",
        "<boards v='^'>\n<board name='a'><v>@</v></board>\n<board><name>b</name><v>%</v></board></boards>",
    ),
];

fn filled(text: &str, changed: char) -> String {
    text.replace(changed, "10").replace(['@', '%', '^'], "1")
}

#[test]
fn an_entry_counts_for_its_product_and_the_rest_for_all() {
    for (rule, path, text) in FILES {
        for (changed, expected) in [('@', "a"), ('%', "b"), ('^', "ab")] {
            assert_eq!(
                affected(rule, path, &filled(text, '\0'), &filled(text, changed)),
                expected,
                "{changed} in {text}"
            );
        }
    }
}

#[test]
fn line_ends_a_byte_order_mark_and_empty_lines_count_for_nothing() {
    for (rule, path, text) in FILES {
        let clean = filled(text, '\0');
        assert_eq!(
            affected(
                rule,
                path,
                &clean,
                &format!("\u{feff}{}\r\n", clean.replace('\n', " \r\n\r\n"))
            ),
            "",
            "{text}"
        );
    }
}

#[test]
fn what_cannot_be_attributed_counts_for_all() {
    assert_eq!(affected("key = '{product}'", "m.json", "{\"a\": 1", "{\"a\": 2"), "ab");
    assert_eq!(affected("key = '{product}'", "m.yaml", "a: &v 1\nb: *v", "a: &v 2\nb: *v"), "ab");
    assert_eq!(
        affected(r"line = '(?<product>\w+)\.'", "m.txt", "a.x = b.y 1", "a.x = b.y 2"),
        "ab"
    );
    let deep = format!("{}1{}", "[".repeat(100_000), "]".repeat(100_000));
    for path in ["m.json", "m.yaml", "m.toml"] {
        assert_eq!(affected("key = '{product}'", path, "{}", &deep), "ab");
    }
    assert_eq!(
        affected(
            "key = '{product}'",
            "m.xml",
            "<a/>",
            &("<a>".repeat(100_000) + &"</a>".repeat(100_000))
        ),
        "ab"
    );
}
