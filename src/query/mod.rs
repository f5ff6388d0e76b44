//! [`Query`]: agents, engine and policy applied to a file. Every front end goes through it.

mod answers;
mod builder;
mod combined_decision;
mod compiler;
mod drop_in;
mod origin_groups;
mod scoped;

pub use answers::Answers;
pub use builder::{Query, QueryError, UnclearAgent};
pub use combined_decision::CombinedDecision;
pub use drop_in::DropIn;
pub use origin_groups::OriginGroups;
pub use scoped::ScopedDropIn;
