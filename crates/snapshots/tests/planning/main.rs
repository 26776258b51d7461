//! Plans against an exhaustive search, and against optima that are known.

mod colouring;
mod exhaustive;
