//! Keeps the ranking fitted, on a thread that no request waits for.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::Sidecar;

const LOOK_EVERY: Duration = Duration::from_secs(5);
/// After a fit, the thread rests this many times as long as the fit took.
const REST: u32 = 20;

pub fn start(sidecar: &Arc<Sidecar>) {
    let sidecar = Arc::downgrade(sidecar);
    std::thread::spawn(move || {
        let mut pause = LOOK_EVERY;
        loop {
            std::thread::sleep(pause);
            let Some(sidecar) = sidecar.upgrade() else { break };
            let (service, started) = (&sidecar.service, Instant::now());
            // A ledger that cannot be reached shows in the requests' own log.
            if service.refit_is_due().unwrap_or(false) {
                let (results, error) = service
                    .refit()
                    .map_or_else(|error| (None, Some(format!("{error:#}"))), |it| (Some(it), None));
                sidecar.log.info("refit", json!({ "results": results, "error": error }));
            }
            pause = LOOK_EVERY.max(started.elapsed() * REST);
        }
    });
}
