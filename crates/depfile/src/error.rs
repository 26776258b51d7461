//! Why a file was refused. Errors never quote the file, because rustc's can hold secrets.

use std::fmt;

/// A file that is not a complete dependency file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// Counted from 1.
    pub line: usize,
    pub cause: Cause,
}

/// What is wrong at a [`ParseError`]'s line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Empty,
    NotText,
    UndecodablePath,
    NotARule,
    NoPrerequisites,
    CutOff,
    InvalidJson,
    NotSourceDependencies,
    NotKbuild,
    NotNinjaDeps,
    NotNinjaLog,
    NotIar,
    NotKeil,
}

impl ParseError {
    pub(crate) fn new(line: usize, cause: Cause) -> Self {
        Self { line, cause }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Empty => "the file is empty, as an interrupted compiler leaves it",
            Self::NotText => "the file is binary, or text in UTF-16",
            Self::UndecodablePath => "a path is not valid UTF-8",
            Self::NotARule => "expected a rule such as `main.o: main.c`",
            Self::NoPrerequisites => "no rule names a file that it depends on",
            Self::CutOff => "the file ends in the middle of a list",
            Self::InvalidJson => "the JSON is invalid",
            Self::NotSourceDependencies => "expected paths in `Data.Source` and `Data.Includes`",
            Self::NotKbuild => "expected Kbuild's `cmd_`, `source_` or `deps_` variable",
            Self::NotNinjaDeps => "expected the output of `ninja -t deps`",
            Self::NotNinjaLog => "expected a record of Ninja's log, in version 3 or 4",
            Self::NotIar => "expected the XML of IAR's `.dep`, with a table of all its paths",
            Self::NotKeil => {
                "expected a line of µVision's `.dep`, such as `I (main.h)(0x5F3A1B2C)`"
            }
        })
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}: {}", self.line, self.cause)
    }
}

impl std::error::Error for ParseError {}
