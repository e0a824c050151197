//! `--workdir`: a fresh copy of a folder for each trial, and the files that the trial changes in it.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

use super::excerpt::{Excerpt, MAX_READ_MIDDLE, Text};

/// A folder with more than this is refused, since every trial copies it.
const MAX_SIZE: u64 = 1 << 30;
const MAX_FILES: usize = 100_000;
/// Once this much of the changed files' text is kept, no more of them are read.
const MAX_EVIDENCE: usize = 8 << 20;
/// A file is binary if it has a zero byte within this many.
const SNIFFED: u64 = 8000;
const NOT_SHOWN: &str = "[not shown as text]";
/// What version control keeps here differs in every run.
const VERSION_CONTROL: [&str; 3] = [".git", ".hg", ".jj"];

pub(crate) struct Workdir {
    source: PathBuf,
    /// The results, which may be inside the folder and are not copied.
    results: PathBuf,
}

/// It is removed when this is dropped.
pub(super) struct Workspace {
    root: PathBuf,
    /// The size and the time of each file, as it was copied.
    copied: BTreeMap<PathBuf, Stamp>,
    _parent: TempDir,
}

type Stamp = (u64, Option<SystemTime>);

/// A file that a trial made, changed or removed.
#[derive(Clone)]
pub(super) struct Change {
    pub(super) path: String,
    pub(super) text: String,
    /// How many bytes `text` lacks in its middle.
    pub(super) left_out: u64,
    /// The file has text of which `text` has no example.
    pub(super) has_gap: bool,
}

impl Workdir {
    /// Fails if the folder cannot be read, or is too large.
    pub(crate) fn open(folder: &Path, results: &Path) -> Result<Self, String> {
        let refuse = |why: &dyn std::fmt::Display| format!("--workdir {}: {why}", folder.display());
        let workdir = Self {
            source: folder.canonicalize().map_err(|error| refuse(&error))?,
            results: results.canonicalize().map_err(|error| refuse(&error))?,
        };
        if !workdir.source.is_dir() {
            return Err(refuse(&"it is not a folder"));
        }
        if std::env::temp_dir()
            .canonicalize()
            .is_ok_and(|copies| copies.starts_with(&workdir.source))
        {
            return Err(refuse(
                &"it contains the temporary folder, where each trial's copy is made. Set \
                  TMPDIR to a folder outside the --workdir",
            ));
        }
        let mut size = 0;
        for (count, entry) in workdir.entries().enumerate() {
            size += entry
                .and_then(|entry| entry.metadata())
                .map_err(|error| refuse(&error))?
                .len();
            if size > MAX_SIZE || count > MAX_FILES {
                return Err(refuse(&format!(
                    "it has over {} GiB or {MAX_FILES} files, and each trial would copy it. Give \
                     a folder that has only what the agent works on",
                    MAX_SIZE >> 30
                )));
            }
        }
        Ok(workdir)
    }

    /// The command as it has to be run in a copy. A path into the folder leads into the copy, and a
    /// file beside the folder, as `agent.py` may be, is given its full path.
    pub(super) fn relocate(&self, command: &[String], copy: &Workspace) -> Vec<String> {
        let mut relocated = command.to_vec();
        for (index, word) in relocated.iter_mut().enumerate() {
            let is_on_path = index == 0 && !word.contains('/');
            if let Some(path) = self
                .relocate_path(Path::new(word), copy)
                .filter(|_| !is_on_path)
            {
                *word = path.to_string_lossy().into_owned();
            }
        }
        relocated
    }

    /// `None` for a word that means the same in the copy, or that is no path.
    fn relocate_path(&self, word: &Path, copy: &Workspace) -> Option<PathBuf> {
        let stays_inside = word.is_relative() && word.iter().all(|part| part != "..");
        if stays_inside && self.source.join(word).exists() {
            return None;
        }
        // The last part may be a link that must stay one, as a virtual environment's Python is.
        let full = std::path::absolute(word)
            .ok()
            .filter(|full| full.exists())?;
        let resolved = full.parent()?.canonicalize().ok()?.join(full.file_name()?);
        match resolved.strip_prefix(&self.source) {
            Ok(inside) => Some(copy.root.join(inside)),
            Err(_) => (word.is_relative() && resolved.is_file()).then_some(resolved),
        }
    }

