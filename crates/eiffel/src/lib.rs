//! Eiffel events, in and out.
