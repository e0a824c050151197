//! `toxiagent demo`.

use clap::{Args, Subcommand};

use super::exit::{Exit, Outcome};
use super::signals::Signals;
use super::startup::{seed_or_random, start_workers};
use super::terminal;
use crate::config::reachable;
use crate::experiment::demo::{APIS, OrderAgent, serve_apis, tour};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(super) struct Demo {
    /// The random seed. The same seed gives the same faults [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(Subcommand)]
enum Part {
    /// Run the demo's order agent once, as an example agent for `check` and `sweep`
    Agent {
        /// How many times the agent retries a failed request
        #[arg(long, value_name = "N", default_value_t = 0)]
        retries: u32,
        /// Send an Idempotency-Key header with each write
        #[arg(long)]
        keys: bool,
    },
    /// Serve the four APIs that the demo's agent calls, until Ctrl-C
    Apis {
        /// The address that the APIs listen on
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9000")]
        listen: String,
    },
}

impl Demo {
    pub(super) async fn run(self) -> Outcome {
        match self.part {
            None => {
                let live = terminal::progress("{spinner} {wide_msg}", true);
                let say = |text: &str| live.suspend(|| terminal::say_verdicts(text));
                tour(seed_or_random(self.seed)?, start_workers(1)?, &say, &live)
                    .await
                    .map_err(Exit::Failed)
            }
            Some(Part::Agent { retries, keys }) => {
                let agent = OrderAgent::new(|name| std::env::var(name).ok(), retries, keys)
                    .map_err(Exit::Usage)?;
                terminal::say(&agent.place_order(4417).await.map_err(Exit::Failed)?);
                Ok(())
            }
            Some(Part::Apis { listen }) => {
                let mut signals = Signals::new().map_err(Exit::usage)?;
                let (address, _serving) = serve_apis(&listen).await.map_err(Exit::Usage)?;
                let url = format!("http://{}", reachable(&address.to_string()));
                let flags = APIS
                    .map(|(variable, ..)| format!("--tool {variable}={url}"))
                    .join(" ");
                terminal::say(&format!(
                    "The APIs are at {url}, and {url}/ledger counts their writes. Try:\n\ntoxiagent check {flags} -- toxiagent demo agent --retries 3"
                ));
                signals.stop().await;
                Ok(())
            }
        }
    }
}
