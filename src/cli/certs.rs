//! `toxiagent certs`.

use std::path::PathBuf;

use clap::Args;

use super::exit::{Exit, Outcome};
use super::terminal::say;
use crate::net::certs::CertFiles;

#[derive(Args)]
pub(super) struct Certs {
    /// The folder for ca.pem, localhost.pem and localhost-key.pem. Existing files are overwritten
    #[arg(long, value_name = "DIR", default_value = "certs")]
    dir: PathBuf,
    /// A host name or IP address to add to the certificate, besides localhost. Repeatable
    #[arg(long = "host", value_name = "NAME")]
    hosts: Vec<String>,
}

impl Certs {
    pub(super) fn run(self) -> Outcome {
        let files = CertFiles::in_dir(&self.dir);
        files.write(&self.hosts).map_err(Exit::Usage)?;
        let ca = files.ca.display();
        let cert = files.cert.display();
        let key = files.key.display();
        say(&format!(
            "Wrote {ca}, {cert} and {key}.\n\
             To make a client trust the certificate, set SSL_CERT_FILE (Python) or \
             NODE_EXTRA_CA_CERTS (Node) to {ca}.\n\
             SSL_CERT_FILE replaces the client's other root certificates, so its direct HTTPS \
             requests to other hosts will fail."
        ));
        Ok(())
    }
}
