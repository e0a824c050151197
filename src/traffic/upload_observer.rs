//! Follows a request's body on its way in. It is the only writer of a context's [`Upload`].

use std::sync::Arc;

use bytes::Bytes;
use http::Uri;

use super::capture::Capture;
use super::context::RequestContext;
use super::identity::{BodyForm, BodyHash, Identity, Sink};
use super::request::Request;
use super::upload::{Upload, UploadReader};
use crate::codec::Decoder;
use crate::net::Failure;
use crate::net::body::{self, BodyObserver};

/// Has the body of `request` observed, and copies up to `max_copied` bytes of it.
///
/// `on_complete` is given the request's identity when all of the body has come, unless the exchange
/// has ended by then.
pub(crate) fn observe_upload(
    request: &mut Request,
    max_copied: usize,
    on_complete: impl FnOnce(Identity) + Send + Unpin + 'static,
) {
    let headers = &request.head.headers;
    let context = request.context.clone();
    let expected = context.classification().expected;
    let is_shape_known = context.classification().shape.is_some();
    let encoding = match Decoder::for_headers(headers) {
        Ok(None) => None,
        decoder => Some(Box::new(Encoded {
            decoder: decoder.ok().flatten(),
            room: context.limits().body.0,
            hash: BodyHash::default(),
        })),
    };
    let target = request.target().identity();
    let length = body::declared_length(headers);
    *context.upload.lock() = Upload {
        capture: Capture::new(context.memory(), max_copied),
        head_identity: target.with_length(length),
        ..Upload::default()
    };
    let observer = UploadObserver {
        target,
        uri: request.head.uri.clone(),
        reader: Box::new(UploadReader::new(
            BodyForm::of(headers, expected),
            !is_shape_known,
        )),
        encoding,
        context,
        on_complete,
    };
    let source = request.take_body();
    request.set_body(body::watch(source, length, observer));
}

struct UploadObserver<F> {
    context: Arc<RequestContext>,
    target: Identity,
    uri: Uri,
    reader: Box<UploadReader>,
    encoding: Option<Box<Encoded>>,
    on_complete: F,
}

/// A compressed body. If it cannot be decoded within `limits.body`, it is known by its bytes as
/// they came.
struct Encoded {
    /// `None` once decoding has failed.
    decoder: Option<Decoder>,
    room: usize,
    hash: BodyHash,
}

impl<F: FnOnce(Identity) + Send + Unpin + 'static> BodyObserver for UploadObserver<F> {
    fn data(&mut self, data: &Bytes) {
        let mut upload = self.context.upload.lock();
        upload.bytes += data.len() as u64;
        let mut read = |decoded: &[u8]| {
            upload.capture.push(decoded);
            self.reader.push(decoded);
        };
        let Some(encoded) = &mut self.encoding else {
            return read(data);
        };
        encoded.hash.write(data);
        let Some(decoder) = &mut encoded.decoder else {
            return;
        };
        let decoded = decoder.push(data, encoded.room, |part| {
            encoded.room -= part.len();
            read(part);
        });
        if decoded.is_err() {
            encoded.decoder = None;
        }
    }

    fn end(mut self, failure: Option<&Failure>) {
        let (digest, key) = self.reader.finish();
        match self.encoding.filter(|encoded| encoded.decoder.is_none()) {
            Some(undecodable) => digest.hash = undecodable.hash,
            None => {
                if let Some(scanner) = &digest.scanner {
                    self.context
                        .reclassify(|known| known.confirm(&self.uri, scanner));
                }
            }
        }
        // The lock is held through `on_complete`, so that its event cannot come after that of the
        // exchange's end.
        let mut upload = self.context.upload.lock();
        if failure.is_none() && !upload.is_closed {
            let identity = self.target.with_body(&digest.hash);
            upload.identity = Some(identity);
            upload.key = key;
            upload.history_end.clone_from(&digest.history_end);
            (self.on_complete)(identity);
        }
    }
}
