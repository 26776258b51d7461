//! Getting started: `init` and `doctor`.
