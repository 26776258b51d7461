//! Checks a PostgreSQL server's certificate as far as the `sslmode` asks.

use std::sync::Arc;

use anyhow::Context;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{
    CertificateDer, CertificateRevocationListDer, ServerName, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::oid::db::{rfc4519::COMMON_NAME, rfc5280::ID_CE_SUBJECT_ALT_NAME};
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, TbsCertificate};

#[derive(Debug)]
pub struct Verifier {
    /// `None`: any certificate will do.
    pub trust: Option<Trust>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub struct Trust {
    /// A self-signed certificate may be its own root, which rustls does not allow for.
    own_roots: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
    checks_name: bool,
}

impl Trust {
    pub fn new(
        roots: Vec<CertificateDer<'static>>,
        revoked: Vec<CertificateRevocationListDer<'static>>,
        checks_name: bool,
        provider: &Arc<CryptoProvider>,
    ) -> anyhow::Result<Self> {
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(roots.iter().cloned());
        anyhow::ensure!(!anchors.is_empty(), "none of the root certificates can be used");
        let own_roots = if revoked.is_empty() { roots } else { Vec::new() };
        let chains = WebPkiServerVerifier::builder_with_provider(anchors.into(), provider.clone())
            .with_crls(revoked)
            .enforce_revocation_expiration()
            .build()
            .context("a revocation list cannot be used; it must be of version 2")?;
        Ok(Self { own_roots, chains, checks_name })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let (parsed, fields) = (ParsedCertificate::try_from(own)?, fields(own)?);
        if trust.own_roots.contains(own) {
            let [from, to] = [fields.validity.not_before, fields.validity.not_after]
                .map(|time| time.to_unix_duration().as_secs());
            (from <= now.as_secs()).then_some(()).ok_or(CertificateError::NotValidYet)?;
            (now.as_secs() <= to).then_some(()).ok_or(CertificateError::Expired)?;
        } else {
            match trust.chains.verify_server_cert(own, intermediates, host, &[], now) {
                // rustls looks at the name last, so the chain is sound.
                Ok(_)
                | Err(Error::InvalidCertificate(
                    CertificateError::NotValidForName
                    | CertificateError::NotValidForNameContext { .. },
                )) => {}
                Err(error) => return Err(error),
            }
        }
        if trust.checks_name && !has_only_common_name(&fields, host) {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    /// By the bare key: rustls reads no certificate of version 1, which `openssl x509 -req` makes.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

pub fn public_key(certificate: &CertificateDer) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    let key = fields(certificate)?.subject_public_key_info.to_der();
    Ok(key.map_err(|_| CertificateError::BadEncoding)?.into())
}

fn fields(certificate: &CertificateDer) -> Result<TbsCertificate, CertificateError> {
    let read = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(read.tbs_certificate)
}

/// libpq goes by the common name of a certificate that has no other names, and rustls never does.
fn has_only_common_name(fields: &TbsCertificate, host: &ServerName) -> bool {
    let mut extensions = fields.extensions.iter().flatten();
    let mut subject = fields.subject.0.iter().flat_map(|part| part.0.iter());
    !extensions.any(|extension| extension.extn_id == ID_CE_SUBJECT_ALT_NAME)
        && subject
            .find(|attribute| attribute.oid == COMMON_NAME)
            .is_some_and(|name| name.value.value().eq_ignore_ascii_case(host.to_str().as_bytes()))
}
