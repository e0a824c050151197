//! Why an exchange broke off, and on which side.

use std::error::Error;
use std::io;

use serde::Serialize;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Failure {
    pub(crate) side: Side,
    /// A stable name for programs: the value of `x-toxiagent-error`.
    pub(crate) code: &'static str,
    pub(crate) message: String,
    pub(crate) cut: Cut,
    /// No connection to the upstream was made, so the upstream cannot have acted on the request.
    pub(crate) is_unsent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Side {
    Injected,
    Upstream,
    Proxy,
    Client,
}

/// How the client's connection ends. Over HTTP/2 either resets the one stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cut {
    Close,
    Reset,
}

impl Failure {
    pub(crate) const TIMEOUT: &str = "connect_timeout";
    pub(crate) const UPLOAD_STALLED: &str = "upload_stalled";
    pub(crate) const CIRCUIT_OPEN: &str = "circuit_open";

    pub(crate) fn new(side: Side, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            side,
            code,
            message: message.into(),
            cut: Cut::Close,
            is_unsent: false,
        }
    }

    pub(crate) fn injected(cut: Cut) -> Self {
        Self {
            cut,
            ..Self::new(Side::Injected, "injected", "a toxic ended the exchange")
        }
    }

    /// Blames `side`, unless the error only carries a failure from elsewhere, such as the body
    /// being sent.
    pub(crate) fn from_error(
        side: Side,
        code: &'static str,
        doing: &str,
        error: &(dyn Error + 'static),
    ) -> Self {
        if let Some(failure) = find::<Self>(error) {
            return failure.clone();
        }
        let root = chain(error).last().unwrap_or(error);
        let reset =
            find::<io::Error>(error).is_some_and(|io| io.kind() == io::ErrorKind::ConnectionReset);
        Self {
            cut: if reset { Cut::Reset } else { Cut::Close },
            ..Self::new(side, code, format!("{doing}: {root}"))
        }
    }
}

/// The first error of type `E` among `error` and its sources.
pub(super) fn find<'a, E: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a E> {
    // An `io::Error` skips the error that it wraps when asked for its source.
    chain(error).find_map(|link| {
        link.downcast_ref()
            .or_else(|| link.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref())
    })
}

fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&link| link.source())
}
