//! What compilers and linkers make of particular constructs.

use testsieve_core::image_parts::Kind;

use super::{SECTIONS, build, changes, changes_by, part, project, script};

fn program(compiler: &str, link: &str, files: &[(&str, &str)]) -> testsieve_test_support::Project {
    project(&script(&format!("{compiler} {SECTIONS}"), link), files)
}

#[test]
fn parts_have_the_kind_by_which_they_are_reached() {
    let source = r#"int used = 1; volatile int sink;
        __attribute__((section(".rodata.commands"))) const int collected = 2;
        __attribute__((constructor)) static void early(void) { sink = used + collected; }
        __attribute__((noinline)) int work(int x) { return x * sink + 3; }
        int forward(int x) { return work(x); }
        __asm__(".pushsection .text.raw, \"ax\"\n nop\n ret\n .popsection");
        int main(void) { return used; }"#;
    let assembly = ".globl spin\n.type spin, %function\nspin: jmp spin\n.section .note.GNU-stack";
    let image_parts = build(&program("gcc -O2", "", &[("src/a.c", source), ("src/b.S", assembly)]));
    let kinds = ["used", ".rodata.commands", "early", "work", "forward", ".text.raw"];
    assert_eq!(
        kinds.map(|name| part(&image_parts, name).kind),
        [Kind::Data, Kind::Fixed, Kind::StartUp, Kind::Code, Kind::Stub, Kind::Fixed]
    );
    assert_eq!(
        image_parts.parts.iter().find(|it| it.source == "src/b.S").unwrap().kind,
        Kind::Uncounted
    );
}

#[test]
fn a_reference_counts_by_what_the_linker_bound_it_to() {
    let main = "#include <stdlib.h>\nint hook(void), wrapped(void); int common[4];\n\
        int call_hook(void) { return hook() + 1; }\nint call_wrapped(void) { return wrapped() + 1; }\n\
        int call_libc(void) { return rand() + 1; }\nint read_common(void) { return common[1]; }\n\
        int main(void) { return 0; }";
    let weak =
        "__attribute__((weak)) int hook(void) { return 1; }\nint wrapped(void) { return 2; }";
    let wrapper =
        "int __real_wrapped(void); int __wrap_wrapped(void) { return __real_wrapped() + 3; }\n//";
    let files = [("src/main.c", main), ("src/weak.c", weak), ("src/wrapper.c", wrapper)];
    let project = program("gcc -O2 -fcommon", "-Wl,--wrap=wrapped", &files);
    let image_parts = build(&project);
    let callee = |name| &image_parts.parts[part(&image_parts, name).refers[0] as usize].name;
    assert_eq!([callee("call_wrapped"), callee("__wrap_wrapped")], ["__wrap_wrapped", "wrapped"]);
    let add = |text| changes_by(&project, "src/wrapper.c", "//", &format!("{text}\n//"));
    assert_eq!(add("int hook(void) { return 1; }"), ["call_hook", "hook"]);
    assert_eq!(add("int common[40];"), ["read_common"]);
    assert_eq!(
        add("int rand(void) { return 4; }"),
        ["call_libc", "rand", "rest: the exported symbols"]
    );
}

#[test]
fn statics_and_thread_local_variables_keep_their_identity() {
    let source = "static __thread int own = 1; __thread int zeroed[2]; static char buffer[8];\n\
        int first(void) { return 0; }\n\
        int NAME(int x) { static int count; buffer[x] = 1; return count += own++ + zeroed[x] + buffer[1]; }";
    let (a, b) = (
        source.replace("NAME", "a"),
        source.replace("NAME", "b").replace("first", "main").replace("zeroed", "other"),
    );
    for compiler in ["gcc -O2 -fPIC", "aarch64-linux-gnu-gcc -O2 -fPIC"] {
        let project = program(compiler, "", &[("src/a.c", &a), ("src/b.c", &b)]);
        let numbered = "static int count = 2; return ++count;";
        assert_eq!(
            changes_by(&project, "src/a.c", "return 0;", numbered),
            ["count in first", "first"]
        );
        assert_eq!(changes_by(&project, "src/b.c", "[8]", "[80]"), ["buffer"]);
        assert_eq!(changes_by(&project, "src/b.c", "own = 1", "own = 2"), ["own"]);
    }
}

