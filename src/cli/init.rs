//! `toxiagent init`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use clap::Args;

use super::exit::{Exit, Outcome};
use super::terminal::say;
use crate::config::DEFAULT_FILE;

const TEMPLATE: &str = include_str!("../../proxies.yaml");

#[derive(Args)]
pub(super) struct Init {
    /// Where to write it
    #[arg(default_value = DEFAULT_FILE)]
    file: PathBuf,
    /// Replace the file if there is one
    #[arg(long)]
    force: bool,
}

impl Init {
    pub(super) fn run(self) -> Outcome {
        let path = self.file.display();
        let file = if self.force {
            File::create(&self.file)
        } else {
            File::create_new(&self.file)
        };
        file.and_then(|mut file| file.write_all(TEMPLATE.as_bytes()))
            .map_err(|error| match error.kind() {
                ErrorKind::AlreadyExists => {
                    Exit::Usage(format!("{path} exists already: --force replaces it"))
                }
                _ => Exit::Usage(format!("cannot write {path}: {error}")),
            })?;
        say(&format!("Wrote {path}."));
        Ok(())
    }
}
