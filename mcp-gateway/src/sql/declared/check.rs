//! Checks one declared query on its database, without running it.

use std::sync::Arc;

use mcp_gateway_sql::tokens::{self, follow};

use super::marking::Marks;
use super::paging::Seek;
use super::places::Places;
use super::row_fields::{self, Matched};
use super::statement::{OWN_FORM, Statement, Template};
use super::table::Columns;
use super::{confinement, exposure};
use crate::sources::common::declaration::{Declaration, Paging};
use crate::sources::common::error::SourceError;
use crate::sql::analysis::flow::{Flow, Step};
use crate::sql::analysis::lineage::Lineage;
use crate::sql::analysis::lineage::TenantUse;
use crate::sql::analysis::table::{Spelling, TableColumn};
use crate::sql::database::draft::{Draft, Parameter};
use crate::sql::database::operations::Operand;
use crate::sql::database::{Analysis, Database, Description, KeyComparison, Projection};
use crate::sql::kinds::{Encoding, Kind, Kinds};
use crate::sql::rows::Layout;

/// What the checks learned about how to run a query and read its rows.
pub(super) struct Checked {
    pub(super) template: Template,
    pub(super) projection: Arc<Projection>,
    pub(super) layout: Layout,
    pub(super) key_comparison: KeyComparison,
    /// The columns that fill a `#[tenant]` field of the row itself.
    pub(super) tenants: Vec<Operand>,
    pub(super) table: Option<Columns>,
}

pub(crate) struct Findings {
    pub(super) declaration: &'static Declaration,
    /// A message for each way in which the query does not fit its database or its Rust types.
    pub(super) faults: Vec<String>,
    pub(crate) analysis: Analysis,
    /// This is `None` if the database refuses the query.
    pub(super) checked: Option<Checked>,
    /// Whether a lock kept the query from being checked.
    pub(super) is_locked: bool,
    /// The digest of what the analysis depends on, when it was made.
    pub(super) digest: i128,
    pub(super) places: Places,
    /// What reaches a row, with each path from the row and not from its column.
    pub(super) given: Vec<Flow>,
    /// The positions of the result columns that `page_by` names.
    pub(super) page_keys: Vec<usize>,
    pub(super) marks: Marks,
    pub(super) text_lookups: Vec<TextLookup>,
}

pub(crate) struct Fault {
    /// The query that is at fault by itself, if one is.
    pub(crate) query: Option<&'static str>,
    pub(crate) message: String,
    /// Whether the query is invalid or does not fit its types, so that its needs cannot be told either.
    pub(crate) is_invalid: bool,
}

/// A comparison of a column with a parameter whose text the model writes freely.
pub(super) struct TextLookup {
    /// The parameter's position in the declaration.
    pub(super) position: usize,
    pub(super) column: TableColumn,
    pub(super) spelling: Spelling,
}

impl Findings {
    pub(super) fn invalid(declaration: &'static Declaration, fault: String) -> Self {
        Self { faults: vec![fault], ..Self::empty(declaration) }
    }

    fn empty(declaration: &'static Declaration) -> Self {
        Self {
            declaration,
            faults: Vec::new(),
            analysis: Analysis::default(),
            checked: None,
            is_locked: false,
            digest: 0,
            places: Places::of(&row_fields::schema_of((declaration.row)())),
            given: Vec::new(),
            page_keys: Vec::new(),
            marks: Marks::default(),
            text_lookups: Vec::new(),
        }
    }

    /// Returns whether the database accepts the query.
    pub(crate) fn is_valid(&self) -> bool {
        self.checked.is_some()
    }

    pub(super) fn has_marked_fields(&self) -> bool {
        !self.places.ids.is_empty() || self.places.ends.iter().any(|place| place.role.is_some())
    }

