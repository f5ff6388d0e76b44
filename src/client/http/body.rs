//! Reads a response body, and stops as soon as the decoded size exceeds the limit.

use reqwest::Response;

use super::error::FetchError;
use crate::policy::Evidence;
use crate::policy::content_encoding::{Body, BodySource, max_encoded_bytes};

const FIRST_DECODE_BYTES: usize = 1024;

/// Records the status, the headers and up to `size_limit` decoded bytes in `evidence`.
pub async fn read_response(
    mut response: Response,
    size_limit: usize,
    evidence: &mut Evidence,
) -> Result<(), FetchError> {
    let encodings = evidence.set_response(response.status().as_u16(), response.headers());
    if !response.status().is_success() {
        return Ok(());
    }
    let mut received = Vec::new();
    let mut decode_threshold = FIRST_DECODE_BYTES;
    loop {
        let chunk = response.chunk().await?;
        let is_complete = chunk.is_none();
        received.extend_from_slice(&chunk.unwrap_or_default());
        if !is_complete && received.len() < decode_threshold {
            continue;
        }
        let body = Body { bytes: (&received).into(), is_complete };
        let decoded = encodings.decode(body, size_limit, BodySource::Server);
        let is_within_limit = decoded.as_ref().is_ok_and(|body| body.bytes.len() <= size_limit);
        if is_complete || !is_within_limit || received.len() > max_encoded_bytes(size_limit) {
            evidence.set_decoded(decoded, size_limit);
            return Ok(());
        }
        decode_threshold = next_decode_threshold(received.len(), size_limit);
    }
}

/// Each attempt decodes from the start, so the threshold doubles to keep the total time linear.
/// It also stops just past each of the two limits, so that no more than necessary is downloaded.
fn next_decode_threshold(received_bytes: usize, size_limit: usize) -> usize {
    let limit =
        if received_bytes <= size_limit { size_limit } else { max_encoded_bytes(size_limit) };
    (2 * received_bytes).min(limit + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thresholds_double_and_stop_once_at_each_limit() {
        let thresholds = std::iter::successors(Some(100_000), |&received_bytes| {
            (received_bytes <= 576_000).then(|| next_decode_threshold(received_bytes, 512_000))
        });
        assert_eq!(thresholds.collect::<Vec<_>>(), [100_000, 200_000, 400_000, 512_001, 576_001]);
    }
}
