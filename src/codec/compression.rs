//! Undoes a `Content-Encoding`, a chunk at a time and with a cap on the output.

use bytes::Bytes;
use compression_codecs::zstd::params::DParameter;
use compression_codecs::{
    BrotliDecoder, DecodeV2, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder,
};
use compression_core::util::{PartialBuffer, WriteBuffer};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;

use super::error::CodecError;

/// A decoder holds as large a window as its sender asks for. RFC 9659 allows 8 MiB in HTTP.
const ZSTD_WINDOW_LOG: u32 = 23;

pub(crate) struct Decoder {
    /// `None` until the first byte shows which of its two forms `deflate` has.
    codec: Option<Box<dyn DecodeV2 + Send>>,
    finished: bool,
}

impl Decoder {
    /// `None` when the body is not encoded.
    pub(crate) fn for_headers(headers: &HeaderMap) -> Result<Option<Self>, CodecError> {
        let mut codings = headers.get_all(CONTENT_ENCODING).iter();
        let Some(coding) = codings.next() else {
            return Ok(None);
        };
        let codec: Option<Box<dyn DecodeV2 + Send>> = match coding
            .as_bytes()
            .trim_ascii()
            .to_ascii_lowercase()
            .as_slice()
        {
            _ if codings.next().is_some() => return Err(CodecError::UnknownEncoding),
            b"" | b"identity" => return Ok(None),
            b"gzip" | b"x-gzip" => Some(Box::new(GzipDecoder::new())),
            b"br" => Some(Box::new(BrotliDecoder::new())),
            b"zstd" => {
                let window = DParameter::window_log_max(ZSTD_WINDOW_LOG);
                Some(Box::new(ZstdDecoder::new_with_params(&[window])))
            }
            b"deflate" => None,
            _ => return Err(CodecError::UnknownEncoding),
        };
        Ok(Some(Self {
            codec,
            finished: false,
        }))
    }

    /// Decodes a whole body.
    pub(crate) fn whole(headers: &HeaderMap, body: Bytes, max: usize) -> Result<Bytes, CodecError> {
        let Some(mut decoder) = Self::for_headers(headers)?.filter(|_| !body.is_empty()) else {
            return Ok(body);
        };
        let mut decoded = Vec::new();
        decoder.push(&body, max, |part| decoded.extend_from_slice(part))?;
        if decoder.finished {
            Ok(decoded.into())
        } else {
            Err(CodecError::BadEncoding)
        }
    }

