//! What history says about tests: which are likely to fail, and so which run first. No I/O.

pub mod predict;

pub mod wang;
