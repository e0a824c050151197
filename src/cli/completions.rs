//! `toxiagent completions`.

use std::io::Write;

use clap::Args;
use clap_complete::Shell;

use super::exit::Outcome;

#[derive(Args)]
pub(super) struct Completions {
    /// The shell to print the script for
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self, mut command: clap::Command) -> Outcome {
        // Written straight to a closed pipe, the generator would panic.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "toxiagent", &mut script);
        let _ = std::io::stdout().write_all(&script);
        Ok(())
    }
}
