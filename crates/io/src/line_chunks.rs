//! Splits a stream into chunks of complete lines, in bounded memory.

use std::io::{self, Read};

use crate::decode::{BoxedReader, RetryOnInterrupt};

/// How many bytes to read for each chunk. A chunk always extends to at least one line.
#[derive(Clone, Copy, Debug)]
pub enum ChunkSize {
    /// Block until this many bytes have arrived.
    Fill(usize),
    /// One read of at most this many bytes, so that a slow pipe's lines are not delayed.
    SingleRead(usize),
}

/// One or more lines, each terminated by LF.
#[derive(Clone, Debug)]
pub struct LineChunk(Vec<u8>);

impl LineChunk {
    /// Every line, including blank ones, without its LF.
    #[inline]
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        memchr::memchr_iter(b'\n', &self.0)
            .map(move |end| &self.0[std::mem::replace(&mut start, end + 1)..end])
    }

    /// The lines with their terminators.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

/// An iterator of [`LineChunk`]s. A missing final LF is added.
///
/// An error is the last item. It follows all complete lines; the incomplete line is discarded.
pub struct LineChunks<'a> {
    /// `None` after the end of input or an error.
    input: Option<RetryOnInterrupt<BoxedReader<'a>>>,
    chunk_size: ChunkSize,
    max_line_bytes: usize,
    incomplete_line: Vec<u8>,
    pending_error: Option<io::Error>,
}

impl<'a> LineChunks<'a> {
    /// A line longer than `max_line_bytes` may lose bytes after its first `max_line_bytes + 1`.
    /// Callers must detect such a line by its length, and truncate or reject it.
    pub fn new(input: BoxedReader<'a>, chunk_size: ChunkSize, max_line_bytes: usize) -> Self {
        let input = Some(RetryOnInterrupt(input));
        Self { input, chunk_size, max_line_bytes, incomplete_line: Vec::new(), pending_error: None }
    }
}

impl Iterator for LineChunks<'_> {
    type Item = io::Result<LineChunk>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut bytes = std::mem::take(&mut self.incomplete_line);
        while let Some(input) = &mut self.input {
            let start = bytes.len();
            match append_block(input, self.chunk_size, &mut bytes) {
                Ok(true) => {}
                Ok(false) => {
                    self.input = None;
                    bytes.extend(bytes.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
                }
                Err(error) => (self.input, self.pending_error) = (None, Some(error)),
            }
            if let Some(offset) = memchr::memrchr(b'\n', &bytes[start..]) {
                self.incomplete_line = bytes.split_off(start + offset + 1);
                return Some(Ok(LineChunk(bytes)));
            }
            bytes.truncate(self.max_line_bytes.saturating_add(1));
        }
        self.pending_error.take().map(Err)
    }
}

/// Returns `false` at the end of input.
fn append_block(input: &mut impl Read, size: ChunkSize, bytes: &mut Vec<u8>) -> io::Result<bool> {
    match size {
        ChunkSize::Fill(size) => {
            bytes.reserve(size);
            Ok(input.take(size as u64).read_to_end(bytes)? == size)
        }
        ChunkSize::SingleRead(size) => {
            let start = bytes.len();
            bytes.resize(start + size, 0);
            let result = input.read(&mut bytes[start..]);
            bytes.truncate(start + result.as_ref().unwrap_or(&0));
            Ok(result? > 0)
        }
    }
}
