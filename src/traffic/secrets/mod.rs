//! The one definition of a secret, and the redactor that every writer of logs and files goes
//! through.
//!
//! A secret is found in one of two ways. It is *known*, because it was seen where credentials are
//! kept: a variable, a flag, an upstream's URL, or a request's header. Then every copy of it is
//! blanked. Or it is *recognised* in the text itself, by the name of its field or by its form.

mod known;
mod names;
mod patterns;
mod redactor;

pub(crate) use known::{remember_secret, remember_secrets_in_url};
pub(crate) use names::{MIN_SECRET_LEN, REDACTED, is_secret_name, is_secret_variable, tag_of};
pub(crate) use patterns::{in_ambiguous_fields, in_data, in_path};
pub(crate) use redactor::{Redactor, redact, redact_argument};
