//! The command line, with real git, compilers and Robot Framework.

mod anatomy;
mod audit;
mod bad_input;
mod build_systems;
mod changed_files;
mod depfiles;
mod fixture;
mod functions;
mod history;
mod hook_changes;
mod hook_install;
mod hook_sharpness;
mod images;
mod keywords;
mod lost_failures;
mod partial_runs;
mod ranking;
mod reference;
mod replay;
mod results;
mod run;
mod saved_forms;
mod snapshots;
mod variables;
mod watching;
mod wrapper;
