//! The C ABI. It translates, and holds no rule of its own.
//!
//! Every function has the same contract, which the top of include/maycrawl.h states: a pointer that
//! is not null is valid for its stated length, and a handle has not been freed.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod boundary;
mod events;
mod extensions;
mod lint;
mod names;
mod policy;
mod rules;

pub use boundary::*;
pub use events::*;
pub use extensions::*;
pub use lint::*;
pub use names::*;
pub use policy::*;
pub use rules::*;
