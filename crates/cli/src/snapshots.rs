//! `testsieve snapshots`.

#[derive(clap::Subcommand)]
pub enum Snapshots {}

impl Snapshots {
    pub fn run(self, _: &crate::Global) -> anyhow::Result<std::process::ExitCode> {
        match self {}
    }
}