    /// Returns the faults that the query has whichever tool runs it.
    pub(super) fn own_faults(&self) -> impl Iterator<Item = Fault> {
        let fault = |is_invalid| {
            move |message: &String| Fault {
                query: Some(self.declaration.name),
                message: message.clone(),
                is_invalid,
            }
        };
        self.faults.iter().map(fault(true)).chain(self.analysis.faults.iter().map(fault(false)))
    }

    /// `fields` has the path of each result column's field.
    fn trace_fields(
        &mut self,
        fields: &[Option<Step>],
        statement: &Statement,
        free_texts: &[bool],
    ) {
        let Some(lineage) = &self.analysis.lineage else { return };
        for (flows, field) in lineage.results.iter().zip(fields) {
            let in_row = |flow: &Flow| Flow {
                path: [field.as_slice(), &flow.path].concat(),
                ..flow.clone()
            };
            self.given.extend(flows.iter().map(in_row));
        }
        self.marks = Marks::of(lineage, &self.given, &self.places);
        self.analysis.reads.tenant = self.marks.tenants.iter().map(ToString::to_string).collect();
        self.analysis.reads.exposures = exposure::of(lineage, &self.given, &self.places);
        self.text_lookups = text_lookups(statement, free_texts, lineage);
        self.analysis.reads.sensitive =
            self.marks.sensitive.iter().map(|mark| mark.column.to_string()).collect();
    }
}

pub(super) async fn check(
    database: &dyn Database,
    declaration: &'static Declaration,
) -> Result<Findings, SourceError> {
    let invalid = |fault| Ok(Findings::invalid(declaration, fault));
    let dialect = database.profile().dialect;
    let mut query = Draft::of(declaration, dialect.syntax);
    let written = match Template::of(&query, dialect) {
        Ok(written) => written,
        Err(error) => return invalid(error.to_string()),
    };
    if !mcp_gateway_sql::Dialect::of_type(declaration.source_name)
        .reads_as(dialect.syntax, &query.sql)
    {
        return invalid("its database reads its quotes or comments otherwise than the compiler did; write the source's own type in the signature, and no alias".into());
    }
    let statement = written.sample(true);
    let description = match database.describe(&statement.sql).await? {
        Ok(description) => description,
        Err(refusal) => return invalid(statement.with_names(refusal, declaration)),
    };
    let mut faults = parameter_faults(&mut query, &statement, &description);
    let Matched { columns, layout, fields, tenants } =
        row_fields::match_columns((declaration.row)(), &description.columns, &mut faults);
    if let Some(paging) = &declaration.sql().paging {
        faults.extend(paging_faults(paging, &description, database.profile().max_rows));
    }
    if declaration.sql().paging.is_some() || !tenants.is_empty() {
        query.result_columns =
            Some(description.columns.iter().map(|(name, _)| name.clone()).collect());
    }
    let keys = declaration.sql().paging.as_ref().map(Paging::key_columns).unwrap_or_default();
    let is_key = |position: &usize| keys.contains(&description.columns[*position].0);
    let page_keys: Vec<_> = (0..description.columns.len()).filter(is_key).collect();
    let table = declaration
        .is_table()
        .then(|| Columns::of(declaration, &description, &fields, &page_keys, dialect));
    let table = table.and_then(|table| table.map_err(|fault| faults.push(fault.to_string())).ok());
    let free_texts: Vec<_> = query.parameters.iter().map(|own| is_free_text(&own.field)).collect();

    let statement = written.sample(false);
    let mut checked = Checked {
        template: written,
        table,
        projection: Arc::new(Projection {
            encodings: encodings(&description, &columns, &tenants),
            columns,
            keys,
        }),
        layout,
        key_comparison: description.key_comparison,
        tenants: tenants
            .iter()
            .map(|(position, kind)| description.operand(*position, kind.clone(), dialect))
            .collect(),
    };
    // The analysis needs the statement that reads the most, which may be invalid only without its arguments.
    if statement.sql != checked.template.sample(true).sql
        && let Err(refusal) = database.describe(&statement.sql).await?
    {
        let refusal = statement.with_names(refusal, declaration);
        return invalid(format!("without its optional arguments: {refusal}"));
    }
    if faults.is_empty() {
        faults.extend(checked.adapt(database, declaration, query).await?.err());
    }
    let tenant = TenantUse {
        parameter: statement
            .positions
            .iter()
            .position(|at| declaration.parameters[*at] == "tenant"),
        results: tenants.iter().map(|(position, _)| *position).collect(),
    };
    let analysis = database.analyse(&statement.sql, &tenant).await?;
    // The schema may have changed between the two answers.
    if analysis
        .lineage
        .as_ref()
        .is_some_and(|lineage| lineage.results.len() != description.columns.len())
    {
        return invalid("the result's columns changed during the check".into());
    }
    if let (Some(table), Some(lineage)) = (&mut checked.table, &analysis.lineage) {
        table.learn(lineage, &page_keys);
    }
    if faults.is_empty() {
        faults = checked.table_faults(database, declaration).await?;
    }
    let mut findings = Findings {
        faults,
        analysis,
        page_keys,
        checked: Some(checked),
        ..Findings::empty(declaration)
    };
    findings.trace_fields(&fields, &statement, &free_texts);
    Ok(findings)
}

