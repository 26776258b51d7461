//! What `init` proposes and what `doctor` concludes. Selection depends on none of it.

pub mod checks;
pub mod doctor;
pub mod draft;
mod elf;
mod encoding;
mod finding;
mod generated;
pub mod init;
mod makefile;
pub mod on_disk;
pub mod outputs;
mod pipelines;
pub mod products;
pub mod soundness;
pub mod stamps;
pub mod suites;
pub mod test_uses;
pub mod texts;
mod toml_text;
pub mod two_builds;
pub mod unclaimed;

pub use finding::{Finding, Severity};

/// A file's content by its path from the repository root; empty if it cannot be read.
pub type Read<'a> = &'a dyn Fn(&str) -> Vec<u8>;

fn read_text(read: Read, file: &str) -> String {
    String::from_utf8_lossy(&read(file)).trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

fn regex(expression: &str) -> regex::Regex {
    regex::Regex::new(expression).expect("the expression is valid")
}

/// The first few, for a message.
fn some_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MOST_NAMED: usize = 8;
    let mut names = names.into_iter();
    let named: Vec<String> =
        names.by_ref().take(MOST_NAMED).map(|name| name.as_ref().into()).collect();
    match names.count() {
        0 => named.join(", "),
        rest => format!("{} and {rest} more", named.join(", ")),
    }
}
