//! Signs a request for AWS again. The client's signature covers the host that it dialled and the
//! body that it sent, so it holds neither behind a reverse proxy nor after a toxic's edit.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use http::Uri;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::net::{Body, Failure, Side};
use crate::traffic::SigV4;

const PAYLOAD_HASH: &str = "x-amz-content-sha256";
const CODE: &str = "cannot_sign";

/// How a proxy signs the requests that it sends on.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sign {
    /// Each request that has an AWS signature gets a new one, by the keys in the proxy's environment.
    Aws,
}

pub(crate) struct Signer(Credentials);

impl Signer {
    pub(crate) fn from_environment() -> Result<Self, String> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let (key, secret) = variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY")).ok_or(
            "needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the proxy's environment. For a \
             profile, `aws configure export-credentials --format env` prints them",
        )?;
        let token = variable("AWS_SESSION_TOKEN");
        Ok(Self(Credentials::new(
            key,
            secret,
            token,
            None,
            "environment",
        )))
    }

    /// `request` is as it will leave for `origin`. `body` is `None` if it was too large to hold.
    pub(super) fn sign(
        &self,
        request: &mut http::Request<Body>,
        origin: &Uri,
        body: Option<&[u8]>,
    ) -> Result<(), Failure> {
        let refuse = |reason: &str| {
            Failure::new(
                Side::Proxy,
                CODE,
                format!("cannot sign the request: {reason}"),
            )
        };
        let Some(original) = SigV4::of(request.headers()) else {
            return Ok(());
        };
        let service = original.service.to_owned();
        let region = region_of(origin).unwrap_or(original.region).to_owned();
        let body =
            body.ok_or_else(|| refuse("its body is over limits.body, or did not all come"))?;

        let headers = request.headers_mut();
        let mut settings = SigningSettings::default();
        if let Some(declared) = headers.remove(PAYLOAD_HASH) {
            if declared.as_bytes().starts_with(b"STREAMING-") {
                return Err(refuse(
                    "its body is a stream with signatures or checksums of its own",
                ));
            }
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        if service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        for stale in [AUTHORIZATION.as_str(), "x-amz-date", "x-amz-security-token"] {
            headers.remove(stale);
        }

        let identity = self.0.clone().into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(&region)
            .name(&service)
            .time(SystemTime::now())
            .settings(settings)
            .build()
            .map_err(|error| refuse(&error.to_string()))?;
        // Other headers need no signature, and a hop on the way may change them.
        let signed = request.headers().iter().filter_map(|(name, value)| {
            let is_signed = name == CONTENT_TYPE || name.as_str().starts_with("x-amz");
            Some((name.as_str(), value.to_str().ok()?)).filter(|_| is_signed)
        });
        let url = format!(
            "{}{}",
            origin.to_string().trim_end_matches('/'),
            request.uri()
        );
        let signable = SignableRequest::new(
            request.method().as_str(),
            url,
            signed,
            SignableBody::Bytes(body),
        );
        let output = signable.and_then(|signable| sign(signable, &params.into()));
        let (instructions, _) = output
            .map_err(|error| refuse(&error.to_string()))?
            .into_parts();
        instructions.apply_to_request_http1x(request);
        Ok(())
    }
}

/// Bedrock's hosts name their region, which wins over the one that the client was set up with.
fn region_of(origin: &Uri) -> Option<&str> {
    let host = origin.host()?;
    let (service, rest) = host.split_once('.')?;
    let region = rest
        .strip_suffix(".amazonaws.com")
        .or(rest.strip_suffix(".api.aws"))?;
    (service.starts_with("bedrock") && !region.contains('.')).then_some(region)
}
