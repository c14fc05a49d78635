//! Checks the rights that an operator gives a key.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::access::{Caller, RoleRules};
use crate::access::{MAX_NAME, ToolPattern, keys};
use crate::server::instance::Instance;
use crate::tool::Tool;
use crate::util::text::listed;

pub(super) fn check_rights(
    tools: &[ToolPattern],
    tenant: Option<&str>,
    roles: &BTreeSet<String>,
) -> Result<()> {
    let is_plain = |tenant: &str| {
        (1..=MAX_NAME).contains(&tenant.len())
            && tenant.trim() == tenant
            && !tenant.contains(char::is_control)
    };
    ensure!(
        tenant.is_none_or(is_plain),
        "--tenant must have 1 to {MAX_NAME} bytes, with no control characters and no space at either end"
    );
    let mut typed =
        tools.iter().map(ToString::to_string).chain(tenant.map(String::from)).chain(roles.clone());
    ensure!(
        !typed.any(|text| text.contains(keys::PREFIX)),
        "--tools, --tenant or --roles contains what looks like a key, which would be stored in the clear"
    );
    Ok(())
}

/// Returns what an operator may not expect of a key with these rights.
pub(super) fn notes_on(
    instance: &Instance,
    patterns: &[ToolPattern],
    has_tenant: bool,
    roles: &BTreeSet<String>,
) -> Vec<String> {
    let tools = || instance.catalog.tools();
    let unmatched =
        patterns.iter().filter(|pattern| !tools().any(|tool| pattern.matches(tool.name())));
    let mut notes: Vec<_> = unmatched
        .map(|pattern| {
            format!("warning: `{pattern}` matches no tool; the `tools` command lists them")
        })
        .collect();
    let meanings = RoleRules::of(&instance.config).unwrap_or_default();
    let is_named = |role: &str| {
        let config = &instance.config;
        meanings.implied.contains_key(role)
            || config.any_tenant_role.as_deref() == Some(role)
            || config.budgets.values().any(|budget| budget.roles.contains_key(role))
            || tools()
                .any(|tool| tool.roles.contains(role) || tool.marks.roles().any(|own| own == role))
    };
    notes.extend(roles.iter().filter(|role| !is_named(role)).map(|role| {
        format!("warning: neither `[roles]` nor a sensitive field names the role `{role}`; check its spelling")
    }));
    if patterns.is_empty() {
        notes
            .push("this key may call all tools, including later ones; --tools narrows that".into());
    }
    let is_allowed =
        |name: &str| patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(name));
    notes.extend(tools_out_of_reach(instance, "this key", has_tenant, roles, is_allowed));
    notes
}

/// Names the allowed tools that `holder` still cannot call, because of its tenant or its roles.
pub(super) fn tools_out_of_reach<'a>(
    instance: &Instance,
    holder: &str,
    has_tenant: bool,
    roles: impl IntoIterator<Item = &'a String>,
    is_allowed: impl Fn(&str) -> bool,
) -> Vec<String> {
    let caller = Caller::new("")
        .with_roles(roles)
        .under(&RoleRules::of(&instance.config).unwrap_or_default());
    let (tools, mut notes) = (|| instance.catalog.tools(), Vec::new());
    let forbidden: Vec<_> = tools()
        .filter(|tool| {
            !tool.tenancy.admits(has_tenant, caller.sees_every_tenant()) && is_allowed(tool.name())
        })
        .map(Tool::name)
        .collect();
    match (listed(&forbidden), has_tenant) {
        _ if forbidden.is_empty() => {}
        (tools, false) => notes.push(format!("without --tenant {holder} cannot call {tools}")),
        // This command opens no sources, so it cannot tell which tools a `tenant_setting` confines.
        (_, true) if instance.config.has_tenant_setting() => {}
        (tools, true) => {
            notes.push(format!("with --tenant {holder} cannot call {tools}; `check` says why"));
        }
    }
    let lacking: Vec<_> = tools()
        .filter(|tool| {
            !tool.roles.iter().all(|role| caller.has_role(role)) && is_allowed(tool.name())
        })
        .map(Tool::name)
        .collect();
    if !lacking.is_empty() {
        notes.push(format!(
            "{holder} lacks a role for {}; the `tools` command shows which",
            listed(&lacking)
        ));
    }
    notes
}
