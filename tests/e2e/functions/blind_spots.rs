//! Changes that make a test fail, although plain coverage says that it does not reach them.

use testsieve_test_support::Project;

use super::{CONFIG, MAKEFILE, RESOURCE, after_edit, suite};

const NO_STACK: &str = ".section .note.GNU-stack,\"\"\n";

/// A program that prints `answer()`, and a test which expects 7.
fn program(files: &[(&str, &str)]) -> Project {
    let main =
        "#include <stdio.h>\nint answer(void);\nint main(void) { printf(\"%d\", answer()); }\n";
    let project = Project::with_files(&[
        ("testsieve.toml", CONFIG),
        ("Makefile", MAKEFILE),
        (".gitignore", "/out\n"),
        ("src/main.c", main),
        ("tests/fw.resource", RESOURCE),
        ("tests/only/answer.robot", &suite(&[("answer", "7")])),
    ]);
    files.iter().for_each(|(file, text)| project.write(file, text));
    project
}

fn link_with(project: &Project, flags: &str) {
    project.replace("Makefile", "-o $@ $(OBJECTS)", &format!("-o $@ $(OBJECTS) {flags}"));
}

fn pass(project: &Project) {
    project.commit("Write the program");
    project.build("fw");
    project.test("fw");
}

fn measure(project: &Project) {
    pass(project);
    project.testsieve(&["coverage", "run", "-p", "fw"]).ok();
}

#[track_caller]
fn assert_is_caught(project: &Project, file: &str, old: &str, new: &str) {
    assert_eq!(after_edit(project, file, old, new), ["only"]);
    assert_ne!(project.sh("out/fw/fw").stdout, "7");
}

#[test]
fn what_the_reset_handler_calls_before_it_clears_memory() {
    let reset = ".text\n.globl reset\n.type reset, @function\nreset: mov %rdx, %r12
        call clocks
        lea __bss_start(%rip), %rdi; lea _end(%rip), %rcx; sub %rdi, %rcx
        xor %eax, %eax; rep stosb
        mov %r12, %rdx; jmp _start\n";
    let clocks = "int speed = 1;\nvoid clocks(void) { speed = 7; }
        int answer(void) { return speed; }\nint spare(void) { return 100; }\n";
    let project = program(&[("src/reset.S", &[reset, NO_STACK].concat()), ("src/a.c", clocks)]);
    link_with(&project, "-Wl,-e,reset");
    measure(&project);
    assert_is_caught(&project, "src/a.c", "= 7", "= 8");
    assert!(after_edit(&project, "src/a.c", "100", "101").is_empty());
}

#[test]
fn what_lies_below_a_call_that_only_the_optimiser_makes() {
    let looping = "char buffer[64]; volatile int size = 40;\nint answer(void) {
        for (int i = 0, end = size; i < end; i++) buffer[i] = 7;
        return ((volatile char *)buffer)[3];\n}\n";
    let memset = "void fill(char *, int, unsigned long);
        void *memset(void *to, int value, unsigned long size) {
        if (size > 32) fill(to, value, size);
        else for (volatile char *at = to; size--;) *at++ = value;
        return to;\n}\n";
    let fill = "void fill(volatile char *to, int value, unsigned long size) {
        while (size--) *to++ = value + 0;\n}\n";
    let project = program(&[("src/a.c", looping), ("src/memset.c", memset), ("src/fill.c", fill)]);
    measure(&project);
    assert_is_caught(&project, "src/fill.c", "+ 0", "+ 1");
}

#[test]
fn a_table_whose_bounds_are_read_by_different_functions() {
    let gather = "first = .; KEEP(*(.rodata.command_*)) last = .;";
    let scripts = [
        format!("SECTIONS {{ .commands : {{ {gather} }} }} INSERT BEFORE .rodata;"),
        format!(
            "SECTIONS {{ .more_data : {{ *(.rodata.other) {gather} }} }} INSERT BEFORE .rodata;"
        ),
    ];
    let entries = "const int command_one = 7, other = 1;
        const int *spare(int which) { return which ? &command_one : &other; }
        extern const int last[];\nconst int *end_of_table(void) { return last; }\n";
    let walk = "extern const int first[];\nconst int *end_of_table(void);\nint answer(void) {
        int sum = 0;
        for (const int *at = first; at < end_of_table(); at++) sum += *at;
        return sum;\n}\n";
    for script in scripts {
        let project = program(&[("table.ld", &script), ("src/a.c", walk), ("src/b.c", entries)]);
        link_with(&project, "-T table.ld");
        project.replace("testsieve.toml", "-O0", "-O0 -fdata-sections");
        measure(&project);
        assert_is_caught(&project, "src/b.c", "= 7", "= 8");
    }
}

#[test]
fn a_stale_object_that_differs_only_in_a_reference_through_the_got() {
    let project = program(&[
        ("src/a.c", "extern int good, bad;\nint answer(void) { return good; }\n"),
        ("src/values.c", "int good = 7, bad = 8;\n"),
    ]);
    project.replace("Makefile", "-O2", "-O2 -fPIC");
    measure(&project);
    project.sh("git mv src/a.c src/b.c");
    assert_is_caught(&project, "src/b.c", "return good", "return bad");
}

#[test]
fn a_number_from_the_linker_that_equals_the_size_of_a_section() {
    let source = "extern char LIMIT[];\nint answer(void) { return (long)LIMIT - 1; }\n";
    let project = program(&[("src/a.c", source), ("limit", "8\n")]);
    link_with(&project, "-no-pie -Wl,--defsym=LIMIT=$(shell cat limit)");
    project.append("Makefile", "$(OUT)/fw: limit\nCC += -fno-pie\n");
    measure(&project);
    assert_is_caught(&project, "limit", "8", "16");
}

#[test]
fn a_run_that_ends_without_its_counts_beside_one_that_writes_them() {
    let main = "#include <unistd.h>\nvoid panic(void) { write(1, \"7\", 1); _exit(3); }
        int main(int count, char **words) { if (*words[1] == 'p') panic(); write(1, \"7\", 1); }\n";
    let project = program(&[("src/main.c", main)]);
    project.append("tests/only/answer.robot", "    Expect    again    7\n");
    project.write(
        "tests/other/panic.robot",
        &(suite(&[("calm", "7")]) + "    Expect    panic    7\n"),
    );
    pass(&project);
    let ran = project.testsieve(&["coverage", "run", "-p", "fw"]);
    ran.exits(1).says("Panic.calm: `out/twin/fw").says("the function coverage of 1 test");
}

#[test]
fn a_instrumented_build_that_its_build_left_stale_is_refused() {
    let project = program(&[
        ("src/a.c", "#include \"value.h\"\nint answer(void) { return VALUE; }\n"),
        ("src/value.h", "#define VALUE 7\n"),
    ]);
    project.replace(
        "testsieve.toml",
        "build = 'make -s OUT",
        "build = 'rm -f out/twin/*.d; make -s OUT",
    );
    measure(&project);
    project.replace("src/value.h", "7", "(3 + 4)");
    project.build("fw");
    project
        .testsieve(&["coverage", "run", "-p", "fw", "--all"])
        .exits(2)
        .says("src/value.h changed after");
}
