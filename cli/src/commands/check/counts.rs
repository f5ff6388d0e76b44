//! Counts rows by outcome, for the summary and the exit status.

use maycrawl::{Source, Verdict};

use crate::exit::Exit;
use crate::messages;

#[derive(Clone, Default)]
pub struct VerdictCounts {
    by_source: [u64; Source::ALL.len()],
    pub exit: Exit,
}

impl VerdictCounts {
    #[inline]
    pub fn record(&mut self, source: Source) {
        self.by_source[source as usize] += 1;
    }

    pub fn add(&mut self, other: &Self) {
        self.by_source.iter_mut().zip(other.by_source).for_each(|(sum, count)| *sum += count);
    }

    pub fn compute_status(&self) -> Exit {
        let seen = Source::ALL.iter().zip(self.by_source).filter(|&(_, count)| count > 0);
        seen.map(|(source, _)| source.verdict().into()).fold(self.exit, Ord::max)
    }

    /// Prints the summary if there are several rows, and returns the exit status.
    pub fn print_summary(self) -> Exit {
        let mut parts = Vec::new();
        for &verdict in Verdict::ALL {
            let counts = Source::ALL.iter().copied().zip(self.by_source);
            let counts = counts.filter(|&(source, count)| count > 0 && source.verdict() == verdict);
            let mut causes: Vec<_> = counts.collect();
            let total = causes.iter().map(|(_, count)| count).sum();
            causes.retain(|(source, _)| {
                !matches!(source, Source::RuleAllow | Source::RuleDisallow | Source::DefaultAllow)
            });
            parts.push(messages::format_verdict_total(verdict, total, &causes));
        }
        if self.by_source.iter().sum::<u64>() > 1 {
            messages::note(parts.join(", "));
        }
        self.compute_status()
    }
}
