//! What must stay allowed and disallowed, proved for every URL of a shape.
//!
//! ```
//! use maycrawl::Robots;
//! use maycrawl::expectations::{Expectations, Status};
//!
//! let expectations: Expectations = r#"
//!     [[expect]]
//!     agents = ["Googlebot"]
//!     allowed = ["/", "/products/*"]
//! "#
//! .parse()?;
//! let outcomes = expectations.test(&Robots::parse("User-agent: *\nDisallow: /*?sort="));
//! assert_eq!(outcomes[0].status, Status::Met);
//! assert_eq!(outcomes[1].status, Status::Unmet);
//! assert_eq!(outcomes[1].url.as_deref(), Some("/products/x?sort="));
//! # Ok::<(), maycrawl::expectations::ExpectationsError>(())
//! ```

mod file;
mod outcome;

pub use file::{Expectations, ExpectationsError};
pub use outcome::{Outcome, Status};
