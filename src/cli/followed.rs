//! A config file that a server follows.

use std::path::PathBuf;

use crate::config;

pub(super) struct Followed {
    pub(super) path: PathBuf,
    /// The content that was last tried, and the content at the last look.
    pub(super) tried: Vec<u8>,
    seen: Vec<u8>,
}

impl Followed {
    pub(super) fn open(path: PathBuf) -> Result<Self, String> {
        let tried = config::read_file(&path).map_err(|error| error.to_string())?;
        Ok(Self {
            path,
            seen: tried.clone(),
            tried,
        })
    }

    /// Content counts as changed once it has been the same for two looks, so a file is not read
    /// half written.
    pub(super) fn has_changed(&mut self) -> bool {
        let Ok(content) = config::read_file(&self.path) else {
            return false;
        };
        let is_settled = std::mem::replace(&mut self.seen, content) == self.seen;
        is_settled && self.seen != self.tried
    }

    /// Takes the file as it is now for the one to try.
    pub(super) fn read_again(&mut self) -> Result<(), String> {
        *self = Self::open(self.path.clone())?;
        Ok(())
    }
}
