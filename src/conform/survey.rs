//! Runs cases against a subject, and groups the differences by cause.

use std::mem::discriminant;

use super::case::{Case, Reply, Standard};
use super::cause::{Cause, Traits};
use super::shrink::shrink;

/// A hang costs a full timeout, so only the first is shrunk, with at most this many more hangs.
const MAX_HANGS_PER_SHRINK: usize = 4;

/// The differences that have one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The cause.
    pub cause: Cause,
    /// The other traits that all its examples share. The bug may depend on them too.
    pub with: Vec<Cause>,
    /// Whether RFC 9309 requires the expected answer. If not, the behaviour is Google's own, or a
    /// choice that the RFC leaves open.
    pub required_by_rfc: bool,
    /// The number of failing cases.
    pub count: usize,
    /// Their distinct minimal forms, the smallest first, each with the subject's reply.
    pub examples: Vec<(Case, Reply)>,
}

/// A comparison in progress.
#[derive(Clone, Debug)]
pub struct Survey {
    standard: Standard,
    cases: usize,
    findings: Vec<Finding>,
}

impl Survey {
    /// Starts a comparison with `standard`.
    pub fn new(standard: Standard) -> Self {
        Self { standard, cases: 0, findings: Vec::new() }
    }

    /// Runs `case` on `subject`. If the reply is wrong, shrinks the case while `has_time` is true.
    pub fn test(
        &mut self,
        subject: &mut impl FnMut(&Case) -> Reply,
        case: Case,
        has_time: impl Fn() -> bool,
    ) {
        self.cases += 1;
        let standard = self.standard;
        let is_wrong = |case: &Case, reply: &Reply| *reply != Reply::Verdict(standard.allows(case));
        let mut reply = subject(&case);
        if !is_wrong(&case, &reply) {
            return;
        }

        let has_hung = self.findings.iter().any(|finding| finding.cause == Cause::Hang);
        let mut hangs = if has_hung && reply == Reply::Hung { MAX_HANGS_PER_SHRINK } else { 0 };
        let case = shrink(case, |candidate| {
            if hangs >= MAX_HANGS_PER_SHRINK || !has_time() {
                return None;
            }
            let next = subject(candidate);
            if next == Reply::Hung {
                hangs += 1;
            }
            let fails = discriminant(&next) == discriminant(&reply) && is_wrong(candidate, &next);
            if fails {
                reply = next;
            }
            Some(fails)
        });
        self.record(case, reply);
    }

    /// Records a minimal case under its cause.
    fn record(&mut self, case: Case, reply: Reply) {
        let cause = Cause::of(&case, &reply);
        let required_by_rfc = cause.is_specified_for(&case)
            && Standard::Rfc9309.allows(&case) == self.standard.allows(&case)
            && matches!(reply, Reply::Verdict(_));
        let index = self.findings.iter().position(|finding| {
            finding.cause == cause && finding.required_by_rfc == required_by_rfc
        });
        let traits: Vec<Cause> = Traits::of(&case).iter().filter(|&other| other != cause).collect();
        let finding = match index {
            Some(index) => &mut self.findings[index],
            None => {
                let (with, examples) = (traits.clone(), Vec::new());
                self.findings.push_mut(Finding { cause, with, required_by_rfc, count: 0, examples })
            }
        };
        finding.count += 1;
        finding.with.retain(|other| traits.contains(other));
        if finding.examples.iter().all(|(known, _)| *known != case) {
            let size = |case: &Case| case.robots.len() + case.url.len();
            let index = finding.examples.partition_point(|(known, _)| size(known) <= size(&case));
            finding.examples.insert(index, (case, reply));
        }
        self.findings.sort_by_key(|finding| (std::cmp::Reverse(finding.count), finding.cause));
    }

    /// How many cases were run, not counting those of the shrinker.
    pub fn cases(&self) -> usize {
        self.cases
    }

    /// The differences, the most frequent cause first.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}
