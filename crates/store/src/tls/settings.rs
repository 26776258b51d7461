//! libpq's settings for encryption, from the URL or else from their variables.

use anyhow::{Result, ensure};
use percent_encoding::percent_decode_str;

const HONOURED: &str =
    "testsieve honours only sslmode and sslrootcert, or PGSSLMODE and PGSSLROOTCERT";

/// Each parameter and its variable, with the values that ask for nothing but what happens anyway.
const ALWAYS_MET: &[(&str, &str, &[&str])] = &[
    ("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("sslcertmode", "PGSSLCERTMODE", &["disable", "allow"]),
    ("sslcompression", "PGSSLCOMPRESSION", &["0"]),
    ("sslnegotiation", "PGSSLNEGOTIATION", &["postgres"]),
    ("sslsni", "PGSSLSNI", &["1"]),
];

pub struct Settings {
    pub mode: Option<String>,
    pub root: Option<String>,
}

impl Settings {
    /// Returns the settings, and the URL without them for the driver.
    pub fn take_from(url: &str) -> Result<(String, Self)> {
        let required = variable("PGREQUIRESSL").filter(|value| value.starts_with('1'));
        let mut settings = Self {
            mode: variable("PGSSLMODE").or(required.map(|_| "require".into())),
            root: variable("PGSSLROOTCERT"),
        };
        // The driver lets a password hold a question mark.
        let host = url.find('@').unwrap_or(0);
        let (start, query) = url[host..].split_once('?').unwrap_or((&url[host..], ""));
        // The variable's value comes first, so that a value in the URL overrides it.
        let binding = variable("PGCHANNELBINDING").map(|value| format!("channel_binding={value}"));
        let mut others: Vec<&str> = binding.as_deref().into_iter().collect();
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let [name, value] = [name, value].map(|it| percent_decode_str(it).decode_utf8_lossy());
            match &*name {
                "sslmode" => settings.mode = Some(value.into()),
                "sslrootcert" => {
                    settings.root = Some(value.into_owned()).filter(|it| !it.is_empty())
                }
                name if name.starts_with("ssl") || name == "gssencmode" => check(name, &value)?,
                _ => others.push(parameter),
            }
        }
        Ok((format!("{}{start}?{}", &url[..host], others.join("&")), settings))
    }
}

/// Refuses the libpq variables that would otherwise be ignored.
pub fn check_variables() -> Result<()> {
    std::env::vars_os().filter(|(_, value)| !value.is_empty()).try_for_each(|(name, value)| {
        match &*name.to_string_lossy() {
            "PGSSLMODE" | "PGSSLROOTCERT" => Ok(()),
            name if name.starts_with("PGSSL") || name == "PGGSSENCMODE" => {
                check(name, &value.to_string_lossy())
            }
            _ => Ok(()),
        }
    })
}

/// The message leaves out the value, which may be a key's password.
fn check(name: &str, value: &str) -> Result<()> {
    let is_met = ALWAYS_MET.iter().any(|(parameter, variable, values)| {
        [*parameter, *variable].contains(&name) && values.contains(&value)
    });
    ensure!(is_met, "{name} is not supported, so remove it; {HONOURED}");
    Ok(())
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.to_string_lossy().into())
}
