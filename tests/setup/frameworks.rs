//! `init` on projects laid out as PlatformIO, Zephyr and ESP-IDF lay them out, and on many boards.

use testsieve_config::Config;
use testsieve_test_support::Project;

use crate::projects::{SUITE, make_project};

/// Each product as `name: command [artifacts]`.
#[track_caller]
fn proposed(project: &Project, options: &[&str]) -> Vec<String> {
    let text = project.testsieve(&[&["init", "--stdout"], options].concat()).ok().stdout;
    let products = Config::parse("", &text).unwrap().products;
    let describe = |(name, product): (&String, &testsieve_config::Product)| {
        let mut artifacts = Vec::from_iter(product.artifacts.iter().map(|it| it.as_str()));
        artifacts.sort_unstable();
        let command = product.build.as_deref().unwrap_or_default();
        format!("{name}: {command} [{}]", artifacts.join(" "))
    };
    products.iter().map(describe).collect()
}

fn names(project: &Project) -> Vec<String> {
    proposed(project, &[]).iter().map(|it| it.split(':').next().unwrap().into()).collect()
}

/// Links a program of its own to each path.
fn link(project: &Project, files: &[&str]) {
    for (number, file) in files.iter().enumerate() {
        project.sh(&format!(
            "mkdir -p $(dirname {file}); echo 'int main(void) {{ return {number}; }}' | cc -xc - -o {file}"
        ));
    }
}

#[test]
fn of_many_boards_the_built_ones_are_proposed() {
    let project = make_project();
    (0..296).for_each(|number| project.write(&format!("boards/b{number}.mk"), "COLOUR = 3\n"));
    project.commit("More boards");
    project.testsieve(&["init"]).ok().says("298 products").says("Build the products that you test");
    project.sh("for board in red b7 b77; do make BOARD=$board; done");
    project.testsieve(&["init", "--force"]).ok().says("3 products").says("295 other products");
    let red = "red: make BOARD=red [build/red/lamp.elf]";
    assert_eq!(names(&project), ["b7", "b77", "red"]);
    assert_eq!(proposed(&project, &["--product", "red", "b9"]), ["b9: make BOARD=b9 []", red]);

    project.sh("mv build/b7/lamp.elf build/lamp_1.2_b7.elf; rm -r build/b7 build/b77");
    assert_eq!(proposed(&project, &[]), ["b7: make BOARD=b7 [build/lamp_1.2_b7.elf]", red]);
}

#[test]
fn cmakes_cache_tells_which_board_a_folder_holds() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(fw C)\n\
        include(boards/${BOARD}.cmake)\nadd_executable(fw main.c)\n";
    let project = Project::with_files(&[
        ("CMakeLists.txt", lists),
        ("main.c", "int main(void) { return 0; }\n"),
        (".gitignore", "/build\n"),
    ]);
    (0..9).for_each(|number| project.write(&format!("boards/b{number}.cmake"), ""));
    project.sh("cmake -B build -DBOARD=b3; cmake --build build");
    let expected = "b3: cmake -S . -B build -DBOARD=b3 && cmake --build build [build/fw]";
    assert_eq!(proposed(&project, &[]), [expected]);
}

#[test]
fn a_generated_header_is_no_artifact_whatever_its_name() {
    let project = make_project();
    project.append("src/main.c", "#ifdef TABLES\n#include \"gen/commands.tbl\"\n#endif\n");
    project.sh("make BOARD=red");
    let files = [
        ("gen/commands.tbl", "COMMAND(reset)\n"),
        ("autoconf", "/* Generated */\n#define CONFIG_RADIO 1\n"),
        ("names.h.hash", "3fa9c21\n"),
        ("pins.hpp", "constexpr int LED = 3;\n"),
        ("device.cfg", "# include the rate\nrate=3\n"),
    ];
    files.iter().for_each(|(name, text)| project.write(&format!("build/red/{name}"), text));
    let expected = "red: make BOARD=red [build/red/device.cfg build/red/lamp.elf]";
    assert_eq!(proposed(&project, &["--product", "red"]), [expected]);
}

