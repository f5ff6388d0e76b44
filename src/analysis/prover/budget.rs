//! Deterministic work limit for long-running analyses.

use std::cell::Cell;
use std::rc::Rc;

use crate::matcher::RuleTable;

/// The step budget of one job. A step costs about as much as testing one rule against one short
/// path, and the whole budget takes under a second. Steps are counted, not timed, so results are
/// the same on every machine.
pub const STEPS: usize = 30_000_000;

/// Each tested rule costs one extra step for every this many bytes of path.
const PATH_BYTES_PER_STEP: usize = 32;

/// The remaining steps. Clones share one counter.
#[derive(Clone)]
pub struct Budget(Rc<Cell<usize>>);

#[derive(Clone, Copy, Debug)]
pub struct OverBudget;

impl Default for Budget {
    fn default() -> Self {
        Self::new(STEPS)
    }
}

impl Budget {
    pub fn new(steps: usize) -> Self {
        Self(Rc::new(Cell::new(steps)))
    }

    /// Deducts `steps`. After an error, the budget stays exhausted.
    pub fn spend(&self, steps: usize) -> Result<(), OverBudget> {
        self.0.set(self.0.get().saturating_sub(steps));
        self.check()
    }

    /// Fails if no steps are left.
    pub fn check(&self) -> Result<(), OverBudget> {
        if self.is_spent() { Err(OverBudget) } else { Ok(()) }
    }

    /// Finds the rule that decides `path`, and deducts the cost of the search.
    pub fn find(&self, table: &RuleTable, path: &[u8]) -> Result<Option<usize>, OverBudget> {
        self.spend(1)?;
        let (winner, tries) = table.find_with_cost(path);
        self.spend(tries * (1 + path.len() / PATH_BYTES_PER_STEP))?;
        Ok(winner)
    }

    /// Runs `task` with half of the remaining steps, so that it cannot starve later tasks.
    pub fn with_half<T>(&self, task: impl FnOnce() -> T) -> T {
        let reserved = self.0.get() / 2;
        self.0.set(self.0.get() - reserved);
        let result = task();
        self.0.set(self.0.get() + reserved);
        result
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }
}