fn encodings(
    description: &Description,
    columns: &[String],
    tenants: &[(usize, Kind)],
) -> Vec<Encoding> {
    let encoding =
        |name| match description.columns.iter().enumerate().find(|(_, (own, _))| own == name) {
            // A tenant's column must equal the tenant, and a cast to text drops its padding.
            Some((position, (_, ty)))
                if ty.is_padded && tenants.iter().any(|(own, _)| *own == position) =>
            {
                Encoding::Cast
            }
            Some((_, (_, ty))) => ty.encoding,
            None => Encoding::Json,
        };
    columns.iter().map(encoding).collect()
}

impl Checked {
    /// Takes the database's own form of the query, and has it prepare each statement that a call may run.
    async fn adapt(
        &mut self,
        database: &dyn Database,
        declaration: &Declaration,
        query: Draft,
    ) -> Result<Result<(), String>, SourceError> {
        let described = [true, false].map(|has_all| self.template.sample(has_all).sql);
        let dialect = database.profile().dialect;
        let split = |query| Template::of(&query, dialect).map_err(|error| error.to_string());
        self.template = match database.adapt(query).await?.and_then(split) {
            Ok(template) => template,
            Err(fault) => return Ok(Err(fault)),
        };
        let mut verified = Vec::from(described);
        for (has_all, is_later) in [(true, false), (true, true), (false, false), (false, true)] {
            let mut statement = self.sample(has_all);
            if let Some(paging) = &declaration.sql().paging {
                let after = is_later.then(|| vec![true.into(); paging.keys.len()]);
                paging.select_page(&mut statement, after, self.key_comparison, Seek::ByRanges);
            }
            if verified.contains(&statement.sql) {
                continue;
            }
            if let Err(refusal) = database.verify(&statement.sql, &self.projection).await? {
                let subject = match declaration.sql().paging {
                    Some(_) => "`page_by` cannot sort the result",
                    None => "the query is invalid once its parameters have their fields' types",
                };
                return Ok(Err(format!(
                    "{subject}: {}",
                    statement.with_names(refusal, declaration)
                )));
            }
            verified.push(statement.sql);
        }
        Ok(Ok(()))
    }

    /// Has the database prepare all that a table's request could add for each field. Returns a message for each that it refuses.
    async fn table_faults(
        &self,
        database: &dyn Database,
        declaration: &Declaration,
    ) -> Result<Vec<String>, SourceError> {
        let (Some(table), Some(paging)) = (&self.table, &declaration.sql().paging) else {
            return Ok(Vec::new());
        };
        let mut faults = Vec::new();
        for (field, plan, mut statement) in table.samples(paging, || self.sample(true)) {
            let after = vec![true.into(); plan.paging.keys.len()];
            plan.paging.select_page(&mut statement, Some(after), self.key_comparison, plan.seek());
            if let Err(refusal) =
                database.verify(&statement.sql, &plan.projection(&self.projection)).await?
            {
                faults.push(format!("a table cannot compare, sort or group the field `{field}`, so cast its column: {refusal}"));
            }
        }
        Ok(faults)
    }

