//! The Jenkins library under Groovy, with stubbed Pipeline steps.
