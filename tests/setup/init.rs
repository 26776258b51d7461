//! What `init` finds, and that the result works.

use testsieve_test_support::{Project, names};

use crate::projects::{SUITE, cmake_project, make_project};

/// The configuration without its comments.
#[track_caller]
fn settings(project: &Project, options: &[&str]) -> String {
    let text = project.testsieve(&[&["init", "--stdout"], options].concat()).ok().stdout;
    let active = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    active.map(|line| format!("{line}\n")).collect()
}

#[track_caller]
fn assert_sets(project: &Project, lines: &str) {
    let settings = settings(project, &[]);
    assert!(settings.contains(lines), "{settings}");
}

#[test]
fn the_example_works_from_a_new_configuration_built_or_not() {
    for is_built in [false, true] {
        let project = Project::copy_of("docs/example");
        project.sh("rm testsieve.toml");
        project.commit("Remove the configuration");
        if is_built {
            project.sh("make PRODUCT=valve");
        }
        project.testsieve(&["init"]).ok().says("4 products and 12 test sets").says("doctor");
        let config = project.read("testsieve.toml");
        assert!(config.contains("# artifacts = [\"out/sensor/fw.elf\"]"), "{config}");
        assert_eq!(config.contains("\nartifacts = [\"out/valve/fw.elf\"]"), is_built, "{config}");

        project.build("valve");
        assert!(project.owed_sets("valve").contains(&"irrigation".into()));
        project.test("valve");
        assert!(!project.owed_sets("valve").contains(&"irrigation".into()));
    }
}

#[test]
fn a_make_project_gets_its_boards_and_only_the_elf() {
    let project = make_project();
    project.sh("make BOARD=red");
    let expected = "[tests]\nroot = \"qa/robot\"\n[products.green]\nbuild = \"make BOARD=green\"\n\
        [products.red]\nbuild = \"make BOARD=red\"\nartifacts = [\"build/red/lamp.elf\"]\n";
    assert_eq!(settings(&project, &[]), expected);
    assert!(!settings(&project, &["--product", "green"]).contains("red"));
}

#[test]
fn all_that_may_go_on_the_target_is_listed() {
    let project = make_project();
    project.sh("make BOARD=red; make BOARD=green; echo loader > build/boot.bin
        cat build/boot.bin >> build/red/lamp.bin; echo rate=3 > build/red/device.cfg");
    let files =
        r#""build/red/lamp.elf", "build/boot.bin", "build/red/lamp.bin", "build/red/device.cfg""#;
    assert_sets(&project, &format!("artifacts = [{files}]"));
    project.sh("echo table.dat >> .gitignore; echo 1 > src/table.dat");
    project.testsieve(&["init", "--stdout"]).ok().says("goes on a target: src/table.dat");
}

#[test]
fn a_cmake_project_is_one_product_without_probes() {
    let project = cmake_project();
    project.testsieve(&["init"]).ok();
    project.build("project");
    project.test("project");
    assert!(project.owed_sets("project").is_empty());
    let settings = settings(&project, &[]);
    let artifacts = settings.lines().find_map(|line| line.strip_prefix("artifacts = ")).unwrap();
    let mut artifacts = names(&serde_json::from_str(artifacts).unwrap(), "");
    artifacts.sort();
    assert_eq!(artifacts, ["build/app", "build/loader"]);
}

#[test]
fn cmake_presets_are_products() {
    let project = cmake_project();
    let presets = r#"{"version": 3, "configurePresets": [
        {"name": "base", "hidden": true, "binaryDir": "${sourceDir}/build/${presetName}"},
        {"name": "small", "inherits": "base"}, {"name": "large", "inherits": ["base"]}],
        "buildPresets": [{"name": "all-large", "configurePreset": "large"}]}"#;
    project.write("CMakePresets.json", presets);
    assert_sets(&project, "cmake --preset large && cmake --build --preset all-large");
    project.testsieve(&["init"]).ok();
    project.build("small");
    assert_sets(&project, "\"build/small/app\"");
}

#[test]
fn products_come_from_other_build_systems_too() {
    let project = Project::with_files(&[("platformio.ini", "[env]\n[env:uno]\n")]);
    assert_sets(&project, "[products.uno]\nbuild = \"pio run -e uno\"");
    let project = Project::with_files(&[("Makefile", ""), ("configs/evk_defconfig", "")]);
    assert_sets(&project, "[products.evk]\nbuild = \"make evk_defconfig && make\"");
    let project = Project::with_files(&[("Makefile", "PLAT ?= a\nifeq ($(PLAT),b)\nendif\n")]);
    assert_sets(&project, "build = \"make PLAT=a\"\n[products.b]");
    let project = Project::with_files(&[("Makefile", "TARGET = fw\n$(TARGET).elf:\n")]);
    assert_sets(&project, "[products.project]\nbuild = \"make\"");
}

#[test]
fn output_folders_are_products_only_if_they_hold_the_same_image() {
    let project = Project::with_files(&[(".gitignore", "/out/\n")]);
    project.write("out/app/app.bin", "application");
    project.write("out/boot/boot.bin", "loader");
    assert_sets(&project, "project]\nartifacts = [\"out/app/app.bin\", \"out/boot/boot.bin\"]");
    project.write("out/pro/app.bin", "another application");
    assert_sets(&project, "pro]\nartifacts = [\"out/boot/boot.bin\", \"out/pro/app.bin\"]");
}

#[test]
fn any_names_give_a_configuration_that_loads() {
    let project = Project::empty();
    project.write("Makefile", "all:\n\t@echo $(BOARD)\n");
    project.write("boards/it's \"a.b\".mk", "");
    project.write("boards/line\nbreak.mk", "");
    project.write("t\"ests/new\nline\x7f/a.robot", SUITE);
    project.write("t\"ests/b.robot", SUITE);
    project.write("out/[fw{\\.bin", "image");
    project.testsieve(&["init"]).ok();
    project.testsieve(&["doctor", "--no-build"]).ok().says("it's \"a.b\"");
    project.testsieve(&["init", "--force", "--product", " x"]).exits(2).says("is no name");
}

#[test]
fn a_configuration_is_replaced_only_by_force() {
    let project = make_project();
    project.write("testsieve.toml", "mine");
    project.testsieve(&["init"]).exits(2).says("--force");
    assert_eq!(project.read("testsieve.toml"), "mine");
    project.at("src").testsieve(&["init", "--force"]).ok();
    assert!(project.read("testsieve.toml").contains("[products.red]"));
}
