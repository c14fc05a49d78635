//! Reads what the catalogue says of a tree's relations and functions, and of those that their definitions use.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio_postgres::types::{Oid, Type};

use super::node::Node;
use super::uses::Objects;
use crate::sql::analysis::table::{Column, Spelling, Table, TableColumn};
use crate::sql::postgres::connect::settings::FunctionReads;
use crate::sql::postgres::connect::wire::Wire;

const FUNCTIONS_CALLED: (&str, &str) =
    ("mcp_gateway_functions_called", include_str!("functions_called.sql"));
const RELATIONS: (&str, &str) = ("mcp_gateway_relations", include_str!("relations.sql"));
const RELATIONS_NAMED: &str = "SELECT name, c.oid FROM unnest($1::text[]) name, pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND name IN (
      format('%I.%I', nspname, relname), format('%s.%s', nspname, relname),
      CASE WHEN name IN (relname, quote_ident(relname)) AND pg_table_is_visible(c.oid) THEN name END)";

#[derive(Default)]
pub(super) struct Described {
    pub(super) relations: BTreeMap<Oid, Relation>,
    pub(super) functions: BTreeMap<Oid, Routine>,
    /// The functions that run when the statement does.
    pub(super) called: Vec<Oid>,
    /// The tables that `function_reads` names for those, if they exist.
    pub(super) named: BTreeMap<String, Oid>,
}

#[derive(Deserialize)]
pub(super) struct Relation {
    /// The names of its topmost parents, or its own.
    pub(super) names: Vec<String>,
    depends_on: Vec<String>,
    /// Whether its rows are its own data. The planner's statistics, for one, quote any table's.
    pub(super) is_known: bool,
    may_repeat_key: bool,
    /// The tree of a view, or of a materialised one.
    pub(super) definition: Option<String>,
    pub(super) columns: Vec<Attribute>,
}

#[derive(Deserialize)]
pub(super) struct Attribute {
    pub(super) name: String,
    pub(super) is_dropped: bool,
    is_in_key: bool,
    references: Vec<(String, String)>,
    /// The tree of a generated column.
    pub(super) definition: Option<String>,
    r#type: Option<String>,
    is_deterministic: bool,
}

#[derive(Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub(super) struct Routine {
    pub(super) name: String,
    pub(super) own_name: String,
    is_on_search_path: bool,
    pub(super) schema: String,
    pub(super) is_built_in: bool,
    pub(super) is_volatile: bool,
    pub(super) is_equality: bool,
    pub(super) is_allowed: bool,
    pub(super) is_public: bool,
    pub(super) quoted_schema: String,
    pub(super) quoted_name: String,
    pub(super) reads_nothing: bool,
    /// What `function_reads` says of it.
    #[serde(skip)]
    pub(super) declared_reads: Option<BTreeSet<String>>,
}

pub(super) async fn describe(
    wire: &mut Wire,
    of_tree: &Objects,
    function_reads: &FunctionReads,
) -> Result<Described> {
    let mut described = Described::default();
    let mut more = described.add(wire, of_tree, function_reads).await?;
    described.called = described.functions.keys().copied().collect();
    while more != Objects::default() {
        more = described.add(wire, &more, function_reads).await?;
    }
    Ok(described)
}

async fn by_id<T: DeserializeOwned>(
    wire: &mut Wire,
    (name, sql): (&'static str, &str),
    ids: &[&BTreeSet<Oid>],
) -> Result<Vec<(Oid, T)>> {
    if ids.iter().all(|ids| ids.is_empty()) {
        return Ok(Vec::new());
    }
    let lists: Vec<Vec<_>> = ids.iter().map(|ids| ids.iter().collect()).collect();
    let parameters: Vec<_> = lists.iter().map(|list| (list as _, Type::OID_ARRAY)).collect();
    let rows = wire.kept_rows(name, sql, &parameters).await?;
    rows.iter().map(|row| Ok((row.get(0)?, serde_json::from_str(row.get(1)?)?))).collect()
}

impl Described {
    /// Describes these objects, and returns those that the new ones refer to.
    async fn add(
        &mut self,
        wire: &mut Wire,
        objects: &Objects,
        function_reads: &FunctionReads,
    ) -> Result<Objects> {
        let mut relations = objects.relations.clone();
        let callable = [&objects.functions, &objects.types, &objects.operators];
        for (id, mut function) in by_id::<Routine>(wire, FUNCTIONS_CALLED, &callable).await? {
            let unqualified =
                function_reads.get(&function.own_name).filter(|_| function.is_on_search_path);
            let declared = function_reads
                .get(&format!("{}.{}", function.schema, function.own_name))
                .or(unqualified);
            function.declared_reads = declared.filter(|_| !function.reads_nothing).cloned();
            let names: Vec<_> = function.declared_reads.iter().flatten().collect();
            if !names.is_empty() {
                for row in wire.rows(RELATIONS_NAMED, &[(&names, Type::TEXT_ARRAY)]).await? {
                    self.named.insert(row.get(0)?, row.get(1)?);
                    relations.insert(row.get(1)?);
                }
            }
            self.functions.entry(id).or_insert(function);
        }
        relations.retain(|id| !self.relations.contains_key(id));
        let mut more = Objects::default();
        for (id, relation) in by_id::<Relation>(wire, RELATIONS, &[&relations]).await? {
            let definitions = relation
                .columns
                .iter()
                .map(|column| &column.definition)
                .chain([&relation.definition]);
            definitions
                .flatten()
                .filter_map(|tree| Node::parse(tree))
                .for_each(|tree| more.add(&tree));
            self.relations.insert(id, relation);
        }
        Ok(more)
    }

    /// Returns the names, without their schemas, of all that has been described.
    pub(super) fn names(&self) -> BTreeSet<String> {
        let relations = self.relations.values().flat_map(|relation| &relation.depends_on);
        relations
            .chain(self.functions.values().map(|function| &function.own_name))
            .cloned()
            .collect()
    }
}

impl Relation {
    /// Returns `None` for a table with several topmost parents, whose rows go by several names.
    pub(super) fn table(&self) -> Option<Table> {
        let [name] = &self.names[..] else { return None };
        let column = |attribute: &Attribute| Column {
            name: attribute.name.clone(),
            is_in_key: attribute.is_in_key,
            references: attribute
                .references
                .iter()
                .cloned()
                .map(|(table, column)| TableColumn { table, column })
                .collect(),
            spelling: match attribute.r#type.as_deref() {
                Some("smallint" | "integer" | "bigint") => Spelling::Integer,
                Some("numeric") => Spelling::Number,
                Some("uuid") => Spelling::Uuid,
                Some("text" | "character varying") if attribute.is_deterministic => Spelling::Exact,
                _ => Spelling::Loose,
            },
        };
        Some(Table {
            name: name.clone(),
            columns: self.columns.iter().map(column).collect(),
            may_repeat_key: self.may_repeat_key,
        })
    }
}

impl Routine {
    /// Returns why a query that calls it reads unknown tables, if it does.
    pub(super) fn doubt(&self) -> Option<String> {
        (!self.reads_nothing && self.declared_reads.is_none()).then(|| {
            format!("the server does not report what the function `{}` reads, and `function_reads` does not say", self.name)
        })
    }
}
