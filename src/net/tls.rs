//! TLS towards clients and towards upstreams.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use http::Uri;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, ServerConfig, SignatureScheme,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_rustls::client::TlsStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::failure::{Failure, Side, find};
use super::protocol::Protocol;
use super::stream::Stream;

const HTTP1: &[u8] = b"http/1.1";
const HTTP2: &[u8] = b"h2";

/// How to trust an `https://` upstream, and how to identify to it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct UpstreamTls {
    /// A PEM file of certificates to trust, besides the system's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ca: Option<PathBuf>,
    /// A client certificate, for mutual TLS.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cert: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<PathBuf>,
    /// Accept any certificate.
    pub(crate) insecure: bool,
}

pub(crate) fn acceptor(cert: &Path, key: &Path) -> Result<TlsAcceptor, String> {
    acceptor_of(certificates(cert)?, private_key(key)?).map_err(|error| mismatch(cert, key, &error))
}

pub(super) fn acceptor_of(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<TlsAcceptor, Error> {
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    config.alpn_protocols = vec![HTTP2.into(), HTTP1.into()];
    Ok(Arc::new(config).into())
}

#[derive(Clone)]
pub(crate) struct Connector(TlsConnector);

impl Connector {
    /// Paths in `settings` are relative to `base`.
    pub(crate) fn new(settings: &UpstreamTls, base: &Path) -> Result<Self, String> {
        if settings.insecure && settings.ca.is_some() {
            return Err("`insecure: true` would leave `ca` unused: keep one of them".to_owned());
        }
        let pinned = settings
            .ca
            .as_ref()
            .map(|ca| certificates(&base.join(ca)))
            .transpose()?
            .unwrap_or_default();
        let roots = (!settings.insecure)
            .then(|| {
                rustls_platform_verifier::Verifier::new_with_extra_roots(pinned.clone(), provider())
            })
            .transpose()
            .map_err(|error| format!("cannot load the certificates to trust: {error}"))?;
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier {
                roots,
                pinned,
                provider: provider(),
            }));
        let config = match (&settings.cert, &settings.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(cert), Some(key)) => builder
                .with_client_auth_cert(
                    certificates(&base.join(cert))?,
                    private_key(&base.join(key))?,
                )
                .map_err(|error| mismatch(cert, key, &error))?,
            _ => return Err("a client certificate needs both `cert` and `key`".to_owned()),
        };
        Ok(Self(Arc::new(config).into()))
    }

    pub(super) async fn connect(
        &self,
        origin: &Uri,
        protocol: Protocol,
        stream: Stream,
    ) -> Result<TlsStream<Stream>, Failure> {
        let host = origin.host().unwrap_or_default().trim_matches(['[', ']']);
        let failed = format!("TLS with {host} failed");
        let name = ServerName::try_from(host.to_owned())
            .map_err(|error| Failure::from_error(Side::Upstream, "tls_failed", &failed, &error))?;
        let offered = match protocol {
            Protocol::Auto => vec![HTTP2.into(), HTTP1.into()],
            Protocol::Http1 => vec![HTTP1.into()],
            Protocol::Http2 => vec![HTTP2.into()],
        };
        let handshake = self.0.with_alpn(offered).connect(name, stream).await;
        handshake.map_err(|error| {
            let (code, doing) = match find::<Error>(&error) {
                Some(Error::InvalidCertificate(_)) => (
                    "untrusted_certificate",
                    format!(
                        "the certificate of {host} is not trusted \
                         (for a private CA, set upstream_tls.ca)"
                    ),
                ),
                Some(Error::InvalidMessage(_)) => {
                    ("tls_failed", format!("{failed} (is it an http:// server?)"))
                }
                _ => ("tls_failed", failed.clone()),
            };
            Failure::from_error(Side::Upstream, code, &doing, &error)
        })
    }
}

#[derive(Debug)]
struct Verifier {
    /// `None` accepts any certificate.
    roots: Option<rustls_platform_verifier::Verifier>,
    pinned: Vec<CertificateDer<'static>>,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else {
            return Ok(ServerCertVerified::assertion());
        };
        match roots.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // `openssl req -x509` marks its certificates as CAs, which WebPKI refuses in a server
            // once it has checked the dates. If the user named this very certificate, only its name
            // is left to check.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.pinned.contains(leaf) =>
            {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(
            message,
            cert,
            signed,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(
            message,
            cert,
            signed,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider
            .signature_verification_algorithms
            .supported_schemes()
    }
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds anywhere that has a C compiler"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// PEM is text, so it may come with a byte order mark, or as the UTF-16 that PowerShell writes.
fn read_pem(path: &Path) -> Result<String, String> {
    let bytes =
        std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(read_pem(path)?.as_bytes()).collect::<Result<Vec<_>, _>>()
    {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(format!(
            "{} holds no valid certificate: it must be PEM (BEGIN CERTIFICATE)",
            path.display()
        )),
    }
}

pub(super) fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, String> {
    PrivateKeyDer::from_pem_slice(read_pem(path)?.as_bytes()).map_err(|_| {
        format!(
            "{} holds no valid key: it must be PEM (BEGIN PRIVATE KEY), with no passphrase",
            path.display()
        )
    })
}

fn mismatch(cert: &Path, key: &Path, error: &Error) -> String {
    format!(
        "cannot use {} with the key {}: {error}",
        cert.display(),
        key.display()
    )
}
