//! Arguments in, exit code out. One file for each command.

mod banner;
mod certs;
mod client;
mod completions;
mod init;
mod logging;
mod proxy;
mod reset;
mod schema;
mod serve;
mod signals;
mod status;
mod tail;
mod terminal;
mod toxic;
mod toxiproxy;
mod validate;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A fault-injecting HTTP/HTTPS reverse proxy for AI agents.
#[derive(Parser)]
#[command(name = "toxiagent", version, arg_required_else_help = true)]
#[command(after_help = "Toxiproxy's server flags (-host, -port, -config, -seed) work in place of a command.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the proxies and the admin API
    Serve(serve::Serve),
    /// List, add, switch or remove the toxics of a running server
    Toxic(toxic::Toxic),
    /// List, add, switch or remove the proxies of a running server
    Proxy(proxy::Proxy),
    /// Remove every toxic of a running server, and switch every proxy on
    Reset(reset::Reset),
    /// Show a running server's proxies, toxics and error budgets
    Status(status::Status),
    /// Print each request of a running server as it ends
    Tail(tail::Tail),
    /// Check a config file, and start nothing
    Validate(validate::Validate),
    /// Write a config file to start from
    Init(init::Init),
    /// Make a private CA, and a certificate for serving HTTPS
    Certs(certs::Certs),
    /// Print the JSON Schema of the config file, for editors
    Schema,
    /// Print a shell's completion script
    Completions(completions::Completions),
}

/// Why a command did not succeed.
enum Exit {
    /// Exit code 1.
    Failed(String),
    /// Exit code 2: bad usage or config.
    Usage(String),
}

type Outcome = Result<(), Exit>;

impl Exit {
    fn usage(error: impl ToString) -> Self {
        Self::Usage(error.to_string())
    }
}

/// Runs the command line.
pub fn main() -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.map_err(|error| Exit::Failed(format!("cannot start: {error}"))).and_then(|runtime| {
        let outcome = runtime.block_on(run());
        // A name lookup that is stuck must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    let (code, message) = match outcome {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Exit::Failed(message)) => (1, message),
        Err(Exit::Usage(message)) => (2, message),
    };
    terminal::complain(&format!("error: {message}"));
    ExitCode::from(code)
}

async fn run() -> Outcome {
    if let Some(flags) = toxiproxy::Flags::from_arguments() {
        return flags.run().await;
    }
    match Cli::parse().command {
        Command::Serve(serve) => serve.run().await,
        Command::Toxic(toxic) => toxic.run().await,
        Command::Proxy(proxy) => proxy.run().await,
        Command::Reset(reset) => reset.run().await,
        Command::Status(status) => status.run().await,
        Command::Validate(validate) => validate.run().await,
        Command::Init(init) => init.run(),
        Command::Certs(certs) => certs.run(),
        Command::Tail(tail) => tail.run().await,
        Command::Schema => schema::run(),
        Command::Completions(completions) => completions.run(),
    }
}
