//! Which machine images are worth making, after Gambi, Zabolotnyi and Dustdar, "Improving
//! Cloud-based Continuous Integration Environments" (2015). Nothing here does I/O.

mod choice;
mod demand;
mod plan;
mod problem;
mod registry;
mod solve;

pub use demand::Demand;
pub use plan::{NewSnapshot, Plan, Start};
pub use problem::Problem;
pub use registry::{Leftover, Made, Recipes, Registry};
