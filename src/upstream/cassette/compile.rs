//! One cassette for a whole agent, with the replies of its model and of its tools.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use tempfile::NamedTempFile;

use super::format::{self, Take, ToolTag};

/// What one proxy has recorded.
pub(crate) struct Recorded {
    /// `None` for a model's proxy, and for a forward proxy, whose takes name their hosts.
    pub(crate) tool: Option<ToolTag>,
    /// The lines of its own cassette.
    pub(crate) lines: Vec<Value>,
}

/// Finds what would stop [`write_cassette`], before any reply has been paid for. Only a cassette is
/// written over.
pub(crate) fn check_replaceable(path: &Path) -> Result<(), String> {
    if path.exists() {
        format::read(path)?;
    }
    let draft = draft_beside(path).map_err(|error| cannot_write(path, &error));
    draft.map(drop)
}

/// Replaces the file in one step, and gives the number of replies.
pub(crate) fn write_cassette(path: &Path, recorded: Vec<Recorded>) -> Result<usize, String> {
    let write = || {
        let mut file = draft_beside(path)?;
        file.write_all(format::first_line().as_bytes())?;
        let mut count = 0;
        for Recorded { tool, lines } in recorded {
            // The first line gives the version.
            for line in lines.iter().skip(1) {
                let mut take = Take::deserialize(line)?;
                take.tool = tool.clone().map(|tool| as_recorded(tool, &take));
                file.write_all((serde_json::to_string(&take)? + "\n").as_bytes())?;
                count += 1;
            }
        }
        file.persist(path)?;
        std::io::Result::Ok(count)
    };
    write().map_err(|error| cannot_write(path, &error))
}

/// The tools whose replies a cassette holds.
pub(crate) fn recorded_tools(path: &Path) -> Result<Vec<ToolTag>, String> {
    let mut tools = Vec::new();
    for tool in format::read(path)?
        .0
        .into_iter()
        .filter_map(|(_, take)| take.tool)
    {
        if !tools.contains(&tool) {
            tools.push(tool);
        }
    }
    Ok(tools)
}

/// A base path may hold a credential, so it is taken from the request, which has been masked.
fn as_recorded(tool: ToolTag, take: &Take) -> ToolTag {
    let path = take.request.target.split('?').next().unwrap_or_default();
    let depth = tool.base.trim_end_matches('/').split('/').count();
    let mut base = path.split('/').take(depth).collect::<Vec<_>>().join("/");
    if tool.base.ends_with('/') {
        base.push('/');
    }
    ToolTag { base, ..tool }
}

fn draft_beside(path: &Path) -> std::io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder)?;
    // A temporary file is private by default, and a cassette is a file like any other.
    let usual = Permissions::from_mode(0o666);
    tempfile::Builder::new()
        .permissions(usual)
        .tempfile_in(folder)
}

fn cannot_write(path: &Path, error: &std::io::Error) -> String {
    format!("cannot write the cassette {}: {error}", path.display())
}
