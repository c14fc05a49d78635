//! Turns a question into one statement with its paging, and that statement's rows into the answer.

use std::iter::repeat;
use std::sync::Arc;

use anyhow::Result;
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::Value;

use super::columns::{Column, Columns};
use super::question::{Checker, Condition, Question};
use super::request::{Operator, Request};
use super::sightings::Sightings;
use super::summary::{Group, Summary};
use super::terms::Term;
use super::values::Wanted;
use super::{conditions, list};
use crate::access::Caller;
use crate::sources::common::declaration::Paging;
use crate::sql::database::Projection;
use crate::sql::declared::paging::Seek;
use crate::sql::declared::statement::Statement;
use crate::sql::kinds::Encoding;
use crate::sql::rows::Rows;

pub(in crate::sql::declared) struct Plan<'a> {
    pub(in crate::sql::declared) paging: Paging,
    columns: &'a Columns,
    summary: Option<Summary<'a>>,
    fields: Vec<String>,
}

#[derive(Debug)]
pub(crate) enum Answer {
    /// The rows fill the author's type, of which the caller wants these fields, or else all.
    Rows(Vec<String>),
    Groups(Vec<Group>),
}

impl Columns {
    /// Wraps the statement as the request asks. It is then ready for the plan's paging.
    pub(in crate::sql::declared) fn plan(
        &self,
        request: &Value,
        caller: &Caller,
        zone: &TimeZone,
        paging: &Paging,
        statement: &mut Statement,
    ) -> Result<Plan<'_>> {
        let checker = Checker { columns: self, caller, zone, mistakes: Vec::new() };
        let question =
            checker.question(Request::deserialize(request)?).map_err(anyhow::Error::msg)?;
        Ok(self.plan_for(question, paging, statement))
    }

    fn plan_for<'a>(
        &'a self,
        question: Question<'a>,
        paging: &Paging,
        statement: &mut Statement,
    ) -> Plan<'a> {
        conditions::filter_rows(&question, statement);
        let summary =
            question.is_summary().then(|| Summary::select(&question, self, paging, statement));
        let keys = match &summary {
            Some(summary) => summary.sort_keys(&question),
            None => list::sort(&question, paging, statement),
        };
        let size = question.limit.map_or(paging.size, |limit| limit.min(paging.size));
        Plan {
            paging: Paging { written: paging.written, keys: keys.into(), size },
            columns: self,
            summary,
            fields: question.fields,
        }
    }

    /// Returns each field's name, with a statement that has every kind of fragment that a request could add for it.
    pub(in crate::sql::declared) fn samples<'a>(
        &'a self,
        paging: &'a Paging,
        statement: impl Fn() -> Statement + 'a,
    ) -> impl Iterator<Item = (&'a str, Plan<'a>, Statement)> {
        self.all.iter().filter_map(move |column| {
            let mut statement = statement();
            let plan = self.plan_for(everything_about(column)?, paging, &mut statement);
            Some((column.field.name.as_str(), plan, statement))
        })
    }
}

fn everything_about(column: &Column) -> Option<Question<'_>> {
    let terms = column.terms();
    let (measures, groups): (Vec<Term<'_>>, _) = terms.iter().partition(|term| term.is_measure());
    let operators = [Operator::NotIn, Operator::Less, Operator::Contains];
    let conditions = terms.iter().flat_map(|&term| {
        let condition =
            move |operator| Condition { term, operator, values: vec![Wanted::One("".into())] };
        operators.into_iter().filter(move |operator| term.takes(*operator)).map(condition)
    });
    let order = [terms.first()?, terms.last()?].map(|term| (*term, true)).into();
    Some(Question {
        conditions: conditions.collect(),
        groups,
        measures,
        order,
        fields: Vec::new(),
        limit: None,
    })
}

impl Plan<'_> {
    /// Each range of a summary would group all the rows again.
    pub(in crate::sql::declared) fn seek(&self) -> Seek {
        if self.summary.is_some() { Seek::ByFilter } else { Seek::ByRanges }
    }

    /// `own` is the projection of the author's rows.
    pub(in crate::sql::declared) fn projection(&self, own: &Projection) -> Arc<Projection> {
        let (columns, encodings) = match &self.summary {
            Some(summary) => summary.column_names().into_iter().zip(repeat(Encoding::Json)).unzip(),
            None => (own.columns.clone(), own.encodings.clone()),
        };
        Arc::new(Projection { columns, encodings, keys: self.paging.key_columns() })
    }

    pub(in crate::sql::declared) fn answer(
        self,
        rows: &Rows,
        cursor_key: &[u8; 32],
    ) -> Result<Answer> {
        let Some(summary) = &self.summary else { return Ok(Answer::Rows(self.fields)) };
        let mut sightings = Sightings::new(&self.columns.kinds, cursor_key);
        let groups = summary.read(rows, &self.paging, &mut sightings)?;
        sightings.disclose();
        Ok(Answer::Groups(groups))
    }
}
