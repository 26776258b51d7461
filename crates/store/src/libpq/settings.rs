//! libpq's parameters. Each comes from the URL, or else from the service, or else from its variable.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::{service_file, url};

enum Support {
    Honoured,
    /// It cannot matter here, as Kerberos's settings do not without Kerberos.
    Irrelevant,
    /// Only these values, which ask for nothing but what happens anyway.
    Only(&'static [&'static str]),
}
use Support::{Honoured, Irrelevant, Only};

/// Each with its variable, if it has one.
const PARAMETERS: &[(&str, &str, Support)] = &[
    ("application_name", "PGAPPNAME", Honoured),
    ("channel_binding", "PGCHANNELBINDING", Honoured),
    ("client_encoding", "PGCLIENTENCODING", Irrelevant),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Honoured),
    ("dbname", "PGDATABASE", Honoured),
    ("fallback_application_name", "", Honoured),
    ("gssdelegation", "PGGSSDELEGATION", Irrelevant),
    ("gssencmode", "PGGSSENCMODE", Only(&["disable", "prefer"])),
    ("gsslib", "PGGSSLIB", Irrelevant),
    ("host", "PGHOST", Honoured),
    ("hostaddr", "PGHOSTADDR", Honoured),
    ("keepalives", "", Honoured),
    ("keepalives_count", "", Honoured),
    ("keepalives_idle", "", Honoured),
    ("keepalives_interval", "", Honoured),
    ("krbsrvname", "PGKRBSRVNAME", Irrelevant),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Honoured),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION", Irrelevant),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", Only(&["3.0"])),
    ("options", "PGOPTIONS", Honoured),
    ("passfile", "PGPASSFILE", Honoured),
    ("password", "PGPASSWORD", Honoured),
    ("port", "PGPORT", Honoured),
    ("require_auth", "PGREQUIREAUTH", Only(&[])),
    ("requirepeer", "PGREQUIREPEER", Only(&[])),
    ("service", "PGSERVICE", Honoured),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Honoured),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", Honoured),
    ("sslcert", "PGSSLCERT", Honoured),
    ("sslcertmode", "PGSSLCERTMODE", Honoured),
    ("sslcompression", "PGSSLCOMPRESSION", Irrelevant),
    ("sslcrl", "PGSSLCRL", Honoured),
    ("sslcrldir", "PGSSLCRLDIR", Honoured),
    ("sslkey", "PGSSLKEY", Honoured),
    ("sslmode", "PGSSLMODE", Honoured),
    ("sslnegotiation", "PGSSLNEGOTIATION", Honoured),
    ("sslpassword", "", Honoured),
    ("sslrootcert", "PGSSLROOTCERT", Honoured),
    ("sslsni", "PGSSLSNI", Honoured),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Honoured),
    ("tcp_user_timeout", "", Honoured),
    ("user", "PGUSER", Honoured),
];

/// It holds passwords, so it has no `Debug`.
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    pub fn read(url: &str) -> Result<Self> {
        let mut given = url::parameters(url)?;
        let service = given.get("service").cloned().or_else(|| variable("PGSERVICE"));
        if let Some(service) = service.filter(|service| !service.is_empty()) {
            for (name, value) in service_file::parameters(&service)? {
                given.entry(name).or_insert(value);
            }
        }
        for (name, value) in &given {
            let known = PARAMETERS.iter().find(|(known, ..)| known == name);
            let (.., support) =
                known.with_context(|| format!("`{name}` is no connection parameter"))?;
            support.check(name, value)?;
        }
        for (name, variable_name, support) in PARAMETERS {
            if let Some(value) = variable(variable_name).filter(|_| !given.contains_key(*name)) {
                support.check(variable_name, &value)?;
                given.insert((*name).into(), value);
            }
        }
        if variable("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
            given.entry("sslmode".into()).or_insert("require".into());
        }
        Ok(Self(given))
    }

    /// An empty value stands for the default, and so overrides a variable.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}

impl Support {
    /// To ignore a demand would leave the connection less safe than its user thinks.
    fn check(&self, name: &str, value: &str) -> Result<()> {
        let is_unmet = matches!(self, Only(met) if !value.is_empty() && !met.contains(&value));
        ensure!(!is_unmet, "{name} is not supported, so remove it");
        Ok(())
    }
}

pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into())
}
