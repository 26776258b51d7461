//! Files that people write, with slips in them.

use fastrand::Rng;
use testsieve_config::Config;
use testsieve_runner::schedule::RobotOptions;
use testsieve_setup::draft::Draft;
use testsieve_setup::products::Findings;

const BUILD_FILES: [(&str, &str); 3] = [
    ("Makefile", "BOARD ?= a\nifeq ($(BOARD),b)\nendif\nO = out/${BOARD}\n$(O)/fw.elf:\n"),
    ("platformio.ini", "[env:a]\n[env:b]\n"),
    (
        "CMakePresets.json",
        r#"{"configurePresets": [{"name": "a", "binaryDir": "o"}, {"name": "b", "inherits": "a"}]}"#,
    ),
];

fn damaged(text: &str, random: &mut Rng) -> String {
    let slips: Vec<char> = "[]{}()$\"'\\=,.*#-é\n\0 ".chars().collect();
    let mut characters: Vec<char> = text.chars().collect();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..characters.len());
        characters.splice(at..at + random.usize(..2), random.choice(&slips).copied());
    }
    characters.into_iter().collect()
}

fn draft(name: &str, text: &str) -> String {
    let (files, read) = (&[name.to_owned()], &|_: &str| text.into());
    Draft::new(&Findings { name: "r", files, outputs: &[], cmake_folders: &[], read }, &[])
        .to_toml()
}

#[test]
fn init_proposes_a_valid_configuration_however_build_files_are_saved() {
    let mut random = Rng::with_seed(1);
    for (name, text) in BUILD_FILES {
        let clean = draft(name, text);
        assert!(Config::parse("", &clean).unwrap().products.keys().eq(["a", "b"]));
        assert_eq!(draft(name, &format!("\u{feff}{}", text.replace('\n', "\r\n"))), clean);
        for _ in 0..15 {
            Config::parse("", &draft(name, &damaged(text, &mut random))).unwrap();
        }
    }
}

#[test]
fn presets_that_inherit_from_themselves_come_to_an_end() {
    let preset = serde_json::json!({"name": "a", "inherits": vec!["a"; 50]});
    let presets = serde_json::json!({"configurePresets": [preset]}).to_string();
    assert!(draft("CMakePresets.json", &presets).contains("cmake --preset a && cmake --build ."));
}

#[test]
fn a_damaged_configuration_loads_or_is_refused_on_one_of_its_lines() {
    let mut random = Rng::with_seed(2);
    for _ in 0..200 {
        let text = damaged(include_str!("../../docs/example/testsieve.toml"), &mut random);
        match Config::parse("", &text) {
            Ok(config) => assert!(config.products.values().all(|it| !it.is_image("README.md"))),
            Err(error) => assert!((1..=text.split('\n').count()).contains(&error.line), "{error}"),
        }
    }
}

#[test]
fn an_argument_file_sorts_alike_however_it_is_saved() {
    let mut random = Rng::with_seed(3);
    for _ in 0..1000 {
        let file = damaged("# Note\n--variable A:b c\n-i  x\n--log=l\n-T\ntests\n", &mut random);
        let sort = |file: &str| RobotOptions::sort("-A a", [], |_| Some(file.into()));
        assert_eq!(sort(&format!("\u{feff}{}", file.replace('\n', "\r\n"))), sort(&file));
    }
}
