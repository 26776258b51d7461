//! Assembly, code in RAM, and code of other images.

use testsieve_test_support::Project;

use super::{IN_SERVICE, after_edit, pump, run, run_and_trace};

/// Adds the command `extra`, which prints what `answer()` gives, and a test that expects 7.
pub fn with_answer(project: &Project, code: &str) {
    let command = "static const char *extra(int count, char **words)\n\
        { (void)words; print_number(answer(count)); return 0; }\nCOMMAND(extra, 0, extra);\n";
    project.write(
        "src/extra.c",
        format!("#include <string.h>\n#include \"shell.h\"\n{code}\n{command}"),
    );
    project.append("tests/shell.robot", "\nExtra\n    Answer Should Be    extra    7\n");
}

#[test]
fn assembly_is_seen_like_any_function_unless_it_holds_a_table() {
    let project = pump(&["shell"]);
    with_answer(
        &project,
        "int four(void); extern const int table[]; static int answer(int n) { return four() + table[n]; }",
    );
    let function = |name: &str, value: u32| {
        format!(
            ".global {name}\n.type {name}, %function\n{name}: movs r0, #{value}\nbx lr\n.size {name}, .-{name}\n"
        )
    };
    let (four, idle) = (function("four", 4), function("idle", 0));
    project.write("src/a.S", format!(".syntax unified\n.section .text.four\n{four}.section .text.idle\n{idle}.global table\ntable: .word 3\n"));
    project.replace("Makefile", "OBJECTS = ", "OBJECTS = $(OUT)/a.o ");
    project.append(
        "Makefile",
        "$(OUT)/a.o: src/a.S\n\tmkdir -p $(@D)\n\t$(CC) $(CFLAGS) -MD -c -o $@ $<\n",
    );
    run_and_trace(&project);
    assert_eq!(after_edit(&project, ("src/a.S", "#4", "#5")), ["Extra"]);
    assert_eq!(after_edit(&project, ("src/a.S", ".word 3", ".word 4")).len(), 3);
}

#[test]
fn a_function_that_is_linked_for_ram_is_seen() {
    let project = pump(&["shell"]);
    with_answer(
        &project,
        "__attribute__((noinline, long_call, section(\".fast\"))) static int answer(int n) { return n + 7; }",
    );
    project.replace("board/memory.ld", "*(.data .data.*)", "*(.data .data.* .fast)");
    run_and_trace(&project);
    assert_eq!(after_edit(&project, ("src/extra.c", "n + 7", "n + 8")), ["Extra"]);
    assert_eq!(after_edit(&project, IN_SERVICE), [""; 0]);
}

#[test]
fn a_copy_of_a_function_in_ram_runs_its_test_on_every_image() {
    let project = pump(&["shell"]);
    with_answer(
        &project,
        "__attribute__((noinline)) static int add(int n) { return n + 7; }\n\
         static int answer(int n) { static uint32_t copy[4];\n\
           memcpy(copy, (void *)((uintptr_t)add & ~1u), sizeof copy); __asm volatile(\"isb\" : : : \"memory\");\n\
           return ((int (*)(int))((uintptr_t)copy | 1))(n); }",
    );
    run(&project, &[]).ok().says("that no ELF artifact holds").says("coverage of 2 tests");
    assert_eq!(after_edit(&project, ("src/extra.c", "n + 7", "n + 8")), ["Extra"]);
}

#[test]
fn a_bootloader_in_the_same_trace_counts_whole() {
    let project = pump(&["shell"]);
    project.write(
        "boot.c",
        "static void start(void) { *(volatile unsigned *)0xe000ed08 = 0x1000; (*(void (**)(void))0x1004)(); }\n\
         __attribute__((used, section(\".vectors\"))) static void *const vectors[] = {(void *)0x20008000, start};\n",
    );
    project.replace("board/memory.ld", "ORIGIN = 0x00000000", "ORIGIN = 0x00001000");
    project.append(
        "Makefile",
        "$(OUT)/fw.elf: | out/boot.elf\nout/boot.elf: boot.c\n\tmkdir -p out\n\t\
        $(CC) $(CFLAGS) -w -nostdlib -Wl,-N,-e0,--section-start=.vectors=0,-Ttext=0x100 -o $@ $<\n",
    );
    project.replace(
        "tests/libraries/Qemu.py",
        "\"-kernel\", image",
        "\"-kernel\", image, \"-device\", \"loader,file=out/boot.elf\"",
    );
    let table = "coverage.from = \"trace\"";
    project.replace(
        "testsieve.toml",
        table,
        &format!("{table}\ncoverage.image = [\"out/pump/fw.elf\"]"),
    );
    run(&project, &[]).ok().says("that no ELF artifact holds").says("coverage of 0 tests");

    let by_address = project
        .read("testsieve.toml")
        .replace(table, &format!("{table}\ncoverage.other-code = [\"0x0-0xfff\"]"));
    project.replace("testsieve.toml", "artifacts = [", "artifacts = [\"out/boot.elf\", ");
    for config in [project.read("testsieve.toml"), by_address] {
        project.write("testsieve.toml", config);
        run(&project, &["--all"]).ok().says("coverage of 2 tests");
        assert_eq!(after_edit(&project, IN_SERVICE), [""; 0]);
        assert_eq!(after_edit(&project, ("boot.c", "0x20008000", "0x20007000")).len(), 2);
    }
}

#[test]
fn a_table_inside_one_function_counts_for_another_that_reads_it() {
    let assembly = ".syntax unified\\n.section .text.holder\\n.type holder, %function\\nholder: bx lr\\n\
        .balign 4\\ntable: .word 7\\n.size holder, .-holder\\n.section .text.reader\\n.global reader\\n\
        .type reader, %function\\nreader: ldr r0, =table\\nldr r0, [r0]\\nbx lr\\n.ltorg\\n.size reader, .-reader\\n.text";
    for project in [pump(&["shell"]), pump(&["shell"]).with_env("LTO", "1")] {
        with_answer(
            &project,
            &format!(
                "__asm(\"{assembly}\"); int reader(void); static int answer(int n) {{ return reader() + n; }}"
            ),
        );
        run_and_trace(&project);
        assert!(
            after_edit(&project, ("src/extra.c", ".word 7", ".word 8")).contains(&"Extra".into())
        );
    }
}
