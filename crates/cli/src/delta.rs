//! `delta`.

use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use serde_json::json;
use testsieve_core::Change;
use testsieve_git::{ObjectId, Repo};
use testsieve_hook::Span;
use testsieve_system::stderr;
use testsieve_wrapper::xml;

use crate::terminal;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Xml,
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  testsieve delta origin/main HEAD --format xml\n  testsieve delta origin/main...HEAD"
)]
pub struct Delta {
    /// The older revision. Or both: A..B, or A...B to start where B left A
    from: String,
    /// The newer revision
    to: Option<String>,
    /// `text` is one path a line. A rename is a deletion and an addition
    #[arg(long, default_value = "text")]
    format: Format,
}

const USAGE: &str = "give two revisions, or a range such as `main...HEAD`";

impl Delta {
    pub fn run(self) -> Result<ExitCode> {
        let repo = testsieve_workspace::locate()?.2.map_err(|cause| anyhow!(cause))?;
        ensure!(self.to.is_some() || self.from.contains(".."), USAGE);
        let ([from, to], compared) = match self.commits(&repo) {
            Ok(ends @ [from, to]) => {
                (ends.map(|it| it.to_string()), repo.delta(Some(from), Some(to)))
            }
            Err(cause) if repo.may_hide_commits() => (Default::default(), Err(cause)),
            Err(mistake) => return Err(mistake),
        };
        let (changes, fallback) = match compared {
            Ok(changes) => (changes, None),
            Err(cause) => {
                let cause = format!("{cause:#}");
                stderr::warn(format!("every tracked file counts as changed: {cause}"));
                (all_modified(&repo)?, Some(cause))
            }
        };
        match self.format {
            Format::Text => terminal::print_lines(changes.iter().map(|change| {
                if change.path.contains(char::is_control) {
                    format!("{:?}", change.path)
                } else {
                    change.path.clone()
                }
            })),
            Format::Xml => terminal::print(xml::delta(&from, &to, fallback.as_deref(), &changes)),
            Format::Json => {
                let files: Vec<_> = changes
                    .iter()
                    .map(|change| json!({ "path": change.path, "status": change.status() }))
                    .collect();
                terminal::print_json(
                    &json!({ "from": from, "to": to, "fallback": fallback, "files": files }),
                )
            }
        }
    }

    fn commits(&self, repo: &Repo) -> Result<[ObjectId; 2]> {
        if let Some(to) = &self.to {
            return Ok([repo.commit(&self.from)?, repo.commit(to)?]);
        }
        let Span { from, to } = Span::parse(repo, &self.from)?;
        Ok([from, to.context(USAGE)?])
    }
}

fn all_modified(repo: &Repo) -> Result<Vec<Change>> {
    let added = repo.delta_to_index(None, &repo.index()?)?.into_iter();
    Ok(added.map(|change| Change { old: Some(String::new()), ..change }).collect())
}
