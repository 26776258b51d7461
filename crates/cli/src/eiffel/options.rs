//! The options that several commands share. A broker's address holds a password, so none of this
//! is in the configuration file.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use testsieve_client::publishing::{DOMAIN, PUBLISH, domain, switch};
use testsieve_config::check_name;
use testsieve_eiffel::{EnvironmentRule, Intake};
use testsieve_git::Repo;
use testsieve_service::Service;
use testsieve_sidecar::Companion;

#[derive(Args)]
pub struct BrokerOptions {
    /// RabbitMQ, as amqp:// or amqps://user:password@host/vhost. Prefer the variable: others can
    /// read a command line
    #[arg(
        long = "eiffel-broker",
        env = "TESTSIEVE_EIFFEL_BROKER",
        value_name = "URL",
        hide_env_values = true
    )]
    pub broker: Option<String>,
    /// The exchange that carries the events; it must exist
    #[arg(
        long = "eiffel-exchange",
        env = "TESTSIEVE_EIFFEL_EXCHANGE",
        value_name = "NAME",
        default_value = "amq.topic"
    )]
    pub exchange: String,
}

#[derive(Args, Clone)]
pub struct QueueOptions {
    /// The durable queue to read, made if need be. Each ledger needs its own
    #[arg(long = "eiffel-queue", env = "TESTSIEVE_EIFFEL_QUEUE", value_name = "NAME", default_value = "testsieve", value_parser = name)]
    pub queue: String,
    /// The routing keys to bind it to; may be repeated
    #[arg(long = "eiffel-bind", value_name = "KEY", default_value = "#")]
    pub bindings: Vec<String>,
}

#[derive(Args)]
pub struct IntakeOptions {
    /// For Eiffel results that name no product [default: the name of their artifact]
    #[arg(long, short, value_parser = name)]
    product: Option<String>,
    /// Count the Eiffel environments whose name, image or host matches as this one; may be repeated
    #[arg(long = "match-environment", value_name = "LABEL=PATTERN")]
    environments: Vec<EnvironmentRule>,
    /// A git clone in which to look up the files of source changes, beside the current one; may be
    /// repeated
    #[arg(long = "clone", value_name = "DIR")]
    clones: Vec<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Eiffel")]
pub struct ServeOptions {
    /// Take in events from the broker
    #[arg(long = "eiffel-listen", env = "TESTSIEVE_EIFFEL_LISTEN", value_parser = switch)]
    pub(super) listens: bool,
    /// Publish selections and results to the broker
    #[arg(long = "eiffel-publish", env = PUBLISH, value_parser = switch)]
    pub(super) publishes: bool,
    /// The domainId of published events, and the end of their routing keys
    #[arg(long = "eiffel-domain", env = DOMAIN, value_name = "ID", value_parser = domain)]
    domain: Option<String>,
    #[command(flatten)]
    pub(super) broker: BrokerOptions,
    #[command(flatten)]
    pub(super) queue: QueueOptions,
    #[command(flatten)]
    intake: IntakeOptions,
}

impl ServeOptions {
    pub fn configure(&self, service: Service) -> Result<Service> {
        let domain = self.publishes.then(|| self.domain.clone().unwrap_or_default());
        Ok(service.publishing_in(domain).with_intake(self.intake.open()?))
    }

    pub fn companions(&self) -> Result<Vec<Companion>> {
        if self.listens || self.publishes {
            return super::bus::companions(self);
        }
        let has_broker = self.broker.broker.as_ref().is_some_and(|url| !url.is_empty());
        ensure!(
            !has_broker,
            "say what the Eiffel broker is for: --eiffel-listen, --eiffel-publish or both"
        );
        Ok(Vec::new())
    }
}

impl IntakeOptions {
    pub fn open(&self) -> Result<Intake> {
        let open = |folder: &PathBuf| {
            Repo::open_isolated(folder)
                .with_context(|| format!("--clone {} is no git clone", folder.display()))
        };
        let mut clones: Vec<Repo> = self.clones.iter().map(open).collect::<Result<_>>()?;
        clones.extend(testsieve_workspace::locate().into_iter().flat_map(|(.., repo)| repo));
        let files_of = move |commit: &str| clones.iter().find_map(|clone| files_of(clone, commit));
        Ok(Intake {
            product: self.product.clone(),
            environments: self.environments.clone(),
            files_of: Some(Box::new(files_of)),
        })
    }
}

/// Without a parent, as at the end of a shallow clone, every file would seem to have changed.
fn files_of(clone: &Repo, commit: &str) -> Option<Vec<String>> {
    let commit = clone.commit(commit).ok()?;
    let parent = clone.first_parents(commit).nth(1)?;
    let changes = clone.delta(Some(parent), Some(commit)).ok()?;
    Some(changes.into_iter().map(|change| change.path).collect())
}

fn name(text: &str) -> Result<String, String> {
    check_name(text).map(|()| text.into())
}
