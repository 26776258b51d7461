//! Wang's recommender: tests by the modules that changed.
