//! Writes a gateway that is ready for review, from a database's catalogue.
//!
//! The `catalogue` gives a `schema`. The `design` adds what `guess`, `privacy` and `tenants` make of it. Each chosen table is planned
//! as a `tool` and written as a `module` of the `project`, and a `summary` says what was done.

mod catalogue;
mod database;
mod design;
mod guess;
mod module;
mod names;
mod origin;
mod privacy;
mod project;
mod schema;
mod summary;
mod tenants;
mod tool;
mod types;
mod words;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::Parser;

use database::Database;
use design::Design;
use project::Project;
use schema::Table;

/// Writes a gateway with one tool for each table of a database. It reads only the catalogue, and overwrites no file.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The folder of the crate, which is named after it
    dir: PathBuf,
    /// A postgres or mysql URL, or a file's path
    #[arg(long, value_name = "URL")]
    database: String,
    /// Only these tables; in an existing crate, the tables to add
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tables: Vec<String>,
    /// The column that says whose a row is
    #[arg(long, value_name = "COLUMN")]
    tenant: Option<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(&Arguments::parse()).await {
        Ok(summary) => {
            // The files are written, whether or not anyone reads this.
            let _ = writeln!(std::io::stdout(), "{}", summary.join("\n"));
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}", names::one_line(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: &Arguments) -> Result<Vec<String>> {
    let (project, database) = (Project::at(&arguments.dir)?, Database::parse(&arguments.database)?);
    ensure!(
        !project.exists || !arguments.tables.is_empty(),
        "{} already has a crate; name the tables to add with `--tables`",
        project.folder.display()
    );
    let (tables, tenant) = (catalogue::read(&database).await?, arguments.tenant.as_deref());
    if let Some(tenant) = tenant {
        ensure!(
            tables.iter().any(|table| table.position(tenant).is_some()),
            "no table has the column `{tenant}`; correct `--tenant`"
        );
    }
    let design = Design::of(database.engine, tables, tenant);
    let existing: Vec<_> = design.modules.iter().map(|module| project.existing(module)).collect();
    ensure!(
        tenant.is_some() || !existing.iter().flatten().any(|text| text.contains("#[tenant]")),
        "the crate's tools have tenants; give the same `--tenant` as before"
    );

    let (mut is_chosen, mut skipped) =
        (existing.iter().map(Option::is_some).collect::<Vec<_>>(), Vec::new());
    let mut asked = asked_for(&design.tables, &arguments.tables)?;
    asked.retain(|table| {
        let obstacle = design.obstacle(*table);
        skipped.extend(obstacle.map(|why| (*table, why)));
        is_chosen[*table] = obstacle.is_none();
        obstacle.is_none()
    });
    match skipped.first() {
        _ if !asked.is_empty() => {}
        Some((table, why)) => bail!(
            "no table can be a tool. `{}` is skipped, since {why}",
            design.tables[*table].shown()
        ),
        None => bail!("the database has no table that this account can see; check `--database`"),
    }
    let tools: Vec<_> = asked.iter().map(|table| tool::plan(&design, *table, &is_chosen)).collect();
    project.write(&database, &design, &tools, tenant)?;
    Ok(summary::lines(&project, &design, &tools, &skipped, tenant.is_some()))
}

/// Returns the tables that `--tables` names, or else all.
fn asked_for(tables: &[Table], names: &[String]) -> Result<BTreeSet<usize>> {
    let find = |name: &str| {
        let by = |is_named: &dyn Fn(&Table) -> bool| {
            (0..tables.len()).filter(|at| is_named(&tables[*at])).collect::<Vec<_>>()
        };
        let exact = by(&|table| {
            table.shown() == name || format!("{}.{}", table.own_schema, table.name) == name
        });
        match (&exact[..], &by(&|table| table.name.eq_ignore_ascii_case(name))[..]) {
            ([table], _) | (_, [table]) => Ok(*table),
            (_, []) => bail!("there is no table `{name}`; correct `--tables`"),
            _ => bail!(
                "several tables are named `{name}`; give its schema and its exact case in `--tables`"
            ),
        }
    };
    if names.is_empty() {
        Ok((0..tables.len()).collect())
    } else {
        names.iter().map(|name| find(name.trim())).collect()
    }
}