    /// Gives `sink` all that `chunk` decodes to, up to `max` bytes.
    pub(crate) fn push(
        &mut self,
        chunk: &[u8],
        max: usize,
        mut sink: impl FnMut(&[u8]),
    ) -> Result<(), CodecError> {
        let Some(first) = chunk.first() else {
            return Ok(());
        };
        // RFC 9110 8.4.1.2: `deflate` means zlib, but some servers send it without the zlib header.
        let codec = self.codec.get_or_insert_with(|| match first & 0x0f {
            8 => Box::new(ZlibDecoder::new()),
            _ => Box::new(DeflateDecoder::new()),
        });
        let mut input = PartialBuffer::new(chunk);
        let mut space = [0; 16 * 1024];
        let mut total = 0;
        loop {
            if self.finished {
                if input.unwritten().is_empty() {
                    return Ok(());
                }
                // gzip and zstd bodies may be several members in a row.
                codec.reinit().map_err(|_| CodecError::BadEncoding)?;
            }
            let read_before = input.written_len();
            let mut output = WriteBuffer::new_initialized(&mut space);
            let only_draining = input.unwritten().is_empty();
            self.finished = match codec.decode(&mut input, &mut output) {
                Ok(finished) => finished,
                // The last output filled the buffer exactly, and zlib calls having no more an
                // error.
                Err(_) if only_draining && output.written_len() == 0 => return Ok(()),
                Err(_) => return Err(CodecError::BadEncoding),
            };
            total += output.written_len();
            if total > max {
                return Err(CodecError::TooLarge);
            }
            sink(output.written());
            if input.unwritten().is_empty() && !output.has_no_spare_space() {
                return Ok(());
            }
            if output.written_len() == 0 && input.written_len() == read_before {
                return Err(CodecError::BadEncoding);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};

    use super::*;

    fn headers(coding: &'static str) -> HeaderMap {
        HeaderMap::from_iter([(CONTENT_ENCODING, http::HeaderValue::from_static(coding))])
    }

    fn all(mut reader: impl Read) -> Bytes {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes.into()
    }

    #[test]
    fn every_coding_decodes_whole_and_a_byte_at_a_time() {
        // The second length fills the output buffer exactly.
        for length in [50_000, 32 * 1024] {
            let plain: Vec<u8> = (0..length)
                .map(|index: usize| (index * index % 251) as u8)
                .collect();
            let half = length / 2;
            let level = Compression::fast();
            let two_members =
                GzEncoder::new(&plain[..half], level).chain(GzEncoder::new(&plain[half..], level));
            for (coding, encoded) in [
                ("GZIP", all(two_members)),
                ("deflate", all(ZlibEncoder::new(&plain[..], level))),
                ("deflate", all(DeflateEncoder::new(&plain[..], level))),
                (
                    "br",
                    all(brotli::CompressorReader::new(&plain[..], 4096, 4, 22)),
                ),
                ("zstd", zstd::encode_all(&plain[..], 1).unwrap().into()),
            ] {
                let headers = headers(coding);
                assert!(
                    Decoder::whole(&headers, encoded.clone(), length).unwrap() == plain,
                    "{coding}"
                );
                assert_eq!(
                    Decoder::whole(&headers, encoded.clone(), length - 1),
                    Err(CodecError::TooLarge)
                );
                let cut = encoded.slice(..encoded.len() - 3);
                assert_eq!(
                    Decoder::whole(&headers, cut, length),
                    Err(CodecError::BadEncoding),
                    "{coding}"
                );

                let mut decoder = Decoder::for_headers(&headers).unwrap().unwrap();
                let mut decoded = Vec::new();
                for byte in encoded.chunks(1) {
                    decoder
                        .push(byte, length, |part| decoded.extend_from_slice(part))
                        .unwrap();
                }
                assert!(decoder.finished && decoded == plain, "{coding}");
            }
        }
    }

    #[test]
    fn a_flushed_chunk_that_fills_the_buffer_exactly_is_no_error() {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Compression::fast());
        let mut decoder = Decoder::for_headers(&headers("gzip")).unwrap().unwrap();
        let mut decoded = 0;
        for _ in 0..2 {
            encoder
                .write_all(&[7; 16 * 1024])
                .and(encoder.flush())
                .unwrap();
            decoder
                .push(&std::mem::take(encoder.get_mut()), usize::MAX, |part| {
                    decoded += part.len();
                })
                .unwrap();
        }
        assert_eq!(decoded, 32 * 1024);
    }

    #[test]
    fn stacked_codings_are_not_guessed_at() {
        assert_eq!(
            Decoder::whole(&headers("gzip, br"), "x".into(), 9),
            Err(CodecError::UnknownEncoding)
        );
    }

    #[test]
    fn zstd_may_not_ask_for_a_larger_window_than_http_allows() {
        for (window_log, expected) in [(23, Ok("x".into())), (24, Err(CodecError::BadEncoding))] {
            let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
            encoder.window_log(window_log).unwrap();
            encoder.write_all(b"x").unwrap();
            // A flush writes the frame's header before the encoder knows how short the body is.
            encoder.flush().unwrap();
            let encoded = encoder.finish().unwrap().into();
            assert_eq!(Decoder::whole(&headers("zstd"), encoded, 9), expected);
        }
    }
}
