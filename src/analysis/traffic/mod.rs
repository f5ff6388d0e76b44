//! Checks the requests in an access log against a robots.txt.

pub mod compliance;
pub mod visitors;
