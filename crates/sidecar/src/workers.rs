//! The service blocks, so it runs beside the threads that serve connections. Taking turns bounds
//! the memory and the database connections, however many clients there are.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::problem::Refusal;
use crate::seats::{BRIEF_STALL, Client, Seat, Seats};

/// Replies that wait for their readers.
const MOST_REPLY_KIB: usize = 64 << 10;
/// How long one of them may take while there is no room for others.
const REPLY_GRACE: Duration = Duration::from_secs(3);
/// Bodies that wait in temporary files.
const MOST_UPLOADS: usize = 128;
/// The largest of those, so that they do not fill the disk.
const MOST_LARGE_UPLOADS: usize = 16;

/// A number of turns, given in the order of asking.
pub struct Lane(Arc<Semaphore>);

pub struct Workers {
    /// Tokens and health, which must not queue behind selections.
    pub brief: Lane,
    pub usual: Lane,
    /// Large bodies are parsed one at a time.
    pub bulky: Lane,
    pub uploads: Seats,
    pub large_uploads: Seats,
    replies: Seats,
}

impl Workers {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(2, usize::from);
        let lane = |turns| Lane(Semaphore::new(turns).into());
        Self {
            brief: lane(2),
            usual: lane((cores + 1).min(8)),
            bulky: lane(1),
            uploads: Seats::new(MOST_UPLOADS, BRIEF_STALL),
            large_uploads: Seats::new(MOST_LARGE_UPLOADS, BRIEF_STALL),
            replies: Seats::new(MOST_REPLY_KIB, REPLY_GRACE),
        }
    }

    /// Makes a reply in `lane`. It keeps its turn until there is room for the reply.
    pub async fn reply(
        &self,
        lane: &Lane,
        client: &Client,
        work: impl FnOnce() -> Result<Vec<u8>, Refusal> + Send + 'static,
    ) -> Result<Bytes, Refusal> {
        let (bytes, _turn) = lane.run_and_stay(work).await?;
        let _room = self.replies.take((bytes.len() >> 10).min(MOST_REPLY_KIB) as u32, client).await;
        Ok(Bytes::from_owner(Reply { bytes, _room }))
    }
}

impl Lane {
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        Ok(self.run_and_stay(work).await?.0)
    }

    async fn run_and_stay<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<(T, OwnedSemaphorePermit), Refusal> {
        // The turn goes with the work, which carries on if the client hangs up.
        let turn = self.0.clone().acquire_owned().await.expect("a lane is never closed");
        let done = tokio::task::spawn_blocking(move || Ok((work()?, turn))).await;
        done.unwrap_or_else(|_| {
            Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "internal error"))
        })
    }
}

struct Reply {
    bytes: Vec<u8>,
    _room: Seat,
}

impl AsRef<[u8]> for Reply {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
