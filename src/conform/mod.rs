//! Finds where another implementation differs, shrinks each difference and names its cause.
//!
//! ```
//! use maycrawl::conform::{Case, Cause, Generator, Reply, Standard, Survey};
//!
//! // A subject that knows no wildcards.
//! let mut subject = |case: &Case| {
//!     let body = case.robots.iter().enumerate().map(|(at, &byte)| match byte {
//!         b'*' if at > 0 && case.robots[at - 1] == b'/' => b'!',
//!         _ => byte,
//!     });
//!     Reply::Verdict(Standard::Google.allows(&Case { robots: body.collect(), ..case.clone() }))
//! };
//! let mut survey = Survey::new(Standard::Google);
//! for case in Generator::new(1).take(300) {
//!     survey.test(&mut subject, case, || true);
//! }
//! assert_eq!(survey.findings()[0].cause, Cause::Wildcards);
//! ```

mod case;
mod cause;
mod competing_rule;
mod fixtures;
mod generator;
mod paths;
mod placeholders;
mod quirks;
mod random;
mod shrink;
mod survey;
mod writer;

pub use case::{Case, Reply, Standard};
pub use cause::Cause;
pub use generator::Generator;
pub use survey::{Finding, Survey};
