//! The command line, with real git, compilers and Robot Framework.
