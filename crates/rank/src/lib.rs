//! What history says about tests: which are likely to fail, and so which run first. No I/O.

pub mod arrange;
pub mod assess;
pub mod evaluate;
pub mod habits;
pub mod predict;
pub mod score;
pub mod statistics;
pub mod track;
pub mod wang;
