//! Makes a private CA and a server certificate, for HTTPS between an agent and the proxy.

use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};

/// macOS refuses server certificates that last longer than 825 days.
const VALID_DAYS: i64 = 820;

pub(crate) struct CertFiles {
    pub(crate) ca: PathBuf,
    pub(crate) cert: PathBuf,
    pub(crate) key: PathBuf,
}

impl CertFiles {
    pub(crate) fn in_dir(dir: &Path) -> Self {
        Self {
            ca: dir.join("ca.pem"),
            cert: dir.join("localhost.pem"),
            key: dir.join("localhost-key.pem"),
        }
    }

    pub(crate) fn exist(&self) -> bool {
        self.cert.exists() && self.key.exists()
    }

    /// The certificate covers loopback and `hosts`. The CA's key is thrown away, so trusting the CA
    /// lets nobody sign for any other name.
    pub(crate) fn write(&self, hosts: &[String]) -> Result<(), String> {
        let is_host = |host: &&String| {
            rustls::pki_types::ServerName::try_from(host.trim_start_matches("*.")).is_ok()
        };
        if let Some(wrong) = hosts.iter().find(|host| !is_host(host)) {
            return Err(format!(
                "`{wrong}` is not a host name or an IP address: leave out any scheme or port"
            ));
        }
        let (ca, cert, key) =
            generate(hosts).map_err(|error| format!("cannot make a certificate: {error}"))?;
        for (path, pem, secret) in [
            (&self.ca, ca, false),
            (&self.cert, cert, false),
            (&self.key, key, true),
        ] {
            save(path, &pem, secret)
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        Ok(())
    }
}

fn generate(hosts: &[String]) -> Result<(String, String, String), rcgen::Error> {
    let authority = authority_parameters("toxiagent local CA")?;
    let authority_key = KeyPair::generate()?;
    let ca = authority.self_signed(&authority_key)?;

    let names = ["localhost", "127.0.0.1", "::1"]
        .map(String::from)
        .into_iter()
        .chain(hosts.iter().cloned());
    let mut server = server_parameters("localhost", names.collect())?;
    server
        .extended_key_usages
        .push(ExtendedKeyUsagePurpose::ClientAuth);
    let key = KeyPair::generate()?;
    let cert = server.signed_by(&key, &Issuer::new(authority, authority_key))?;
    Ok((ca.pem(), cert.pem(), key.serialize_pem()))
}

/// Python 3.13 verifies strictly, and needs a CA to state its key usages.
pub(super) fn authority_parameters(common_name: &str) -> Result<CertificateParams, rcgen::Error> {
    let mut authority = parameters(common_name, Vec::new())?;
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    Ok(authority)
}

/// Python 3.13 also needs the authority key identifier.
pub(super) fn server_parameters(
    common_name: &str,
    names: Vec<String>,
) -> Result<CertificateParams, rcgen::Error> {
    let mut server = parameters(common_name, names)?;
    server.is_ca = IsCa::ExplicitNoCa;
    server.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    server.use_authority_key_identifier_extension = true;
    Ok(server)
}

fn parameters(common_name: &str, names: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let day = |offset: i64| {
        let date =
            TimeZone::UTC.to_datetime(Timestamp::now() + SignedDuration::from_hours(24 * offset));
        rcgen::date_time_ymd(
            date.year().into(),
            date.month().unsigned_abs(),
            date.day().unsigned_abs(),
        )
    };
    let mut parameters = CertificateParams::new(names)?;
    parameters.distinguished_name = DistinguishedName::new();
    parameters
        .distinguished_name
        .push(DnType::CommonName, common_name);
    parameters.not_before = day(-1);
    parameters.not_after = day(VALID_DAYS);
    Ok(parameters)
}

pub(super) fn save(path: &Path, pem: &str, secret: bool) -> std::io::Result<()> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let mut file = std::fs::File::create(path)?;
    #[cfg(unix)]
    if secret {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    file.write_all(pem.as_bytes())
}
