//! Work that runs beside the requests for as long as the sidecar does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::json;
use testsieve_service::Service;

use crate::Sidecar;

/// It gets a thread of its own, and returns soon after [`Host::is_stopping`].
pub type Companion = Box<dyn FnOnce(&Host) + Send>;

/// The sidecar, as a companion sees it.
pub struct Host {
    sidecar: Arc<Sidecar>,
    stopping: Arc<AtomicBool>,
}

impl Host {
    pub fn service(&self) -> &Arc<Service> {
        &self.sidecar.service
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }

    pub fn info(&self, event: &str, message: &str) {
        self.sidecar.log.info(event, json!({ "message": message }));
    }

    pub fn warn(&self, event: &str, error: &str) {
        self.sidecar.log.warn(event, json!({ "error": error }));
    }
}

pub struct Companions {
    stopping: Arc<AtomicBool>,
    /// Disconnects when the last companion has returned.
    running: Receiver<()>,
}

impl Companions {
    pub(crate) fn start(sidecar: &Arc<Sidecar>, companions: Vec<Companion>) -> Self {
        let (stopping, (alive, running)) = (Arc::<AtomicBool>::default(), mpsc::channel());
        for companion in companions {
            let (host, alive) =
                (Host { sidecar: sidecar.clone(), stopping: stopping.clone() }, alive.clone());
            std::thread::spawn(move || {
                companion(&host);
                drop(alive);
            });
        }
        Self { stopping, running }
    }

    pub fn stop(self, patience: Duration) {
        self.stopping.store(true, Ordering::Relaxed);
        let _ = self.running.recv_timeout(patience);
    }
}
