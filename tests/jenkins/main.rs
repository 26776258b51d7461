//! The Jenkins library under Groovy, with stubbed Pipeline steps.

mod build_command;
mod controller;
mod deferred;
mod description;
mod fallbacks;
mod firmware;
mod freestyle;
mod junit;
mod lint;
mod lost_agents;
mod pipelines;
mod rigs;
mod three_repositories;
mod windows;
