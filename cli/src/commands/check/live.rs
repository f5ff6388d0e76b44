//! Checks each URL against its own site's robots.txt.

use std::ops::Range;

use anyhow::Result;
use maycrawl::lint::Code;
use maycrawl::{Answers, Checker, Decision, Engine, OriginGroups, Query, Robots};

use super::CheckInput;
use super::counts::VerdictCounts;
use super::output::Output;
use super::rows::{Basis, Rows};
use super::segments::Segments;
use crate::exit::Exit;
use crate::list::{Batch, with_scheme};
use crate::source::Source;
use crate::{interrupt, messages, network};

const MAX_WARNINGS: usize = 10;

#[derive(Clone, Copy)]
struct IndexedUrl<'a> {
    /// The position in the segment.
    index: usize,
    input_url: &'a [u8],
    batch: &'a Batch,
    batch_index: usize,
}

/// An origin's formatted rows. Nothing else is retained, so its file and rules are freed early.
#[derive(Default)]
struct OriginOutput {
    text: Vec<u8>,
    /// Each URL's index in the segment, and the range of its rows in `text`.
    spans: Vec<(usize, Range<usize>)>,
    counts: VerdictCounts,
    /// A problem that affects the whole file, such as an HTML body.
    warning: Option<String>,
}

struct LiveCheck<'a> {
    rows: &'a Rows,
    queries: &'a [Query],
    checker: Checker,
}

pub fn check(input: CheckInput<'_>, output: &mut Output) -> Result<()> {
    let CheckInput { args, queries, rows, argument_urls, batches } = input;
    let check =
        LiveCheck { rows, queries, checker: args.network.checker()?.fetching_for(&queries[0])? };
    interrupt::install_handler();
    check.check_urls(&[argument_urls], true, output)?;

    let is_stream = args.list.lists.contains(&Source::Stdin);
    for segment in Segments::new(batches, is_stream, rows.count_per_url()) {
        let batches =
            segment.into_iter().filter_map(|batch| output.counts.exit.ok_or_report(batch));
        let batches: Vec<Batch> = batches.collect();
        if is_stream {
            network::advance_clock();
        }
        check.check_urls(&batches, false, output)?;
        args.network.warn_about_cache();
    }
    if interrupt::is_requested() {
        messages::warning("interrupted; unfinished URLs have no row");
        output.counts.exit.raise(Exit::Interrupted);
    }
    Ok(())
}

impl LiveCheck<'_> {
    fn check_urls(&self, batches: &[Batch], is_trusted: bool, output: &mut Output) -> Result<()> {
        let mut invalid = OriginOutput::default();
        let mut groups = OriginGroups::<Vec<IndexedUrl<'_>>>::default();
        let urls =
            batches.iter().flat_map(|batch| batch.iter().enumerate().map(move |url| (batch, url)));
        for (index, (batch, (batch_index, input_url))) in urls.enumerate() {
            let item = IndexedUrl { index, input_url, batch, batch_index };
            let url = with_scheme(input_url);
            match maycrawl::validate_url(&*url).and_then(|()| groups.get_or_insert_default(&*url)) {
                Ok(group) => group.push(item),
                Err(error) => {
                    let decisions = (0..self.rows.count_per_url()).map(|_| (error.into(), None));
                    invalid.add(self.rows, item, decisions);
                }
            }
        }

        let origins = Vec::from_iter(groups);
        let tasks =
            origins.iter().map(|(origin, urls)| self.check_origin(origin, urls, is_trusted));
        let results = network::run_site_tasks(&self.checker, tasks);
        let mut results = results.into_iter().collect::<Result<Vec<_>>>()?;
        results.push(invalid);
        print_results(&results, output)
    }

    async fn check_origin(
        &self,
        origin: &str,
        urls: &[IndexedUrl<'_>],
        is_trusted: bool,
    ) -> Result<OriginOutput> {
        // A URL on the command line exempts its origin from SSRF protection, for this fetch only.
        let checker = if is_trusted { &self.checker.trusting(origin)? } else { &self.checker };
        let mut answers = Vec::new();
        for query in self.queries {
            answers.push(checker.ask(query, origin).await?);
        }

        let warning = find_file_warning(&answers, self.queries[0].engine());
        let mut result = OriginOutput { warning, ..OriginOutput::default() };
        let bases = Basis::list_in_row_order(&answers);
        for &item in urls {
            let url = with_scheme(item.input_url);
            let decisions = bases.iter().map(|&basis| (basis.rules.decide(&*url), Some(basis)));
            result.add(self.rows, item, decisions);
        }
        Ok(result)
    }
}

impl OriginOutput {
    fn add<'a>(
        &mut self,
        rows: &Rows,
        IndexedUrl { index, input_url, batch, batch_index }: IndexedUrl<'_>,
        decisions: impl Iterator<Item = (Decision<'a>, Option<Basis<'a>>)>,
    ) {
        let start = self.text.len();
        for (row_index, (decision, basis)) in decisions.enumerate() {
            self.counts.record(decision.source());
            rows.write(&mut self.text, input_url, row_index, &decision, basis);
            rows.list_columns.extend_row(&mut self.text, batch, batch_index);
        }
        self.spans.push((index, start..self.text.len()));
    }
}

fn find_file_warning(answers: &[Answers], engine: Engine) -> Option<String> {
    let ruling = answers.iter().find_map(Answers::ruling)?;
    let surprises = maycrawl::lint::surprises(Robots::from_ruling(ruling).as_read_by(engine));
    let diagnostic = surprises
        .iter()
        .find(|diagnostic| diagnostic.line.is_none() || diagnostic.code == Code::FileTooLarge)?;
    Some(format!("{}: {} [{}]", ruling.latest.requested_url, diagnostic.message, diagnostic.code))
}

/// Prints the warnings, and the rows in input order.
fn print_results(origins: &[OriginOutput], output: &mut Output) -> Result<()> {
    let warnings: Vec<&String> =
        origins.iter().filter_map(|origin| origin.warning.as_ref()).collect();
    for warning in warnings.iter().take(MAX_WARNINGS) {
        messages::warning(warning);
    }
    if let more @ 1.. = warnings.len().saturating_sub(MAX_WARNINGS) {
        messages::warning(format_args!("{more} more sites have similar warnings"));
    }

    let mut rows = Vec::new();
    for origin in origins {
        output.counts.add(&origin.counts);
        rows.extend(origin.spans.iter().map(|(index, span)| (index, &origin.text[span.clone()])));
    }
    rows.sort_unstable_by_key(|&(index, _)| index);
    let texts: Vec<&[u8]> = rows.into_iter().map(|(_, text)| text).collect();
    texts.chunks(1024).try_for_each(|texts| output.write(&texts.concat()))
}
