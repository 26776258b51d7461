//! Getting started: `init` and `doctor`.

mod damaged;
mod doctor;
mod frameworks;
mod init;
mod projects;
mod stamps;
mod unclaimed;
mod workspaces;