#[test]
fn inline_functions_virtual_tables_and_handlers_are_parts() {
    let header = "template <class T> __attribute__((noinline)) T twice(T x) { return x * 2; }\n\
        struct Base { virtual int get() { return 11; } virtual int put() { return 12; } };\nint raise_it(int);";
    let a =
        "#include \"all.h\"\nBase base; int raise_it(int x) { if (x) throw 1L; return twice(x); }";
    let b = "#include \"all.h\"\nint guard(int x) { try { return raise_it(x); } catch (long) { return 5; } }\n\
        int main(int x, char **) { return guard(twice(x)); }";
    for compiler in ["g++ -O2", "clang++ -O1"] {
        let project =
            program(compiler, "", &[("src/all.h", header), ("src/a.cc", a), ("src/b.cc", b)]);
        assert_eq!(changes_by(&project, "src/all.h", "x * 2", "x * 3 + 1"), ["_Z5twiceIiET_S0_"]);
        assert_eq!(changes_by(&project, "src/all.h", "11", "13"), ["_ZN4Base3getEv"]);
        let caught = changes_by(&project, "src/b.cc", "(long)", "(short)");
        // Clang names the type through a pointer in `.data`.
        assert!(caught.iter().any(|it| it.contains("except_table") || it == ".data"), "{caught:?}");
        assert_eq!(part(&build(&project), "_Z5twiceIiET_S0_").source, "(several files)");
    }
}

#[test]
fn code_that_runs_in_place_of_identical_code_leads_to_its_callees() {
    let source = "int printf(const char *, ...);\n\
        #define LOOP for (int i = 0; i < x; i++) { printf(\"%d\", i); printf(\"a%d\", x / i); printf(\"b%d\", i * x); }\n\
        static int leaf_a(int x) { LOOP return x; }\nstatic int leaf_b(int x) { LOOP return x; }\n\
        int a(int x) { return leaf_a(x) * leaf_a(x + 1) * leaf_a(x + 2); }\n\
        int b(int x) { return leaf_b(x) * leaf_b(x + 1) * leaf_b(x + 2); }\nint main(void) { return 0; }";
    for compiler in ["gcc -Os", "avr-gcc -Os -mmcu=atmega328p"] {
        let image_parts = build(&program(compiler, "", &[("src/a.c", source)]));
        assert_eq!(
            ["a", "b"].map(|name| part(&image_parts, name).kind),
            [Kind::Stub; 2],
            "{compiler}"
        );
    }
}

#[test]
fn a_source_that_is_also_included_is_uncounted() {
    let files = [
        ("src/a.c", "static int own(void) { return 1; }\nint (*NAME)(void) = own;"),
        ("src/b.c", "#define NAME other\n#include \"a.c\"\nint main(void) { return 0; }"),
    ];
    for flags in ["-MD", ""] {
        let script = script(&format!("gcc {SECTIONS}"), "").replace("-MD", flags);
        let image_parts = build(&project(&script, &files));
        let own = image_parts.parts.iter().filter(|part| part.name == "own");
        let own: Vec<_> = own.map(|part| (part.source.as_str(), part.kind)).collect();
        assert_eq!(own, [("src/a.c", Kind::Uncounted), ("src/b.c", Kind::Code)]);
    }
}

#[test]
fn instrumentation_changes_no_other_function() {
    let source = "int total = 3;\nint one(int x) { return x + 1; }\nint two(int x) { return x + total; }\n\
        int main(int x, char **y) { return one(x) + two(x); }";
    for compiler in [
        "gcc -O0 --coverage",
        "gcc -O2 -fno-inline --coverage",
        "clang --coverage",
        "clang -fprofile-instr-generate -fcoverage-mapping",
    ] {
        let project = program(compiler, "", &[("src/a.c", source)]);
        assert_eq!(
            changes_by(
                &project,
                "src/a.c",
                "{ return x + 1",
                "{\nif (x > 4) return total;\nreturn x + 1"
            ),
            ["one"]
        );
    }
    let project = project(&script("gcc --coverage", ""), &[("src/a.c", source)]);
    assert_eq!(changes(&build(&project), &build(&project)), [""; 0]);
}

