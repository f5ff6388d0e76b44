//! Cases in files: the user's own robots.txt files, and saved failures.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use base64::prelude::*;
use maycrawl::conform::{Case, Generator, Standard, Survey};
use maycrawl::policy::SIZE_LIMIT;
use serde_json::{Value, json};

use crate::commands::oracle::Request;
use crate::source::open;

const CASES_PER_FILE: usize = 20;

/// The case as an oracle request.
pub fn build_request(case: &Case, standard: Standard, id: u64) -> Value {
    let mut request = json!({
        "id": id,
        "agents": case.agents,
        "urls": [case.url],
        "engine": standard,
        "exact": standard == Standard::Google,
    });
    match str::from_utf8(&case.robots) {
        Ok(text) => request["robots"] = text.into(),
        Err(_) => request["robots_base64"] = BASE64_STANDARD.encode(&case.robots).into(),
    }
    request
}

pub fn save(path: &Path, survey: &Survey, standard: Standard) -> Result<()> {
    let mut text = String::new();
    let mut id = 0;
    for finding in survey.findings() {
        for (case, _) in &finding.examples {
            id += 1;
            let mut line = build_request(case, standard, id);
            line["allowed"] = json!([standard.allows(case)]);
            line["cause"] = json!(finding.cause);
            text += &(crate::table::to_json(&line) + "\n");
        }
    }
    std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

/// The cases in a file of oracle requests.
#[derive(Default)]
pub struct SavedCases {
    pub cases: Vec<Case>,
    /// The first engine that a request names.
    pub standard: Option<Standard>,
}

impl SavedCases {
    pub fn load(path: &Path) -> Result<Self> {
        let mut saved = Self::default();
        let text = encoding_rs_io::DecodeReaderBytes::new(open(path)?);
        for (line, number) in BufReader::new(text).lines().zip(1..) {
            let context =
                || format!("line {number} of {} is not an oracle request", path.display());
            let line = line.with_context(context)?;
            if !line.trim().is_empty() {
                saved.add(&line).with_context(context)?;
            }
        }
        Ok(saved)
    }

    fn add(&mut self, line: &str) -> Result<()> {
        let request: Request<'_> = serde_json::from_str(line)?;
        if let Some(engine) = &request.engine {
            self.standard.get_or_insert(engine.0.parse()?);
        }
        let robots = request.body()?;
        for url in &request.urls {
            self.cases.push(Case {
                robots: robots.to_vec(),
                agents: request.agents.iter().map(|agent| agent.0.to_string()).collect(),
                url: url.0.to_string(),
            });
        }
        Ok(())
    }
}

/// Generates cases for each file under `directory`, recursively and in name order.
pub fn from_directory(
    directory: &Path,
    mut generator: Generator,
) -> Result<impl Iterator<Item = Result<Case>> + use<>> {
    let entries = walkdir::WalkDir::new(directory).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    let mut files = entries
        .collect::<Result<Vec<_>, _>>()
        .with_context(|| format!("cannot read {}", directory.display()))?;
    files.retain(|entry| entry.path().is_file());
    if files.is_empty() {
        bail!("{} has no files; name a directory of robots.txt files", directory.display());
    }
    Ok(files.into_iter().flat_map(move |file| match from_file(file.path(), &mut generator) {
        Ok(cases) => cases.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    }))
}

fn from_file(path: &Path, generator: &mut Generator) -> Result<Vec<Case>> {
    let mut body = Vec::new();
    open(path)?.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut body)?;
    // Implementations may differ past the size limit, so truncate the file as a crawler would.
    let robots = maycrawl::Robots::parse(body);
    Ok(generator.cases_for(robots.body(), CASES_PER_FILE))
}
