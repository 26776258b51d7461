//! Getting started: `init` and `doctor`.

mod doctor;
mod init;
mod projects;
mod stamps;
mod unclaimed;
