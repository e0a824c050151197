//! Reads settings into their types, with errors that name the field and the fix.
//!
//! The config file, the admin API and the command line all become a JSON value first and then pass
//! through here, so they accept the same spellings and give the same errors.

mod document;
mod expand;
mod invalid;
mod one_or_many;
mod reader;
mod text;

pub(crate) use document::{Document, FileError, check_version, read_file};
pub(crate) use expand::{expand_variables, reads_variables};
pub(crate) use invalid::{Invalid, Within, unknown_name};
pub(crate) use one_or_many::OneOrMany;
pub(crate) use reader::{read, read_tolerantly};
pub(crate) use text::{set_dotted, shell_word, typed, whole_number};

/// Refuses a blank name, and one with characters that would garble a terminal or a log.
pub(crate) fn check_name(name: &str) -> Result<(), Invalid> {
    const MAX_NAME_LEN: usize = 256;
    if name.trim().is_empty() || name.len() > MAX_NAME_LEN || name.contains(char::is_control) {
        return Err(Invalid::new(format!(
            "a name is 1 to {MAX_NAME_LEN} bytes, with no control characters"
        ))
        .at("name"));
    }
    Ok(())
}

/// For a name that is part of a URL in the admin API. Clients resolve `.` and `..` before they send
/// a path, however the dots are encoded, so a call would reach something else.
pub(crate) fn check_addressable_name(name: &str) -> Result<(), Invalid> {
    check_name(name)?;
    if matches!(name, "." | "..") {
        let message = format!("no URL can address the name `{name}`: choose another");
        return Err(Invalid::new(message).at("name"));
    }
    Ok(())
}

/// Refuses the second use of a name in a list.
pub(crate) fn check_unique<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), Invalid> {
    let mut seen = std::collections::HashSet::new();
    for (index, name) in names.into_iter().enumerate() {
        if !seen.insert(name) {
            return Err(Invalid::new(format!("`{name}` is used twice: rename one"))
                .at("name")
                .at(index));
        }
    }
    Ok(())
}

/// For `skip_serializing_if`.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A member of an object as it was written, even if it is `null`. Keys ignore case.
pub(crate) fn member<'a>(
    object: &'a serde_json::Value,
    key: &str,
) -> Option<&'a serde_json::Value> {
    let mut members = object.as_object()?.iter();
    let (_, value) = members.find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    Some(value)
}

/// For `serde(default)` on switches that start on.
pub(crate) fn yes() -> bool {
    true
}
