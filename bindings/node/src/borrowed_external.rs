//! A low-overhead handle argument, for calls that are made once per URL.

use napi::bindgen_prelude::{Error, External, FromNapiValue, Result, Status, sys};
use napi::check_status;

/// Borrows an [`External`]'s value until the call returns. `&External` also maintains a borrow
/// count, which costs as much as deciding a URL. No handle here is ever borrowed mutably.
pub struct BorrowedExternal<'call, T>(&'call T);

impl<T: 'static> FromNapiValue for BorrowedExternal<'_, T> {
    #[inline]
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        let mut pointer = std::ptr::null_mut();
        // SAFETY: the caller guarantees that `env` and `value` are valid.
        check_status!(unsafe { sys::napi_get_value_external(env, value, &mut pointer) })?;
        // SAFETY: this checks the pointer and its type, and an argument lives until its call returns.
        let value = unsafe { External::<T>::inner_from_raw(pointer) };
        value.map(Self).ok_or_else(|| Error::new(Status::InvalidArg, "wrong handle type"))
    }
}

impl<T> std::ops::Deref for BorrowedExternal<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0
    }
}
