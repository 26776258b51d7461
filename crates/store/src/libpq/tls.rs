//! Encrypts the connection as `sslmode` and its kin ask.

mod identity;
mod verifier;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use identity::Identity;
use postgres::config::{SslMode, SslNegotiation};
use postgres::{Client, Config, NoTls};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer};
use rustls::{SupportedProtocolVersion, version};
use tokio_postgres_rustls::MakeRustlsConnect;
use verifier::{Trust, Verifier};

use super::files;
use super::settings::Settings;

/// As `sslrootcert`, it stands for the system's certificates.
const SYSTEM: &str = "system";

pub enum Encryption {
    Off,
    On {
        first: SslMode,
        second: Option<SslMode>,
        connector: MakeRustlsConnect,
        identity: Arc<Identity>,
    },
}

impl Encryption {
    pub fn new(settings: &Settings, is_socket: bool) -> Result<Self> {
        let trusts_system = settings.get("sslrootcert") == Some(SYSTEM);
        let usual = if trusts_system { "verify-full" } else { "prefer" };
        let mode = settings.get("sslmode").unwrap_or(usual);
        let attempts = match mode {
            "disable" => None,
            "allow" => Some((SslMode::Disable, Some(SslMode::Require))),
            "prefer" => Some((SslMode::Prefer, Some(SslMode::Disable))),
            "require" | "verify-ca" | "verify-full" => Some((SslMode::Require, None)),
            _ => bail!(
                "`{mode}` is no sslmode; write disable, allow, prefer, require, verify-ca or verify-full"
            ),
        };
        ensure!(
            !trusts_system || mode == "verify-full",
            "sslrootcert=system needs sslmode=verify-full, not {mode}"
        );
        ensure!(
            settings.get("sslnegotiation") != Some("direct")
                || attempts == Some((SslMode::Require, None)),
            "sslnegotiation=direct needs sslmode=require or stricter, not {mode}"
        );
        // A socket never leaves the machine, and the server offers no TLS on it.
        let Some((first, second)) = attempts.filter(|_| !is_socket) else {
            ensure!(settings.get("sslcertmode") != Some("require"), identity::UNASKED);
            return Ok(Self::Off);
        };
        #[expect(deprecated, reason = "the post-quantum provider would need CMake to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier {
            trust: trust(settings, mode, &provider)?,
            algorithms: provider.signature_verification_algorithms,
        };
        let identity = Arc::new(Identity::new(settings, &provider)?);
        let mut tls = rustls::ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions(settings)?)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_client_cert_resolver(identity.clone());
        tls.enable_sni = settings.get("sslsni").is_none_or(|value| value.starts_with('1'));
        tls.alpn_protocols = vec![b"postgresql".into()];
        Ok(Self::On { first, second, connector: MakeRustlsConnect::new(tls), identity })
    }

    pub fn connect(self, mut config: Config) -> Result<Client> {
        let Self::On { first, second, connector, identity } = self else {
            config.ssl_mode(SslMode::Disable).ssl_negotiation(SslNegotiation::Postgres);
            return Ok(config.connect(NoTls)?);
        };
        let mut attempt =
            |mode| identity.judge(|| Ok(config.ssl_mode(mode).connect(connector.clone())?));
        match (attempt(first), second) {
            (Err(error), Some(second)) => attempt(second).map_err(|last| {
                let mut causes = [error, last].map(|it| format!("{it:#}")).to_vec();
                causes.dedup();
                anyhow!(causes.join("; then "))
            }),
            (client, _) => client,
        }
    }
}

fn versions(settings: &Settings) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let minor = |name: &str, usual| {
        let Some(value) = settings.get(name) else { return Ok(usual) };
        let mut known = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"].into_iter();
        let found = known.position(|known| known.eq_ignore_ascii_case(value));
        found.with_context(|| format!("`{value}` is no {name}; write TLSv1.2 or TLSv1.3"))
    };
    let range = minor("ssl_min_protocol_version", 2)?..=minor("ssl_max_protocol_version", 3)?;
    let spoken = [(3, &version::TLS13), (2, &version::TLS12)].into_iter();
    let versions = Vec::from_iter(spoken.filter(|it| range.contains(&it.0)).map(|it| it.1));
    ensure!(!versions.is_empty(), "the protocol versions allow neither TLSv1.2 nor TLSv1.3");
    Ok(versions)
}

/// As in libpq, root certificates are used in any mode once they are there.
fn trust(
    settings: &Settings,
    mode: &str,
    provider: &Arc<rustls::crypto::CryptoProvider>,
) -> Result<Option<Trust>> {
    let root = settings.get("sslrootcert");
    let roots = match files::for_tls(root, "root.crt") {
        _ if root == Some(SYSTEM) => rustls_native_certs::load_native_certs().certs,
        Some(file) => read_all::<CertificateDer>(file, "certificate")?,
        None if mode.starts_with("verify") => bail!(
            "sslmode={mode} needs root certificates; set sslrootcert or PGSSLROOTCERT to their file, or to `system`"
        ),
        None => return Ok(None),
    };
    Trust::new(roots, revocation_lists(settings)?, mode == "verify-full", provider).map(Some)
}

fn revocation_lists(settings: &Settings) -> Result<Vec<CertificateRevocationListDer<'static>>> {
    let mut lists = Vec::from_iter(match settings.get("sslcrldir") {
        Some(_) => settings.get("sslcrl").map(PathBuf::from),
        None => files::for_tls(settings.get("sslcrl"), "root.crl"),
    });
    if let Some(folder) = settings.get("sslcrldir") {
        let before = lists.len();
        for entry in std::fs::read_dir(folder).with_context(|| format!("cannot read {folder}"))? {
            let file = entry?.path();
            let number = file.extension().and_then(|it| it.to_str()?.strip_prefix('r'));
            if number.is_some_and(|number| number.parse::<u32>().is_ok()) {
                lists.push(file);
            }
        }
        ensure!(lists.len() > before, "{folder} holds no revocation list; run `openssl rehash`");
    }
    let lists = lists.into_iter().map(|file| read_all(file, "revocation list"));
    Ok(lists.collect::<Result<Vec<_>>>()?.concat())
}

fn read_all<T: PemObject>(file: PathBuf, kind: &str) -> Result<Vec<T>> {
    let all: Vec<T> = T::pem_file_iter(&file)
        .and_then(Iterator::collect)
        .with_context(|| format!("cannot read the {kind}s in {}", file.display()))?;
    ensure!(!all.is_empty(), "{} holds no {kind} in PEM form", file.display());
    Ok(all)
}