#[test]
fn platformios_extra_configs_are_followed() {
    let top = "\u{feff}[platformio]\r\ndefault_envs = uno ; the usual\r\nextra_configs =\r\n\
        \tini/avr.ini\r\n; ini/retired.ini\r\n  variants/*/platformio.ini, platformio.ini\r\n\
        [env]\r\nbuild_flags =\r\n  [env:flag]\r\n[env:native]\r\n";
    let project = Project::with_files(&[
        ("platformio.ini", top),
        ("ini/avr.ini", "[platformio]\nextra_configs = ini/mega.ini\n[env:uno]\n"),
        ("ini/mega.ini", "[env:mega] # large\n"),
        ("ini/retired.ini", "[env:retired]\n"),
        ("variants/beam/platformio.ini", "[env:beam]\n"),
        ("variants/diy/own/platformio.ini", "[env:own]\n"),
        (".gitignore", ".pio\n"),
    ]);
    assert_eq!(names(&project), ["beam", "mega", "native", "uno"]);
    project.write("variants/echo/platformio.ini", "[env:echo]\n[env:echo-ink]\n[env:echo-usb]\n");
    assert_eq!(proposed(&project, &[]), ["uno: pio run -e uno []"]);
    link(&project, &[".pio/build/echo-ink/firmware.elf", ".pio/libdeps/beam/radio/tool.elf"]);
    let built = "echo-ink: pio run -e echo-ink [.pio/build/echo-ink/firmware.elf]";
    assert_eq!(proposed(&project, &[]), [built]);
    for stamp in ["2.7.1.3fa9c21", "v1.2-14-g3fa9c21", "20270102-185101"] {
        project.sh(&format!("cd .pio/build/echo-ink; mv *.elf firmware-{stamp}.elf"));
        assert_eq!(proposed(&project, &[]), [built.replace("firmware", "firmware-*")]);
    }

    let project = Project::with_files(&[("device/platformio.ini", "[env:uno]\n")]);
    assert_eq!(proposed(&project, &[]), ["uno: pio run -d device -e uno []"]);
}

const ZEPHYR_LISTS: &str = "find_package(Zephyr REQUIRED HINTS $ENV{ZEPHYR_BASE})\nproject(app)\n";

fn zephyr_project() -> Project {
    Project::with_files(&[
        ("west.yml", "manifest:\n"),
        ("zephyr/module.yml", "build:\n  settings:\n    board_root: .\n"),
        ("CMakeLists.txt", "add_subdirectory(drivers)\n"),
        ("app/CMakeLists.txt", ZEPHYR_LISTS),
        ("tests/unit/CMakeLists.txt", ZEPHYR_LISTS),
        ("tests/boot.robot", SUITE),
        (
            "boards/acme/plank/board.yml",
            "board:\r\n  name: plank\r\n  socs:\r\n    - name: n52\r\n",
        ),
        ("boards/acme/plank/plank_defconfig", ""),
        (".gitignore", "/build*\n"),
    ])
}

#[test]
fn zephyrs_boards_get_a_west_command() {
    let project = zephyr_project();
    assert_eq!(proposed(&project, &[]), ["plank: west build -b plank -d build/plank app []"]);
    let asked = proposed(&project, &["--product", "dk/n53/cpuapp"]);
    assert_eq!(asked, ["dk/n53/cpuapp: west build -b dk/n53/cpuapp -d build/dk_n53_cpuapp app []"]);

    let pair = "boards:\n- name: left\n  socs: [{name: n52}, {name: n53}]\n- name: \"right\"\n";
    let variant = "board:\n  extend: dk\n  variants:\n    - {name: lab, qualifier: n52}\n";
    project.write("boards/acme/pair/board.yml", pair);
    project.write("boards/acme/pair/left_n53_cpuapp.dts", "");
    project.write("boards/acme/pair/left_n53_cpuapp_ns.dts", "");
    project.write("boards/other/dk/board.yml", variant);
    ["Kconfig.board", "old.dts", "old_defconfig"]
        .iter()
        .for_each(|file| project.write(&format!("boards/arm/old/{file}"), ""));
    assert_eq!(
        names(&project),
        ["dk_n52_lab", "left_n52", "left_n53_cpuapp", "old", "plank", "right"]
    );
    assert!(proposed(&project, &[])[2].contains("-b left/n53/cpuapp "));

    project.sh("git rm -q zephyr/module.yml");
    assert!(proposed(&project, &[])[4].ends_with("app -- -DBOARD_ROOT=\"$PWD\" []"));
}

