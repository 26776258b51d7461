//! The sidecar as a process, over HTTP.
