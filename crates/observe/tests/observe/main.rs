//! The listener inside each supported version of the real Robot.
#![cfg(target_os = "linux")]

mod children;
mod in_process;
mod lasting_state;
mod repeatability;
mod steps;
mod support;
