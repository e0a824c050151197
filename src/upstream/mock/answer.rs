//! What the mock model says.

/// What the model says, in no dialect yet.
#[derive(Default)]
pub(super) struct Answer {
    pub(super) text: Option<String>,
    /// Each tool's name, and its arguments.
    pub(super) calls: Vec<(String, String)>,
}
