//! The first signal asks for a gentle stop, the second for one at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

#[derive(Default)]
pub struct Signals {
    first: AtomicUsize,
    count: AtomicUsize,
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

    fn count(&self) -> usize {
        for (number, _) in self.pending.iter().filter(|(_, raised)| raised.swap(false, SeqCst)) {
            let _ = self.first.compare_exchange(0, *number as usize, SeqCst, SeqCst);
            self.count.fetch_add(1, SeqCst);
        }
        self.count.load(SeqCst)
    }

    /// Its number.
    pub fn first(&self) -> Option<u8> {
        (self.count() > 0).then(|| self.first.load(SeqCst) as u8)
    }

    pub fn demand_stop(&self) -> bool {
        self.count() > 1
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
