//! Plans against an exhaustive search, and what the registry remembers.

mod exhaustive;
