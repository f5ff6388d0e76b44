//! Diffs the sitemaps, delays and AI-use preferences of two files.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::analysis::agent_index::Audience;
use crate::analysis::prover::{Budget, OverBudget};
use crate::robots::Robots;
use crate::rules::extensions::strictness;
use crate::syntax::extension::{Kind, Record, Value, preference_scope};

/// Cost of comparing or copying one value, in [`Budget`] steps.
const STEPS_PER_VALUE: usize = 100;

/// Something other than a verdict that changes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RecordChange {
    /// The affected agent; `None` for a sitemap.
    pub agent: Option<String>,
    /// `Sitemap`, `delay`, or a preference with any path: `Content-Signal /blog/ ai-train`.
    pub subject: String,
    /// What the old file states, if anything.
    pub old: Option<Stated>,
    /// What the new file states, if anything.
    pub new: Option<Stated>,
}

/// A record's value and line number.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Stated {
    /// A URL, a number of seconds or a preference.
    pub value: String,
    /// Its line, from 1.
    pub line: u32,
}

pub struct RecordComparer {
    /// Of the old file and the new.
    records: [Vec<Record>; 2],
    /// Changes, keyed by the line numbers of an agent's records in each file.
    cache: HashMap<[Vec<u32>; 2], Vec<RecordChange>>,
    pub changes: Vec<RecordChange>,
}

impl RecordComparer {
    pub fn new(old: &Robots, new: &Robots) -> Self {
        let records = [old, new].map(|file| file.records().collect::<Vec<_>>());
        let [old, new] = records.each_ref().map(|records| collect_sitemaps(records));
        let mut changes = diff_values(old, new);
        changes.iter_mut().for_each(|change| change.subject = Kind::Sitemap.to_string());
        Self { records, cache: HashMap::new(), changes }
    }

    pub fn compare(
        &mut self,
        old: &Audience<'_>,
        new: &Audience<'_>,
        budget: &Budget,
    ) -> Result<(), OverBudget> {
        let [old_records, new_records] = &self.records;
        let applicable = [old.records(old_records, budget)?, new.records(new_records, budget)?];
        let lines =
            applicable.each_ref().map(|values| values.iter().map(|record| record.line).collect());
        if !self.cache.contains_key(&lines) {
            let [old, new] = applicable.map(|records| collect_agent_values(&records, budget));
            self.cache.insert(lines.clone(), diff_values(old?, new?));
        }
        for change in &self.cache[&lines] {
            budget.spend(STEPS_PER_VALUE * 4 + change.subject.len() + old.agent.len())?;
            self.changes.push(RecordChange { agent: Some(old.agent.to_owned()), ..change.clone() });
        }
        Ok(())
    }
}

type BySubject = BTreeMap<String, Stated>;

fn collect_sitemaps(records: &[Record]) -> BySubject {
    let urls = records.iter().filter_map(|record| match (record.kind, &record.value) {
        (Kind::Sitemap, Some(Value::Url(url))) => {
            Some((url.to_string(), Stated { value: url.to_string(), line: record.line }))
        }
        _ => None,
    });
    urls.collect()
}

fn collect_agent_values(records: &[&Record], budget: &Budget) -> Result<BySubject, OverBudget> {
    let mut values = BySubject::new();
    let delays =
        records.iter().filter_map(|record| Some((record.value.as_ref()?.delay()?, record.line)));
    if let Some((delay, line)) = delays.max() {
        values.insert("delay".into(), Stated { value: delay.as_secs_f64().to_string(), line });
    }
    for record in records {
        if !matches!(record.kind, Kind::ContentSignal | Kind::ContentUsage) {
            continue;
        }
        let (scope, _) = preference_scope(&record.raw);
        // A line with no valid preference still overrides one with a wider scope.
        let pairs = match &record.value {
            Some(Value::Preferences { stated, .. }) if !stated.is_empty() => {
                stated.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect()
            }
            Some(_) => vec![("", "no known key")],
            None => vec![("", "unreadable")],
        };
        for (key, value) in pairs {
            budget.spend(STEPS_PER_VALUE + scope.len() + key.len())?;
            let mut words = vec![record.kind.as_str(), scope, key];
            words.retain(|word| !word.is_empty());
            let stated = Stated { value: value.to_owned(), line: record.line };
            let kept = values.entry(words.join(" ")).or_insert_with(|| stated.clone());
            if strictness(value) > strictness(&kept.value) {
                *kept = stated;
            }
        }
    }
    Ok(values)
}

fn diff_values(mut old: BySubject, mut new: BySubject) -> Vec<RecordChange> {
    let subjects: BTreeSet<String> = old.keys().chain(new.keys()).cloned().collect();
    let changes = subjects.into_iter().map(|subject| RecordChange {
        agent: None,
        old: old.remove(&subject),
        new: new.remove(&subject),
        subject,
    });
    let value = |stated: &Option<Stated>| stated.as_ref().map(|stated| stated.value.clone());
    changes.filter(|change| value(&change.old) != value(&change.new)).collect()
}
