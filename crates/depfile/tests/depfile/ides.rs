//! The files of IAR Embedded Workbench and Keil µVision, in samples shaped like those they write.

use testsieve_depfile::{Cause, Depfile, Format, has_depfile_name, parse, parse_ninja_log};

use crate::parsed;
use crate::workshop::Workshop;

const IAR: &str = r#"<?xml version="1.0" encoding="iso-8859-1"?>
<project><fileVersion>2</fileVersion>
<configuration><name>Debug</name>
  <outputs>
    <file>$PROJ_DIR$\Debug\List\main.lst</file><file>$PROJ_DIR$\Debug\Obj\main.o</file>
    <file>$PROJ_DIR$\..\R&amp;D\pins.h</file><file>$TOOLKIT_DIR$\inc\c\stdint.h</file>
    <file>$PROJ_DIR$\Debug\Obj\main.pbi</file><file>$PROJ_DIR$\Debug\Exe\lamp.out</file>
    <file>$PROJ_DIR$\flash.icf</file><file>$PROJ_DIR$\Debug\Exe\lamp.hex</file>
  </outputs>
  <file><name>$PROJ_DIR$\main.c</name>
    <outputs><tool><name>ICCARM</name><file> 0 1</file></tool><tool><name>BICOMP</name><file> 4</file></tool></outputs>
    <inputs><tool><name>ICCARM</name><file> 2 3</file></tool><tool><name>BICOMP</name><file> 6</file></tool></inputs>
  </file>
  <file><name>[ROOT_NODE]</name><outputs><tool><name>ILINK</name><file> 5</file></tool></outputs></file>
  <file><name>$PROJ_DIR$\Debug\Exe\lamp.out</name>
    <outputs><tool><name>OBJCOPY</name><file> 7</file></tool></outputs>
    <inputs><tool><name>ILINK</name><file> 6 1</file></tool></inputs>
  </file>
</configuration>
<configuration><name>Release</name><outputs/></configuration>
</project>"#;

const KEIL: &str = "Dependencies for Project 'lamp', Target 'Target 1': (DO NOT MODIFY !)\r\n\
    CompilerVersion: 6190000::V6.19::ARMCLANG\r\n\
    F (.\\main.c)(0x5F3A1B2C)(-c -DSIZE=(4)\r\r-I.\\RTE\r\r-o \".\\my objects\\main.o\" -MD)\r\n\
    I (C:\\Program Files (x86)\\Keil\\stdint.h)(0x5F3A1B00)\r\n\
    F (.\\pins.h)(0x5F3A1B00)()\r\n\
    F (.\\radio.lib)(0x5F3A1B00)()\r\n\
    F (start.s)(0x5F3A1B00)(--cpu Cortex-M3\r\r-o ./objects/start.o)\r\n";

fn described(depfile: &Depfile) -> Vec<String> {
    let rules = depfile.rules.iter();
    rules.map(|it| format!("{}: {}", it.targets.join(", "), it.prerequisites.join(", "))).collect()
}

#[test]
fn iar_lists_compiles_and_the_link_but_not_the_indexer() {
    let depfile = parsed(IAR);
    assert_eq!(depfile.format, Format::IarProject);
    let expected = [
        r".\Debug\Obj\main.o, .\Debug\List\main.lst: .\main.c, .\..\R&D\pins.h, $TOOLKIT_DIR$\inc\c\stdint.h",
        r".\Debug\Exe\lamp.out: .\flash.icf, .\Debug\Obj\main.o",
    ];
    assert_eq!(described(&depfile), expected);
    assert_eq!(parsed(&format!("\u{feff}{}", IAR.replace('\n', "\r\n"))), depfile);
    let forced = "<forcedrebuild><name>[REBUILD_ALL]</name></forcedrebuild></configuration>";
    assert!(
        !depfile.rules[0].stale && parsed(&IAR.replace("</configuration>", forced)).rules[0].stale
    );
    assert!(has_depfile_name("lamp.dep") && !has_depfile_name("main.pbi.dep"));
}

#[test]
fn keil_lists_sources_and_libraries_however_its_lines_end() {
    let depfile = parsed(KEIL);
    assert_eq!(depfile.format, Format::KeilProject);
    let expected = [
        r".\my objects\main.o: .\main.c, C:\Program Files (x86)\Keil\stdint.h",
        r": .\radio.lib",
        r".\objects\start.o: start.s",
    ];
    assert_eq!(described(&depfile), expected);
    let converted = KEIL.replace("=(4)", "").replace("\r\n", "\n").replace('\r', "\n");
    for saved in [format!("\u{feff}{KEIL}"), KEIL.replace("\r\n", "\n"), converted] {
        assert_eq!(parsed(&saved), depfile);
    }
}

#[test]
fn a_damaged_project_file_is_refused() {
    let cause = |text: &str| parse("lamp.dep", text).unwrap_err().cause;
    assert_eq!(cause(&IAR.replace(" 2 3", " 2 8")), Cause::NotIar);
    assert_eq!(cause(&KEIL.replace("I (C", "J (C")), Cause::NotKeil);
    assert_eq!(cause(&KEIL.replace("main.c", "\u{fffd}.c")), Cause::UndecodablePath);
    assert!((0..IAR.len()).all(|end| parse("lamp.dep", &IAR[..end]).is_err()));
    let mut within_lines = (0..KEIL.len()).filter(|end| !KEIL[..*end].ends_with('\n'));
    assert!(within_lines.all(|end| parse("lamp.dep", &KEIL[..end]).is_err()));
}

#[test]
fn ninjas_log_reads_as_ninja_prints_it_and_no_damage_makes_it_panic() {
    let shop = Workshop::new();
    let rule = "rule cc\n  command = gcc -MD -MF $out.d -c $in -o $out\n  deps = gcc\n  depfile = $out.d\n";
    shop.write("build.ninja", &format!("{rule}build a.o: cc a.c\nbuild bb.o: cc bb.c\n"));
    shop.write("größe 1.h", "");
    shop.write("bb.c", "#include <stdint.h>\n");
    for source in ["#include <stddef.h>\n", "#include \"größe 1.h\"\n"] {
        let _ = std::fs::remove_file(shop.path().join("a.o"));
        shop.write("a.c", source);
        shop.run("ninja", &["-j1"]);
    }
    let log = std::fs::read(shop.path().join(".ninja_deps")).unwrap();
    let whole = parse_ninja_log(&log).unwrap();
    assert_eq!(whole, parsed(&shop.run("ninja", &["-t", "deps"])));
    assert_eq!(parse_ninja_log(&log[..log.len() - 4]).unwrap_err().cause, Cause::CutOff);
    assert_eq!(parse_ninja_log(b"# ninjadeps\n\x09\0\0\0").unwrap_err().cause, Cause::NotNinjaLog);
    let mut random = fastrand::Rng::with_seed(5);
    let refused = (0..2000).filter(|_| {
        let mut damaged = log.clone();
        damaged[random.usize(..log.len())] = random.u8(..);
        parse_ninja_log(&damaged).is_err()
    });
    assert!(refused.count() > 0);
}
