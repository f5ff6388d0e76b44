//! Writes the rows of `check` and tracks its exit status.

use std::io::Write;

use anyhow::Result;

use super::counts::VerdictCounts;
use crate::messages;

pub struct Output {
    out: Box<dyn Write>,
    /// Deferred until the first rows, so that a run that fails at startup prints no data.
    header: String,
    pub counts: VerdictCounts,
}

impl Output {
    pub fn new(header: String) -> Self {
        Self { out: Box::new(messages::stdout()), header, counts: VerdictCounts::default() }
    }

    /// Count `rows` in `counts` first: if standard output is closed, this returns its status as an
    /// error.
    pub fn write(&mut self, rows: &[u8]) -> Result<()> {
        self.out.write_all(std::mem::take(&mut self.header).as_bytes())?;
        self.out.write_all(rows)?;
        self.out.flush()?;
        if messages::is_output_closed() { Err(self.counts.compute_status().into()) } else { Ok(()) }
    }

    /// Counts some rows and writes them.
    pub fn add(&mut self, (rows, counts): (Vec<u8>, VerdictCounts)) -> Result<()> {
        self.counts.add(&counts);
        if rows.is_empty() { Ok(()) } else { self.write(&rows) }
    }
}
