//! Encrypts the connection to PostgreSQL as libpq would. The driver itself reads no variable, and
//! knows only half of the modes.

mod settings;
mod verifier;

use std::error::Error;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use postgres::config::{Host, SslMode};
use postgres::{Client, Config, NoTls};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use settings::Settings;
use tokio_postgres_rustls::MakeRustlsConnect;
use verifier::{Trust, Verifier};

/// As `sslrootcert`, it stands for the system's certificates.
const SYSTEM: &str = "system";

pub enum Encryption {
    Off,
    On { first: SslMode, second: Option<SslMode>, connector: MakeRustlsConnect },
}

impl Encryption {
    /// Returns the encryption, and the driver's configuration from the rest of the URL.
    pub fn read(url: &str) -> Result<(Config, Self)> {
        let (rest, settings) = Settings::take_from(url)?;
        let mut config: Config = rest.parse()?;
        if config.get_hosts().is_empty() {
            // The driver makes no handshake without a name.
            for address in config.get_hostaddrs().to_vec() {
                config.host(&address.to_string());
            }
        }
        let usual = if settings.root.as_deref() == Some(SYSTEM) { "verify-full" } else { "prefer" };
        let mode = settings.mode.as_deref().unwrap_or(usual);
        let (first, second) = match mode {
            "disable" => return Ok((config, Self::Off)),
            "allow" => (SslMode::Disable, Some(SslMode::Require)),
            "prefer" => (SslMode::Prefer, Some(SslMode::Disable)),
            "require" | "verify-ca" | "verify-full" => (SslMode::Require, None),
            _ => bail!(
                "`{mode}` is no sslmode; write disable, allow, prefer, require, verify-ca or verify-full"
            ),
        };
        // A socket never leaves the machine, and the server offers no TLS on it.
        let is_tcp = |host: &Host| matches!(host, Host::Tcp(_));
        if config.get_hostaddrs().is_empty() && !config.get_hosts().iter().any(is_tcp) {
            return Ok((config, Self::Off));
        }
        settings::check_variables()?;
        #[expect(deprecated, reason = "the post-quantum provider would need CMake to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier {
            trust: trust(mode, settings.root.as_deref())?,
            algorithms: provider.signature_verification_algorithms,
        };
        let tls = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        Ok((config, Self::On { first, second, connector: MakeRustlsConnect::new(tls) }))
    }

    pub fn connect(self, config: &mut Config) -> Result<Client> {
        let Self::On { first, second, connector } = self else {
            return Ok(config.ssl_mode(SslMode::Disable).connect(NoTls)?);
        };
        let mut attempt = |mode| config.ssl_mode(mode).connect(connector.clone());
        match (attempt(first), second) {
            (Err(error), Some(second)) if !has_timed_out(&error) => {
                attempt(second).map_err(|last| {
                    let mut causes = [error, last].map(|it| format!("{:#}", anyhow!(it))).to_vec();
                    causes.dedup();
                    anyhow!(causes.join("; then "))
                })
            }
            (client, _) => Ok(client?),
        }
    }
}

fn has_timed_out(error: &postgres::Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::TimedOut)
}

/// As in libpq, root certificates are used in any mode once they are there.
fn trust(mode: &str, root: Option<&str>) -> Result<Option<Trust>> {
    let in_home = |name: &str| {
        Some(std::env::home_dir()?.join(".postgresql").join(name)).filter(|file| file.exists())
    };
    let checks_name = mode == "verify-full";
    let roots = match root.map(PathBuf::from).or_else(|| in_home("root.crt")) {
        _ if root == Some(SYSTEM) => {
            ensure!(checks_name, "sslrootcert=system needs sslmode=verify-full, not {mode}");
            rustls_native_certs::load_native_certs().certs
        }
        Some(file) => CertificateDer::pem_file_iter(&file)
            .and_then(Iterator::collect)
            .with_context(|| format!("cannot read the root certificates in {}", file.display()))?,
        None if mode.starts_with("verify") => bail!(
            "sslmode={mode} needs root certificates; set sslrootcert or PGSSLROOTCERT to their file, or to `system`"
        ),
        None => return Ok(None),
    };
    ensure!(!roots.is_empty(), "{} holds no certificate in PEM form", root.unwrap_or("root.crt"));
    if let Some(file) = in_home("root.crl") {
        bail!("testsieve cannot check the revocation list {}", file.display());
    }
    Ok(Some(Trust::new(roots, checks_name)))
}
