//! Checks every URL against one robots.txt, on all cores.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use maycrawl::Decision;

use super::CheckInput;
use super::counts::VerdictCounts;
use super::output::Output;
use super::rows::{Basis, Rows};
use crate::list::{Batch, with_scheme};
use crate::messages;
use crate::robots_file::{RobotsFile, warn_of_surprises};
use crate::source::Source;

/// Rules beyond this line number are rare, so their rows are formatted without a template.
const MAX_CACHED_LINES: usize = 1 << 16;

struct SingleFileCheck<'a> {
    rows: &'a Rows,
    exact: bool,
    /// One for each agent and engine.
    writers: Vec<RowWriter<'a>>,
    /// Set if the file's origin is unknown.
    origins: Option<MixedOriginDetector>,
}

/// Writes the rows for one agent and engine. Rows with the same deciding line differ only in their
/// URL, so the surrounding text is formatted once.
struct RowWriter<'a> {
    basis: Basis<'a>,
    /// Indexed by the deciding line; 0 means that no rule matched.
    templates: Vec<OnceLock<Box<RowTemplate>>>,
}

#[derive(Clone, Default)]
struct RowTemplate {
    prefix: Vec<u8>,
    suffix: Vec<u8>,
}

/// Detects whether the URLs have more than one origin.
#[derive(Default)]
struct MixedOriginDetector {
    first: OnceLock<String>,
    is_mixed: AtomicBool,
}

pub fn check(input: CheckInput<'_>, source: &Source, output: &mut Output) -> Result<()> {
    let CheckInput { args, queries, rows, argument_urls, batches } = input;
    let file = RobotsFile::load(source, &queries[0], &args.network)?;
    let mut answers = Vec::new();
    for query in queries {
        answers.push(match source.origin() {
            Some(origin) => file.compile(&query.clone().with_origin(origin)?)?,
            None => file.compile(query)?,
        });
    }
    warn_of_surprises(source, file.parse(&queries[0]).as_read_by(queries[0].engine()));

    let check = SingleFileCheck {
        rows,
        exact: args.exact,
        writers: Basis::list_in_row_order(&answers).into_iter().map(RowWriter::new).collect(),
        origins: source.origin().is_none().then(MixedOriginDetector::default),
    };
    output.add(check.check_batch(&argument_urls))?;
    if args.list.has_lists() {
        let check_batch = |batch: Result<Batch>| Ok(check.check_batch(&batch?));
        maycrawl_io::map_in_order(batches, check_batch, |result| {
            let formatted = output.counts.exit.ok_or_report(result);
            formatted.map_or(Ok(()), |formatted| output.add(formatted))
        })?;
    }
    if check.origins.is_some_and(|origins| origins.is_mixed.into_inner()) {
        messages::warning(format_args!(
            "the URLs have several origins, yet all were checked against {source}; \
             omit --robots to fetch each site's own file"
        ));
    }
    Ok(())
}

impl SingleFileCheck<'_> {
    fn check_batch(&self, urls: &Batch) -> (Vec<u8>, VerdictCounts) {
        const ESTIMATED_ROW_BYTES: usize = 140;
        let bytes_per_writer = urls.byte_count() + urls.iter().len() * ESTIMATED_ROW_BYTES;
        let mut out = Vec::with_capacity(bytes_per_writer * self.writers.len());
        let mut counts = VerdictCounts::default();
        for (index, input_url) in urls.iter().enumerate() {
            let url = if self.exact { input_url.into() } else { with_scheme(input_url) };
            if let Some(origins) = &self.origins {
                origins.record_url(&url);
            }
            for (row_index, writer) in self.writers.iter().enumerate() {
                let decision = writer.basis.rules.decide(&*url);
                counts.record(decision.source());
                writer.write(self.rows, &mut out, input_url, row_index, &decision);
                self.rows.list_columns.extend_row(&mut out, urls, index);
            }
        }
        (out, counts)
    }
}

impl<'a> RowWriter<'a> {
    fn new(basis: Basis<'a>) -> Self {
        let last_line = basis.rules.iter().map(|rule| rule.line as usize).max().unwrap_or(0);
        Self { basis, templates: vec![OnceLock::new(); MAX_CACHED_LINES.min(last_line + 1)] }
    }

    #[inline(always)]
    fn write(
        &self,
        rows: &Rows,
        out: &mut Vec<u8>,
        url: &[u8],
        row_index: usize,
        decision: &Decision<'_>,
    ) {
        let line = match decision.source() {
            maycrawl::Source::DefaultAllow => Some(0),
            _ => decision.line(),
        };
        let Some(template) = line.and_then(|line| self.templates.get(line as usize)) else {
            return rows.write(out, url, row_index, decision, Some(self.basis));
        };
        let template = template.get_or_init(|| {
            let mut template = Box::<RowTemplate>::default();
            rows.write_prefix(&mut template.prefix, decision);
            rows.write_suffix(&mut template.suffix, row_index, decision, Some(self.basis));
            template
        });
        if !template.prefix.is_empty() {
            out.extend_from_slice(&template.prefix);
        }
        rows.write_url(out, url, row_index);
        out.extend_from_slice(&template.suffix);
    }
}

impl MixedOriginDetector {
    #[inline]
    fn record_url(&self, url: &[u8]) {
        if self.is_mixed.load(Relaxed) {
            return;
        }
        let first = match self.first.get() {
            Some(first) => first,
            None => {
                let Ok(origin) = maycrawl::origin(url) else { return };
                self.first.get_or_init(|| origin.into_owned())
            }
        };
        if maycrawl::is_of_other_origin(url, first) {
            self.is_mixed.store(true, Relaxed);
        }
    }
}
