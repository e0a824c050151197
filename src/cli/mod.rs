//! Arguments in, exit code out. One file for each command.

mod attach;
mod banner;
mod certs;
mod check;
mod check_section;
mod client;
mod completions;
mod conclusion;
mod demo;
mod exit;
mod experiment;
mod experiment_args;
mod explore;
mod followed;
mod init;
mod intercept;
mod learn;
mod logging;
mod mcp;
mod proxy;
mod replay;
mod report;
mod reset;
mod run;
mod scenario;
mod schema;
mod serve;
mod signals;
mod staging;
mod startup;
mod status;
mod sweep;
mod tail;
mod terminal;
mod tools;
mod toxic;
mod toxiproxy;
mod validate;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use exit::{Exit, Outcome};

/// A fault-injecting HTTP/HTTPS proxy for AI agents.
#[derive(Parser)]
#[command(name = "toxiagent", version, arg_required_else_help = true)]
#[command(
    after_help = "Toxiproxy's server flags (-host, -port, -config, -seed) work in place of a command."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Try each fault on an agent, and report which faults the agent handles badly
    Check(check::Check),
    /// Take a tour of toxiagent with a built-in agent. Needs no API key or config file
    Demo(demo::Demo),
    /// Run an agent under toxics (injected faults) or a scenario, and report how the agent coped
    Run(run::Run),
    /// Measure how often an agent succeeds at each fault rate
    #[command(visible_alias = "stress")]
    Sweep(sweep::Sweep),
    /// Find the cheapest retry policy with which an agent succeeds, and write it to a playbook file
    Learn(learn::Learn),
    /// Search for combinations of faults that break an agent, and reduce each to the fewest faults
    Explore(explore::Explore),
    /// Reproduce a failure from its replay file, or every failure in a results folder
    Replay(replay::Replay),
    /// Regenerate the reports in a results folder, or merge the shards of a sweep
    Report(report::Report),
    /// Run the server: the proxies, the admin API and the dashboard
    Serve(serve::Serve),
    /// Run a stdio MCP server, and inject faults into its messages
    Mcp(mcp::Mcp),
    /// List, add, enable, disable or remove the toxics (injected faults) of a running server
    Toxic(toxic::Toxic),
    /// List, add, enable, disable or remove the proxies of a running server
    Proxy(proxy::Proxy),
    /// Run, list, start or stop the scenarios of a running server
    Scenario(scenario::Scenario),
    /// Remove the toxics of a running server, stop its scenarios, and enable its proxies
    Reset(reset::Reset),
    /// Show a running server's proxies, toxics and error budgets
    Status(status::Status),
    /// Follow a running server's traffic, and print each request when it finishes
    Tail(tail::Tail),
    /// Check a config, a scenario or another toxiagent file for errors, without starting anything
    Validate(validate::Validate),
    /// Write a starter config file, or with --check, a `check:` section for `toxiagent check`
    Init(init::Init),
    /// Create a private certificate authority (CA), and a TLS certificate for serving HTTPS
    Certs(certs::Certs),
    /// Print the JSON Schema of the config file, for editors
    Schema,
    /// Print a shell's completion script
    Completions(completions::Completions),
}

/// Runs the command line.
pub fn main() -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let outcome = runtime
        .map_err(|error| Exit::Failed(format!("cannot start: {error}")))
        .and_then(|runtime| {
            let outcome = runtime.block_on(run());
            // A name lookup that is stuck must not hold up the exit.
            runtime.shutdown_background();
            outcome
        });
    let (code, message) = match outcome {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Exit::Failed(message)) => (1, message),
        Err(Exit::NotPassed) => return ExitCode::FAILURE,
        Err(Exit::Relayed(code)) => return ExitCode::from(code),
        Err(Exit::Usage(message)) => (2, message),
        Err(Exit::Invalid(message)) => (3, message),
        Err(Exit::Interrupted) => (130, "interrupted".to_owned()),
    };
    terminal::complain(&format!("error: {message}"));
    ExitCode::from(code)
}

async fn run() -> Outcome {
    if let Some(flags) = toxiproxy::Flags::from_arguments() {
        return flags.run().await;
    }
    match Cli::parse().command {
        Command::Check(check) => check.run().await,
        Command::Demo(demo) => demo.run().await,
        Command::Run(run) => run.run().await,
        Command::Sweep(sweep) => sweep.run().await,
        Command::Learn(learn) => learn.run().await,
        Command::Explore(explore) => explore.run().await,
        Command::Replay(replay) => replay.run().await,
        Command::Report(report) => report.run(),
        Command::Serve(serve) => serve.run().await,
        Command::Mcp(mcp) => mcp.run().await,
        Command::Toxic(toxic) => toxic.run().await,
        Command::Proxy(proxy) => proxy.run().await,
        Command::Scenario(scenario) => scenario.run().await,
        Command::Reset(reset) => reset.run().await,
        Command::Status(status) => status.run().await,
        Command::Validate(validate) => validate.run().await,
        Command::Init(init) => init.run(),
        Command::Certs(certs) => certs.run(),
        Command::Tail(tail) => tail.run().await,
        Command::Schema => schema::run(),
        Command::Completions(completions) => completions.run(Cli::command()),
    }
}
