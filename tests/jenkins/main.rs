//! The Jenkins library under Groovy, with stubbed Pipeline steps.

mod build_command;
mod controller;
mod fallbacks;
mod firmware;
mod freestyle;
mod junit;
mod lint;
mod pipelines;
mod three_repositories;
