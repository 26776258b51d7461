//! The plumbing that several crates share: files, child processes and standard error.

pub mod child;
pub mod credentials;
pub mod disk;
pub mod sealed;
pub mod stderr;

/// 32 hex digits that nobody can guess.
pub fn random_id() -> anyhow::Result<String> {
    let half = || getrandom::u64().map_err(|error| anyhow::anyhow!("no random numbers: {error}"));
    Ok(format!("{:016x}{:016x}", half()?, half()?))
}
