//! What every call shares: result codes, strings, handles, and panic handling.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Goes up when a change breaks programs that were built against this header.
pub const MAYCRAWL_ABI_VERSION: u32 = 2;

/// How a call went. The numbers never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum MAYCRAWL_RESULT {
    Ok = 0,
    NullPointer = 1,
    NotUtf8 = 2,
    EmptyAgent = 3,
    UnclearAgent = 4,
    InvalidUrl = 5,
    OutOfRange = 6,
    BufferTooSmall = 7,
    Internal = 8,
}

pub(crate) type CResult<T = ()> = Result<T, MAYCRAWL_RESULT>;

/// An out-parameter, or null.
pub(crate) type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// Bytes, with no NUL needed or promised at their end.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct maycrawl_str {
    pub data: *const c_char,
    pub len: usize,
}

/// The `MAYCRAWL_ABI_VERSION` of the library that is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn maycrawl_abi_version() -> u32 {
    MAYCRAWL_ABI_VERSION
}

/// What a `MAYCRAWL_RESULT` means: static text with a NUL at its end.
#[unsafe(no_mangle)]
pub extern "C" fn maycrawl_result_message(result: u32) -> *const c_char {
    let message = match result {
        0 => c"no error",
        1 => c"a pointer is null; only an empty string or list may have a null pointer",
        2 => c"an agent or a header's name is not UTF-8",
        3 => c"the agent is empty; pass the crawler's name, such as FooBot, or *",
        4 => c"cannot tell which crawler the agent names; pass one name, such as FooBot, or *",
        5 => c"the URL is not an absolute http or https URL",
        6 => c"an index, a length, a time or an enum's value is out of range",
        7 => c"the buffer is too small; the length that is needed has been written",
        8 => c"maycrawl has a bug; please report the input",
        _ => c"unknown result code",
    };
    message.as_ptr()
}

impl From<maycrawl::AgentError> for MAYCRAWL_RESULT {
    fn from(error: maycrawl::AgentError) -> Self {
        if error == maycrawl::AgentError::Empty { Self::EmptyAgent } else { Self::UnclearAgent }
    }
}

impl From<maycrawl::QueryError> for MAYCRAWL_RESULT {
    fn from(error: maycrawl::QueryError) -> Self {
        match error {
            maycrawl::QueryError::Agent(error) => error.into(),
            _ => Self::OutOfRange,
        }
    }
}

impl<T: AsRef<[u8]> + ?Sized> From<&T> for maycrawl_str {
    #[inline]
    fn from(text: &T) -> Self {
        let bytes = text.as_ref();
        // C may read through the pointer of an empty string, which Rust leaves dangling.
        Self {
            data: if bytes.is_empty() { c"".as_ptr() } else { bytes.as_ptr().cast() },
            len: bytes.len(),
        }
    }
}

impl maycrawl_str {
    #[inline]
    pub(crate) unsafe fn bytes<'a>(self) -> CResult<&'a [u8]> {
        unsafe { slice(self.data.cast(), self.len) }
    }

    pub(crate) unsafe fn text<'a>(self) -> CResult<&'a str> {
        str::from_utf8(unsafe { self.bytes() }?).map_err(|_| MAYCRAWL_RESULT::NotUtf8)
    }
}

#[inline]
pub(crate) unsafe fn slice<'a, T>(data: *const T, len: usize) -> CResult<&'a [T]> {
    match (data.is_null(), len) {
        (_, 0) => Ok(&[]),
        (true, _) => Err(MAYCRAWL_RESULT::NullPointer),
        _ if len > isize::MAX as usize / size_of::<T>() => Err(MAYCRAWL_RESULT::OutOfRange),
        _ => Ok(unsafe { std::slice::from_raw_parts(data, len) }),
    }
}

pub(crate) unsafe fn texts<'a>(list: *const maycrawl_str, count: usize) -> CResult<Vec<&'a str>> {
    unsafe { slice(list, count)?.iter().map(|item| item.text()).collect() }
}

#[inline]
pub(crate) fn require_non_null<T>(pointer: Option<T>) -> CResult<T> {
    pointer.ok_or(MAYCRAWL_RESULT::NullPointer)
}

pub(crate) fn get_checked<T>(list: &[T], index: impl TryInto<usize>) -> CResult<&T> {
    index.try_into().ok().and_then(|index| list.get(index)).ok_or(MAYCRAWL_RESULT::OutOfRange)
}

/// Runs a call's body, and turns a panic into a code.
#[inline(always)]
pub(crate) fn catch_panic(body: impl FnOnce() -> CResult) -> MAYCRAWL_RESULT {
    catch_unwind(AssertUnwindSafe(body))
        .unwrap_or(Err(MAYCRAWL_RESULT::Internal))
        .err()
        .unwrap_or(MAYCRAWL_RESULT::Ok)
}

/// Runs `body`, and writes its value to `out`.
#[inline(always)]
pub(crate) fn return_value<T>(
    out: Out<'_, T>,
    body: impl FnOnce() -> CResult<T>,
) -> MAYCRAWL_RESULT {
    catch_panic(|| {
        require_non_null(out)?.write(body()?);
        Ok(())
    })
}

/// Runs `body`, and writes a new handle to `out`, or null on an error.
pub(crate) fn return_handle<T>(
    out: Out<'_, Option<Box<T>>>,
    body: impl FnOnce() -> CResult<T>,
) -> MAYCRAWL_RESULT {
    catch_panic(|| {
        let out = require_non_null(out)?.write(None);
        *out = Some(Box::new(body()?));
        Ok(())
    })
}
