//! A playbook that has been loaded, and the calls that it has handled.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::spec::{PlaybookSpec, Trouble, VERSION};
use crate::settings::{self, Document, FileError};

/// The name of the playbook that is built in.
pub(crate) const DEFAULT: &str = "default";

#[derive(Debug)]
pub(crate) struct Playbook {
    pub(crate) spec: PlaybookSpec,
    /// For `learn`: each call that it has handled.
    pub(super) episodes: Option<Mutex<Vec<Episode>>>,
}

/// One call, as the playbook saw it.
#[derive(Clone, Debug)]
pub(crate) struct Episode {
    pub(crate) route: Arc<str>,
    /// Each failed attempt, and whether its reply said how long to wait.
    pub(crate) troubles: Vec<(Trouble, bool)>,
    pub(crate) succeeded: bool,
    /// It was a write that may have landed, and so was not sent again.
    pub(crate) was_unsafe: bool,
    pub(crate) paused: Duration,
}

impl Playbook {
    /// `path` is relative to `base`, or is [`DEFAULT`].
    pub(crate) fn load(path: &Path, base: &Path) -> Result<Self, FileError> {
        let is_built_in = path == Path::new(DEFAULT) && !base.join(path).is_file();
        let path = base.join(path);
        let bytes = if is_built_in {
            include_bytes!("default.json").to_vec()
        } else {
            settings::read_file(&path)?
        };
        let spec = Document::parse(&path, &bytes)?.read(|mut value| {
            settings::check_version(&value, "playbook", VERSION)?;
            settings::expand_variables(&mut value)?;
            let spec: PlaybookSpec = settings::read(&value)?;
            spec.check().map(|()| spec)
        })?;
        Ok(Self::new(spec, false))
    }

    pub(crate) fn new(spec: PlaybookSpec, keeps_episodes: bool) -> Self {
        Self {
            spec,
            episodes: keeps_episodes.then(Mutex::default),
        }
    }

    pub(crate) fn take_episodes(&self) -> Vec<Episode> {
        self.episodes
            .as_ref()
            .map(|episodes| std::mem::take(&mut *episodes.lock()))
            .unwrap_or_default()
    }
}

impl PartialEq for Playbook {
    fn eq(&self, other: &Self) -> bool {
        self.spec == other.spec
    }
}
