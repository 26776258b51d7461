//! What IAR Embedded Workbench and Keil µVision leave behind, around objects that gcc has built.

use testsieve_test_support::Project;

use crate::fixture::*;

/// Without `artifacts`, so the fingerprint rests on the dependency files.
fn ide_project(project_file: &str) -> Project {
    Project::with_files(&[
        ("testsieve.toml", "[products.a]\n"),
        (project_file, "<project/>\n"),
        ("User/main.c", "#include \"Pins.h\"\nint main(void) { return LED; }\n"),
        ("User/Pins.h", "#define LED 1\n"),
        ("Drivers/uart (old).c", "#include \"../User/Pins.h\"\nint uart = LED;\n"),
        ("Drivers/spare.c", "int spare;\n"),
        ("User/debug.ini", "LOAD\n"),
        ("tests/boot.robot", "*** Test Cases ***\nBoots\n    No Operation\n"),
        (".gitignore", "OBJ/\nDebug/\nRelease/\n*.dep\n"),
    ])
}

/// `build` makes the objects of both sources, and dependency files.
#[track_caller]
fn assert_selects_by_use(project: &Project, project_file: &str, build: &str) {
    let collect = || {
        project.sh(build);
        let ran = project.testsieve(&["collect", "-p", "a"]).ok();
        assert!(!ran.stderr.contains("not a dependency file"), "{}", ran.stderr);
        ran.stdout
    };
    let xml = collect();
    let used = ["Drivers/uart (old).c", "User/Pins.h", "User/main.c"];
    assert_eq!(attributes(&xml, "file", "path"), used);
    assert_eq!(attributes(&xml, "file", "seen"), ["compiler"; 3]);
    assert!(!xml.contains("unexplained"), "{xml}");
    assert_eq!(attributes(&wrap(project, build), "file", "seen")[..1], ["compiler"]);
    collect();
    project.test("a");

    project.append("Drivers/spare.c", "int more;\n");
    collect();
    assert_eq!(project.owed_sets("a"), NONE);
    project.append(project_file, "<!-- -O2 -->\n");
    assert_eq!(reason(project, "a"), format!("build-file {project_file}"));
    project.sh("git checkout -q .; echo '#define FAST' >> User/Pins.h");
    collect();
    assert_eq!(reason(project, "a"), "product-changed User/Pins.h");
}

#[test]
fn iars_ninja_log_needs_no_build_ninja() {
    let project = ide_project("EWARM/lamp.ewp");
    // As in the IDE, all paths are absolute, and the objects need not lie below the log.
    let build = r#"mkdir -p EWARM/Debug; root=$PWD; cd EWARM/Debug
        printf 'rule cc\n  command = cc -MD -MF $out.d -c $in -o $out\n  deps = gcc\n  depfile = $out.d\n' > build.ninja
        echo "build $root/OBJ/main.o: cc $root/User/main.c" >> build.ninja
        echo "build $root/OBJ/uart.o: cc $root/Drivers/uart\$ (old).c" >> build.ninja
        ninja; rm build.ninja"#;
    assert_selects_by_use(&project, "EWARM/lamp.ewp", build);
}

fn compile(folder: &str) -> String {
    format!(
        "mkdir -p {folder}; cc -c User/main.c -o {folder}/main.o; cc -c Drivers/uart* -o {folder}/uart.o"
    )
}

fn iar_configuration(name: &str, second_source: &str) -> String {
    let step = |source: &str, object: usize| {
        format!(
            r"<file><name>$PROJ_DIR$\..\{source}</name>
            <outputs><tool><name>ICCARM</name><file> {object}</file></tool></outputs>
            <inputs><tool><name>ICCARM</name><file> 0</file></tool></inputs></file>"
        )
    };
    format!(
        r"<configuration><name>{name}</name><outputs><file>$PROJ_DIR$\..\User\Pins.h</file>
        <file>$PROJ_DIR$\{name}\Obj\main.o</file><file>$PROJ_DIR$\{name}\Obj\uart.o</file></outputs>
        {}{}</configuration>",
        step(r"User\main.c", 1),
        step(second_source, 2)
    )
}

#[test]
fn iars_dep_gives_the_configuration_that_was_built() {
    let project = ide_project("EWARM/lamp.ewp");
    let configurations = iar_configuration("Release", r"Drivers\spare.c")
        + &iar_configuration("Debug", r"Drivers\uart (old).c");
    project.write(
        "../lamp.dep",
        format!("<?xml version=\"1.0\"?>\r\n<project>{configurations}</project>"),
    );
    let build = compile("EWARM/Debug/Obj") + "; cp ../lamp.dep EWARM";
    assert_selects_by_use(&project, "EWARM/lamp.ewp", &build);
}

#[test]
fn keils_dep_starts_at_the_project_and_spells_objects_in_lower_case() {
    let project = ide_project("User/lamp.uvprojx");
    let lines = [
        "Dependencies for Project 'lamp', Target 'Red': (DO NOT MODIFY !)",
        "F (.\\main.c)(0x5F3A1B2C)(-c --cpu Cortex-M3\r\r-o ..\\obj\\main.o --depend ..\\obj\\main.d)",
        r"I (Pins.h)(0x5F3A1B00)",
        r"F (.\debug.ini)(0x5F3A1B00)()",
        r"F (..\Drivers\uart (old).c)(0x5F3A1B2C)(-xc -c -o ../obj/uart.o -MD)",
        r"I (..\USER\pins.h)(0x5F3A1B00)",
    ];
    project.write("../lamp.dep", lines.join("\r\n") + "\r\n");
    let build = compile("OBJ") + "; cp ../lamp.dep OBJ/lamp_Red.dep";
    assert_selects_by_use(&project, "User/lamp.uvprojx", &build);
}

#[test]
fn a_project_file_counts_through_the_image_and_a_debuggers_settings_stay_unclaimed() {
    let project = small(true);
    let build_files = ["lamp.ewp", "lamp.eww", "Lamp.UVPROJX", ".cproject", "lamp.cproject.yml"];
    build_files.iter().chain(&["lamp.uvoptx"]).for_each(|file| project.write(file, "1\n"));
    project.commit("Add projects");
    project.build("a");
    project.test("a");
    build_files.iter().for_each(|file| project.append(file, "2\n"));
    project.build("a");
    assert_eq!(project.owed_sets("a"), NONE);
    project.append("lamp.uvoptx", "2\n");
    assert_eq!(reason(&project, "a"), "unclaimed lamp.uvoptx");
}
