//! A cassette is JSON Lines: a line that gives the version, then one line for each request and its
//! reply.

use std::io::BufRead;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::warn;

const VERSION: u64 = 1;
const VERSION_KEY: &str = "toxiagent_cassette";
pub(super) const MAX_FILE_SIZE: u64 = 1 << 30;

#[derive(Deserialize, Serialize)]
pub(super) struct Take {
    /// Set in a cassette that holds the replies of a model and of tools.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) tool: Option<ToolTag>,
    pub(super) request: Asked,
    pub(super) reply: Answered,
}

/// Says which tool gave a reply.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(crate) struct ToolTag {
    /// The name of the tool's proxy.
    pub(crate) proxy: String,
    /// The path of the URL that the agent was given for the tool.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) base: String,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Asked {
    pub(super) method: String,
    /// Set if the request named its host, or its MCP server on standard input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) host: Option<String>,
    /// The path, and the query less its credentials.
    pub(super) target: String,
    pub(super) body: Chunk,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Answered {
    pub(super) status: u16,
    pub(super) headers: Vec<(String, String)>,
    /// Decoded. A stream has one for each event, and any other body just one.
    pub(super) chunks: Vec<Chunk>,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
pub(super) enum Chunk {
    Text(String),
    Binary { base64: String },
}

impl Chunk {
    pub(super) fn of(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) => Self::Text(text),
            Err(error) => Self::Binary {
                base64: STANDARD.encode(error.as_bytes()),
            },
        }
    }

    pub(super) fn bytes(&self) -> Option<Vec<u8>> {
        match self {
            Self::Text(text) => Some(text.clone().into_bytes()),
            Self::Binary { base64 } => STANDARD.decode(base64).ok(),
        }
    }
}

pub(super) fn first_line() -> String {
    format!("{}\n", json!({VERSION_KEY: VERSION}))
}

/// Gives each take with its line number, and the length of the file without any line that a crash
/// cut short.
pub(super) fn read(path: &Path) -> Result<(Vec<(usize, Take)>, u64), String> {
    let name = path.display();
    let cannot_read = |error| format!("cannot read the cassette {name}: {error}");
    let file = std::fs::File::open(path).map_err(cannot_read)?;
    if file.metadata().map_err(cannot_read)?.len() > MAX_FILE_SIZE {
        return Err(format!(
            "the cassette {name} is over {} GiB",
            MAX_FILE_SIZE >> 30
        ));
    }
    let mut file = std::io::BufReader::new(file);
    let mut takes = Vec::new();
    let mut length = 0;
    let mut has_version = false;
    for number in 1.. {
        let mut raw = Vec::new();
        if file.read_until(b'\n', &mut raw).map_err(cannot_read)? == 0 {
            break;
        }
        let line = raw
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&raw)
            .trim_ascii();
        if !line.is_empty() && !has_version {
            match serde_json::from_slice::<Value>(line)
                .ok()
                .and_then(|first| first[VERSION_KEY].as_u64())
            {
                Some(VERSION) => has_version = true,
                Some(other) => {
                    return Err(format!(
                        "{name} is a cassette of version {other}, and this toxiagent reads \
                         {VERSION}: upgrade toxiagent"
                    ));
                }
                None => {
                    return Err(format!(
                        "{name} is not a cassette: its first line must be {} in UTF-8",
                        first_line().trim()
                    ));
                }
            }
        } else if !line.is_empty() {
            match serde_json::from_slice(line) {
                Ok(take) => takes.push((number, take)),
                Err(error) if error.is_eof() && !raw.ends_with(b"\n") => {
                    warn!(
                        cassette = %name,
                        line = number,
                        "passed over a last line that was cut short"
                    );
                    break;
                }
                Err(error) => {
                    return Err(format!(
                        "{name}:{number}: this line is damaged ({error}): mend it or remove it"
                    ));
                }
            }
        }
        length += raw.len() as u64;
    }
    Ok((takes, length))
}
