//! `maycrawl engines`: the matchers and the status policies.

use anyhow::Result;
use maycrawl::policy::Ruleset;
use maycrawl::report::{Capabilities, EngineInfo, capabilities};

use crate::exit::Exit;
use crate::table::{Cell, Format, FormatChoice, Table};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: FormatChoice,
}

pub fn run(args: &Args) -> Result<Exit> {
    match args.output.format {
        Format::Text => print_text(&capabilities())?,
        format => print_rows(&capabilities(), format)?,
    }
    Ok(Exit::Clean)
}

fn format_agents(engine: &EngineInfo) -> String {
    engine.agents.as_ref().map_or_else(|| "any".to_owned(), |agents| agents.join(" "))
}

fn print_text(all: &Capabilities) -> std::io::Result<()> {
    let mut engines =
        Table::new(Format::Text, &["engine", "revision", "standing", "agents", "rests_on"]);
    for engine in &all.engines {
        let status = match engine.engine {
            maycrawl::Engine::Polite => "combined",
            _ if engine.official => "as published",
            _ => "unofficial",
        };
        let agents = format_agents(engine);
        let texts = [engine.engine.as_str(), engine.revision, status, &agents, engine.basis];
        engines.row(&texts.map(Cell::from));
    }
    engines.print()?;
    crate::messages::print(format!(
        "\nStatus policies (revision {}, schema {}); * marks an inference:\n",
        all.policy_revision, all.schema_revision
    ))?;
    let mut names = vec!["evidence"];
    names.extend(all.rulesets.iter().copied().map(Ruleset::as_str));
    let mut policies = Table::new(Format::Text, &names);
    for row in all.policy.chunk_by(|a, b| a.evidence == b.evidence) {
        let mut cells = vec![Cell::from(row[0].evidence.as_str())];
        for entry in row {
            let mark = if entry.cell.inferred { "*" } else { "" };
            cells.push(Cell::Prefixed(entry.cell.action.as_str(), mark.as_bytes()));
        }
        policies.row(&cells);
    }
    policies.print()
}

fn print_rows(all: &Capabilities, format: Format) -> std::io::Result<()> {
    use Cell::{Empty, Flag};
    let names = [
        "schema_revision",
        "kind",
        "name",
        "revision",
        "available",
        "official",
        "agents",
        "doubts",
        "evidence",
        "action",
        "inferred",
        "basis",
    ];
    let mut table = Table::new(format, &names);
    let schema = Cell::from(all.schema_revision);
    for engine in &all.engines {
        let agents = format_agents(engine);
        let ambiguities = engine.doubts.join("; ");
        table.row(&[
            schema,
            "engine".into(),
            engine.engine.as_str().into(),
            engine.revision.into(),
            Flag(engine.available),
            Flag(engine.official),
            agents.as_str().into(),
            ambiguities.as_str().into(),
            Empty,
            Empty,
            Empty,
            engine.basis.into(),
        ]);
    }
    for entry in &all.policy {
        let cell = entry.cell;
        table.row(&[
            schema,
            "ruleset".into(),
            entry.ruleset.as_str().into(),
            all.policy_revision.into(),
            Flag(true),
            Empty,
            Empty,
            Empty,
            entry.evidence.as_str().into(),
            cell.action.as_str().into(),
            Flag(cell.inferred),
            cell.authority.into(),
        ]);
    }
    table.print()
}
