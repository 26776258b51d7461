//! Any signal asks for a gentle stop. Only a second Ctrl-C, or the end of the grace period, demands
//! one at once: Jenkins sends SIGTERM again and again for one abort.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// `timeout`, and wrappers that pass signals on, send two for one Ctrl-C.
const ECHO: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Signals {
    grace_period: Duration,
    first: OnceLock<u8>,
    first_ctrl_c: OnceLock<Instant>,
    has_second_ctrl_c: AtomicBool,
    /// Ctrl-C starts no grace period, since somebody is there to press it again.
    grace_began: OnceLock<Instant>,
    /// Raised by a handler, and not counted yet.
    pending: Vec<(i32, Arc<AtomicBool>)>,
}

impl Signals {
    pub fn catch(grace_period: Duration) -> std::io::Result<Self> {
        #[cfg(unix)]
        let numbers = [SIGINT, SIGTERM, signal_hook::consts::SIGHUP, signal_hook::consts::SIGQUIT];
        #[cfg(not(unix))]
        let numbers = [SIGINT, SIGTERM];
        let mut signals = Self { grace_period, ..Self::default() };
        for number in numbers.into_iter().filter(|number| !is_ignored_hang_up(*number)) {
            let raised = Arc::default();
            flag::register(number, Arc::clone(&raised))?;
            signals.pending.push((number, raised));
        }
        Ok(signals)
    }

    fn take_pending(&self) {
        for (number, _) in self.pending.iter().filter(|(_, raised)| raised.swap(false, SeqCst)) {
            self.first.get_or_init(|| *number as u8);
            if *number == SIGINT {
                let since = self.first_ctrl_c.get_or_init(Instant::now);
                self.has_second_ctrl_c.fetch_or(since.elapsed() > ECHO, SeqCst);
            } else {
                self.grace_began.get_or_init(Instant::now);
            }
        }
    }

    /// The number of the first signal that arrived.
    pub fn first(&self) -> Option<u8> {
        self.take_pending();
        self.first.get().copied()
    }

    /// The other half of the grace period is kept for tearing down.
    pub(crate) fn are_tests_overdue(&self) -> bool {
        self.has_waited(self.grace_period / 2)
    }

    pub(crate) fn is_grace_over(&self) -> bool {
        self.has_waited(self.grace_period)
    }

    pub fn demand_stop(&self) -> bool {
        self.is_grace_over() || self.has_second_ctrl_c.load(SeqCst)
    }

    fn has_waited(&self, period: Duration) -> bool {
        self.take_pending();
        self.grace_began.get().is_some_and(|began| began.elapsed() >= period)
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
