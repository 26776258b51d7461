//! Stands for `bus` in a build without the RabbitMQ client.

use std::process::ExitCode;

use anyhow::{Result, bail};
use testsieve_service::Service;
use testsieve_sidecar::Companion;

use super::Listen;
use super::options::{BrokerOptions, ServeOptions};
use crate::global::Global;

const MISSING: &str = "this testsieve was built without RabbitMQ; build it with the feature `amqp`";

pub fn listen(_: &Global, _: &Listen) -> Result<ExitCode> {
    bail!(MISSING)
}

pub fn send(_: &Service, _: &BrokerOptions) -> Result<ExitCode> {
    bail!(MISSING)
}

pub fn companions(_: &ServeOptions) -> Result<Vec<Companion>> {
    bail!(MISSING)
}
