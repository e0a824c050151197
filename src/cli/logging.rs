//! The server's log.

use std::io::{self, IsTerminal};

use clap::{Args, ValueEnum};
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{Layer, fmt};

use crate::traffic::redact;

/// Lines past this backlog are dropped, so a log that nobody reads cannot stall traffic.
const BACKLOG: usize = 4096;

#[derive(Args, Default)]
pub(super) struct Logging {
    /// The log level: off, error, warn, info, or debug, which logs every request [default: info]
    #[arg(long, env = "LOG_LEVEL", value_name = "LEVEL")]
    pub(super) log_level: Option<String>,
    /// The log format [default: text on a terminal, and JSON lines elsewhere]
    #[arg(
        long,
        env = "TOXIAGENT_LOG_FORMAT",
        value_name = "FORMAT",
        ignore_case = true
    )]
    pub(super) log_format: Option<Format>,
    /// Toxiproxy logs there.
    #[arg(skip)]
    pub(super) to_stdout: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

impl Logging {
    /// Dropping the guard writes what is left.
    pub(super) fn start(&self) -> Result<WorkerGuard, String> {
        // The other names are zerolog's, which Toxiproxy takes, and Python's, since `LOG_LEVEL` is
        // often shared.
        let level = match self
            .log_level
            .as_deref()
            .unwrap_or_default()
            .to_ascii_lowercase()
            .as_str()
        {
            "" => LevelFilter::INFO,
            "disabled" => LevelFilter::OFF,
            "fatal" | "panic" | "critical" => LevelFilter::ERROR,
            "warning" => LevelFilter::WARN,
            name => name.parse().map_err(|_| {
                format!("`{name}` is not a log level: use off, error, warn, info or debug")
            })?,
        };
        let builder = NonBlockingBuilder::default().buffered_lines_limit(BACKLOG);
        let (writer, guard) = if self.to_stdout {
            builder.finish(Redacted(io::stdout()))
        } else {
            builder.finish(Redacted(io::stderr()))
        };
        let lines = fmt::layer().with_writer(writer).with_target(false);
        let lines = match self.log_format.unwrap_or(if io::stderr().is_terminal() {
            Format::Text
        } else {
            Format::Json
        }) {
            Format::Text => lines.boxed(),
            Format::Json => lines.json().flatten_event(true).boxed(),
        };
        // Only our own lines: HTTP libraries trace headers, and those hold credentials.
        let subscriber = tracing_subscriber::registry()
            .with(lines)
            .with(Targets::new().with_target("toxiagent", level));
        tracing::subscriber::set_global_default(subscriber).map_err(|error| error.to_string())?;
        Ok(guard)
    }
}

/// Blanks credentials on the log's own thread. It is given one whole line at a time.
struct Redacted<W>(W);

impl<W: io::Write> io::Write for Redacted<W> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0
            .write_all(redact(&String::from_utf8_lossy(line)).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