    fn sample(&self, has_all: bool) -> Statement {
        let mut statement = self.template.sample(has_all);
        confinement::keep_to(&mut statement, self.tenants.iter().map(|field| (field, true.into())));
        statement
    }
}

/// `free_texts` says for each of the declaration's parameters whether the model may spell it freely.
fn text_lookups(statement: &Statement, free_texts: &[bool], lineage: &Lineage) -> Vec<TextLookup> {
    let lookups = lineage.lookups.iter().filter_map(|lookup| {
        let position = *statement.positions.get(lookup.parameter).filter(|at| free_texts[**at])?;
        Some(TextLookup { position, column: lookup.column.clone(), spelling: lookup.spelling })
    });
    lookups.collect()
}

/// A type with a format or a list of values, such as a UUID or an enum, is serialised in one spelling.
fn is_free_text(field: &Kinds) -> bool {
    let is_free = |kind: &Kind| match kind {
        Kind::List(items) => is_free_text(items),
        other => matches!(other, Kind::Text | Kind::Decimal),
    };
    field.0.is_empty() || field.0.iter().any(is_free)
}

/// Also notes in `query` how the database reads each parameter.
fn parameter_faults(
    query: &mut Draft,
    statement: &Statement,
    Description { parameters, .. }: &Description,
) -> Vec<String> {
    if parameters.len() != statement.positions.len() {
        return vec![OWN_FORM.into()];
    }
    let tokens = tokens::of(&query.sql, query.syntax).unwrap_or_default();
    let mut faults = Vec::new();
    for (position, ty) in statement.positions.iter().zip(parameters) {
        let Parameter { name, field, read_as, .. } = &mut query.parameters[*position];
        read_as.clone_from(&ty.kinds);
        let is_alone_after_in = |at: usize| {
            follow(&tokens, at, &["IN", "("])
                && follow(&tokens, at + 3, &[")"])
                && tokens[at + 2].text.strip_prefix(':') == Some(name)
        };
        if let Some(form) = statement.dialect.list_form
            && field.items().is_some()
            && (0..tokens.len()).any(is_alone_after_in)
        {
            faults.push(format!(
                "`IN (:{name})` compares with the whole list as one value; write `{}`",
                form(name)
            ));
        } else if *name != "tenant" && !field.bind_as(&ty.kinds) {
            faults.push(format!(
                "the parameter `:{name}` is {field}, where the query needs the type {}; change the field's type, or cast the parameter",
                ty.name
            ));
        }
    }
    faults
}

fn paging_faults(
    paging: &Paging,
    Description { columns, .. }: &Description,
    max_rows: usize,
) -> Vec<String> {
    let names: Vec<_> = columns.iter().map(|(name, _)| name.as_str()).collect();
    let absent =
        paging.keys.iter().map(|key| &*key.column).filter(|column| !names.contains(column));
    let mut faults: Vec<_> = absent
        .map(|column| {
            format!(
                "`page_by` names `{column}`, which is none of the result's columns: `{}`",
                names.join("`, `")
            )
        })
        .collect();
    let is_key = |name: &str| paging.keys.iter().any(|key| key.column == name);
    for (name, _) in
        columns.iter().filter(|(name, ty)| is_key(name) && ty.kinds.0 == [Kind::Object])
    {
        faults.push(format!(
            "`page_by` names `{name}`, which has a composite type; select its parts, and name those"
        ));
    }
    if paging.size >= max_rows {
        faults.push(format!(
            "`page_size` is {}, and must be below the source's `max_rows`, which is {max_rows}",
            paging.size
        ));
    }
    faults
}
