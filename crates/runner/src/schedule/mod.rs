//! The decisions of `testsieve run`: what goes to which rig, what runs again, and what a failure
//! means.

mod jobs;
mod options;
mod outcome;
mod pool;
mod tasks;

pub use jobs::Job;
pub use options::RobotOptions;
pub use outcome::{Class, State, TestOutcome, Try};
pub use pool::{Ending, Finished, Losses, Next, Pool, Rules, UNREPORTED};
pub use tasks::{Task, TaskTest, Worker, tasks, workers};
