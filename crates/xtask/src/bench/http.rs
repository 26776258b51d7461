//! Selecting over HTTP beside a large ledger, with one client and with many, and the other paths too.
//!
//! The ledger is filled through the sidecar, with full runs of a few builds on several rigs. Each
//! rig's passes are kept apart, so a selection reads one pass per unit and rig.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::inputs::suites;
use super::measure::Comparison;
use super::{Bench, usage};
use crate::answers::list;
use crate::sandbox::Sandbox;

const RIGS: usize = 8;
const FRAMES: usize = 10;
const MANY_CLIENTS: usize = 32;
const REQUESTS: usize = 320;
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Target {
    address: String,
    pub revision: String,
    process: u32,
}

/// Prints a table of its own, since it has percentiles and no peer.
pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let (tests, runs) = bench.by_size((200, 100), (10_000, 1000));
    println!(
        "\n| Selection over HTTP | Clients | Median | p99 | Sidecar's CPU per request | Its peak memory |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    let mut pages = Vec::new();
    for granularity in ["suite", "test"] {
        let mut sandbox = bench.sandbox()?;
        let target = Target::start(&mut sandbox, tests, granularity)?;
        target.fill(runs)?;
        for clients in [1, MANY_CLIENTS] {
            let figures = target.time(clients, tests)?;
            println!(
                "| {tests} tests by {granularity}, {} results | {clients} | {figures} |",
                tests * runs
            );
        }
        let input = format!("{} results by {granularity}", tests * runs);
        pages.extend(super::endpoints::time(&target, &sandbox.read("../dep.xml")?, &input)?);
    }
    println!("\n| Request | Input | Median | Slowest |\n|---|---|--:|--:|\n{}", pages.join("\n"));
    Ok(Vec::new())
}

impl Target {
    pub fn start(sandbox: &mut Sandbox, tests: usize, granularity: &str) -> Result<Self> {
        let url = sandbox.start_sidecar()?;
        suites::generate(sandbox, tests, granularity)?;
        Ok(Self {
            address: url.trim_start_matches("http://").into(),
            revision: sandbox.run("git rev-parse HEAD")?.trim().into(),
            process: sandbox.sidecar_process_id().context("there is no sidecar")?,
        })
    }

    /// Records these `<suite>` elements as the results of a selection.
    pub fn answer(&self, selection: &[u8], suites: &str, run: usize) -> Result<Value> {
        let id = String::from_utf8_lossy(selection.get(..100).unwrap_or_default());
        let id = id.strip_prefix(r#"{"id":""#).and_then(|rest| rest.split('"').next());
        let output = suites::output(id.context("the selection has no id")?, suites);
        let reply = self.post(&format!("/v1/results?rig=rig-{}", run % RIGS), &output)?;
        Ok(serde_json::from_slice(&reply)?)
    }

    fn fill(&self, runs: usize) -> Result<()> {
        let first: Value = serde_json::from_slice(&self.select(0, true)?)?;
        let tests = list(&first, "run")?;
        let suites = suites::passing_suites(tests)?;
        for run in 0..runs {
            let reply = self.answer(&self.select(run * FRAMES / runs, true)?, &suites, run)?;
            ensure!(reply["outputs"][0]["clean"] == tests.len(), "not all results count: {reply}");
        }
        Ok(())
    }

    fn time(&self, clients: usize, tests: usize) -> Result<String> {
        let mut lengths = Vec::new();
        for frame in 0..FRAMES {
            let reply = self.select(frame, false)?;
            suites::check_selection(str::from_utf8(&reply)?, 0, tests)?;
            lengths.push(reply.len());
        }
        // Parsing every reply would take the sidecar's processors. Only their ids differ.
        let client = |first: usize| -> Result<Vec<Duration>> {
            let timed = |request: usize| {
                let start = Instant::now();
                let length = self.select(request % FRAMES, false)?.len();
                ensure!(length == lengths[request % FRAMES], "a selection differs from the first");
                Ok(start.elapsed())
            };
            (first..REQUESTS).step_by(clients).map(timed).collect()
        };
        let cpu_before = usage::cpu_time(self.process)?;
        let times = std::thread::scope(|scope| {
            let clients: Vec<_> =
                (0..clients).map(|first| scope.spawn(move || client(first))).collect();
            clients
                .into_iter()
                .map(|client| client.join().expect("a client panicked"))
                .collect::<Result<Vec<_>>>()
        });
        let mut times = times?.concat();
        times.sort_unstable();
        let cpu = (usage::cpu_time(self.process)? - cpu_before) / REQUESTS as u32;
        let figures = [times[REQUESTS / 2], times[REQUESTS * 99 / 100], cpu];
        let figures = figures.map(|time| format!("{:.1} ms", time.as_secs_f64() * 1000.0));
        Ok(format!("{} | {} MiB", figures.join(" | "), usage::peak_kib(self.process)? / 1024))
    }

    /// A variable stands in for a change of the firmware: either makes another frame.
    fn select(&self, frame: usize, all: bool) -> Result<Vec<u8>> {
        let variables = json!({ "FRAME": frame.to_string() });
        let request = json!({ "product": "board", "revision": self.revision, "variables": variables, "all": all });
        self.post("/v1/selections", &request.to_string())
    }

    fn post(&self, path: &str, body: &str) -> Result<Vec<u8>> {
        self.send("POST", path, body)
    }

    pub fn send(&self, method: &str, path: &str, body: &str) -> Result<Vec<u8>> {
        let mut stream = TcpStream::connect(&self.address)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        let request =
            format!("{method} {path} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes())?;
        let mut reply = Vec::new();
        stream.read_to_end(&mut reply)?;
        ensure!(
            reply.starts_with(b"HTTP/1.0 200"),
            "{path}: {:.500}",
            String::from_utf8_lossy(&reply)
        );
        let head = reply.windows(4).position(|bytes| bytes == b"\r\n\r\n").context("no body")?;
        reply.drain(..head + 4);
        Ok(reply)
    }
}
