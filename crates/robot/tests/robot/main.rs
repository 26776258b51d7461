//! Holds the crate against real versions of Robot Framework.

mod damaged_input;
mod dry_runs;
mod generated_files;
mod imports;
mod keywords;
mod loaders;
mod mutations;
mod named_paths;
mod results;
mod selection;
mod suites;
mod support;