#[test]
fn ordinary_data_between_two_bounds_is_fixed() {
    let layout = "SECTIONS { .text : { *(.text*) first = .; *(.rodata.entry_*) last = .; *(.rodata*) }\n\
        .data : { data_start = .; *(.data*) data_end = .; } }";
    let source = "extern const int first[], last[]; extern char data_start[], data_end[];\n\
        const int entry_a = 1, other = 2; int variable = 3;\n\
        const int *idle(int x) { return x ? &entry_a : &other; }\n\
        void _start(void) { variable = (last - first) + (data_end - data_start); }";
    let files = [("src/a.c", source), ("fw.ld", layout)];
    let image_parts = build(&program("arm-none-eabi-gcc -O2", "-nostdlib -T fw.ld", &files));
    let kinds = ["entry_a", "other", "variable"].map(|name| part(&image_parts, name).kind);
    assert_eq!(kinds, [Kind::Fixed, Kind::Data, Kind::Data]);
}

#[test]
fn firmware_counts_by_its_layout_and_its_patches() {
    let layout = "MEMORY { FLASH : ORIGIN = 0x8000000, LENGTH = 64K\n RAM : ORIGIN = 0x20000000, LENGTH = 8K }\n\
        ENTRY(reset) SECTIONS { .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH\n\
        .data : { data_start = .; *(.ramfunc) *(.data*) } > RAM AT > FLASH\n data_load = LOADADDR(.data);\n\
        .bss : { *(.bss*) } > RAM\n stack = ORIGIN(RAM) + LENGTH(RAM); }";
    let source = r#"extern char data_load[], data_start[], stack[]; volatile int level = 1;
        __attribute__((section(".ramfunc"), noinline)) void fast(void) { level++; }
        void tick(void) { level += 2; }
        void reset(void) { *data_start = *data_load; fast(); for (;;); }
        __attribute__((section(".vectors"))) void *const vectors[] = {stack, reset, tick, 0};"#;
    let link = "-nostdlib -T fw.ld\nfor f in binary ihex srec; do arm-none-eabi-objcopy -O $f out/fw out/fw.$f; done\n#";
    let script = script(
        &format!("arm-none-eabi-gcc -O2 -mcpu=cortex-m3 {SECTIONS}"),
        &format!("-o out/fw {link}"),
    );
    let project = project(&script, &[("src/a.c", source), ("fw.ld", layout)]);
    project.replace("testsieve.toml", "'out/fw'", "'out/fw*'");
    assert_eq!(changes_by(&project, "src/a.c", "+= 2;", "+= 2; level *= 77777;"), ["tick"]);
    assert_eq!(changes_by(&project, "fw.ld", "8K", "4K"), ["rest: fw.ld"]);
    let top = " -Wl,--defsym=top=0x20000100";
    project.replace("build.sh", "-T fw.ld", &format!("-T fw.ld{top}"));
    project.replace("src/a.c", "stack[]", "top[]");
    project.replace("src/a.c", "{stack", "{top");
    assert_eq!(changes_by(&project, "build.sh", "0100", "0200"), [".vectors"]);
    let append = "echo sum >> out/fw.binary\n#";
    assert_eq!(
        changes_by(&project, "build.sh", "\n#", &format!("\n{append}")),
        ["rest: artifact out/fw.binary"]
    );
    let patch = "printf 1 | dd of=out/fw bs=1 seek=$((0x$(arm-none-eabi-objdump -h out/fw | awk '/.text/ { print $6 }') + 12)) conv=notrunc #";
    project.replace("testsieve.toml", "'out/fw*'", "'out/fw'");
    project.replace("build.sh", " binary ihex srec;", ";");
    project.replace("build.sh", "out/fw.binary", "/dev/null");
    project.sh("rm out/fw.*");
    let append = &append.replace("out/fw.binary", "/dev/null");
    assert_eq!(changes_by(&project, "build.sh", append, patch), [".vectors"]);
    assert_eq!(changes_by(&project, "build.sh", "printf 1", "printf 2"), [".vectors"]);
}
