//! Full disks, damaged files, kills, races and broken servers. Each ends in "run everything" or a
//! clear error: never in a wrong skip, a blocked commit, a changed exit status or a lost result.

mod damage;
mod disks;
mod kills;
mod races;
mod scene;
mod servers;

#[path = "../sidecar/http.rs"]
#[expect(dead_code, reason = "the sidecar's own tests use the rest")]
mod http;
