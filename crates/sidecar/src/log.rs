//! One JSON line on standard error for each event. Nothing that a client wrote gets into a
//! request's line: the path is the table's, and the caller is a token's name.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant, SystemTime};

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use serde_json::{Value, json};
use testsieve_core::time;
use testsieve_service::Caller;

use crate::Sidecar;
use crate::problem::Fault;

const MOST_WAITING_LINES: usize = 4096;
/// What nginx logs when the client hangs up first.
const HUNG_UP: u16 = 499;

enum Message {
    Line(String),
    Flush(SyncSender<()>),
}

/// Writes from a thread of its own, so that a reader that stalls costs lines and not requests.
pub struct Log {
    messages: SyncSender<Message>,
    lost: AtomicU64,
}

impl Log {
    pub fn start() -> Self {
        let (messages, waiting) = mpsc::sync_channel(MOST_WAITING_LINES);
        std::thread::spawn(move || {
            for message in waiting {
                match message {
                    Message::Line(line) => _ = std::io::stderr().write_all(line.as_bytes()),
                    Message::Flush(done) => _ = done.send(()),
                }
            }
        });
        Self { messages, lost: 0.into() }
    }

    pub fn info(&self, event: &str, fields: Value) {
        self.write("info", event, fields);
    }

    pub fn warn(&self, event: &str, fields: Value) {
        self.write("warn", event, fields);
    }

    fn write(&self, level: &str, event: &str, mut line: Value) {
        line["time"] = time::iso(time::micros(SystemTime::now())).into();
        line["level"] = level.into();
        line["event"] = event.into();
        let lost = self.lost.swap(0, Ordering::Relaxed);
        if lost > 0 {
            line["lost_lines"] = lost.into();
        }
        if self.messages.try_send(Message::Line(format!("{line}\n"))).is_err() {
            self.lost.fetch_add(lost + 1, Ordering::Relaxed);
        }
    }

    pub fn flush(&self) {
        let (done, flushed) = mpsc::sync_channel(1);
        if self.messages.try_send(Message::Flush(done)).is_ok() {
            let _ = flushed.recv_timeout(Duration::from_secs(1));
        }
    }
}

/// Logs and counts a request when dropped, which also happens if its client hangs up.
struct Entry {
    sidecar: Arc<Sidecar>,
    started: Instant,
    path: Option<MatchedPath>,
    status: u16,
    line: Value,
}

pub async fn requests(
    State(sidecar): State<Arc<Sidecar>>,
    request: Request,
    next: Next,
) -> Response {
    let method = ["GET", "HEAD", "POST"].into_iter().find(|known| request.method() == *known);
    let mut entry = Entry {
        sidecar,
        started: Instant::now(),
        path: request.extensions().get().cloned(),
        status: HUNG_UP,
        line: json!({ "method": method.unwrap_or("other") }),
    };
    let response = next.run(request).await;
    entry.status = response.status().as_u16();
    if let Some(Caller { name, .. }) = response.extensions().get() {
        entry.line["caller"] = name.as_str().into();
    }
    if let Some(Fault(cause)) = response.extensions().get() {
        entry.line["error"] = cause.as_str().into();
    }
    response
}

impl Drop for Entry {
    fn drop(&mut self) {
        let (mut line, took) = (self.line.take(), self.started.elapsed());
        let path = self.path.as_ref().map_or("other", MatchedPath::as_str);
        line["path"] = path.into();
        line["status"] = self.status.into();
        line["ms"] = (took.as_micros() as f64 / 1000.0).into();
        self.sidecar.metrics.count_request(path, self.status, took);
        self.sidecar.log.write(if self.status < 500 { "info" } else { "warn" }, "request", line);
    }
}
