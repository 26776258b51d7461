//! Reading traces. Each repeats the addresses that the Cortex-M example executes in QEMU.

use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::{Context, Result, ensure};

use super::Bench;
use super::measure::{Comparison, Contender, compare};
use crate::{packages, project};

/// Finds each address once. Unlike testsieve, it checks none, and finds no function.
const PEER: &str = "awk !seen[$1]++{count++}END{print(count)} ../trace";

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    packages::require(packages::FOR_CORTEX_M)?;
    let sandbox = bench.sandbox()?;
    sandbox.copy_tracked_files(&project::cortex_m_example())?;
    for line in ["git add --all", "git commit --message Start", "testsieve build -p pump"] {
        sandbox.run(line)?;
    }
    sandbox.run("mkdir ../logs")?;
    let mut robot = sandbox.command("robot -d ../results -v FIRMWARE:out/pump/fw.elf tests");
    crate::process::Run::read(robot.env("TESTSIEVE_COVERAGE_DIR", sandbox.beside("logs")))?;
    let mut log = String::new();
    for file in std::fs::read_dir(sandbox.beside("logs"))? {
        log += &std::fs::read_to_string(file?.path())?;
    }
    let addresses = log.lines().filter_map(|line| line.strip_prefix("0x")?.split_once(':'));
    let addresses = addresses.map(|(hex, _)| u32::from_str_radix(hex, 16));
    let addresses =
        addresses.collect::<Result<Vec<_>, _>>().context("QEMU's log is not as known")?;

    let each =
        |record: fn(u32) -> Vec<u8>| Vec::from_iter(addresses.iter().copied().flat_map(record));
    let entering =
        |at| format!("12:00:00.0000 [INFO] cpu: Entering function print at 0x{at:X}\n").into();
    let formats: [(&str, &[u8], Vec<u8>, &str); 4] = [
        (
            "Renode's binary trace",
            b"ReTrace\x04\x04\x00",
            each(|at| [&at.to_le_bytes()[..], &[0]].concat()),
            "",
        ),
        ("list of addresses", b"", each(|at| format!("{at:#010x}\n").into()), ""),
        (
            "Renode's function log",
            b"",
            each(entering),
            "12:00:00.0000 [INFO] machine-0: Machine paused.\n",
        ),
        ("QEMU's log", b"", log.clone().into(), ""),
    ];
    let megabytes = bench.count(10, 500);
    let mut comparisons = Vec::new();
    for (name, head, body, tail) in formats {
        let mut file = BufWriter::new(File::create(sandbox.beside("trace"))?);
        file.write_all(head)?;
        (0..(megabytes * 1_000_000).div_ceil(body.len()))
            .try_for_each(|_| file.write_all(&body))?;
        file.write_all(tail.as_bytes())?;
        let bytes = file.into_inner()?.metadata()?.len();

        let import = sandbox.command("testsieve coverage import -p pump --set shell ../trace");
        let testsieve = Contender::new("`coverage import`", import, |said| {
            ensure!(said.contains("coverage of 2 tests"), "it said {said}");
            Ok(())
        });
        let distinct = std::collections::BTreeSet::from_iter(&addresses).len();
        let peer =
            Contender::new("awk", sandbox.command(PEER), super::measure::prints_count(distinct));
        let peer = bench.peer(peer).filter(|_| name.starts_with("list"));
        let compared = compare(&sandbox, &format!("{megabytes} MB: {name}"), testsieve, peer)?;
        eprintln!(
            "{name}: {:.0} MB/s",
            bytes as f64 / 1e6 / compared.testsieve.median.as_secs_f64()
        );
        comparisons.push(compared);
    }
    Ok(comparisons)
}
