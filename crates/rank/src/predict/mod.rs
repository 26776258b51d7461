//! The chance that a test fails, and how long it takes.
