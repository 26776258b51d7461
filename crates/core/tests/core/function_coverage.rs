use testsieve_core::Digest;
use testsieve_core::execution::{Execution, FixedBitSet, Function};
use testsieve_core::function_coverage::{FunctionMap, Parts};
use testsieve_core::image_parts::{ImageParts, Kind, Part};
use testsieve_wrapper::c_text::differ_only_in_bodies;

/// Each part as `source name kind targets`, where targets are indices.
fn image_parts(parts: &[(&str, &str, Kind, &[u32])]) -> ImageParts {
    let part = |(source, name, kind, refers): &(&str, &str, Kind, &[u32])| Part {
        source: source.to_string(),
        name: name.to_string(),
        kind: *kind,
        digest: Digest::of(b""),
        functions: Vec::from_iter(
            (!matches!(kind, Kind::Data | Kind::Fixed)).then(|| name.to_string()),
        ),
        refers: refers.to_vec(),
        place: (!matches!(kind, Kind::Data | Kind::Fixed)).then_some(0..1),
    };
    ImageParts { parts: parts.iter().map(part).collect(), ..ImageParts::default() }
}

/// The names of the parts in the footprint, given `file name` of each function and whether it ran.
fn footprint(parts_of_images: &[&ImageParts], reported: &[(&str, &str, bool)]) -> Vec<String> {
    let functions: Vec<Function> = reported
        .iter()
        .map(|(file, name, _)| Function { file: file.to_string(), name: name.to_string() })
        .collect();
    let with = |ran: bool| (0..reported.len()).filter(|at| reported[*at].2 == ran).collect();
    let execution = Execution { executed: with(true), idle: with(false) };
    let all = FunctionMap::new(parts_of_images, &functions).footprint(&execution).unwrap().all;
    let parts = parts_of_images.iter().flat_map(|image_parts| &image_parts.parts).zip(0..);
    parts.filter(|(_, index)| all.contains(*index)).map(|(part, _)| part.name.clone()).collect()
}

#[test]
fn start_up_code_counts_although_its_counters_were_wiped() {
    let image = image_parts(&[
        ("a.c", "reset", Kind::StartUp, &[1, 2]),
        ("a.c", "clocks", Kind::Code, &[4]),
        ("a.c", "main", Kind::Code, &[3]),
        ("a.c", "shell", Kind::Code, &[]),
        ("a.c", "divisors", Kind::Data, &[]),
    ]);
    let reported = [
        ("a.c", "reset", false),
        ("a.c", "clocks", false),
        ("a.c", "main", true),
        ("a.c", "shell", false),
    ];
    assert_eq!(footprint(&[&image], &reported), ["reset", "clocks", "main", "divisors"]);
}

#[test]
fn calls_that_only_the_optimiser_makes_are_followed() {
    let image = image_parts(&[
        ("a.c", "main", Kind::Code, &[1, 2, 3]),
        ("a.c", "other.part.0", Kind::Code, &[]),
        ("lib.c", "memcpy", Kind::Code, &[]),
        ("lib.c", "memory_test", Kind::Code, &[]),
    ]);
    let reported = [
        ("a.c", "main", true),
        ("a.c", "other", false),
        ("lib.c", "memcpy", false),
        ("lib.c", "memory_test", false),
    ];
    assert_eq!(footprint(&[&image], &reported), ["main", "other.part.0", "memcpy"]);
}

#[test]
fn a_header_function_says_nothing_of_an_uninstrumented_source() {
    let image = image_parts(&[
        ("a.c", "main", Kind::Code, &[]),
        ("a.c", "clamp", Kind::Code, &[]),
        ("b.c", "clamp", Kind::Code, &[]),
    ]);
    assert_eq!(
        footprint(&[&image], &[("a.c", "main", true), ("m.h", "clamp", false)]),
        ["main", "clamp"]
    );
}

#[test]
fn a_function_in_two_components_is_never_ruled_out() {
    let boot = image_parts(&[("crc.c", "crc", Kind::Code, &[])]);
    let app = image_parts(&[("crc.c", "crc", Kind::Code, &[]), ("a.c", "main", Kind::Code, &[])]);
    let reported = [("crc.c", "crc", false), ("a.c", "main", true)];
    assert_eq!(footprint(&[&boot, &app], &reported), ["crc", "crc", "main"]);
}

#[test]
fn one_components_instrumented_build_does_not_speak_for_anothers_share_of_a_source() {
    let boot = image_parts(&[("crc.c", "crc8", Kind::Code, &[])]);
    let app = image_parts(&[("crc.c", "crc32", Kind::Code, &[]), ("a.c", "main", Kind::Code, &[])]);
    let reported = [("crc.c", "crc8", false), ("crc.c", "crc32", false), ("a.c", "main", true)];
    assert_eq!(footprint(&[&boot, &app], &reported), ["crc8", "crc32", "main"]);
}

#[test]
fn all_that_may_run_before_main_counts_even_below_counted_code() {
    let image = image_parts(&[
        ("a.c", "reset", Kind::Entry, &[1]),
        ("a.c", "start", Kind::Code, &[2, 3]),
        ("a.c", "clocks", Kind::Code, &[]),
        ("a.c", "main", Kind::Code, &[4]),
        ("a.c", "shell", Kind::Code, &[]),
    ]);
    let ran =
        [("reset", true), ("start", true), ("clocks", false), ("main", true), ("shell", false)];
    let reported = ran.map(|(name, ran)| ("a.c", name, ran));
    assert_eq!(footprint(&[&image], &reported), ["reset", "start", "clocks", "main"]);
}

#[test]
fn mangled_and_demangled_names_meet_and_overloads_stay_apart() {
    let image = image_parts(&[
        ("a.cpp", "_ZN3FooC1Ev", Kind::Code, &[]),
        ("a.cpp", "_ZN3FooC1ERKS_", Kind::Code, &[]),
        ("a.cpp", "_ZN3Foo3barEi", Kind::Code, &[]),
        ("a.cpp", "_ZN3Foo3barEd", Kind::Code, &[]),
    ]);
    let reported = [
        ("a.cpp", "_ZN3FooC2Ev", false),
        ("a.cpp", "Foo::bar(int)", true),
        ("a.cpp", "Foo::bar(double)", false),
    ];
    assert_eq!(footprint(&[&image], &reported), ["_ZN3FooC1ERKS_", "_ZN3Foo3barEi"]);
}

#[test]
fn runs_of_parts_hold_what_the_set_held() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..200 {
        let density = random.f32();
        let set: FixedBitSet = (0..100).filter(|_| random.f32() < density).collect();
        let parts = Parts::from(&set);
        assert!((0..101).all(|part| parts.contains(part) == set.contains(part as usize)));
        assert!(parts.runs().flatten().eq(set.ones()));
    }
}

#[test]
fn edits_inside_functions_are_told_from_others() {
    let old = "int t[] = {1};\nnamespace n { int f(void) { if (a) { return '}'; }\n#define X 1\n} }\nstruct s v = (struct s){2};";
    let differs_in_bodies = |from: &str, to: &str| {
        differ_only_in_bodies(old.as_bytes(), old.replace(from, to).as_bytes())
    };
    assert!(differs_in_bodies("if (a)", "if (b) {} else"));
    for (from, to) in
        [("{1}", "{3}"), ("X 1", "X 2"), ("{2}", "{4}"), ("(void)", "(int)"), ("(a) {", "(a) {{{")]
    {
        assert!(!differs_in_bodies(from, to), "{from}");
    }
}
