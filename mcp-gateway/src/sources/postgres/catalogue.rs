//! Queries the system catalogue at start-up to learn what the source's role can write and read.

use anyhow::{Result, ensure};
use tokio_postgres::{Client, Row};

const BYPASSES_POLICIES: &str =
    "SELECT rolsuper, rolbypassrls FROM pg_roles WHERE rolname = current_user";

/// Returns a warning for each privilege that the role has beyond reading. `role` is its display name.
pub(super) async fn write_warnings(client: &Client, role: &str) -> Result<Vec<String>> {
    let warning = |row: &Row| {
        let why: &str = row.try_get(0)?;
        Ok(format!("{role} could write: {why}; give this source a role that can only SELECT"))
    };
    client.query(include_str!("powers.sql"), &[]).await?.iter().map(warning).collect()
}

/// Fails unless row-level security applies to every relation that the role can read, except `exempt`.
pub(super) async fn ensure_confined(client: &Client, role: &str, exempt: &[String]) -> Result<()> {
    let bypass = client.query_one(BYPASSES_POLICIES, &[]).await?;
    for (column, power) in [(0, "is a superuser"), (1, "has BYPASSRLS")] {
        ensure!(
            !bypass.try_get::<_, bool>(column)?,
            "{role} {power}, so it bypasses row-level security and `tenant_setting` cannot keep tenants apart; \
             connect as a role that is NOSUPERUSER NOBYPASSRLS, and can only SELECT"
        );
    }

    let line = |row: &Row| {
        let name: &str = row.try_get(0)?;
        let reason: &str = row.try_get(1)?;
        let view: Option<&str> = row.try_get(2)?;
        let through =
            view.map(|view| format!(", which the view {view} reads,")).unwrap_or_default();
        Ok(format!("- {name}{through} {reason}"))
    };
    let unconfined = client.query(include_str!("unconfined.sql"), &[&exempt]).await?;
    let lines = unconfined.iter().map(line).collect::<Result<Vec<_>>>()?;
    ensure!(
        lines.is_empty(),
        "`tenant_setting` cannot keep tenants apart, since {role} can read every tenant's rows here:\n{}\n\
         Fix each relation, or revoke SELECT on it. If all tenants share a relation, or it filters by itself, \
         add its name as shown above to `tenant_exempt = [..]`",
        lines.join("\n")
    );
    Ok(())
}

/// Lists the policies and `SECURITY DEFINER` functions, which only a human reviewer can assess.
pub(super) async fn review_items(client: &Client) -> Result<Vec<String>> {
    let rows = client.query(include_str!("policies.sql"), &[]).await?;
    // The server prints a long policy on several lines.
    let on_one_line = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    rows.iter().map(|row| Ok(on_one_line(row.try_get(0)?))).collect()
}
