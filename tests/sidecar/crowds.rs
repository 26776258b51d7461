//! Many clients that stall. The patience never runs out here, so a request that had to wait for
//! that would never be answered.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Mutex, MutexGuard, PoisonError};

use testsieve_test_support::Sidecar;

use crate::firmware::*;
use crate::http::{Reply, Request, address, connect};

/// One test at a time, or this process would run out of files.
fn start() -> (MutexGuard<'static, ()>, Firmware, Sidecar) {
    static TURN: Mutex<()> = Mutex::new(());
    let (turn, firmware) = (TURN.lock().unwrap_or_else(PoisonError::into_inner), Firmware::new());
    let sidecar = firmware.serve(&firmware.database(), &["--patience", "1h"]);
    Request::post(&sidecar, "/v1/builds", firmware.record("gateway")).send().ok();
    (turn, firmware, sidecar)
}

fn stall_after(bytes: usize, sidecar: &Sidecar) -> TcpStream {
    let request = Request::post(sidecar, "/v1/results", vec![b' '; bytes]);
    request.header("Content-Length", "200000000").begin().unwrap()
}

#[test]
fn idle_connections_give_way_oldest_first() {
    let (_turn, firmware, sidecar) = start();
    let idle = |index: usize| match index % 3 {
        0 => connect(address(&sidecar)).unwrap(),
        1 => Request::get(&sidecar, "/healthz").header("Connection", "keep-alive").begin().unwrap(),
        _ => stall_after(1, &sidecar),
    };
    let mut crowd: Vec<_> = (0..600).map(idle).collect();
    assert_eq!(firmware.owed(&sidecar), BOTH);
    assert_eq!(crowd[0].read(&mut [0]).unwrap(), 0);
    crowd[597].write_all(b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
    Reply::read(&crowd[597]).unwrap().ok();
}

#[test]
fn stalled_uploads_give_way_to_a_good_one() {
    for (count, bytes) in [(150, 100 << 10), (17, 9 << 20)] {
        let (_turn, firmware, sidecar) = start();
        let results = output(&firmware.select(&sidecar), PASS) + &" ".repeat(bytes);
        let crowd: Vec<_> = (0..count).map(|_| stall_after(bytes, &sidecar)).collect();
        let was_answered = |stream: &&TcpStream| {
            stream.set_nonblocking(true).unwrap();
            let has_reply = stream.peek(&mut [0]).is_ok();
            stream.set_nonblocking(false).unwrap();
            has_reply
        };
        crate::eventually(|| crowd.iter().any(|stream| was_answered(&stream)));
        Request::post(&sidecar, "/v1/results", results).send().ok();
        assert_eq!(firmware.owed(&sidecar), NONE);
        Reply::read(crowd.iter().find(was_answered).unwrap()).unwrap().refused(408, "too slowly");
    }
}

#[test]
fn unread_replies_give_way() {
    let (_turn, firmware, sidecar) = start();
    // The status quotes these, and JSON takes six bytes for each character: 7 MB in all.
    let aside = |place: usize| {
        let message = format!("{place}{}", "\u{1}".repeat(60_000));
        serde_json::json!({ "place": "here", "reason": "malformed", "message": message })
    };
    let batch =
        serde_json::json!({ "events": [], "set_aside": Vec::from_iter((0..20).map(aside)) });
    Request::post(&sidecar, "/v1/eiffel/batches", batch.to_string()).send().ok();
    let status = Request::get(&sidecar, "/v1/eiffel/status");
    let crowd: Vec<_> = (0..14).map(|_| status.begin().unwrap()).collect();
    crowd.iter().for_each(|stream| assert_eq!(stream.peek(&mut [0]).unwrap(), 1));
    assert!(status.send().ok().body.len() > 7_000_000);
    assert_eq!(firmware.owed(&sidecar), BOTH);
}
