//! The CA of a forward proxy, which signs a certificate for each host that it intercepts.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use parking_lot::Mutex;
use rcgen::{Issuer, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::TlsAcceptor;

use super::certs::{authority_parameters, save, server_parameters};
use super::tls::{acceptor_of, private_key};

const NAME: &str = "toxiagent interception CA";
/// Past this many hosts, the certificate that was used longest ago is dropped. It is made again
/// when it is needed.
const MAX_CERTIFICATES: usize = 256;

pub(crate) struct Authority {
    issuer: Issuer<'static, KeyPair>,
    /// By host, with the one that was used last at the end.
    acceptors: Mutex<IndexMap<String, TlsAcceptor>>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum AuthorityError {
    #[error("cannot make a certificate: {0}")]
    Signing(#[from] rcgen::Error),
    #[error("cannot use a new certificate: {0}")]
    Serving(#[from] rustls::Error),
    #[error("cannot write {}: {}", .0.display(), .1)]
    Writing(PathBuf, std::io::Error),
    #[error("{0}. Remove the file to get a new CA")]
    DamagedKey(String),
}

impl Authority {
    /// Makes a CA whose key stays in memory, and writes its certificate to `cert`.
    pub(crate) fn new(cert: &Path) -> Result<Self, AuthorityError> {
        Self::with_key(KeyPair::generate()?, Some(cert))
    }

    /// Opens the CA that these two files hold, and makes whichever is missing.
    pub(crate) fn stored(cert: &Path, key: &Path) -> Result<Self, AuthorityError> {
        if key.exists() {
            let stored = private_key(key).map_err(AuthorityError::DamagedKey)?;
            let pair = KeyPair::try_from(&stored).map_err(|error| {
                AuthorityError::DamagedKey(format!("cannot use {}: {error}", key.display()))
            })?;
            return Self::with_key(pair, Some(cert).filter(|cert| !cert.exists()));
        }
        let pair = KeyPair::generate()?;
        save(key, &pair.serialize_pem(), true)
            .map_err(|error| AuthorityError::Writing(key.to_owned(), error))?;
        Self::with_key(pair, Some(cert))
    }

    /// A certificate names its issuer by name and key alone, so a stored CA is never parsed.
    fn with_key(key: KeyPair, write_to: Option<&Path>) -> Result<Self, AuthorityError> {
        let parameters = authority_parameters(NAME)?;
        if let Some(cert) = write_to {
            save(cert, &parameters.self_signed(&key)?.pem(), false)
                .map_err(|error| AuthorityError::Writing(cert.to_owned(), error))?;
        }
        Ok(Self {
            issuer: Issuer::new(parameters, key),
            acceptors: Mutex::default(),
        })
    }

    /// `host` is a name or an IP address, with no port or brackets.
    pub(super) fn acceptor(&self, host: &str) -> Result<TlsAcceptor, AuthorityError> {
        let mut acceptors = self.acceptors.lock();
        let acceptor = match acceptors.shift_remove(host) {
            Some(acceptor) => acceptor,
            None => self.sign(host)?,
        };
        if acceptors.len() >= MAX_CERTIFICATES {
            acceptors.shift_remove_index(0);
        }
        acceptors.insert(host.to_owned(), acceptor.clone());
        Ok(acceptor)
    }

    fn sign(&self, host: &str) -> Result<TlsAcceptor, AuthorityError> {
        let key = KeyPair::generate()?;
        let parameters = server_parameters("toxiagent", vec![host.to_owned()])?;
        let certificate = parameters.signed_by(&key, &self.issuer)?;
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        Ok(acceptor_of(vec![certificate.der().clone()], key.into())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn certificates_are_capped_and_one_in_use_stays() {
        let folder = tempfile::TempDir::new().unwrap();
        let authority = Authority::new(&folder.path().join("ca.pem")).unwrap();
        for number in 0..MAX_CERTIFICATES + 10 {
            authority.acceptor("busy.test").unwrap();
            authority.acceptor(&format!("host{number}.test")).unwrap();
        }
        let acceptors = authority.acceptors.lock();
        assert_eq!(acceptors.len(), MAX_CERTIFICATES);
        assert!(acceptors.contains_key("busy.test"));
        assert!(!acceptors.contains_key("host0.test"));
    }
}
