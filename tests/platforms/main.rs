//! The main job on each platform. `cargo xtask dist` also runs these with the installed packages.

mod job;
mod under_wine;
mod unix;
