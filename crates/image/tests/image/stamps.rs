//! Which symbols are stamps, and which bytes are theirs.

use testsieve_image::{fingerprint, symbols};

use crate::workshop::{Workshop, build, objcopy};
use crate::{digest, image, stamp_symbols};

/// Whether two builds that differ in `VALUE` look equal.
#[track_caller]
fn hides_value(command: &str, source: &str) -> bool {
    let [one, two] = [1, 2].map(|value| build(&format!("{command} -DVALUE={value}"), source));
    assert_ne!(one, two);
    digest(&one) == digest(&two)
}

#[test]
fn statics_in_c_and_cpp() {
    let stamp = "static volatile int build_stamp = VALUE;";
    let in_file = format!("{stamp} int get(void) {{ return build_stamp; }}");
    let in_functions = format!(
        "int a(void) {{ {{ {stamp} build_stamp++; }} {stamp} return build_stamp; }}
         int b(void) {{ {stamp} return build_stamp; }}"
    );
    for compiler in ["gcc", "clang", "clang -xc++"] {
        for mode in ["-c", "-shared -fPIC -nostdlib"] {
            for source in [&in_file, &in_functions] {
                assert!(hides_value(&format!("{compiler} {mode}"), source), "{compiler}: {source}");
            }
        }
    }
    let anonymous = format!("namespace {{ {stamp} }} int get() {{ return build_stamp; }}");
    assert!(hides_value("clang -xc++ -c", &anonymous));
}

#[test]
fn a_namespace_must_be_named() {
    let source = "namespace fw { int build_stamp = VALUE; }";
    assert!(!hides_value("clang -xc++ -c", source));
    let stamps = ["fw::build_stamp".to_owned()];
    assert_eq!(fingerprint(&build("clang -xc++ -c -DVALUE=1", source), &stamps).masked, stamps);
}

#[test]
fn similar_names_are_not_stamps() {
    for name in ["build_stamp2", "my_build_stamp", "build_stamp_0", "E11build_stamp_x"] {
        let source = format!("static volatile int {name} = VALUE; int get() {{ return {name}; }}");
        assert!(!hides_value("gcc -c", &source), "{name}");
        assert!(!hides_value("clang -xc++ -c", &source), "{name}");
    }
    let inside = "int build_stamp(void) { static volatile int limit = VALUE; return limit; }";
    assert!(!hides_value("clang -c", inside));
}

#[test]
fn statics_of_one_name_in_several_files() {
    let link = |first: u8, second: u8, flags: &str| {
        let shop = Workshop::new();
        for (name, value) in [("a", first), ("b", second)] {
            let stamp = format!("static volatile int build_stamp = {value};");
            shop.write(
                &format!("{name}.c"),
                format!("{stamp} int {name}() {{ return build_stamp; }}"),
            );
        }
        shop.run(&format!("gcc {flags} -shared -fPIC -nostdlib a.c b.c -o out"));
        shop.read("out")
    };
    for flags in ["", "-flto"] {
        assert_eq!(digest(&link(1, 2, flags)), digest(&link(3, 4, flags)), "{flags}");
    }
    let unmasked = symbols(&link(1, 1, ""), &[]);
    assert_eq!(unmasked.iter().filter(|symbol| symbol.name == "build_stamp").count(), 1);
    assert_ne!(unmasked, symbols(&link(2, 2, ""), &[]));
}

#[test]
fn only_a_function_has_a_thumb_bit() {
    let command = "clang --target=thumbv7m-none-eabi -O1 -c";
    // The value is in the first byte of either function.
    let functions = |stamp, other| {
        format!("int build_stamp(void) {{ return {stamp}; }} int next(void) {{ return {other}; }}")
    };
    assert!(hides_value(command, &functions("VALUE", "9")));
    assert!(!hides_value(command, &functions("9", "VALUE")));
    assert!(hides_value(command, "char before = 9, build_stamp = VALUE, after = 9;"));
    assert!(!hides_value(command, "char before = VALUE, build_stamp = 9, after = 9;"));
    assert!(!hides_value(command, "char before = 9, build_stamp = 9, after = VALUE;"));
}

#[test]
fn a_pointer_masks_only_itself() {
    let source = "static const char text[] = { VALUE, 0 }; const char *build_stamp = text;";
    assert!(!hides_value("gcc -shared -fPIC -nostdlib", source));
}

#[test]
fn bytes_shared_with_another_symbol_count() {
    let source = r#"int limit = VALUE; extern int build_stamp __attribute__((alias("limit")));"#;
    assert!(!hides_value("gcc -c", source));
    assert!(image(&build("gcc -c -DVALUE=1", source)).masked.is_empty());
}

#[test]
fn thread_local_stamps() {
    let command = "gcc -shared -fPIC -nostdlib";
    assert!(hides_value(command, "__thread int limit = 9, build_stamp = VALUE;"));
    assert!(!hides_value(command, "__thread int limit = VALUE, build_stamp = 9;"));
}

#[test]
fn masked_lists_only_what_cannot_differ() {
    let masked = |source| image(&build("gcc -c", source)).masked;
    assert_eq!(masked("char build_stamp[8];"), stamp_symbols());
    assert!(masked("char other[8];").is_empty());
    assert!(masked("extern char build_stamp[8]; char *use = build_stamp;").is_empty());
    assert!(masked(r#"__asm__(".data\nbuild_stamp: .byte 1");"#).is_empty());
}

#[test]
fn a_stripped_file_keeps_only_exported_stamps() {
    let stripped = |flags| {
        let bytes = build(&format!("gcc -shared -fPIC -nostdlib {flags}"), "int build_stamp = 1;");
        image(&objcopy(&bytes, "--strip-all", "")).masked
    };
    assert_eq!(stripped(""), stamp_symbols());
    assert!(stripped("-fvisibility=hidden").is_empty());
}
