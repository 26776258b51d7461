//! The first signal asks for a gentle stop, the second for one at once.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// `timeout`, systemd and a closing terminal each send two signals for one request.
const ECHO: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Signals {
    first: OnceLock<(u8, Instant)>,
    is_repeated: AtomicBool,
    /// Raised by a handler, and not counted yet.
    pending: Vec<(i32, Arc<AtomicBool>)>,
}

impl Signals {
    pub fn catch() -> std::io::Result<Self> {
        #[cfg(unix)]
        let numbers = [SIGINT, SIGTERM, signal_hook::consts::SIGHUP, signal_hook::consts::SIGQUIT];
        #[cfg(not(unix))]
        let numbers = [SIGINT, SIGTERM];
        let mut signals = Self::default();
        for number in numbers.into_iter().filter(|number| !is_ignored_hang_up(*number)) {
            let raised = Arc::default();
            flag::register(number, Arc::clone(&raised))?;
            signals.pending.push((number, raised));
        }
        Ok(signals)
    }

    fn take_pending(&self) {
        for (number, _) in self.pending.iter().filter(|(_, raised)| raised.swap(false, SeqCst)) {
            let (_, since) = self.first.get_or_init(|| (*number as u8, Instant::now()));
            self.is_repeated.fetch_or(since.elapsed() > ECHO, SeqCst);
        }
    }

    /// Its number.
    pub fn first(&self) -> Option<u8> {
        self.take_pending();
        self.first.get().map(|(number, _)| *number)
    }

    pub fn demand_stop(&self) -> bool {
        self.take_pending();
        self.is_repeated.load(SeqCst)
    }
}

/// Under `nohup` the run outlives its terminal.
fn is_ignored_hang_up(number: i32) -> bool {
    let ignored = || {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
        Some(u64::from_str_radix(mask.trim(), 16).ok()? & 1 == 1)
    };
    number == 1 && ignored().unwrap_or(true)
}
