//! Seeded changes to random programs.

use std::collections::BTreeSet;

use fastrand::Rng;
use testsieve_core::image_parts::{ImageParts, Kind, Part};
use testsieve_test_support::Project;

use super::program::{FUNCTIONS, Program};
use super::{SECTIONS, build, changes, is_code, project, script};

const GC: &str = "-Wl,--gc-sections";

/// The parts that count for a run which executed these lines of `source function`.
fn footprint<'a>(image_parts: &'a ImageParts, executed: &BTreeSet<&str>) -> Vec<&'a Part> {
    let referred: BTreeSet<u32> =
        image_parts.parts.iter().flat_map(|it| it.refers.clone()).collect();
    let is_idle = |part: &Part| {
        let line = |name: &String| format!("{} {}", part.source, name.split('.').next().unwrap());
        part.source.starts_with("src/")
            && !part.functions.iter().any(|it| executed.contains(&*line(it)))
    };
    let is_root = |&index: &u32| match &image_parts.parts[index as usize] {
        part if is_code(part) => !is_idle(part),
        part => part.kind == Kind::Fixed || !referred.contains(&index),
    };
    let mut pending: Vec<u32> = (0..image_parts.parts.len() as u32).filter(is_root).collect();
    let mut reached = BTreeSet::new();
    while let Some(index) = pending.pop() {
        let part = &image_parts.parts[index as usize];
        let follows_code = matches!(part.kind, Kind::Stub | Kind::StartUp | Kind::Entry);
        if reached.insert(index) {
            let targets = part.refers.iter().copied();
            pending.extend(
                targets.filter(|&it| follows_code || !is_code(&image_parts.parts[it as usize])),
            );
        }
    }
    reached.into_iter().map(|index| &image_parts.parts[index as usize]).collect()
}

fn outputs(project: &Project, program: &str) -> Vec<String> {
    let run =
        |function| project.sh(&format!("{program} {}", char::from(b'a' + function as u8))).stdout;
    (0..FUNCTIONS).map(run).collect()
}

/// Returns how many runs the parts allowed to skip.
fn skipped_runs_are_unchanged(seed: u64, compiler: &str, link: &str) -> usize {
    let mut random = Rng::with_seed(seed);
    let (project, original) = (project(&script(compiler, link), &[]), Program::new(&mut random));
    original.write(&project);
    let (before, printed) = (build(&project), outputs(&project, "out/fw"));
    project.sh("gcc -DTRACE src/*.c -o ../traced");
    let traces = outputs(&project, "../traced");
    let (mut skipped, mut altered) = (0, 0);
    for round in 0..4 {
        let mut program = original.clone();
        (0..2).for_each(|_| program.mutate(random.usize(..FUNCTIONS), &mut random));
        program.write(&project);
        let (after, now) = (build(&project), outputs(&project, "out/fw"));
        for (run, trace) in traces.iter().enumerate() {
            let executed = trace.lines().filter_map(|line| line.strip_prefix('@')).collect();
            let is_kept = |part: &&Part| {
                after
                    .parts
                    .iter()
                    .any(|it| it.identity() == part.identity() && it.digest == part.digest)
            };
            let may_skip =
                before.rest == after.rest && footprint(&before, &executed).iter().all(is_kept);
            assert!(
                !may_skip || now[run] == printed[run],
                "{compiler}: seed {seed}, round {round}, run {run}"
            );
            skipped += usize::from(may_skip);
            altered += usize::from(now[run] != printed[run]);
        }
    }
    assert!(altered > 0, "{compiler}: seed {seed} changed no output");
    skipped
}

#[test]
fn a_run_whose_parts_are_unchanged_prints_the_same() {
    for (seed, (compiler, link)) in (1..).zip([
        ("gcc -O0", ""),
        ("gcc -O2", GC),
        ("gcc -Os -fno-pie", "-no-pie"),
        ("gcc -O3 -fPIC -fno-plt", "-fuse-ld=gold -Wl,--icf=all"),
        ("clang -O2", GC),
    ]) {
        assert!(
            skipped_runs_are_unchanged(seed, &format!("{compiler} {SECTIONS}"), link) > 0,
            "{compiler}"
        );
    }
    skipped_runs_are_unchanged(8, "gcc -O2", "");
    skipped_runs_are_unchanged(9, "clang -O1 -ffunction-sections", "");
}

fn edits_stay_local(compilers: &[&str], link: &str) {
    for (seed, compiler) in (20..).zip(compilers) {
        for sections in [SECTIONS, ""] {
            let mut program = Program::new(&mut Rng::with_seed(seed));
            let project = project(&script(&format!("{compiler} {sections}"), link), &[]);
            // The others keep every library function in use, whatever the edit removes.
            (1..6).for_each(|function| program.0[function][0] = function);
            program.0[0][0] = 3;
            program.write(&project);
            let before = build(&project);
            // The first function grows, and gets other strings, another static and a jump table.
            program.0[0][0] = 1;
            program.0[0][1] += 1;
            program.write(&project);
            let after = build(&project);
            let changed = changes(&before, &after);
            let is_expected = |name: &String| {
                if sections.is_empty() {
                    !name.starts_with("rest: ")
                } else {
                    name.ends_with("f0") || name.starts_with("f0.") || is_pooled(name)
                }
            };
            assert!(
                !changed.is_empty() && changed.iter().all(is_expected),
                "{compiler} {sections}: {changed:?}"
            );
            let mut elsewhere = before.parts.iter().filter(|part| part.source != "src/file0.c");
            let is_kept = |part: &Part| after.parts.iter().any(|it| it.digest == part.digest);
            assert!(elsewhere.all(is_kept), "{compiler} {sections}: {changed:?}");
        }
    }
}

/// Without optimisation gcc keeps a file's strings in one section, which the linker does not merge.
fn is_pooled(name: &str) -> bool {
    name == ".rodata"
}

#[test]
fn on_x86_an_edit_changes_only_its_function() {
    edits_stay_local(&["gcc -O1", "gcc -O2 -g -fPIC", "clang -O0", "clang -O3"], GC);
    edits_stay_local(&["gcc -O2 -fuse-ld=gold"], "");
    edits_stay_local(&["gcc -O2"], "-static");
}

#[test]
fn on_arm_an_edit_changes_only_its_function() {
    let compilers = [
        "arm-none-eabi-gcc -Os -mcpu=cortex-m0",
        "arm-none-eabi-gcc -O2 -mcpu=cortex-m4 -mfloat-abi=hard -mpure-code -funwind-tables",
        "arm-none-eabi-gcc -O1 -marm",
    ];
    edits_stay_local(&compilers, "--specs=nano.specs --specs=nosys.specs -Wl,--gc-sections");
    edits_stay_local(
        &["arm-none-eabi-gcc -O2 -mcpu=cortex-m7 -mfloat-abi=hard"],
        "--specs=rdimon.specs",
    );
}

#[test]
fn on_aarch64_an_edit_changes_only_its_function() {
    edits_stay_local(&["aarch64-linux-gnu-gcc -O1", "aarch64-linux-gnu-gcc -O2 -fPIC"], GC);
    edits_stay_local(&["aarch64-linux-gnu-gcc -Os"], "-static");
}

#[test]
fn on_avr_an_edit_changes_only_its_function() {
    edits_stay_local(&["avr-gcc -Os -mmcu=atmega328p", "avr-gcc -O2 -mmcu=atmega2560 -mrelax"], GC);
}
