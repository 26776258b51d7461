//! What a running process has used so far.

use std::time::Duration;

use anyhow::{Context, Result};

/// The unit of the times in /proc.
const CLOCK_TICK: Duration = Duration::from_millis(10);

pub fn cpu_time(process: u32) -> Result<Duration> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat"))?;
    let user_and_system = stat.split(' ').skip(13).take(2).map(str::parse::<u32>);
    Ok(CLOCK_TICK * user_and_system.sum::<Result<u32, _>>()?)
}

pub fn peak_kib(process: u32) -> Result<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    Ok(peak.context("/proc has no peak memory")?.trim_end_matches("kB").trim().parse()?)
}
