//! Which scopes each tool needs, and which a token holds.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::settings::{ScopeList, Settings};
use crate::access::{Offer, ToolPattern};

#[derive(Debug)]
pub(crate) struct Scopes {
    /// By a tool's declared name. It needs those of every pattern that it matches.
    needed: HashMap<String, BTreeSet<String>>,
    implies: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Clone)]
pub(in crate::access) struct Granted {
    scopes: Arc<Scopes>,
    held: HashSet<String>,
}

impl Scopes {
    pub(crate) fn new(settings: &Settings, offer: &Offer<'_>) -> Result<Self> {
        let mut needed = HashMap::<_, BTreeSet<_>>::new();
        for (pattern, list) in &settings.scopes {
            let mut add = || {
                let (pattern, scopes) =
                    (pattern.parse::<ToolPattern>().map_err(anyhow::Error::msg)?, checked(list)?);
                let tools: Vec<_> =
                    offer.tools.iter().copied().filter(|tool| pattern.matches(tool)).collect();
                // A misspelt name would leave its tool open to every token.
                ensure!(!tools.is_empty(), "it matches no tool; the `tools` command lists them");
                for tool in tools {
                    needed.entry(tool.to_owned()).or_default().extend(scopes.iter().cloned());
                }
                Ok(())
            };
            add().with_context(|| format!("`oauth.scopes.{pattern:?}`"))?;
        }
        let implies = settings.implies.iter().map(|(broad, list)| {
            Ok((
                broad.clone(),
                checked(list).with_context(|| format!("`oauth.implies.{broad:?}`"))?,
            ))
        });
        Ok(Self { needed, implies: implies.collect::<Result<_>>()? })
    }

    pub(crate) fn needed_for(&self, tool: &str) -> impl Iterator<Item = &str> {
        self.needed.get(tool).into_iter().flatten().map(String::as_str)
    }

    pub(super) fn all(&self) -> Vec<&str> {
        self.needed
            .values()
            .flatten()
            .map(String::as_str)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    #[cfg_attr(not(feature = "oauth"), expect(dead_code))]
    pub(super) fn grant<'a>(self: &'a Arc<Self>, mut scopes: Vec<&'a str>) -> Granted {
        let mut held = HashSet::new();
        while let Some(scope) = scopes.pop() {
            if held.insert(scope.to_owned()) {
                scopes.extend(self.implies.get(scope).into_iter().flatten().map(String::as_str));
            }
        }
        Granted { scopes: Arc::clone(self), held }
    }
}

impl Granted {
    pub(in crate::access) fn covers(&self, tool: &str) -> bool {
        self.needed_for(tool).all(|scope| self.held.contains(scope))
    }

    pub(in crate::access) fn needed_for(&self, tool: &str) -> impl Iterator<Item = &str> {
        self.scopes.needed_for(tool)
    }
}

/// RFC 6749's characters, which are safe within a header's quotes.
fn checked(list: &ScopeList) -> Result<Vec<String>> {
    let check = |scope: &str| {
        let is_sound = !scope.is_empty()
            && scope.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
        ensure!(
            is_sound,
            "{scope:?} is not a scope: it must be ASCII, with no space, quote or backslash"
        );
        ensure!(
            scope != "offline_access",
            "`offline_access` asks for a refresh token, and is no scope of a resource"
        );
        Ok(scope.into())
    };
    list.scopes().into_iter().map(check).collect()
}
