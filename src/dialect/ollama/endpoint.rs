//! Ollama's two endpoints that generate text.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ollama {
    Chat,
    Generate,
}
