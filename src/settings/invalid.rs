//! A wrong setting: where it is, and what to do about it.

use std::fmt;

use serde::de;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) struct Invalid {
    /// From the outermost key inwards.
    pub(crate) path: Vec<Step>,
    pub(crate) message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Key(String),
    Index(usize),
}

impl Invalid {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            path: Vec::new(),
            message: message.into(),
        }
    }

    /// Places the error inside one more key or list item.
    pub(crate) fn at(mut self, step: impl Into<Step>) -> Self {
        self.path.insert(0, step.into());
        self
    }
}

/// [`Invalid::at`] for results.
pub(crate) trait Within<T> {
    fn within(self, step: impl Into<Step>) -> Result<T, Invalid>;
}

impl<T, E: Into<Invalid>> Within<T> for Result<T, E> {
    fn within(self, step: impl Into<Step>) -> Result<T, Invalid> {
        self.map_err(|error| error.into().at(step))
    }
}

/// Words the refusal of a name, with the nearest valid one, or all of them if none is near.
pub(crate) fn unknown_name(what: &str, given: &str, valid: &[&str]) -> String {
    let lower = given.to_lowercase();
    let nearest = valid
        .iter()
        .map(|name| (strsim::jaro_winkler(&lower, name), name))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        None => format!("unknown {what} `{given}`: none is taken here"),
        Some((likeness, name)) if likeness >= 0.8 => {
            format!("unknown {what} `{given}`: did you mean `{name}`?")
        }
        Some(_) => format!(
            "unknown {what} `{given}`: use one of `{}`",
            valid.join("`, `")
        ),
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.path.iter().enumerate() {
            match step {
                Step::Key(key) if position == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
                Step::Index(index) => write!(f, "[{index}]")?,
            }
        }
        if !self.path.is_empty() {
            f.write_str(": ")?;
        }
        f.write_str(&self.message)
    }
}

impl de::Error for Invalid {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format!("missing required field: {field}"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::new("is given twice: keep one").at(field)
    }
}

impl From<String> for Invalid {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}
