//! The OAuth scopes that each tool requires, and the scopes that a token has.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

#[derive(Debug)]
pub(crate) struct Scopes {
    /// The required scopes, keyed by a tool's declared name. A tool requires the scopes of every
    /// pattern that matches it.
    pub(super) needed: HashMap<String, BTreeSet<String>>,
    pub(super) implies: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Clone)]
pub(super) struct Granted {
    scopes: Arc<Scopes>,
    granted: HashSet<String>,
}

impl Scopes {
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
        let mut granted = HashSet::new();
        while let Some(scope) = scopes.pop() {
            if granted.insert(scope.to_owned()) {
                scopes.extend(self.implies.get(scope).into_iter().flatten().map(String::as_str));
            }
        }
        Granted { scopes: Arc::clone(self), granted }
    }
}

impl Granted {
    pub(super) fn covers(&self, tool: &str) -> bool {
        self.needed_for(tool).all(|scope| self.granted.contains(scope))
    }

    pub(super) fn needed_for(&self, tool: &str) -> impl Iterator<Item = &str> {
        self.scopes.needed_for(tool)
    }
}
