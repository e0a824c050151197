//! Reads and writes the lines of MCP's stdio transport.

use std::io;

use bytes::Bytes;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, BufWriter};
use tokio::sync::mpsc;

use crate::net::{MemoryBudget, Purpose};
use crate::upstream::Piped;

/// A line is over `limits.body`, or `limits.held` is used up.
#[derive(Debug, PartialEq)]
pub(super) struct LineTooLong;

pub(super) struct Line {
    /// It is held without its `\n`.
    pub(super) text: Bytes,
    has_end: bool,
}

impl Line {
    /// The line as it came, so that a program which is no MCP server gets every byte and no more.
    pub(super) fn unchanged(self) -> Piped {
        if self.has_end {
            Piped::Line(self.text)
        } else {
            Piped::Rest(self.text)
        }
    }
}

/// Gives the next line, or `None` at the end. A failed read is an end too.
pub(super) async fn read_line(
    source: &mut BufReader<impl AsyncRead + Unpin>,
    memory: &MemoryBudget,
) -> Result<Option<Line>, LineTooLong> {
    let mut line = memory.buffer(Purpose::Traffic);
    while let Ok(chunk @ [_, ..]) = source.fill_buf().await {
        let end = memchr::memchr(b'\n', chunk);
        let length = end.unwrap_or(chunk.len());
        line.extend(&chunk[..length]).map_err(|_| LineTooLong)?;
        source.consume(length + usize::from(end.is_some()));
        if end.is_some() {
            return Ok(Some(Line {
                text: line.freeze(),
                has_end: true,
            }));
        }
    }
    let text = line.freeze();
    Ok((!text.is_empty()).then_some(Line {
        text,
        has_end: false,
    }))
}

/// Writes each line whole, and closes the sink at `End` or when no sender is left.
pub(super) async fn write_lines(
    mut lines: mpsc::Receiver<Piped>,
    sink: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut sink = BufWriter::new(sink);
    while let Some(piped) = lines.recv().await {
        match piped {
            Piped::Line(line) => {
                sink.write_all(&line).await?;
                sink.write_all(b"\n").await?;
            }
            Piped::Rest(rest) => sink.write_all(&rest).await?,
            Piped::End => break,
        }
        sink.flush().await?;
    }
    sink.shutdown().await
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::prelude::*;

    use super::*;

    fn read_all(text: &[u8], chunk: usize, max: usize) -> Result<Vec<Bytes>, LineTooLong> {
        let memory = MemoryBudget::new(max, 1 << 20);
        let mut source = BufReader::with_capacity(chunk, text);
        let next_line = || read_line(&mut source, &memory).now_or_never()?.transpose();
        std::iter::from_fn(next_line)
            .map(|line| Ok(line?.text))
            .collect()
    }

    #[test]
    fn a_line_may_be_as_long_as_a_body_and_no_longer() {
        assert_eq!(read_all(b"1234\n5678", 3, 4).unwrap(), ["1234", "5678"]);
        assert_eq!(read_all(b"12345\n", 3, 4), Err(LineTooLong));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn lines_do_not_depend_on_chunks(text in "[a\r\né]{0,30}", chunk in 1..8_usize) {
            let expected: Vec<_> = text.split_terminator('\n').collect();
            prop_assert_eq!(read_all(text.as_bytes(), chunk, 100).unwrap(), expected);
        }
    }
}
