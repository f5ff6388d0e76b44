//! The unusual features that a generated file may have.
//!
//! Each file has only a few, so that one bug in a subject does not mask another.

use fastrand::Rng;

use super::random::{one_in, pick};

#[derive(Clone, Copy)]
pub enum Quirk {
    ByteOrderMark,
    Nul,
    LineEnds,
    LongLine,
    Typos,
    MissingColon,
    Comments,
    Spacing,
    LetterCase,
    IndexPages,
    Escapes,
    Wildcards,
    Anchors,
    Queries,
    EmptyRules,
    PatternPrefixes,
    NameVariants,
    OtherRecords,
    Junk,
}

const COUNT: u32 = Quirk::Junk as u32 + 1;
/// These get extra weight, because matching has more failure modes than any parsing step.
const OF_MATCHING: [Quirk; 5] =
    [Quirk::Wildcards, Quirk::Anchors, Quirk::Escapes, Quirk::Queries, Quirk::IndexPages];

/// A set, with a bit for each quirk.
#[derive(Clone, Copy)]
pub struct Quirks(u32);

fn bit(quirk: Quirk) -> u32 {
    1 << quirk as u32
}

impl Quirks {
    /// Usually a pair, since many bugs appear only when two features interact.
    pub fn few(rng: &mut Rng) -> Self {
        let mut bits = 0;
        for _ in 0..pick(rng, &[1, 2, 2, 2, 3, 4]) {
            bits |=
                if one_in(rng, 3) { bit(pick(rng, &OF_MATCHING)) } else { 1 << rng.u32(..COUNT) };
        }
        // A subject that rewrites `**` or `$` would shift the truncation point of a long line, and
        // the bug would be misattributed to long lines.
        if bits & bit(Quirk::LongLine) != 0 {
            bits &= !(bit(Quirk::Wildcards) | bit(Quirk::Anchors));
        }
        Self(bits)
    }

    /// Each quirk with probability 1/4.
    pub fn many(rng: &mut Rng) -> Self {
        Self(rng.u32(..) & rng.u32(..))
    }

    pub fn has(self, quirk: Quirk) -> bool {
        self.0 & bit(quirk) != 0
    }
}
