//! `toxiagent report`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::conclusion::{conclude, out_folder};
use super::exit::{Exit, Outcome};
use crate::experiment::Results;
use crate::experiment::sweep::merge;

#[derive(Args)]
pub(super) struct Report {
    /// The results folder of an experiment, or the folders of all the shards of a sweep
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The folder for the reports [default: the results folder, or .toxiagent/runs/<time> when
    /// merging several]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Report {
    pub(super) fn run(self) -> Outcome {
        let loaded = self.folders.iter().map(|folder| {
            Results::load(folder).map(|results| (folder.display().to_string(), results))
        });
        let results = merge(loaded.collect::<Result<_, _>>().map_err(Exit::Usage)?)?;
        let own = match &self.folders[..] {
            [file] if file.is_file() => Some(
                file.parent()
                    .map_or(PathBuf::new(), Path::to_owned)
                    .join("."),
            ),
            [folder] => Some(folder.clone()),
            _ => None,
        };
        conclude(&results, &out_folder(self.out.or(own))?)
    }
}
