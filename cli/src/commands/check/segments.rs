//! Groups a list's batches into segments. The origins of one segment are fetched concurrently.

use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use anyhow::Result;
use maycrawl_io::BackgroundIter;

use crate::interrupt;
use crate::list::{Batch, Batches};

/// The approximate limit for a segment's URLs and output rows, which bounds memory.
const MAX_SEGMENT_BYTES: usize = 128 << 20;
const ESTIMATED_ROW_BYTES: usize = 400;
/// A producer that is idle for this long may be waiting for its results.
const STREAM_IDLE_TIMEOUT: Duration = Duration::from_millis(2);
const INTERRUPT_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct Segments {
    batches: BackgroundIter<Result<Batch>>,
    is_stream: bool,
    rows_per_url: usize,
}

impl Segments {
    pub fn new(batches: Batches, is_stream: bool, rows_per_url: usize) -> Self {
        Self { batches: BackgroundIter::spawn(batches), is_stream, rows_per_url }
    }
}

impl Iterator for Segments {
    type Item = Vec<Result<Batch>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut segment, mut byte_count) = (Vec::new(), 0);
        while byte_count < MAX_SEGMENT_BYTES {
            let flush_when_idle = self.is_stream && !segment.is_empty();
            let timeout =
                if flush_when_idle { STREAM_IDLE_TIMEOUT } else { INTERRUPT_POLL_INTERVAL };
            match self.batches.next_timeout(timeout) {
                _ if interrupt::is_requested() => return None,
                Ok(batch) => {
                    let size = |batch: &Batch| {
                        batch.byte_count() + batch.iter().len() * ESTIMATED_ROW_BYTES
                    };
                    byte_count += batch.as_ref().map_or(0, size) * self.rows_per_url;
                    segment.push(batch);
                }
                Err(RecvTimeoutError::Timeout) if !flush_when_idle => {}
                Err(_) => break,
            }
        }
        (!segment.is_empty()).then_some(segment)
    }
}
