//! The client's own certificate.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use pkcs8::{EncryptedPrivateKeyInfo, SecretDocument};
use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::sign::CertifiedKey;

use super::verifier::public_key;
use crate::libpq::files::{self, Readers};
use crate::libpq::settings::Settings;

pub const UNASKED: &str = "sslcertmode=require, but the server did not ask for a certificate";
const ENCRYPTED: &str = "-----BEGIN ENCRYPTED PRIVATE KEY-----";

#[derive(Debug)]
pub struct Identity {
    key: Option<Arc<CertifiedKey>>,
    is_required: bool,
    was_asked_for: AtomicBool,
}

impl Identity {
    pub fn new(settings: &Settings, provider: &CryptoProvider) -> Result<Self> {
        let mode = settings.get("sslcertmode").unwrap_or("allow");
        let file = match (mode, files::for_tls(settings.get("sslcert"), "postgresql.crt")) {
            ("disable", _) => None,
            ("require", None) => bail!("sslcertmode=require needs sslcert or PGSSLCERT"),
            ("allow" | "require", file) => file,
            _ => bail!("`{mode}` is no sslcertmode; write disable, allow or require"),
        };
        let key =
            file.map(|file| with_key(super::read_all(file, "certificate")?, settings, provider));
        Ok(Self {
            key: key.transpose()?.map(Arc::new),
            is_required: mode == "require",
            was_asked_for: false.into(),
        })
    }

    /// Holds one attempt to connect against `sslcertmode`.
    pub fn judge<T>(&self, attempt: impl FnOnce() -> Result<T>) -> Result<T> {
        self.was_asked_for.store(false, Ordering::Relaxed);
        let connection = attempt()?;
        ensure!(!self.is_required || self.was_asked_for.load(Ordering::Relaxed), UNASKED);
        Ok(connection)
    }
}

impl ResolvesClientCert for Identity {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.was_asked_for.store(true, Ordering::Relaxed);
        self.key.clone()
    }

    fn has_certs(&self) -> bool {
        self.key.is_some()
    }
}

fn with_key(
    chain: Vec<CertificateDer<'static>>,
    settings: &Settings,
    provider: &CryptoProvider,
) -> Result<CertifiedKey> {
    let file = files::for_tls(settings.get("sslkey"), "postgresql.key");
    let file = file.context("the client certificate has no key; set sslkey or PGSSLKEY")?;
    let key = read_key(&file, settings.get("sslpassword"))
        .and_then(|key| Ok(provider.key_provider.load_private_key(key)?))
        .with_context(|| format!("cannot use the key {}", file.display()))?;
    // The check that rustls has for this refuses a certificate of version 1.
    let certified = public_key(&chain[0]).context("the client certificate is damaged")?;
    ensure!(
        key.public_key().is_none_or(|own| own == certified),
        "the key {} does not belong to the client certificate",
        file.display()
    );
    Ok(CertifiedKey::new(chain, key))
}

fn read_key(file: &Path, password: Option<&str>) -> Result<PrivateKeyDer<'static>> {
    let bytes = files::read_secret(file, Readers::OwnerOrGroupOfRoot)?;
    let text = String::from_utf8_lossy(&bytes);
    ensure!(
        !text.contains("Proc-Type: 4,ENCRYPTED"),
        "it is encrypted in an old form; convert it with `openssl pkcs8 -topk8`"
    );
    let armoured = text.find(ENCRYPTED).and_then(|start| {
        let end = text[start..].match_indices("-----").nth(3)?.0 + 5;
        Some(SecretDocument::from_pem(&text[start..][..end]).ok()?.1)
    });
    let der = armoured.as_ref().map_or(&bytes[..], SecretDocument::as_bytes);
    if let Ok(encrypted) = EncryptedPrivateKeyInfo::try_from(der) {
        let password = password.context("it is encrypted; give its password as sslpassword")?;
        let plain = encrypted
            .decrypt(password)
            .map_err(|_| anyhow!("sslpassword is wrong, or the key is not encrypted with AES"))?;
        return Ok(PrivatePkcs8KeyDer::from(plain.as_bytes().to_vec()).into());
    }
    // The parser's own message may quote a line of the key.
    let plain = PrivateKeyDer::from_pem_slice(&bytes).ok();
    plain.or_else(|| bytes.try_into().ok()).context("it holds no private key in PEM or DER form")
}
