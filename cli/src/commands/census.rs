//! `maycrawl agents --archive`: counts how an archive's origins treat each crawler.

use anyhow::{Result, ensure};
use maycrawl::report::Coverage;
use maycrawl::{Purpose, Query};
use maycrawl_archive::{Archive, AsOf, CrawlerCount, Job, PREFERENCES};

use crate::archive::run_with_progress;
use crate::exit::Exit;
use crate::messages;
use crate::table::{Cell, Format, Table};

const COLUMNS: [&str; 10] = [
    "agent",
    "operator",
    "purpose",
    "origins",
    "named",
    "all",
    "part",
    "none",
    "undecided",
    "not_stated",
];

pub struct Shown<'a> {
    pub format: Format,
    pub purposes: &'a [Purpose],
    /// In text format, include less common crawlers even if no site names them.
    pub all: bool,
}

pub fn run(archive: &Archive, query: &Query, at: AsOf, shown: &Shown<'_>) -> Result<Exit> {
    let job = Job::default();
    let census = run_with_progress(&job, || archive.census(query, at, &job))?;
    ensure!(census.origins > 0, "the archive has no capture up to the requested time");

    let mut table = Table::new(shown.format, &[COLUMNS.as_slice(), &PREFERENCES].concat());
    for count in census.crawlers.iter().filter(|count| shown.includes(count)) {
        // Zeros are empty in text format, so that the table omits all-zero columns.
        let optional_cell = |number| match (number, shown.format) {
            (0, Format::Text) => Cell::Empty,
            _ => Cell::Number(number),
        };
        let get_coverage = |coverage| count.coverage[coverage as usize];
        let mut cells = vec![
            Cell::Word(count.agent()),
            count.crawler.map(|crawler| crawler.operator).filter(|name| !name.is_empty()).into(),
            count.crawler.map(|crawler| crawler.purpose.as_str()).into(),
            Cell::Number(census.origins),
            Cell::Number(count.named),
        ];
        let required_columns = [Coverage::All, Coverage::Part, Coverage::None, Coverage::Undecided];
        cells.extend(required_columns.map(get_coverage).map(Cell::Number));
        cells.push(optional_cell(get_coverage(Coverage::NotStated)));
        cells.extend(count.preferences.map(optional_cell));
        table.row(&cells);
    }
    table.print()?;
    if shown.format == Format::Text && !shown.all {
        messages::note("Less common crawlers that no site names are omitted. --all lists them.");
    }
    Ok(Exit::Clean)
}

impl Shown<'_> {
    fn includes(&self, count: &CrawlerCount) -> bool {
        let Some(crawler) = count.crawler else { return true };
        let matches_purpose = self.purposes.is_empty()
            || self.purposes.iter().any(|&purpose| crawler.serves(purpose));
        matches_purpose
            && (self.all || self.format != Format::Text || crawler.is_major || count.named > 0)
    }
}
