//! Images that are divided by their own symbols, after link-time optimisation.

use testsieve_test_support::Project;

use super::unusual_code::with_answer;
use super::{DOSING, IN_INTERRUPT, IN_SERVICE, SERVICE, after_edit, pump, run_and_trace};

fn optimised(suites: &[&str]) -> Project {
    pump(suites).with_env("LTO", "1")
}

#[test]
fn functions_and_their_strings_are_told_apart_and_data_counts_for_all() {
    for flags in ["-Os", "-O2 -mpure-code", "-O3 -Wl,--sort-section=name"] {
        let project = optimised(&["calendar", "dosing"]);
        project.replace("Makefile", "-Os", flags);
        run_and_trace(&project);
        assert_eq!(after_edit(&project, IN_SERVICE), SERVICE, "{flags}");
        assert_eq!(after_edit(&project, IN_INTERRUPT), DOSING, "{flags}");
        assert_eq!(
            after_edit(&project, ("src/calendar.c", "due in", "is due within")),
            SERVICE,
            "{flags}"
        );
        assert_eq!(after_edit(&project, ("src/calendar.c", "{31, 28", "{31, 27")).len(), 8);
        assert_eq!(after_edit(&project, ("src/tank.c", "/* How", "/*\n\nHow")), [""; 0]);
    }
}

#[test]
fn without_relocations_what_moves_has_changed_and_doctor_names_the_flag() {
    let project = optimised(&["calendar", "dosing"]);
    project.replace("Makefile", "-Wl,--emit-relocs", "");
    project.build("pump").says("link with -Wl,--emit-relocs");
    run_and_trace(&project);
    project.testsieve(&["doctor", "-p", "pump", "--no-build"]).says("link with -Wl,--emit-relocs");
    assert_eq!(after_edit(&project, ("src/calendar.c", "180 -", "181 -")), SERVICE);
    assert_eq!(after_edit(&project, ("src/calendar.c", "due in", "due on")).len(), 8);
}

/// In each, the function that the test executes keeps its bytes.
#[test]
fn a_change_that_leaves_the_executed_code_as_it_is_still_runs_its_test() {
    let opaque = "#define OPAQUE __attribute__((noipa))\n";
    for (code, old, new) in [
        // One variable is reached from the address of another.
        (
            "volatile int first = 3, second = 4; static int answer(int n) { first += n; return first + second; }",
            "second = 4",
            "second = 5",
        ),
        // A table is read from an address before it.
        (
            "static const char digits[] = {7, 8, 9}; OPAQUE static int look(int c) { return digits[c - 'a']; }\n\
             static int answer(int n) { return look('a' + n); }",
            "{7, 8",
            "{6, 8",
        ),
        // A nameless table begins like a string.
        (
            "static int answer(int n) { volatile int t[] = {65, 7, 1, 2, 3, 4, 5, 6, 7, 8}; return t[n + 1]; }",
            "{65, 7",
            "{65, 9",
        ),
        // Two wide strings begin alike.
        (
            "OPAQUE static int third(const uint16_t *text) { return text[2] - 'a' + 7; }\n\
             OPAQUE static int other(void) { return third(u\"Start\") + third(u\"Stop\"); }\n\
             static int answer(int n) { return n ? other() : third(u\"Start\" ); }",
            "u\"Start\" )",
            "u\"Stop\" )",
        ),
        // A string goes on after a NUL, where another function points into it.
        (
            "#define MODES \"off\\0eco\"\nOPAQUE static int next(const char *text) { return text[strlen(text) + 1] - 'e' + 7; }\n\
             OPAQUE static int other(void) { print(MODES + 4); return 0; } static int answer(int n) { return n ? other() : next(MODES); }",
            "eco",
            "low",
        ),
        // A label moves within its table.
        (
            "__asm(\".section .rodata.t\\n.balign 4\\n.global all, slow\\nall: .word 1\\nslow: .word 7\\n.word 8\\n.text\");\n\
             extern const int slow[]; static int answer(int n) { return slow[n]; }",
            "slow: .word 7\\n",
            ".word 7\\nslow: ",
        ),
        // Constants lie after their function, and look like filler.
        (
            "__attribute__((naked, noipa)) static int mask(void) { __asm(\"ldr r0, =0xffff0000\\nbx lr\"); }\n\
             static int answer(int n) { return (mask() & 1) + n + 7; }",
            "0xffff0000",
            "0x8000ffff",
        ),
        // Another function comes to lie at the same distance.
        (
            "OPAQUE static int one(int n) { return n + 7; } OPAQUE static int two(int n) { return n + 6; }\n\
             OPAQUE static int answer(int n) { return n > 5 ? two(n) : one(n); }",
            "static int one(int n) { return n + 7; } OPAQUE static int two(int n) { return n + 6; }",
            "static int two(int n) { return n + 7; } OPAQUE static int one(int n) { return n + 6; }",
        ),
    ] {
        for sections in ["", "-ffunction-sections -fdata-sections"] {
            let project = optimised(&["shell"]);
            project.replace("Makefile", "-ffunction-sections -fdata-sections", sections);
            with_answer(&project, &format!("{opaque}{code}"));
            run_and_trace(&project);
            let selected = after_edit(&project, ("src/extra.c", old, new));
            assert!(selected.contains(&"Extra".into()), "{code} {sections}");
        }
    }
}

#[test]
fn a_function_may_grow_although_all_share_one_section() {
    let project = optimised(&["calendar"]);
    project.replace("Makefile", "-ffunction-sections -fdata-sections", "");
    run_and_trace(&project);
    assert_eq!(
        after_edit(&project, ("src/guard.c", "trips >= 3", "trips >= 3 && words[0][1] != 3")),
        [""; 0]
    );
}
