//! Times commands in turns, so that a busy moment on the machine slows all of them.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::process::Run;
use crate::sandbox::Sandbox;

const MOST_RUNS: usize = 21;
const FEWEST_RUNS: usize = 5;
/// Once a comparison has taken this long, [`FEWEST_RUNS`] are enough.
const PATIENCE: Duration = Duration::from_secs(10);
/// A command whose warm-up takes this long is not run again, unless `BENCH_REPEAT` is set.
const TOO_SLOW_TO_REPEAT: Duration = Duration::from_secs(30);

type Preparation<'a> = Box<dyn Fn() -> Result<()> + 'a>;
type Check<'a> = Box<dyn Fn(&str) -> Result<()> + 'a>;

pub struct Contender<'a> {
    name: String,
    command: Command,
    prepare: Preparation<'a>,
    check: Check<'a>,
}

pub struct Measurement {
    pub name: String,
    pub median: Duration,
    pub runs: usize,
    /// Of the largest process.
    pub peak_kib: u64,
}

pub struct Comparison {
    pub input: String,
    pub testsieve: Measurement,
    pub peers: Vec<Measurement>,
}

impl<'a> Contender<'a> {
    /// `check` gets the standard output of every run.
    pub fn new(name: &str, command: Command, check: impl Fn(&str) -> Result<()> + 'a) -> Self {
        Self { name: name.into(), command, prepare: Box::new(|| Ok(())), check: Box::new(check) }
    }

    /// `prepare` runs, untimed, before every run.
    pub fn after(self, prepare: impl Fn() -> Result<()> + 'a) -> Self {
        Self { prepare: Box::new(prepare), ..self }
    }

    fn time(&mut self) -> Result<Duration> {
        (self.prepare)()?;
        let start = Instant::now();
        let answer = self.command.read()?;
        let elapsed = start.elapsed();
        (self.check)(&answer).with_context(|| format!("{} gave a wrong answer", self.name))?;
        Ok(elapsed)
    }

    /// Memory is measured in the warm-up alone, since GNU time adds a millisecond of its own.
    fn warm_up(&mut self, sandbox: &Sandbox) -> Result<Measurement> {
        let mut watched = sandbox.command("time --format %M --output ../peak-memory");
        watched.arg(self.command.get_program()).args(self.command.get_args());
        watched.envs(self.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let bare = std::mem::replace(&mut self.command, watched);
        let elapsed = self.time()?;
        self.command = bare;
        let peak_kib =
            sandbox.read("../peak-memory")?.trim().parse().context("`time` is not GNU time")?;
        Ok(Measurement { name: self.name.clone(), median: elapsed, runs: 1, peak_kib })
    }
}

pub fn compare<'a>(
    sandbox: &Sandbox,
    input: &str,
    testsieve: Contender<'a>,
    peers: impl IntoIterator<Item = Contender<'a>>,
) -> Result<Comparison> {
    let mut entries = Vec::new();
    for mut contender in std::iter::once(testsieve).chain(peers) {
        let warm_up = contender.warm_up(sandbox)?;
        entries.push((contender, warm_up, Vec::new()));
    }
    let start = Instant::now();
    for _ in (0..MOST_RUNS).take_while(|&run| run < FEWEST_RUNS || start.elapsed() < PATIENCE) {
        for (contender, warm_up, times) in &mut entries {
            if warm_up.median < TOO_SLOW_TO_REPEAT || std::env::var_os("BENCH_REPEAT").is_some() {
                times.push(contender.time()?);
            }
        }
    }
    let mut peers: Vec<_> =
        entries.into_iter().map(|(_, warm_up, times)| summarize(warm_up, times)).collect();
    Ok(Comparison { input: input.into(), testsieve: peers.remove(0), peers })
}

fn summarize(warm_up: Measurement, mut times: Vec<Duration>) -> Measurement {
    times.sort_unstable();
    match times.get(times.len() / 2) {
        Some(&upper) => {
            let median = (times[(times.len() - 1) / 2] + upper) / 2;
            Measurement { median, runs: times.len(), ..warm_up }
        }
        None => warm_up,
    }
}

/// A check for a command that prints one number.
pub fn prints_count(expected: usize) -> impl Fn(&str) -> Result<()> {
    move |answer| {
        ensure!(
            answer.trim() == expected.to_string(),
            "it counted {}, not {expected}",
            answer.trim()
        );
        Ok(())
    }
}
