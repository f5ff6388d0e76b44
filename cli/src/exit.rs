//! The exit status.

use std::process::ExitCode;

use maycrawl::Verdict;

/// In ascending order of precedence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// All allowed, clean or unchanged.
    #[default]
    Clean,
    /// Something disallowed, an error found, or a verdict changed.
    Found,
    Undecided,
    /// Bad usage or unreadable input.
    Failed,
    /// Interrupted by Ctrl-C; the output is incomplete.
    Interrupted,
}

impl Exit {
    pub fn found_if(found: bool) -> Self {
        if found { Self::Found } else { Self::Clean }
    }

    /// Replaces `self` with `other` if `other` has higher precedence.
    pub fn raise(&mut self, other: impl Into<Self>) {
        *self = other.into().max(*self);
    }

    /// Prints the error in `result`, if any, and raises the status, so that the run can continue.
    pub fn ok_or_report<T>(&mut self, result: anyhow::Result<T>) -> Option<T> {
        result.map_err(|error| self.raise(crate::messages::error(&error))).ok()
    }
}

/// Returned as an error, it ends a command early with this status and no message.
impl std::error::Error for Exit {}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the output was closed")
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Allowed => Self::Clean,
            Verdict::Disallowed => Self::Found,
            Verdict::Undecided => Self::Undecided,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Clean => 0,
            Exit::Found => 1,
            Exit::Failed => 2,
            Exit::Undecided => 3,
            Exit::Interrupted => 130,
        })
    }
}
