//! What [`parse_robotstxt`](super::parse_robotstxt) takes for a body.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

/// Any bytes or text, or a reference to a smart pointer to text. The `robotstxt` crate takes a
/// `&str`, to which those coerce, and a generic argument is not coerced.
///
/// `Kind` only keeps the two sets of implementations apart. The compiler infers it.
pub trait Body<Kind> {
    /// Its bytes.
    fn body_bytes(&self) -> &[u8];
}

impl<T: AsRef<[u8]>> Body<u8> for T {
    fn body_bytes(&self) -> &[u8] {
        self.as_ref()
    }
}

macro_rules! body_behind {
    ($($pointer:ty),+) => {$(
        impl Body<char> for &$pointer {
            fn body_bytes(&self) -> &[u8] {
                self.as_bytes()
            }
        }
    )+};
}

body_behind!(Cow<'_, str>, Box<str>, Rc<str>, Arc<str>, Box<String>, Rc<String>, Arc<String>);
