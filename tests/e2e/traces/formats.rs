//! `coverage import` of traces, in each format and as people save them.

use std::collections::BTreeSet;

use testsieve_test_support::{Project, Ran};

use super::{IN_INTERRUPT, IN_SERVICE, after_edit, pump, run};

/// With passes but no function coverage, QEMU's log of the whole suite, and the addresses in it.
fn traced() -> (Project, String, Vec<u32>) {
    let project = pump(&["calendar"]);
    project.replace("testsieve.toml", "coverage.from = \"trace\"", "coverage = {}");
    project.sh("mkdir ../logs");
    run(&project.with_env("TESTSIEVE_COVERAGE_DIR", &project.outside("logs")), &[]).ok();
    let log = project.sh("cat ../logs/*").stdout;
    let addresses = log.lines().filter_map(|line| line.strip_prefix("0x")?.split_once(':'));
    let addresses = addresses.map(|(hex, _)| u32::from_str_radix(hex, 16).unwrap()).collect();
    (project, log, addresses)
}

fn import(project: &Project, content: impl AsRef<[u8]>) -> Ran {
    project.write("../calendar.trace", content);
    project.testsieve(&["coverage", "import", "-p", "pump", "../calendar.trace"])
}

fn list(addresses: &[u32], line: fn(u32) -> String) -> String {
    addresses.iter().copied().map(line).collect()
}

fn binary(addresses: &[u32]) -> Vec<u8> {
    let records = addresses.iter().flat_map(|it| it.to_le_bytes().into_iter().chain([0]));
    b"ReTrace\x04\x04\x00".iter().copied().chain(records).collect()
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let (project, _, addresses) = traced();
    let sorted = Vec::from_iter(BTreeSet::from_iter(addresses.iter().copied()));
    let plain = list(&addresses, |it| format!("{it:#x}\n"));
    for (index, form) in [
        list(&sorted, |it| format!("{it:08X}\r\n")),
        format!("\u{feff}Address\r\n\r\n{}", list(&addresses, |it| format!("\"0X{it:x}\";\r\n"))),
        format!(
            "# From the probe\n{}",
            list(&sorted, |it| format!("  {:#010x}\n", it | 1)).trim_end()
        ),
        plain.repeat(200),
    ]
    .into_iter()
    .enumerate()
    {
        // Each form stands alone, since function coverage counts only in its own environment.
        let environment = ["--environment", &index.to_string()];
        project.build("pump");
        project.testsieve(&[&["run", "-p", "pump"], &environment[..]].concat()).ok();
        project.write("../t", form);
        let import = ["coverage", "import", "-p", "pump", "--set", "calendar", "../t"];
        project.testsieve(&[&import[..], &environment].concat()).ok();
        assert_eq!(super::after_edit_of(&project, "pump", IN_INTERRUPT, &environment), [""; 0]);
        assert_eq!(super::after_edit_of(&project, "pump", IN_SERVICE, &environment).len(), 4);
    }
}

#[test]
fn a_trace_that_is_cut_or_of_another_image_is_refused() {
    let (project, log, addresses) = traced();
    let plain = list(&addresses, |it| format!("{it:#010x}\n"));
    let second_block = log.match_indices("-----").nth(4).unwrap().0;
    let mut random = fastrand::Rng::with_seed(19);
    for _ in 0..20 {
        let cut = &log[..random.usize(1..log.len())];
        if !cut.ends_with("\n\n") {
            import(&project, cut).exits(2);
        }
    }
    let whole = binary(&addresses);
    for (content, cause) in [
        (plain.as_bytes()[..plain.len() - 3].to_vec(), "cut short"),
        (whole[..whole.len() - 2].to_vec(), "cut short"),
        (binary(&[]), "it is empty"),
        (log.replace("b508", "b510").into(), "of another image"),
        (list(&addresses, |it| format!("{:#x}\n", it + 2)).into(), "of another image"),
        (format!("{plain}0x100,17\n").into(), "is not one address"),
        (
            log[second_block..]
                .split("IN: reset_handler")
                .next()
                .unwrap()
                .rsplit_once("-----")
                .unwrap()
                .0
                .trim_end_matches('-')
                .into(),
            "does not go back",
        ),
    ] {
        import(&project, content).exits(2).says(cause);
    }
    import(&project, list(&addresses[20..40], |it| format!("{it:#x}\n")))
        .exits(1)
        .says("do not show the firmware starting");
    assert_eq!(after_edit(&project, IN_INTERRUPT).len(), 4);

    project.build("pump");
    project.write("../calendar.bin", whole);
    project.sh("gzip ../calendar.bin; head -c -9 ../calendar.bin.gz > ../cut.gz");
    let import = |file| project.testsieve(&["coverage", "import", "-p", "pump", file]);
    import("../cut.gz").exits(2);
    import("../calendar.bin.gz").ok().says("coverage of 4 tests");
    assert_eq!(after_edit(&project, IN_INTERRUPT), [""; 0]);
}

#[test]
fn a_trace_is_named_up_to_its_last_dot() {
    let (project, log, _) = traced();
    project.write("../Calendar.Knows_The_Weekday.log", log);
    let import = ["coverage", "import", "-p", "pump", "../Calendar.Knows_The_Weekday.log"];
    project.testsieve(&import).ok().says("coverage of 1 test");
    let still_owed = after_edit(&project, IN_INTERRUPT);
    assert_eq!(still_owed, ["Knows Leap Years", super::SERVICE[0], super::SERVICE[1]]);
}
