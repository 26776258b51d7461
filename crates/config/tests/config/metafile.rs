use testsieve_config::Config;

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

#[test]
fn values_count_as_they_are_written() {
    for (path, old, new) in [
        ("m.json", r#"{"a": 1.1}"#, r#"{"a": 1.10}"#),
        ("m.json", r#"{"a": 18446744073709551616}"#, r#"{"a": 18446744073709551617}"#),
        ("m.json", r#"{"a": 1, "a": 3}"#, r#"{"a": 2, "a": 3}"#),
        ("m.json", r#"{"a": {"x": 1, "y": 2}}"#, r#"{"a": {"y": 2, "x": 1}}"#),
        ("m.json", r#"{"a": 1}"#, r#"{"a": [1]}"#),
        ("m.toml", "a = 1.1", "a = 1.10"),
        ("m.toml", "a = inf", "a = -inf"),
        ("m.toml", "[a]\nx = 1\ny = 2", "[a]\ny = 2\nx = 1"),
        ("m.yaml", "a: 010", "a: 10"),
        ("m.yaml", "a: yes", "a: 'yes'"),
        ("m.yaml", "a: !include x", "a: !env x"),
        ("m.yaml", "a: {x: 1, y: 2}", "a: {y: 2, x: 1}"),
    ] {
        assert_eq!(affected("key = '{product}'", path, old, new), "a", "{old}");
    }
    for (old, new) in [
        ("<a v='1'/>", "<a><v>1</v></a>"),
        ("<a x:v='1'/>", "<a y:v='1'/>"),
        ("<a><?include x?></a>", "<a><?include y?></a>"),
    ] {
        let [old, new] = [old, new].map(|entry| format!("<m xmlns:x='x' xmlns:y='y'>{entry}</m>"));
        assert_eq!(affected("key = 'm.{product}'", "m.xml", &old, &new), "a", "{old}");
    }
}

#[test]
fn yaml_that_nests_or_multiplies_without_bound_counts_for_all() {
    let tenfold =
        |level| format!("x{level}: &x{level} [{}]\n", format!("*x{},", level - 1).repeat(10));
    let multiplying = format!("x0: &x0 1\n{}", (1..12).map(tenfold).collect::<String>());
    for rest in [format!("x:\n  {}1", "- ".repeat(100_000)), multiplying] {
        let [old, new] = [1, 2].map(|value| format!("a: {value}\n{rest}"));
        assert_eq!(affected("key = '{product}'", "m.yaml", &old, &new), "ab");
    }
}

#[test]
fn no_damage_hides_a_change_to_a_value() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..250 {
        let (rule, path, text) = random.choice(FILES).unwrap();
        let (mut text, changed) = (text.to_string(), random.choice(['@', '%', '^']).unwrap());
        let pieces = ["[", "]", "{", "}", "\"", "'", ",", ":", "- ", "<", ">", "&", "*", "\n", "é"];
        text.insert_str(random.usize(..text.len()), random.choice(pieces).unwrap());
        let (old, new) = (filled(&text, '\0'), filled(&text, changed));
        assert_ne!(affected(rule, path, &old, &new), "", "{changed} in {text}");
    }
}

#[test]
fn an_element_with_endless_attributes_counts_for_all() {
    let attributes: String = (0..2000).map(|number| format!(" x{number}=''")).collect();
    let [old, new] = [1, 2].map(|value| format!("<m{attributes}><a>{value}</a></m>"));
    assert_eq!(affected("key = 'm.{product}'", "m.xml", &old, &new), "ab");
}
