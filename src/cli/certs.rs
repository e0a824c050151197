//! `toxiagent certs`.

use std::path::PathBuf;

use clap::Args;

use super::exit::{Exit, Outcome};
use super::terminal::say;
use crate::net::certs::CertFiles;

#[derive(Args)]
pub(super) struct Certs {
    /// Where to write ca.pem, localhost.pem and localhost-key.pem, replacing any that are there
    #[arg(long, value_name = "DIR", default_value = "certs")]
    dir: PathBuf,
    /// A name or IP address that the certificate is to cover, besides loopback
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
            "Wrote {ca}, {cert} and {key}.\nClients trust it through SSL_CERT_FILE (Python) or NODE_EXTRA_CA_CERTS (Node), set to {ca}."
        ));
        Ok(())
    }
}
