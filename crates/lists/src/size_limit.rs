//! A reader with a size limit.

use std::io::{self, Read};

use maycrawl_io::BoxedReader;

/// Unlike [`Read::take`], this fails instead of truncating once `input` exceeds `max_bytes`.
pub fn limit_size(input: BoxedReader<'_>, max_bytes: u64) -> BoxedReader<'_> {
    Box::new(SizeLimit { input, max_bytes, total_bytes: 0 })
}

struct SizeLimit<'a> {
    input: BoxedReader<'a>,
    max_bytes: u64,
    total_bytes: u64,
}

impl Read for SizeLimit<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.input.read(buffer)?;
        self.total_bytes += byte_count as u64;
        if self.total_bytes > self.max_bytes {
            let message = format!("the input exceeds {} MiB", self.max_bytes >> 20);
            return Err(io::Error::other(message));
        }
        Ok(byte_count)
    }
}
