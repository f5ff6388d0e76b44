//! Proves each expectation, or finds a URL that breaks it.

use std::collections::HashMap;

use super::file::{Expectation, Expectations};
use crate::analysis::agent_index::AgentIndex;
use crate::analysis::prover::{Answer, Budget, Prover, STEPS};
use crate::engine::{Engine, Source, Verdict};
use crate::robots::Robots;
use crate::rules::Rules;
use crate::vocabulary::vocabulary;

/// Ten times the interactive budget, because a CI check tolerates more latency.
const BUDGET_STEPS: usize = 10 * STEPS;

vocabulary! {
    /// The result of testing one expectation.
    #[non_exhaustive]
    pub enum Status as "status" {
        /// It is proved for every URL of its shape.
        Met = "met",
        /// A URL has the other verdict.
        Unmet = "unmet",
        /// A URL has no verdict, or the proof went past its budget.
        Undecided = "undecided",
    }
}

/// One URL or shape of an expectation, for one agent.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The URL or shape, as written.
    pub shape: String,
    /// The agent that was tested.
    pub agent: String,
    /// Under which engine.
    pub engine: Engine,
    /// What was expected.
    pub expected: Verdict,
    /// Whether that holds.
    pub status: Status,
    /// A path that does not have the expected verdict.
    pub url: Option<String>,
    /// The line that decides that path, from 1.
    pub line: Option<u32>,
    /// The rule on that line.
    pub rule: Option<String>,
    /// Why, where no rule decides.
    pub detail: Option<String>,
}

impl Expectations {
    /// One outcome for each agent and each URL or shape, in the file's order.
    pub fn test(&self, robots: &Robots) -> Vec<Outcome> {
        let budget = Budget::new(BUDGET_STEPS);
        let mut indexes = HashMap::new();
        let mut outcomes = Vec::new();
        for expectation in &self.0 {
            let engine = expectation.engine;
            let index = indexes.entry(engine).or_insert_with(|| AgentIndex::new(robots, engine));
            // Most agents have the same rules as some other.
            let mut cache = HashMap::new();
            for agent in &expectation.agents {
                let audience =
                    index.audience(agent).expect("`Expectation::new` validates every agent");
                let shared = cache.entry(audience.key.clone()).or_insert_with(|| {
                    let steps = audience.lookup_steps + audience.compile_steps();
                    let rules = budget.spend(steps).ok().map(|()| index.rules(&audience));
                    expectation.test(robots, rules.as_ref(), &budget)
                });
                let own = |outcome: &Outcome| Outcome { agent: agent.clone(), ..outcome.clone() };
                outcomes.extend(shared.iter().map(own));
            }
        }
        outcomes
    }
}

impl Expectation {
    /// `rules` is `None` if the budget ran out before they were compiled.
    fn test(&self, robots: &Robots, rules: Option<&Rules>, budget: &Budget) -> Vec<Outcome> {
        let prover = Prover::within(budget);
        // Verdicts during an outage do not reflect the file's content.
        let outage =
            robots.whole_site_answer().filter(|&answer| answer != Source::UnavailableAllow);
        let outcomes = self.urls.iter().map(|(shape, expected)| {
            let undecided = |detail: String| Outcome {
                shape: shape.clone(),
                agent: String::new(),
                engine: self.engine,
                expected: *expected,
                status: Status::Undecided,
                url: None,
                line: None,
                rule: None,
                detail: Some(detail),
            };
            if let Some(answer) = outage {
                return undecided(format!("the file could not be read ({answer})"));
            }
            let unproved = undecided("it is neither proved nor refuted within the budget".into());
            let Some(rules) = rules else { return unproved };
            prove(&prover, rules, unproved)
        });
        outcomes.collect()
    }
}

fn prove<'r>(prover: &Prover<'r>, rules: &'r Rules, unproved: Outcome) -> Outcome {
    let is_allowed = unproved.expected == Verdict::Allowed;
    let opposite = if is_allowed { Verdict::Disallowed } else { Verdict::Allowed };
    let mut is_proved = true;
    for (verdict, status) in [(opposite, Status::Unmet), (Verdict::Undecided, Status::Undecided)] {
        match prover.find(&unproved.shape, &[(rules, verdict)]) {
            Ok(Answer::None) => {}
            Ok(Answer::Witness(path)) => {
                let decision = rules.decide_path(&path);
                let reason = match (decision.source(), decision.detail()) {
                    (Source::DefaultAllow, None) => "no rule matches".to_owned(),
                    (source, None) => source.to_string(),
                    (source, Some(detail)) => format!("{source}: {detail}"),
                };
                let rule = decision.rule().map(|rule| rule.to_string());
                let (line, detail) = (decision.line(), rule.is_none().then_some(reason));
                return Outcome { status, url: Some(path), line, rule, detail, ..unproved };
            }
            _ => is_proved = false,
        }
    }
    if is_proved { Outcome { status: Status::Met, detail: None, ..unproved } } else { unproved }
}
