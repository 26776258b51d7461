//! The results, as Markdown.

use std::time::Duration;

use super::measure::{Comparison, Measurement};

pub fn print(comparisons: &[Comparison]) {
    println!(
        "\n| Work | Input | Time | Memory | Runs | Peer | Time | Memory | Runs | testsieve is |"
    );
    println!("|---|---|--:|--:|--:|---|--:|--:|--:|---|");
    for Comparison { input, testsieve, peers } in comparisons {
        let own = format!("| {} | {input} | {} |", testsieve.name, figures(testsieve));
        if peers.is_empty() {
            println!("{own} not run | | | | |");
        }
        for peer in peers {
            println!(
                "{own} {} | {} | {} |",
                peer.name,
                figures(peer),
                ratio(testsieve.median, peer.median)
            );
        }
    }
    println!("\nTimes are medians. Memory is the peak of the largest process, the sidecar aside.");
    println!("Machine: {}.", machine());
}

fn figures(measured: &Measurement) -> String {
    let seconds = measured.median.as_secs_f64();
    let time = if seconds < 1.0 {
        format!("{:.1} ms", seconds * 1000.0)
    } else {
        format!("{seconds:.2} s")
    };
    format!("{time} | {:.0} MiB | {}", measured.peak_kib as f64 / 1024.0, measured.runs)
}

fn ratio(testsieve: Duration, peer: Duration) -> String {
    match testsieve.div_duration_f64(peer) {
        ratio if ratio < 1.0 => format!("{:.1}× faster", 1.0 / ratio),
        ratio if ratio < 1.5 => format!("{:.1}% slower", (ratio - 1.0) * 100.0),
        ratio => format!("{ratio:.1}× slower"),
    }
}

fn machine() -> String {
    let memory = system_fact("/proc/meminfo", "MemTotal")
        .and_then(|total| total.trim_end_matches(" kB").parse::<f64>().ok());
    let facts = [
        system_fact("/proc/cpuinfo", "model name"),
        std::thread::available_parallelism().ok().map(|cores| format!("{cores} cores")),
        memory.map(|kib| format!("{:.0} GiB", kib / 1024.0 / 1024.0)),
        Some(format!("{} on {}", std::env::consts::OS, std::env::consts::ARCH)),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn system_fact(file: &str, key: &str) -> Option<String> {
    let facts = std::fs::read_to_string(file).ok()?;
    let (_, value) = facts.lines().find(|line| line.starts_with(key))?.split_once(':')?;
    Some(value.trim().into())
}
