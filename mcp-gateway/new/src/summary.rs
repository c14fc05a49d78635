//! Tells the author what was exposed, masked and left out, and what is theirs to decide.

use crate::design::Design;
use crate::names::{identifier, one_line};
use crate::project::Project;
use crate::schema::Link;
use crate::tenants::Tenancy;
use crate::tool::Tool;

/// Some clients take no more tools than this, and a model chooses worse among more.
const MAX_TOOLS: usize = 40;

pub(crate) fn lines(
    project: &Project,
    design: &Design,
    tools: &[Tool],
    skipped: &[(usize, &str)],
    has_tenants: bool,
) -> Vec<String> {
    let mut lines = table(design, tools);
    let mut section = |heading: &str, items: Vec<String>| {
        if !items.is_empty() {
            lines.extend([String::new(), heading.into()]);
            lines.extend(items.iter().map(|item| format!("  {}", one_line(item))));
        }
    };
    section(
        "Skipped:",
        skipped
            .iter()
            .map(|(table, why)| format!("{}: {why}", design.tables[*table].shown()))
            .collect(),
    );
    let undecided = tools.iter().filter(|_| has_tenants).filter_map(|tool| {
        let ways = match &design.tenancies[tool.table] {
            Tenancy::Owned { .. } => return None,
            Tenancy::OfTenants(key) => format!(
                "its rows are the tenants, so mark `{}`",
                design.tables[tool.table].columns[*key].name
            ),
            Tenancy::Shared => "no path to a tenant".into(),
            Tenancy::Undecided(paths) => {
                paths.iter().map(|own| path(design, own)).collect::<Vec<_>>().join("; ")
            }
        };
        Some(format!("{}: {ways}", design.tools[tool.table]))
    });
    section(
        "Hidden from tenants until you add `all_tenants` to `#[tool(..)]`, or join one path and mark its column `#[tenant]`:",
        undecided.collect(),
    );
    if project.exists {
        let modules = || tools.iter().map(|tool| identifier(&design.modules[tool.table]));
        section(
            "Add to src/tables/mod.rs:",
            modules().map(|module| format!("mod {module};")).collect(),
        );
        section(
            "Add to its `tools![..]`:",
            modules().map(|module| format!("{module}::table,")).collect(),
        );
        section(
            "Add to gateway.toml:",
            project.budgets(tools).lines().skip(1).map(String::from).collect(),
        );
    }
    let advice = format!(
        "{} tools are more than a model can choose among; name at most {MAX_TOOLS} with `--tables`.",
        tools.len()
    );
    section("Advice:", Vec::from_iter((tools.len() > MAX_TOOLS).then_some(advice)));
    section(
        "Next:",
        vec![format!(
            "Columns were judged by name and type, so read the modules. Then follow {}.",
            project.folder.join("README.md").display()
        )],
    );
    lines
}

fn table(design: &Design, tools: &[Tool]) -> Vec<String> {
    let row = |tool: &Tool| {
        let masked: Vec<_> = tool
            .fields
            .iter()
            .filter(|field| field.masked.is_some())
            .map(|field| field.name.as_str())
            .collect();
        let left_out: Vec<_> = tool
            .left_out
            .iter()
            .map(|at| design.tables[tool.table].columns[*at].name.as_str())
            .collect();
        let list = |names: &[&str]| {
            if names.is_empty() { "-".into() } else { one_line(&names.join(", ")) }
        };
        [
            design.tools[tool.table].clone(),
            (tool.fields.len() - masked.len()).to_string(),
            list(&left_out),
            list(&masked),
        ]
    };
    let rows: Vec<_> =
        std::iter::once(["Tool", "Open fields", "Left out", "Masked"].map(String::from))
            .chain(tools.iter().map(row))
            .collect();
    let [first, second, third] = [0, 1, 2]
        .map(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or_default());
    rows.iter()
        .map(|[tool, open, left_out, masked]| {
            format!("{tool:first$}  {open:>second$}  {left_out:third$}  {masked}")
        })
        .collect()
}

fn path(design: &Design, path: &[Link]) -> String {
    let step = |link: &Link| {
        let columns: Vec<_> =
            link.pairs.iter().map(|(own, _)| &design.tables[link.child].columns[*own]).collect();
        let doubt = match columns.iter().any(|column| column.is_nullable) {
            _ if !link.is_declared => " (not declared)",
            _ if !link.is_to_one => " (not unique)",
            true => " (may be null)",
            false => "",
        };
        format!(
            "{} -> {}{doubt}",
            columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join("+"),
            design.tables[link.parent].shown()
        )
    };
    if path.is_empty() {
        "its column is no text, integer or UUID".into()
    } else {
        path.iter().map(step).collect::<Vec<_>>().join(", ")
    }
}
