//! Accepts connections, and sees to it that no client keeps one for ever.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::Sidecar;
use crate::seats::{BRIEF_STALL, Client, Seat, Seats};

/// Leaves room below the usual limit of 1024 open files.
const MOST_CONNECTIONS: usize = 512;
/// To be accepted. With the usual 128, a burst would make others try again seconds later.
pub const MOST_WAITING: i32 = 4096;
/// Also the limit on a request's line and headers.
const BUFFER_BYTES: usize = 64 << 10;
/// A reply may be megabytes, so its reader gets this many times the patience.
const REPLY_PATIENCE: u32 = 3;

pub async fn serve(
    sidecar: &Sidecar,
    listener: TcpListener,
    router: Router,
    stop: impl Future<Output = ()>,
) {
    let (stopping, mut connections, mut stop) =
        (watch::Sender::new(false), JoinSet::new(), pin!(stop));
    let seats = Seats::new(MOST_CONNECTIONS, BRIEF_STALL);
    loop {
        let (stream, client, seat) = tokio::select! {
            () = &mut stop => break,
            admitted = admit(sidecar, &listener, &seats) => admitted,
        };
        while connections.try_join_next().is_some() {}
        let talk = converse(stream, client, router.clone(), sidecar.patience, stopping.subscribe());
        connections.spawn(async move {
            talk.await;
            drop(seat);
        });
    }
    drop(listener);
    stopping.send_replace(true);
    let all_closed = async { while connections.join_next().await.is_some() {} };
    if timeout(sidecar.patience, all_closed).await.is_err() {
        sidecar.log.warn("cut-off", json!({ "connections": connections.len() }));
    }
}

async fn admit(
    sidecar: &Sidecar,
    listener: &TcpListener,
    seats: &Seats,
) -> (TcpStream, Client, Seat) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let client = Client::new();
                let seat = seats.take(1, &client).await;
                client.mark_awaited_since(Instant::now());
                return (stream, client, seat);
            }
            Err(error) => {
                sidecar.log.warn("accept", json!({ "error": error.to_string() }));
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn converse(
    stream: TcpStream,
    client: Client,
    router: Router,
    patience: Duration,
    mut stopping: watch::Receiver<bool>,
) {
    let _ = stream.set_nodelay(true);
    let (replied, has_replied) = watch::channel(false);
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: Request<Incoming>| {
        replied.send_replace(false);
        client.mark_served();
        request.extensions_mut().insert(client.clone());
        let response = router.call(request);
        async {
            let response = response.await;
            replied.send_replace(true);
            client.mark_awaited_since(Instant::now());
            response
        }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(BUFFER_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    let mut unread = pin!(reply_is_overdue(has_replied, patience * REPLY_PATIENCE));
    tokio::select! {
        // A dismissed upload is told why first.
        biased;
        _ = &mut connection => return,
        () = client.dismissal() => return,
        () = &mut unread => return,
        _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
    }
    tokio::select! { _ = connection => {}, () = unread => {} }
}

/// Ends when a reply has been followed by no new request for `limit`.
async fn reply_is_overdue(mut has_replied: watch::Receiver<bool>, limit: Duration) {
    while has_replied.wait_for(|replied| *replied).await.is_ok() {
        if timeout(limit, has_replied.changed()).await.is_err() {
            return;
        }
    }
}
