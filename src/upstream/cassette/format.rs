//! A cassette is JSON Lines: a line that gives the version, then one line for each request and its reply.

use std::io::BufRead;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::warn;

use crate::dialect::mcp;
use crate::json::{Edits, Kind, Node};
use crate::traffic::{Request, Secrets};
use crate::units::plain_number;

const VERSION: u64 = 1;
const VERSION_KEY: &str = "toxiagent_cassette";
pub(super) const MAX_FILE_SIZE: u64 = 1 << 30;
/// Credentials that travel in bodies, as in an OAuth exchange.
const SECRET_FIELDS: [&str; 6] = [
    "access_token",
    "refresh_token",
    "id_token",
    "client_secret",
    "api_key",
    "password",
];

#[derive(Deserialize, Serialize)]
pub(super) struct Take {
    pub(super) request: Asked,
    pub(super) reply: Answered,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Asked {
    pub(super) method: String,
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
    pub(super) fn of(bytes: &[u8], secrets: &Secrets) -> Self {
        let Ok(text) = str::from_utf8(bytes) else {
            return Self::Binary {
                base64: STANDARD.encode(bytes),
            };
        };
        let mut edits = Edits::new(bytes);
        let fields = Node::parse(bytes).map(Node::object).unwrap_or_default();
        let secret = SECRET_FIELDS
            .iter()
            .filter_map(|key| fields.get(key))
            .filter(|value| value.kind() == Kind::String);
        secret.for_each(|value| edits.set_text(value, Secrets::REDACTED));
        Self::Text(if edits.is_empty() {
            secrets.blank_copies(text)
        } else {
            secrets.blank_copies(&edits.apply())
        })
    }

    pub(super) fn bytes(&self) -> Option<Vec<u8>> {
        match self {
            Self::Text(text) => Some(text.clone().into_bytes()),
            Self::Binary { base64 } => STANDARD.decode(base64).ok(),
        }
    }
}

impl Asked {
    pub(super) fn of(request: &Request, body: &[u8], secrets: &Secrets) -> Self {
        let (path, query) = (
            request.head.uri.path(),
            Secrets::identifying_query(request.head.uri.query().unwrap_or_default()),
        );
        let target = secrets.blank_copies(&if query.is_empty() {
            path.to_owned()
        } else {
            format!("{path}?{query}")
        });
        Self {
            method: request.head.method.to_string(),
            target,
            body: Chunk::of(body, secrets),
        }
    }

    /// The same request without any short credential, such as a placeholder for the key that it was recorded with.
    pub(super) fn without_placeholders(mut self) -> Self {
        if let Some((path, query)) = self.target.split_once('?') {
            self.target = format!("{path}?{}", Secrets::public_query(query))
                .trim_end_matches('?')
                .to_owned();
        }
        self
    }

    /// What two requests must share to be the same. JSON counts by its value, so a client may order keys as it likes.
    pub(super) fn identity(&self) -> String {
        let (Chunk::Text(body) | Chunk::Binary { base64: body }) = &self.body;
        let canonical_body = mcp::canonical_body(body.as_bytes());
        let as_json = serde_json::from_str(canonical_body.as_ref().unwrap_or(body)).map(
            |mut value: Value| {
                value.sort_all_objects();
                drop_empty_fractions(&mut value);
                value.to_string()
            },
        );
        format!(
            "{} {} {}",
            self.method,
            self.target,
            as_json.as_ref().unwrap_or(body)
        )
    }
}

/// Python writes `1.0` where JavaScript writes `1`.
fn drop_empty_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_empty_fractions),
        Value::Object(members) => members.values_mut().for_each(drop_empty_fractions),
        Value::Number(number) if number.is_f64() => {
            *value = plain_number(number.as_f64().unwrap_or_default())
        }
        _ => {}
    }
}

pub(super) fn first_line() -> String {
    format!("{}\n", json!({VERSION_KEY: VERSION}))
}

/// Gives each take with its line number, and the length of the file without any line that a crash cut short.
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
    let (mut file, mut takes, mut length, mut has_version) =
        (std::io::BufReader::new(file), Vec::new(), 0, false);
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
                        "{name} is a cassette of version {other}, and this toxiagent reads {VERSION}: upgrade it"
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
                    warn!(cassette = %name, line = number, "passed over a last line that was cut short");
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
