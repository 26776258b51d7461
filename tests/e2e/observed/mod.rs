//! A pass holds until something that it used changes. Real full runs say which tests had to run.

mod blunt_rule;
mod case;
mod children;
mod files;
mod imports;
mod keywords;
mod launchers;
mod ordinary_rig;
mod outside;
mod random_edits;
mod scene;
mod secrets;
mod settings;
mod shared_state;
mod steps;
mod ways;
mod written_files;
