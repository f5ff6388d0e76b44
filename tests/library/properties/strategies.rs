//! Inputs that shrink, and the runner of the property tests.
//!
//! A seed does not shrink, so a [`Generator`] only supplies raw material. A failing input then
//! loses every line and every probe that the failure can do without.

use std::fmt::{self, Debug};

use maycrawl::conform::Generator;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestCaseResult, TestRunner};

/// Runs `property` on the same `cases` inputs every time, and reports a failure once it is shrunk.
#[track_caller]
pub fn check<S: Strategy>(cases: u32, inputs: S, property: impl Fn(S::Value) -> TestCaseResult) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        // The default is slow in a debug build.
        rng_algorithm: RngAlgorithm::XorShift,
        failure_persistence: None,
        // The default grows with `cases`, and is too few for a test of a few large files.
        max_shrink_iters: 100_000,
        ..Config::default()
    };
    if let Err(failure) = TestRunner::new(config).run(&inputs, property) {
        panic!("{failure}");
    }
}

/// A file, which a failure shows as text.
#[derive(Clone)]
pub struct Body(pub Vec<u8>);

impl Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b\"{}\"", self.0.escape_ascii())
    }
}

/// The agents and URL of one check.
#[derive(Clone, Debug)]
pub struct Probe {
    pub agents: Vec<String>,
    pub url: String,
}

/// Generators of well-formed probes: one valid agent and an encoded URL.
pub fn well_formed() -> impl Strategy<Value = Generator> {
    any::<u64>().no_shrink().prop_map(Generator::new)
}

/// Generators that also give invalid agents, malformed URLs and stray bytes.
pub fn unruly() -> impl Strategy<Value = Generator> {
    any::<u64>().no_shrink().prop_map(Generator::unruly)
}

/// Unruly files whose groups have up to `rules` rules each.
pub fn unruly_files(rules: usize) -> impl Strategy<Value = Body> {
    unruly().prop_flat_map(move |mut generator| shrinking_by_lines(&generator.file(rules)))
}

/// Files whose groups have up to `rules` rules each, with `count` probes about each file.
pub fn probes_and_files(
    generators: impl Strategy<Value = Generator>,
    rules: usize,
    count: usize,
) -> impl Strategy<Value = (Vec<Probe>, Body)> {
    generators.prop_flat_map(move |mut generator| {
        let body = generator.file(rules);
        generate_probes(&body, &mut generator, count)
    })
}

/// `count` probes near the rules of `body`, and `body` itself. The probes shrink first, which
/// makes the many tries that shrink the file cheap.
pub fn generate_probes(
    body: &[u8],
    generator: &mut Generator,
    count: usize,
) -> impl Strategy<Value = (Vec<Probe>, Body)> + use<> {
    let cases = generator.cases_for(body, count).into_iter();
    let probes = cases.map(|case| Probe { agents: case.agents, url: case.url }).collect();
    (shrinking_by_items(probes), shrinking_by_lines(body))
}

fn shrinking_by_lines(body: &[u8]) -> impl Strategy<Value = Body> + use<> {
    let lines = body.split_inclusive(|byte| b"\r\n".contains(byte)).map(<[u8]>::to_vec).collect();
    shrinking_by_items(lines).prop_map(|lines| Body(lines.concat()))
}

/// All of `items` at first, and fewer as it shrinks.
fn shrinking_by_items<T: Clone + Debug>(items: Vec<T>) -> impl Strategy<Value = Vec<T>> {
    let true_until_shrunk = proptest::bool::weighted(1.0);
    vec(true_until_shrunk, items.len()).prop_map(move |keep| {
        let kept = items.iter().zip(keep).filter(|&(_, keep)| keep);
        kept.map(|(item, _)| item.clone()).collect()
    })
}
