//! `toxiagent init`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::check_section::Section;
use super::exit::{Exit, Outcome};
use super::terminal::say;
use crate::config::{self, DEFAULT_FILE};
use crate::settings::shell_word;

const TEMPLATE: &str = include_str!("../../proxies.yaml");
const CHECK_TEMPLATE: &str = include_str!("check_section/template.yaml");

#[derive(Args)]
pub(super) struct Init {
    /// The file to write
    #[arg(default_value = DEFAULT_FILE)]
    file: PathBuf,
    /// Write a `check:` section, which holds the flags of `toxiagent check`. It is added to the
    /// file if there is one
    #[arg(long)]
    check: bool,
    /// Replace the file if there is one
    #[arg(long)]
    force: bool,
}

impl Init {
    pub(super) fn run(self) -> Outcome {
        let path = self.file.display();
        if self.check && !self.force && self.file.exists() {
            self.add_section()?;
            say(&format!("Added a `check` section to {path}."));
        } else {
            self.create(if self.check { CHECK_TEMPLATE } else { TEMPLATE })?;
            say(&format!("Wrote {path}."));
        }
        if self.check {
            let mut command = "toxiagent check".to_owned();
            if self.file != Path::new(DEFAULT_FILE) {
                command += &format!(" --config {}", shell_word(&path.to_string()));
            }
            say(&format!("Edit it, then run: {command} -- YOUR_AGENT"));
        }
        Ok(())
    }

    fn create(&self, content: &str) -> Outcome {
        let file = if self.force {
            File::create(&self.file)
        } else {
            File::create_new(&self.file)
        };
        file.and_then(|mut file| file.write_all(content.as_bytes()))
            .map_err(|error| self.refusal(&error))
    }

    fn add_section(&self) -> Outcome {
        let path = self.file.display();
        let content = config::read_file(&self.file).map_err(Exit::usage)?;
        let is_blank = content.trim_ascii().is_empty();
        if !is_blank {
            let section = Section::read(&self.file, &content).map_err(Exit::usage)?;
            if section.is_some() {
                return Err(Exit::Usage(format!(
                    "{path} has a `check` section already: edit it, or replace the whole file with \
                     --force"
                )));
            }
        }

        let mut addition = format!("\n{CHECK_TEMPLATE}");
        if content.contains(&b'\r') {
            addition = addition.replace('\n', "\r\n");
        }
        let whole = [&content, addition.as_bytes()].concat();
        if !matches!(Section::read(&self.file, &whole), Ok(Some(_))) {
            return Err(Exit::Usage(format!(
                "a `check` section cannot be added at the end of {path}, which is not plain YAML \
                 in UTF-8: write it to another file, as in `toxiagent init --check check.yaml`"
            )));
        }
        let file = File::options().append(true).open(&self.file);
        file.and_then(|mut file| file.write_all(addition.as_bytes()))
            .map_err(|error| self.refusal(&error))
    }

    fn refusal(&self, error: &std::io::Error) -> Exit {
        let path = self.file.display();
        Exit::Usage(match error.kind() {
            ErrorKind::AlreadyExists => format!("{path} exists already: --force replaces it"),
            _ => format!("cannot write {path}: {error}"),
        })
    }
}
