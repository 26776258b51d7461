//! Scarce things that a client holds for as long as it likes, such as a connection. When they run
//! out, the client that has stalled longest gives way.

use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{Instant, timeout};

/// A sound client may pause for this long, to send a lost packet again.
pub const BRIEF_STALL: Duration = Duration::from_millis(500);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// The other end of one connection.
#[derive(Clone)]
pub struct Client(watch::Sender<State>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// It is the sidecar's turn.
    Served,
    AwaitedSince(Instant),
    Dismissed,
}

impl Client {
    pub fn new() -> Self {
        Self(watch::Sender::new(State::Served))
    }

    pub fn mark_served(&self) {
        self.enter(State::Served);
    }

    pub fn mark_awaited_since(&self, time: Instant) {
        self.enter(State::AwaitedSince(time));
    }

    /// Only a dismissal wakes anybody, and it is final.
    fn enter(&self, next: State) {
        self.0.send_if_modified(|state| {
            if *state != State::Dismissed {
                *state = next;
            }
            next == State::Dismissed
        });
    }

    pub async fn dismissal(&self) {
        let _ = self.0.subscribe().wait_for(|state| *state == State::Dismissed).await;
    }
}

pub struct Seats {
    free: Arc<Semaphore>,
    holders: Mutex<Vec<Weak<Client>>>,
    /// A client that has stalled for less keeps its seat.
    grace: Duration,
}

pub struct Seat {
    _holder: Arc<Client>,
    _permit: OwnedSemaphorePermit,
}

impl Seats {
    pub fn new(count: usize, grace: Duration) -> Self {
        Self { free: Semaphore::new(count).into(), holders: Mutex::default(), grace }
    }

    /// In the order of asking.
    pub async fn take(&self, count: u32, client: &Client) -> Seat {
        let mut asking = pin!(self.free.clone().acquire_many_owned(count));
        let mut is_full = self.free.available_permits() < count as usize;
        let permit = loop {
            if is_full {
                self.dismiss_longest_stalled();
            }
            match timeout(LOOK_EVERY, &mut asking).await {
                Ok(permit) => break permit.expect("seats are never closed"),
                Err(_) => is_full = true,
            }
        };
        let holder = Arc::new(client.clone());
        let mut holders = self.holders.lock().unwrap_or_else(PoisonError::into_inner);
        holders.retain(|holder| holder.strong_count() > 0);
        holders.push(Arc::downgrade(&holder));
        Seat { _holder: holder, _permit: permit }
    }

    fn dismiss_longest_stalled(&self) {
        let holders = self.holders.lock().unwrap_or_else(PoisonError::into_inner);
        let stalled = holders.iter().filter_map(Weak::upgrade).filter_map(|holder| {
            let State::AwaitedSince(since) = *holder.0.borrow() else { return None };
            (since.elapsed() >= self.grace).then_some((since, holder))
        });
        if let Some((_, holder)) = stalled.min_by_key(|(since, _)| *since) {
            holder.enter(State::Dismissed);
        }
    }
}
