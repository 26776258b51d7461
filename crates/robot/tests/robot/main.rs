//! Holds the crate against real versions of Robot Framework.

mod damaged_input;
mod dry_runs;
mod long_texts;
mod results;
mod selection;
mod suites;
mod support;
