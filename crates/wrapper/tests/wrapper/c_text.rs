use testsieve_wrapper::c_text;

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
