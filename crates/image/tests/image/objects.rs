//! Relocatable objects, as kernel modules are, and archives of them.

use testsieve_image::{Kind, fingerprint, symbols, thin_archive_members};

use crate::workshop::{Workshop, build};
use crate::{digest, image, position, stamp_symbols};

pub const MODULE: &str = r#"
const char build_stamp[] = "monday";
const char info[] __attribute__((section(".modinfo"))) = "license=MIT";
extern int table[];
int *entry = &table[1];
int shared_count[4];
int radio_on(void);
int init_module(void) { return radio_on() + 41; }
"#;

const COMPILERS: [&str; 7] = [
    "gcc",
    "gcc -r -nostdlib -Wl,--build-id",
    "clang --target=thumbv7m-none-eabi",
    "clang --target=riscv32",
    "clang --target=powerpc",
    "clang --target=mips64el",
    "aarch64-linux-gnu-gcc -mbig-endian",
];

fn module(compiler: &str, source: &str) -> Vec<u8> {
    let mode = if compiler.contains(" -r ") { "" } else { "-c" };
    build(&format!("{compiler} {mode} -O1 -fcommon"), source)
}

#[test]
fn debug_data_and_stamps_change_nothing() {
    for compiler in COMPILERS {
        let other = format!("/* new */ int unused(void);\n{}", MODULE.replace("monday", "friday"));
        let after = image(&module(&format!("{compiler} -g3"), &other));
        assert_eq!(after, image(&module(compiler, MODULE)), "{compiler}");
    }
}

#[test]
fn code_relocations_and_exports_count() {
    for compiler in COMPILERS {
        let before = digest(&module(compiler, MODULE));
        for (old, new) in [
            ("41", "42"),
            ("MIT", "BSD"),
            ("radio_on", "radio_up"),
            ("table[1]", "table[2]"),
            ("init_module", "exit_module"),
            ("int init", "__attribute__((weak)) int init"),
            ("count[4]", "count[5]"),
        ] {
            let after = digest(&module(compiler, &MODULE.replace(old, new)));
            assert_ne!(after, before, "{compiler}: {new}");
        }
    }
}

#[test]
fn swapped_relocations_count() {
    for compiler in COMPILERS {
        let [one, two] = ["&a, &b, &a", "&a, &b, &b"].map(|list| {
            digest(&module(compiler, &format!("extern int a, b; int *list[] = {{ {list} }};")))
        });
        assert_ne!(one, two, "{compiler}");
    }
}

#[test]
fn intermediate_code_counts() {
    for compiler in ["gcc -flto -frandom-seed=1", "clang -flto", "clang -flto=thin"] {
        let [one, two] = [MODULE, &MODULE.replace("41", "42")]
            .map(|source| fingerprint(&module(compiler, source), &stamp_symbols()).digest);
        assert_ne!(one, two, "{compiler}");
    }
}

fn archive(options: &str, members: &[(&str, &[u8])]) -> Vec<u8> {
    let shop = Workshop::new();
    for (name, content) in members {
        shop.write(name, content);
        shop.run(&format!("ar {options} lib.a {name}"));
    }
    shop.read("lib.a")
}

#[test]
fn archives_count_by_their_members() {
    let object = module("gcc", MODULE);
    let name = "a_name_too_long_for_the_header.o";
    let bytes = archive("qcD", &[(name, &object), ("data", b"odd")]);
    let before = image(&bytes);
    assert_eq!((before.kind, &before.masked), (Kind::Archive, &stamp_symbols()));
    assert_eq!(symbols(&bytes, &[]), symbols(&object, &[]));
    assert!(thin_archive_members(&bytes).is_empty());

    let rebuilt = module("gcc -g", &MODULE.replace("monday", "friday"));
    assert_eq!(image(&archive("qcU", &[(name, &rebuilt), ("data", b"odd")])), before);

    let changed = module("gcc", &MODULE.replace("41", "42"));
    for members in [
        [(name, &changed[..]), ("data", b"odd")],
        [(name, &object), ("data", b"Odd")],
        [(name, &object), ("date", b"odd")],
        [("data", b"odd"), (name, &object)],
    ] {
        assert_ne!(digest(&archive("qcD", &members)), before.digest);
    }
    let mut damaged = bytes.clone();
    damaged[position(&bytes, b"data/ ") + 48] = b'x';
    assert_eq!(fingerprint(&damaged, &[]).kind, Kind::Bytes);
}

#[test]
fn thin_archives_name_their_members() {
    let shop = Workshop::new();
    for name in ["a.o", "a_name_too_long_for_the_header.o", "inner.o"] {
        shop.write(name, module("gcc", MODULE));
    }
    shop.run("ar qcT thin.a a.o a_name_too_long_for_the_header.o");
    assert_eq!(image(&shop.read("thin.a")).kind, Kind::Archive);
    shop.run("ar qc full.a inner.o");
    shop.run("ar qcT outer.a thin.a full.a");
    let members = thin_archive_members(&shop.read("outer.a"));
    assert_eq!(members, ["a.o", "a_name_too_long_for_the_header.o", "full.a"]);
}
