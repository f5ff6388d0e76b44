//! Neutral text that the shrinker substitutes for unusual text. It never counts as a cause.

/// A name that has nothing in common with any agent's.
pub const PLACEHOLDER_AGENT: &str = "Other";
/// A record that no crawler knows.
pub const PLACEHOLDER_RECORD: &str = "Foo: a";
