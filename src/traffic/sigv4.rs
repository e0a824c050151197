//! What a request's AWS signature says about itself.

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName};

const SCHEME: &str = "AWS4-HMAC-SHA256 ";

/// An `Authorization` header of Signature Version 4.
pub(crate) struct SigV4<'a> {
    pub(crate) region: &'a str,
    pub(crate) service: &'a str,
    /// Their names, with semicolons between.
    signed_headers: &'a str,
}

impl<'a> SigV4<'a> {
    pub(crate) fn of(headers: &'a HeaderMap) -> Option<Self> {
        let value = headers.get(AUTHORIZATION)?.as_bytes();
        let fields = str::from_utf8(value.strip_prefix(SCHEME.as_bytes())?).ok()?;
        let field = |name: &str| {
            let mut each = fields.split(',');
            each.find_map(|field| field.trim().strip_prefix(name))
        };
        // The credential is KEY/DATE/REGION/SERVICE/aws4_request.
        let mut scope = field("Credential=")?.rsplit('/').skip(1);
        Some(Self {
            service: scope.next()?,
            region: scope.next()?,
            signed_headers: field("SignedHeaders=")?,
        })
    }

    pub(crate) fn covers(&self, header: &HeaderName) -> bool {
        self.signed_headers.split(';').any(|name| name == header)
    }
}

/// The part of a credential that is the same in each request. Of a signature, that is the key's id.
pub(super) fn without_signature(credential: &[u8]) -> &[u8] {
    if !credential.starts_with(SCHEME.as_bytes()) {
        return credential;
    }
    let mut parts = credential.split(|byte| *byte == b'/');
    parts.next().unwrap_or(credential)
}

/// The key's id and the signature, if `authorization` is an AWS signature.
pub(super) fn secret_parts(authorization: &str) -> Option<Vec<&str>> {
    let fields = authorization
        .strip_prefix(SCHEME)?
        .split(',')
        .map(str::trim);
    let secrets = fields.filter_map(|field| match field.split_once('=')? {
        ("Credential", scope) => scope.split('/').next(),
        ("Signature", signature) => Some(signature),
        _ => None,
    });
    Some(secrets.collect())
}
