//! Tests of the crate's public API.

mod atomic_file;
mod streams;
mod threads;
