//! `toxiagent validate`.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::Value;

use super::check_section::Section;
use super::exit::{Exit, Outcome};
use super::terminal::{complain, say};
use crate::admin::Access;
use crate::config::{self, Config, DEFAULT_FILE, StateFile};
use crate::experiment::replay::Replay;
use crate::experiment::{KnownFailures, Results, read_json};
use crate::net::Listener;
use crate::playbook::Playbook;
use crate::scenario::Scenario;
use crate::settings::Document;
use crate::upstream::check_cassette;

/// The kind of a file that toxiagent wrote shows within this much of its start.
const OPENING_SIZE: u64 = 256;
/// A file whose first line is longer is not known by that line.
const MAX_FIRST_LINE_LEN: u64 = 16 << 20;
const SCENARIO_KEYS: [&str; 5] = ["phases", "toxics", "expect", "abort_if", "control"];

#[derive(Args)]
pub(super) struct Validate {
    /// The file to check: a config, scenario, playbook, cassette, replay, results, state, journal,
    /// audit or known-failures file [default: ./proxies.yaml]
    file: Option<PathBuf>,
    /// Check FILE as a config, as `serve --config` would read it
    #[arg(long, short, value_name = "FILE", conflicts_with = "file")]
    config: Option<PathBuf>,
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Kind {
    Config,
    Scenario,
    Playbook,
    Cassette,
    Replay,
    Results,
    State,
    #[strum(serialize = "journal or audit")]
    Records,
    #[strum(serialize = "known-failures")]
    KnownFailures,
}

impl Validate {
    pub(super) async fn run(self) -> Outcome {
        let kind = self.file.as_deref().map_or(Kind::Config, Kind::of);
        let path = &self
            .file
            .or(self.config)
            .unwrap_or_else(|| DEFAULT_FILE.into());
        let checked = match kind {
            Kind::Config => return check_config(path).await,
            Kind::Scenario => Scenario::load(path).map(drop),
            Kind::Playbook => Playbook::load(path, Path::new(""))
                .map(drop)
                .map_err(|error| error.to_string()),
            Kind::Cassette => check_cassette(path),
            Kind::Replay => Replay::load(path).map(drop),
            Kind::Results => Results::load(path).map(drop),
            Kind::State => StateFile::load(path).map(drop),
            Kind::Records => check_records(path),
            Kind::KnownFailures => KnownFailures::load(path).map(drop),
        };
        checked.map_err(Exit::Usage)?;
        say(&format!("{} is a valid {kind} file.", path.display()));
        Ok(())
    }
}

impl Kind {
    /// What shows no other kind is a config, whose reader then says what is wrong with it.
    fn of(path: &Path) -> Self {
        // A pipe can be read only once.
        if !path.is_file() {
            return Self::Config;
        }
        Self::by_opening(path)
            .or_else(|| Self::by_marks(path))
            .or_else(|| Self::by_first_line(path))
            .or_else(|| Self::by_keys(path))
            .unwrap_or(Self::Config)
    }

    /// The files that toxiagent writes may be damaged, or too large to be read as settings.
    fn by_opening(path: &Path) -> Option<Self> {
        let mut opening = Vec::new();
        File::open(path)
            .ok()?
            .take(OPENING_SIZE)
            .read_to_end(&mut opening)
            .ok()?;
        let opening: String = encoding_rs::UTF_8
            .decode(&opening)
            .0
            .split_whitespace()
            .collect();
        let marks = [
            (r#""toxiagent_cassette":"#, Self::Cassette),
            (r#""kind":"state""#, Self::State),
            (r#""toxiagent":"#, Self::Results),
            (r#""kind":"replay""#, Self::Replay),
            (r#"{"id":"#, Self::Records),
        ];
        let is_ours = [r#"{"version":"#, r#"{"toxiagent_"#, r#"{"id":"#]
            .iter()
            .any(|start| opening.starts_with(start));
        let (_, kind) = marks
            .into_iter()
            .find(|(mark, _)| is_ours && opening.contains(mark))?;
        Some(kind)
    }

    /// A formatter may have sorted the keys of such a file, so that its opening tells nothing.
    fn by_marks(path: &Path) -> Option<Self> {
        let value = read_json(path).ok()?;
        match value["kind"].as_str()? {
            _ if value["toxiagent"].is_string() => Some(Self::Results),
            "replay" => Some(Self::Replay),
            "state" => Some(Self::State),
            _ => None,
        }
    }

    /// The same for a journal or an audit trail, which has one JSON object on each line.
    fn by_first_line(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?.take(MAX_FIRST_LINE_LEN);
        let line = BufReader::new(file).split(b'\n').next()?.ok()?;
        is_record(&line).then_some(Self::Records)
    }

    fn by_keys(path: &Path) -> Option<Self> {
        let is_text = path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("txt"));
        let bytes = config::read_file(path).ok()?;
        let Ok(Value::Object(members)) =
            Document::parse(path, &bytes).and_then(|document| document.read(Ok))
        else {
            return is_text.then_some(Self::KnownFailures);
        };
        let has = |key: &str| members.keys().any(|name| name.eq_ignore_ascii_case(key));
        if has("proxies") || has("check") {
            None
        } else if has("rules") {
            Some(Self::Playbook)
        } else if SCENARIO_KEYS.into_iter().any(has) {
            Some(Self::Scenario)
        } else {
            is_text.then_some(Self::KnownFailures)
        }
    }
}

async fn check_config(path: &Path) -> Outcome {
    let content = config::read_file(path).map_err(Exit::usage)?;
    Section::read(path, &content).map_err(Exit::usage)?;
    let mut config = Config::parse(path, &content).map_err(Exit::usage)?;
    config.admin.read_environment().map_err(Exit::Usage)?;
    if let Ok(address) = Listener::resolve(&config.admin.listen).await {
        Access::new(&config.admin, address)
            .map_err(|error| Exit::Usage(format!("{}: {error}", path.display())))?;
    }
    for warning in config::warnings(&config) {
        complain(&format!("warning: {}: {warning}", path.display()));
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

fn check_records(path: &Path) -> Result<(), String> {
    let refuse = |why: String| format!("{}:{why}", path.display());
    let file = File::open(path).map_err(|error| refuse(format!(" {error}")))?;
    for (line, number) in BufReader::new(file).split(b'\n').zip(1..) {
        let line = line.map_err(|error| refuse(format!("{number}: {error}")))?;
        if !is_record(&line) && !line.trim_ascii().is_empty() {
            return Err(refuse(format!(
                "{number}: this line is cut short, or is not a journal or audit record"
            )));
        }
    }
    Ok(())
}

/// Each line of a journal or of an audit trail is an object with an id and a time.
fn is_record(line: &[u8]) -> bool {
    let text = encoding_rs::UTF_8.decode(line).0;
    let record: Value = serde_json::from_str(&text).unwrap_or_default();
    record["id"].is_u64() && record["time"].is_string()
}
