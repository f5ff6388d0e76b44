//! Google's matcher and parser API, quirks and all, on untouched input.
//!
//! This matcher expects a bare name and an already encoded URL, and silently gives wrong answers
//! for anything else. [`Robots`](crate::Robots) prepares both for you. The names are Google's in
//! snake case, so a user of the `robotstxt` crate switches by changing imports.
//!
//! ```
//! use maycrawl::google::Matcher;
//!
//! let body = "user-agent: FooBot\ndisallow: /\n";
//! let mut matcher = Matcher::default();
//! assert!(!matcher.one_agent_allowed_by_robots(body, "FooBot", "https://example.com/"));
//! assert_eq!(matcher.matching_line(), 2);
//! ```

mod body;
mod default_matcher;
mod events;
mod matcher;
mod report;

pub use body::Body;
pub use default_matcher::DefaultMatcher;
pub use events::{
    Directive, Event, LineMetadata, RobotsParseHandler, parse_events, parse_robotstxt,
};
pub(crate) use matcher::rules_of;
pub use matcher::{Matcher, get_path_params_query, rules};
pub use report::{ParsedLine, Report, TagName};
