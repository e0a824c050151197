//! One event of a stream, parsed once for all who look at it.

use std::cell::OnceCell;

use super::scan::Signal;
use super::traits::ReplyDialect;
use super::view::ReplyView;
use crate::codec::RawEvent;
use crate::json::Node;

/// The JSON and the view are worked out on first use, since many toxics pass most events on unread.
pub(crate) struct ParsedEvent<'a> {
    pub(crate) raw: RawEvent<'a>,
    /// `None` for an event that carries nothing, such as a comment.
    pub(crate) payload: Option<&'a [u8]>,
    /// `None` if the stream is no model's and no MCP server's.
    pub(crate) dialect: Option<&'static dyn ReplyDialect>,
    root: OnceCell<Option<Node<'a>>>,
    view: OnceCell<ReplyView<'a>>,
}

impl<'a> ParsedEvent<'a> {
    /// `payload` must be that of `raw`. The caller owns it, because a codec may have to copy it out
    /// of the event.
    pub(crate) fn new(
        raw: RawEvent<'a>,
        payload: Option<&'a [u8]>,
        dialect: Option<&'static dyn ReplyDialect>,
    ) -> Self {
        Self {
            raw,
            payload,
            dialect,
            root: OnceCell::new(),
            view: OnceCell::new(),
        }
    }

    /// The payload as a document, if it is JSON.
    pub(crate) fn root(&self) -> Option<Node<'a>> {
        *self.root.get_or_init(|| Node::parse(self.payload?).ok())
    }

    /// What the event says. It is empty if the dialect cannot read the event.
    pub(crate) fn view(&self) -> &ReplyView<'a> {
        self.view.get_or_init(|| {
            let view = self
                .dialect
                .and_then(|dialect| Some(dialect.view(self.root()?)));
            view.unwrap_or_default()
        })
    }

    /// What the event means for its stream.
    pub(crate) fn signal(&self) -> Signal {
        match (self.dialect, self.payload) {
            (Some(dialect), Some(payload)) => dialect.signal(payload),
            _ => Signal::Other,
        }
    }
}
