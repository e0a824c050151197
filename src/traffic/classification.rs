//! Which API a request is for, and what it asks of it.

use std::sync::Arc;

use http::header::ACCEPT;
use http::request::Parts;
use http::{Method, Uri};

use crate::dialect::{DialectName, Operation, REQUEST_KEYS, Rpc, Shape};
use crate::json::{JsonScanner, Node};

#[derive(Clone, Default)]
pub(crate) struct Classification {
    /// The dialect that the head suggests, or that the config declares.
    pub(crate) expected: DialectName,
    /// Whether the config chose the dialect, so that the body need not confirm it.
    is_declared: bool,
    /// The dialect in force: the expected one, unless the body has shown it to be wrong.
    pub(crate) dialect: DialectName,
    /// `None` until the body has been seen.
    pub(crate) shape: Option<Shape>,
}

impl Classification {
    /// All that the head can say. `declared` is the config's choice of dialect.
    pub(super) fn of_head(head: &Parts, declared: Option<DialectName>) -> Self {
        let expected = declared.unwrap_or_else(|| DialectName::suggested_by(head));
        let without_body = |operation| {
            let streaming = head
                .headers
                .get(ACCEPT)
                .is_some_and(|accept| accept.as_bytes().starts_with(b"text/event-stream"));
            Some(Shape {
                operation,
                streaming,
                ..Shape::default()
            })
        };
        let shape = match expected {
            DialectName::Json => without_body(Operation::Http),
            // These are the GET that listens to the server, and the DELETE that ends a session.
            DialectName::Mcp if head.method != Method::POST => without_body(Operation::Mcp),
            _ => None,
        };
        Self {
            expected,
            is_declared: declared.is_some(),
            dialect: expected,
            shape,
        }
    }

    /// For a reply that is tested with no request before it.
    #[cfg(any(test, feature = "fuzz"))]
    pub(crate) fn assumed(dialect: DialectName, shape: Option<Shape>) -> Self {
        Self {
            expected: dialect,
            is_declared: true,
            dialect,
            shape,
        }
    }

    /// Learns the shape from a body that has been scanned for [`REQUEST_KEYS`], unless it is known
    /// already.
    pub(super) fn confirm(&mut self, target: &Uri, body: &JsonScanner) {
        if self.shape.is_some() {
            return;
        }
        let mut shape = self.expected.dialect().shape(target, body);
        while shape.is_none() && !self.is_declared && self.dialect != DialectName::Json {
            self.dialect = self.dialect.if_refuted();
            shape = self.dialect.dialect().shape(target, body);
        }
        self.shape = Some(shape.unwrap_or_default());
    }

    /// Like [`Self::confirm`] for a whole body, in which an MCP message can be read too.
    pub(super) fn read_content(&mut self, head: &Parts, content: &[u8]) {
        if self.shape.is_none() {
            let mut scanner = JsonScanner::unvalidated(REQUEST_KEYS);
            scanner.push(content);
            self.confirm(&head.uri, &scanner);
        }
        if let Some(shape) = &mut self.shape
            && shape.operation == Operation::Mcp
            && head.method == Method::POST
        {
            shape.rpc = Node::parse(content)
                .ok()
                .map(|message| Arc::new(Rpc::read(message)));
            if shape.tool().is_some() {
                shape.operation = Operation::McpTool;
            }
        }
    }
}
