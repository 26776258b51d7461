//! `testsieve eiffel`.

#[derive(clap::Subcommand)]
pub enum Eiffel {}

impl Eiffel {
    pub fn run(self, _: &crate::Global) -> anyhow::Result<std::process::ExitCode> {
        match self {}
    }
}
