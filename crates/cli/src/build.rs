//! `build`, `collect`, `upload` and `publish`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use testsieve_api::BuildRequest;
use testsieve_config::MAIN_COMPONENT;
use testsieve_core::build::Fingerprint;
use testsieve_system::stderr::warn;
use testsieve_system::{child, disk};
use testsieve_workspace::{
    Built, Target, Workspace, contained, forget_builds, locate, read_record,
};

use crate::global::Global;
use crate::terminal;

#[derive(Args)]
struct Subject {
    /// The product, as named in the configuration
    #[arg(long, short)]
    product: String,
    /// This repository's share of the product [default: the only one configured, or main]
    #[arg(long)]
    component: Option<String>,
    /// Write the coverage XML to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Subject {
    fn target<'a>(&'a self, workspace: Option<&'a Workspace>) -> Target<'a> {
        let configured = workspace
            .and_then(|workspace| workspace.config.products.get(&self.product))
            .map(|product| product.components.as_slice());
        let only = if let Some([only]) = configured { only } else { MAIN_COMPONENT };
        Target { product: &self.product, component: self.component.as_deref().unwrap_or(only) }
    }

    /// Reports on a record, writes it where it was asked for, and registers it.
    fn hand_over(&self, global: &Global, workspace: &Workspace, built: &Built) -> Result<()> {
        built.warnings.iter().for_each(warn);
        if let Fingerprint::Unknown(cause) = &built.record.facts.fingerprint {
            warn(format!("all tests of {} will run: {cause}", self.product));
        }
        let written = self.output.as_deref().map_or(Ok(()), |file| write_output(file, &built.xml));
        global.destination.register(workspace, &built.record);
        written
    }
}

fn write_output(file: &Path, xml: &str) -> Result<()> {
    // Renaming would replace a device or a link, such as /dev/stdout.
    let is_special = file.symlink_metadata().is_ok_and(|metadata| !metadata.is_file());
    let written =
        if is_special { std::fs::write(file, xml) } else { disk::replace(file, xml.as_bytes()) };
    written.with_context(|| format!("cannot write {}", file.display()))
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  testsieve build --product gateway --output dep.xml -- make PRODUCT=gateway"
)]
pub struct Build {
    #[command(flatten)]
    subject: Subject,
    /// Rely on dependency files alone, and do not watch which files the build opens
    #[arg(long, env = "TESTSIEVE_NO_WATCH", value_parser = clap::builder::FalseyValueParser::new(), hide_env_values = true)]
    no_watch: bool,
    /// The build [default: the product's `build`, run at the repository root]
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Build {
    /// Ends as the command ends, whatever happens to the record.
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let mut workspace = contained(|| global.workspace());
        let words = match (self.command.is_empty(), &mut workspace) {
            (false, _) => self.command.clone(),
            (true, Err(error)) => bail!("{error:#}"),
            (true, Ok(workspace)) => {
                workspace.cwd = workspace.root.clone();
                let script = workspace.product(&self.subject.product)?.build.as_deref();
                child::shell(script.with_context(|| {
                    format!(
                        "give the command after `--`, or set `build` under [products.{}]",
                        self.subject.product
                    )
                })?)
            }
        };
        let mut command = child::command(&words, &std::env::current_dir().unwrap_or_default());
        if let (true, Ok(workspace)) = (self.command.is_empty(), &workspace) {
            command.current_dir(&workspace.root);
        }
        if let Some(stale) = self.subject.output.as_deref().filter(|file| file.is_file()) {
            let _ = if stale.is_symlink() {
                std::fs::write(stale, "")
            } else {
                std::fs::remove_file(stale)
            };
        }
        let target = self.subject.target(workspace.as_ref().ok());
        let (status, recorded) = match &workspace {
            Ok(workspace) => {
                let (status, built) =
                    workspace.build(target, &words, !self.no_watch, || child::run(&mut command));
                (status, contained(|| self.subject.hand_over(global, workspace, &built?)))
            }
            Err(error) => {
                if let Ok((_, root, repo)) = contained(locate)
                    && (repo.is_ok() || root.join(testsieve_config::FILE_NAME).exists())
                {
                    forget_builds(&root, repo.as_ref().ok(), target.product, None);
                }
                (child::run(&mut command), Err(anyhow!("{error:#}")))
            }
        };
        if let Err(error) = recorded {
            warn(format!("this build is not recorded, so all its tests will run: {error:#}"));
        }
        match status {
            Ok(status) => child::exit_like(status),
            Err(error) => {
                warn(format!("cannot run {}: {error}", words[0].display()));
                Ok(ExitCode::from(if error.kind() == std::io::ErrorKind::NotFound {
                    127
                } else {
                    126
                }))
            }
        }
    }
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  testsieve collect --product gateway 'out/gateway/**/*.d' > dep.xml"
)]
pub struct Collect {
    #[command(flatten)]
    subject: Subject,
    /// Dependency files, or folders that hold them [default: the product's `depfiles`, or all
    /// found]
    #[arg(value_name = "GLOB")]
    globs: Vec<String>,
}

impl Collect {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let workspace = global.workspace()?;
        let built = workspace.collect(self.subject.target(Some(&workspace)), &self.globs)?;
        self.subject.hand_over(global, &workspace, &built)?;
        terminal::print(if self.subject.output.is_none() { &built.xml } else { "" })
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve upload --server http://sidecar:7878 dep.xml")]
pub struct Upload {
    /// Coverage XML from `build` or `collect`
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Upload {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let records: Vec<_> =
            self.files.iter().map(|file| read_record(file)).collect::<Result<_>>()?;
        register(global, global.workspace_if_any()?.as_ref(), &records)
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve publish --server http://sidecar:7878")]
pub struct Publish {}

impl Publish {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let workspace = global.workspace()?;
        let survey = workspace.survey()?;
        ensure!(
            survey.is_clean(),
            "the work tree differs from HEAD, so it has no revision to publish"
        );
        let record = |product: &String| {
            workspace
                .check_sets(product, &survey.inventory, &[])
                .and_then(|()| survey.tests_record(product))
        };
        register(
            global,
            Some(&workspace),
            &workspace.config.products.keys().map(record).collect::<Result<Vec<_>>>()?,
        )
    }
}

fn register(
    global: &Global,
    workspace: Option<&Workspace>,
    records: &[testsieve_core::build::BuildRecord],
) -> Result<ExitCode> {
    let backend = global.destination.connect_and_deliver(workspace)?;
    let send = |record| {
        let reply = backend.add_build(&BuildRequest::new(record))?;
        Ok(format!(
            "{} ({}): {}",
            reply.product,
            reply.component,
            reply.revision.as_deref().unwrap_or("a dirty tree, under no revision")
        ))
    };
    terminal::print_lines(records.iter().map(send).collect::<Result<Vec<_>>>()?)
}
