//! JavaScript's strings as UTF-8, which is much of the cost of a call.

use std::cell::Cell;

use napi::bindgen_prelude::{FromNapiValue, Result, sys};
use napi::check_status;

/// Enough for a batch of URLs, and for nearly every file.
const BUFFER_BYTES: usize = 256 << 10;
/// V8 writes whole characters and then a NUL, so a truncated string leaves fewer bytes unused.
const TRUNCATION_MARGIN_BYTES: usize = 5;

thread_local! {
    static REUSABLE_BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// A string argument. `String` has V8 walk each string twice and allocates; this walks it once,
/// into a buffer that the next call uses again.
pub struct Text {
    buffer: Vec<u8>,
    length: usize,
}

impl Text {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}

impl FromNapiValue for Text {
    #[inline]
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        let mut text = Self { buffer: REUSABLE_BUFFER.take(), length: 0 };
        text.buffer.resize(BUFFER_BYTES, 0);
        let start = text.buffer.as_mut_ptr().cast();
        // SAFETY: the caller guarantees that `env` and `value` are valid; the buffer has that size.
        let status = unsafe {
            sys::napi_get_value_string_utf8(env, value, start, BUFFER_BYTES, &mut text.length)
        };
        check_status!(status, "expected a string")?;
        if text.length + TRUNCATION_MARGIN_BYTES > BUFFER_BYTES {
            // SAFETY: as above.
            let buffer = unsafe { String::from_napi_value(env, value) }?.into_bytes();
            return Ok(Self { length: buffer.len(), buffer });
        }
        Ok(text)
    }
}

impl Drop for Text {
    #[inline]
    fn drop(&mut self) {
        if self.buffer.len() == BUFFER_BYTES {
            REUSABLE_BUFFER.set(std::mem::take(&mut self.buffer));
        }
    }
}
