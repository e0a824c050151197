//! Toxiproxy's server flags, which work in place of `serve`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{ArgAction, Parser};

use super::exit::Outcome;
use super::logging::{Format, Logging};
use super::serve::Serve;
use super::terminal::say;
use crate::admin::TOXIPROXY_VERSION;
use crate::telemetry::Extras;

const NAMES: [&str; 7] = [
    "host",
    "port",
    "config",
    "seed",
    "proxy-metrics",
    "runtime-metrics",
    "version",
];

/// Run the server with Toxiproxy's flags. Each flag takes one dash or two.
#[derive(Parser)]
#[command(name = "toxiagent", args_override_self = true)]
pub(super) struct Flags {
    /// The host that the admin API listens on [default: localhost]
    #[arg(long)]
    host: Option<String>,
    /// The port that the admin API listens on [default: 8474]
    #[arg(long)]
    port: Option<u16>,
    /// The config file: Toxiproxy's JSON list of proxies, or a proxies.yaml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The random seed. The same seed gives the same faults [default: random]
    #[arg(long, allow_negative_numbers = true)]
    seed: Option<i64>,
    /// Export Toxiproxy's byte counters as Prometheus metrics
    #[arg(
        long,
        action = ArgAction::Set,
        num_args = 0..=1,
        require_equals = true,
        default_value = "false",
        default_missing_value = "true"
    )]
    proxy_metrics: bool,
    /// Export the process's memory, threads and file descriptors as Prometheus metrics
    #[arg(
        long,
        action = ArgAction::Set,
        num_args = 0..=1,
        require_equals = true,
        default_value = "false",
        default_missing_value = "true"
    )]
    runtime_metrics: bool,
    /// Print the version of Toxiproxy whose API toxiagent implements
    #[arg(long)]
    version: bool,
}

impl Flags {
    /// `None` unless the arguments start with one of these flags, or the program goes by
    /// Toxiproxy's name.
    pub(super) fn from_arguments() -> Option<Self> {
        let arguments: Vec<_> = std::env::args_os().collect();
        let program = arguments
            .first()
            .and_then(|program| Path::new(program).file_stem()?.to_str());
        let starts_with_flag = arguments
            .get(1)
            .is_some_and(|first| first != "--version" && as_long_flag(first).is_some());
        let stands_in = matches!(program, Some("toxiproxy" | "toxiproxy-server"))
            && arguments
                .get(1)
                .is_none_or(|first| first.as_encoded_bytes().starts_with(b"-"));
        (starts_with_flag || stands_in).then(|| {
            Self::parse_from(
                arguments
                    .into_iter()
                    .map(|argument| as_long_flag(&argument).unwrap_or(argument)),
            )
        })
    }

    pub(super) async fn run(self) -> Outcome {
        if self.version {
            say(&format!("toxiproxy-server version {TOXIPROXY_VERSION}"));
            return Ok(());
        }
        let admin = (self.host.is_some() || self.port.is_some()).then(|| {
            let host = self.host.as_deref().unwrap_or("localhost");
            let port = self.port.unwrap_or(8474);
            if host.contains(':') && !host.starts_with('[') {
                format!("[{host}]:{port}")
            } else {
                format!("{host}:{port}")
            }
        });
        let serve = Serve {
            empty: self.config.is_none(),
            config: self.config,
            admin,
            seed: self.seed.map(i64::cast_unsigned),
            logging: Logging {
                log_level: std::env::var("LOG_LEVEL").ok(),
                log_format: Some(Format::Json),
                to_stdout: true,
            },
            extras: Extras {
                toxiproxy_bytes: self.proxy_metrics,
                process: self.runtime_metrics,
            },
            ..Serve::default()
        };
        serve.run().await
    }
}

/// Go writes long flags with one dash.
fn as_long_flag(argument: &OsString) -> Option<OsString> {
    let flag = argument
        .to_str()?
        .strip_prefix('-')?
        .trim_start_matches('-');
    NAMES
        .contains(&flag.split('=').next()?)
        .then(|| format!("--{flag}").into())
}
