//! `toxiagent validate`.

use std::path::PathBuf;

use clap::Args;

use super::exit::{Exit, Outcome};
use super::terminal::say;
use crate::admin::Access;
use crate::config::{self, Config, DEFAULT_FILE};
use crate::net::Listener;

#[derive(Args)]
pub(super) struct Validate {
    /// The config file [default: ./proxies.yaml]
    file: Option<PathBuf>,
    /// The same, as `serve` takes it
    #[arg(long, short, value_name = "FILE", conflicts_with = "file")]
    config: Option<PathBuf>,
}

impl Validate {
    pub(super) async fn run(self) -> Outcome {
        let path = self
            .file
            .or(self.config)
            .unwrap_or_else(|| DEFAULT_FILE.into());
        let mut config = config::read_file(&path)
            .and_then(|bytes| Config::parse(&path, &bytes))
            .map_err(Exit::usage)?;
        config.admin.read_environment().map_err(Exit::Usage)?;
        if let Ok(address) = Listener::resolve(&config.admin.listen).await {
            Access::new(&config.admin, address)
                .map_err(|error| Exit::Usage(format!("{}: {error}", path.display())))?;
        }
        let toxics: usize = config.proxies.iter().map(|proxy| proxy.toxics.len()).sum();
        say(&format!(
            "{} is valid. Proxies: {}, toxics: {toxics}, SLOs: {}.",
            path.display(),
            config.proxies.len(),
            config.slos.len()
        ));
        Ok(())
    }
}
