//! How a command ends.

/// Why a command did not succeed.
pub(super) enum Exit {
    /// Exit code 1.
    Failed(String),
    /// Exit code 2: bad usage or config.
    Usage(String),
    /// Exit code 1, where the results have said why.
    NotPassed,
    /// Exit code 3: the experiment could prove nothing.
    Invalid(String),
    /// Exit code 130, as a shell gives for Ctrl-C.
    Interrupted,
    /// The exit code of the program that this one has stood in for.
    Relayed(u8),
}

pub(super) type Outcome = Result<(), Exit>;

impl Exit {
    pub(super) fn usage(error: impl ToString) -> Self {
        Self::Usage(error.to_string())
    }
}
