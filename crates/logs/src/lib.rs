//! Parses access logs: the combined format, and JSON from nginx, Caddy and Cloudflare Logpush.
//!
//! ```
//! let log = r#"192.0.2.1 - - [02/Jan/2027:10:00:00 +0000] "GET /a HTTP/1.1" 200 5 "-" "FooBot/1""#;
//! for chunk in maycrawl_logs::read_chunks(Box::new(log.as_bytes()))? {
//!     for line in chunk?.lines() {
//!         let request = maycrawl_logs::Request::parse(line).expect("the line is valid");
//!         assert_eq!((&*request.target, &*request.user_agent), (&b"/a"[..], &b"FooBot/1"[..]));
//!     }
//! }
//! # Ok::<(), std::io::Error>(())
//! ```

#![warn(missing_docs)]

mod combined;
mod json;
mod request;

use std::io;

use maycrawl_io::{BoxedReader, ChunkSize, FileSignature, LineChunks};
pub use request::Request;

const CHUNK_BYTES: usize = 512 << 10;
const MAX_LINE_BYTES: usize = 1 << 20;

/// Streams a plain or gzipped log as chunks of lines that can be parsed in parallel.
///
/// # Errors
///
/// If the first read fails, or `input` is a zip archive or a workbook.
pub fn read_chunks(input: BoxedReader<'_>) -> io::Result<LineChunks<'_>> {
    let (FileSignature::Gzip | FileSignature::Unknown, input) = maycrawl_io::decompress(input)?
    else {
        let message = "zip archives and workbooks are not supported; pass a plain or gzipped log";
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    };
    let text = maycrawl_io::normalize_newlines(maycrawl_io::decode_utf8(input));
    Ok(LineChunks::new(text, ChunkSize::Fill(CHUNK_BYTES), MAX_LINE_BYTES))
}

impl<'a> Request<'a> {
    /// Detects the format of each line separately. Returns `None` if `line` is in no supported
    /// format or exceeds 1 MiB.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        match line.trim_ascii() {
            _ if line.len() > MAX_LINE_BYTES => None,
            line @ [b'{', ..] => json::parse(line),
            line => combined::parse(line),
        }
    }
}