    /// This blocks.
    pub(super) fn copy(&self) -> io::Result<Workspace> {
        // With a digit in it, the name is masked as an id wherever the agent prints it.
        let parent = tempfile::Builder::new().prefix("toxiagent0").tempdir()?;
        let root = parent
            .path()
            .join(self.source.file_name().unwrap_or("work".as_ref()));
        let mut copied = BTreeMap::new();
        for entry in self.entries() {
            let entry = entry?;
            let relative = relative_to(&self.source, entry.path());
            let target = root.join(relative);
            let kind = entry.file_type();
            if kind.is_dir() {
                fs::create_dir_all(&target)?;
            } else if kind.is_symlink() {
                std::os::unix::fs::symlink(self.link_in_copy(entry.path(), &root)?, &target)?;
            } else if kind.is_file() {
                fs::copy(entry.path(), &target)?;
                // An old time also shows a change that is made within one tick of the clock.
                File::open(&target)?.set_modified(entry.metadata()?.modified()?)?;
                copied.insert(relative.to_owned(), stamp(&target.metadata()?));
            }
        }
        Ok(Workspace {
            root,
            copied,
            _parent: parent,
        })
    }

    /// A link into the folder leads into the copy, so that the folder itself is never changed.
    fn link_in_copy(&self, link: &Path, root: &Path) -> io::Result<PathBuf> {
        let written = link.read_link()?;
        let destination = link.canonicalize().unwrap_or(written);
        Ok(match destination.strip_prefix(&self.source) {
            Ok(inside) => root.join(inside),
            Err(_) => destination,
        })
    }

    fn entries(&self) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
        let is_results =
            |entry: &DirEntry| entry.path() == self.results || entry.file_name() == ".toxiagent";
        let entries = WalkDir::new(&self.source).into_iter();
        entries.filter_entry(move |entry| entry.depth() == 0 || !is_results(entry))
    }
}

impl Workspace {
    pub(super) fn path(&self) -> &Path {
        &self.root
    }

    /// In the order of their paths. This blocks.
    pub(super) fn changes(&self) -> Vec<Change> {
        let is_evidence = |path: &Path| {
            !path
                .iter()
                .any(|part| VERSION_CONTROL.iter().any(|name| part == *name))
        };
        let entries = WalkDir::new(&self.root).sort_by_file_name().into_iter();
        let entries =
            entries.filter_entry(|entry| is_evidence(relative_to(&self.root, entry.path())));
        let mut changes = Vec::new();
        let mut size = 0;
        for entry in entries
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            let relative = relative_to(&self.root, entry.path());
            let now = entry.metadata().ok().map(|metadata| stamp(&metadata));
            if self.copied.get(relative) != now.as_ref() && changes.len() < MAX_FILES {
                let mut change = Change::of(relative, NOT_SHOWN);
                let file = open_text(entry.path()).ok().flatten();
                if size >= MAX_EVIDENCE {
                    change.has_gap = file.is_some();
                } else if let Some(Ok(read)) = file.map(read_text) {
                    change.has_gap = !read.has_every_kind_of_line;
                    change.left_out = read.left_out;
                    change.text = read.text;
                }
                size += change.text.len();
                changes.push(change);
            }
        }
        let removed = self
            .copied
            .keys()
            .filter(|path| is_evidence(path) && !self.root.join(path).exists());
        changes.extend(removed.map(|path| Change::of(path, "[removed]")));
        changes
    }
}

impl Change {
    fn of(path: &Path, text: &str) -> Self {
        Self {
            path: path.to_string_lossy().into_owned(),
            text: text.to_owned(),
            left_out: 0,
            has_gap: false,
        }
    }
}

fn relative_to<'a>(folder: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(folder).unwrap_or(path)
}

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

/// `None` for a binary file, whose bytes say nothing that can be compared.
fn open_text(path: &Path) -> io::Result<Option<impl Read + use<>>> {
    let mut file = File::open(path)?;
    let mut start = Vec::new();
    file.by_ref().take(SNIFFED).read_to_end(&mut start)?;
    Ok((!start.contains(&0)).then(|| io::Cursor::new(start).chain(file)))
}

fn read_text(file: impl Read) -> io::Result<Text> {
    let mut excerpt = Excerpt::default();
    // By this length the excerpt knows that it has a gap, and the rest would add nothing.
    io::copy(&mut file.take(2 * MAX_READ_MIDDLE), &mut excerpt)?;
    Ok(excerpt.text())
}
