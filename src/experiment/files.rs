//! Reads and writes the files of an experiment.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use serde_json::Value;

use crate::traffic::{Redactor, redact};

const MAX_FILE_SIZE: u64 = 1 << 30;

/// For files that toxiagent wrote, which can be far larger than any that a person does.
pub(crate) fn read_json(path: &Path) -> Result<Value, String> {
    let refuse = |why: String| format!("{}: {why}", path.display());
    let unreadable = |error| refuse(format!("cannot be read: {error}"));
    let too_large = || refuse(format!("is over {} GiB", MAX_FILE_SIZE >> 30));
    let file = File::open(path).map_err(unreadable)?;
    if file.metadata().map_err(unreadable)?.len() > MAX_FILE_SIZE {
        return Err(too_large());
    }
    // A pipe has no length, so the read has a cap as well.
    let mut bytes = Vec::new();
    let mut capped = file.take(MAX_FILE_SIZE + 1);
    capped.read_to_end(&mut bytes).map_err(unreadable)?;
    if capped.limit() == 0 {
        return Err(too_large());
    }
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|error| refuse(format!("is damaged, or is not JSON: {error}")))
}

/// Writes a file that people read, with its credentials blanked.
pub(crate) fn write_text(path: &Path, text: &str) -> Result<(), String> {
    write_atomically(path, redact(text).as_bytes())
}

/// Writes a file that programs read, with its credentials blanked.
pub(crate) fn write_json(path: &Path, mut value: Value) -> Result<(), String> {
    Redactor::default().json(&mut value);
    write_atomically(path, format!("{value:#}\n").as_bytes())
}

/// A reader finds the old file or the new one, and never half of either.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), String> {
    use std::os::unix::fs::PermissionsExt;
    let write = || {
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(std::fs::Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))
}