#[test]
fn a_zephyr_build_is_repeated_as_it_was_configured_and_only_its_last_links_count() {
    let project = zephyr_project();
    let root = project.root.display();
    let cache = format!(
        "APP_DIR:PATH={root}/app\nCACHED_BOARD:STRING=dk/n52\nCACHED_SHIELD:STRING=pad\n\
        SHIELD:UNINITIALIZED=pad\nEXTRA_CONF_FILE:UNINITIALIZED={root}/app/lab.conf\n\
        WEST_PYTHON:UNINITIALIZED=/usr/bin/python3\nCMAKE_CACHEFILE_DIR:INTERNAL={root}/build\n"
    );
    project.write("build/CMakeCache.txt", cache);
    project.write("build/app/CMakeCache.txt", "CACHED_BOARD:STRING=dk/n52\n");
    let images = ["build/app/zephyr/zephyr.elf", "build/mcuboot/zephyr/zephyr.elf"];
    link(&project, &[images[0], images[1], "build/app/zephyr/zephyr_pre0.elf"]);
    project.sh("cd build/app/zephyr; objcopy -O binary zephyr.elf zephyr.bin; echo 1 > edt.pickle
        date | cat - zephyr.bin > zephyr.signed.bin");
    let built = format!(
        "dk_n52-pad: west build -b dk/n52 -d build --sysbuild app -- \
        -DEXTRA_CONF_FILE=\"$PWD\"/app/lab.conf -DSHIELD=pad [{}]",
        images.join(" ")
    );
    assert_eq!(
        proposed(&project, &[]),
        [&*built, "plank: west build -b plank -d build-plank app []"]
    );
    let signed = "signed-artifacts = [\"build/app/zephyr/zephyr.signed.bin\"]";
    project.testsieve(&["init", "--stdout"]).ok().says(signed);
}

#[test]
fn an_esp_idf_project_gets_what_is_flashed() {
    let lists = "include($ENV{IDF_PATH}/tools/cmake/project.cmake)\nproject(meter)\n";
    let project = Project::with_files(&[
        ("CMakeLists.txt", lists),
        ("Makefile", "include $(IDF_PATH)/make/project.mk\n"),
        ("test/CMakeLists.txt", lists),
        (".gitignore", "/build\n/managed_components\n"),
    ]);
    assert_eq!(proposed(&project, &[]), ["meter: idf.py build []"]);
    project.write("sdkconfig.defaults.esp32c3", "");
    project.write("sdkconfig.defaults.esp32s3", "");
    let for_chip = "meter-esp32c3: idf.py -B build/esp32c3 -DIDF_TARGET=esp32c3 \
        -DSDKCONFIG=\"$PWD\"/build/esp32c3/sdkconfig build []";
    assert_eq!(proposed(&project, &[])[0], for_chip);

    link(&project, &["build/meter.elf", "build/bootloader/bootloader.elf"]);
    let files = ["meter.bin", "bootloader/bootloader.bin", "partition_table/table.bin", "www.bin"];
    let offsets = files.iter().enumerate().map(|(at, file)| (format!("0x{at}000"), (*file).into()));
    let arguments = serde_json::json!({ "flash_files": serde_json::Map::from_iter(offsets) });
    for file in files.iter().chain(&["config.env", "flash_args", "../managed_components/a/b.bin"]) {
        project.write(&format!("build/{file}"), file);
    }
    project.write("build/flasher_args.json", arguments.to_string());
    project
        .write("build/CMakeCache.txt", "IDF_TARGET:STRING=esp32s3\nESP_PLATFORM:UNINITIALIZED=1\n");
    project.write("build/bootloader/CMakeCache.txt", "IDF_TARGET:STRING=esp32s3\n");
    let expected = "meter: idf.py -DIDF_TARGET=esp32s3 build [build/bootloader/bootloader.elf \
        build/meter.elf build/partition_table/table.bin build/www.bin]";
    assert_eq!(proposed(&project, &[]), [expected]);
}

#[test]
fn a_port_to_a_framework_does_not_replace_a_projects_own_build() {
    let project = make_project();
    project.write("ports/zephyr/CMakeLists.txt", ZEPHYR_LISTS);
    project.write("ports/zephyr/boards/dk.conf", "");
    project
        .write("ports/esp/CMakeLists.txt", "include($ENV{IDF_PATH}/tools/cmake/project.cmake)\n");
    project.write("vendor/platformio.ini", "[env:uno]\n");
    assert_eq!(names(&project), ["green", "red"]);
}
