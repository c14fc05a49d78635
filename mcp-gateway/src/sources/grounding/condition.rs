//! Checks a record against conditions. A comparison of values of different types always fails, even `ne`.

use std::cmp::Ordering;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Deserializer};
use serde_json::{Number, Value};

use crate::util::json::long_integers;
use crate::util::text;

/// The attempted action that a check verifies.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    /// The value of the argument being verified.
    pub(super) value: &'a Value,
    pub(super) arguments: &'a Value,
    pub(super) context: &'a Value,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Written")]
pub(super) struct Condition {
    column: String,
    op: Op,
    target: Target,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    column: String,
    #[serde(default)]
    op: Op,
    #[serde(default, deserialize_with = "even_null")]
    value: Option<Value>,
    ctx: Option<String>,
    arg: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Op {
    #[default]
    Eq,
    Ne,
    Gt,
    Gte,
    Lt,
    Lte,
    In,
    Contains,
    Set,
    Empty,
}

#[derive(Debug)]
enum Target {
    Fixed(Value),
    Context(String),
    Argument(String),
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl TryFrom<Written> for Condition {
    type Error = &'static str;

    fn try_from(Written { column, op, value, ctx, arg }: Written) -> Result<Self, Self::Error> {
        let target = match (op, value, ctx, arg) {
            (Op::Set | Op::Empty, None, None, None) => Target::Fixed(Value::Null),
            (Op::Set | Op::Empty, ..) => {
                return Err("`set` and `empty` take no `value`, `ctx` or `arg`");
            }
            (Op::Gt | Op::Gte | Op::Lt | Op::Lte, Some(value), ..) if !value.is_number() => {
                return Err("only numbers are ordered; write `value` without quotes");
            }
            // ActionRail writes a list as a comma-separated string.
            (Op::In, Some(Value::String(list)), None, None) => {
                Target::Fixed(list.split(',').map(str::trim).collect())
            }
            (_, Some(value), None, None) => Target::Fixed(value),
            (_, None, Some(name), None) => Target::Context(name),
            (_, None, None, Some(name)) => Target::Argument(name),
            _ => return Err("a condition needs exactly one of `value`, `ctx` and `arg`"),
        };
        Ok(Self { column, op, target })
    }
}

impl Condition {
    pub(super) fn target<'a>(&'a self, attempt: Attempt<'a>) -> Result<&'a Value> {
        let (from, kind, name) = match &self.target {
            Target::Fixed(value) => return Ok(value),
            Target::Context(name) => (attempt.context, "the context has no", name),
            Target::Argument(name) => (attempt.arguments, "the action has no argument", name),
        };
        from.get(name).filter(|value| !value.is_null()).with_context(|| format!("{kind} `{name}`"))
    }
}

/// Checks that `selected` is a record (a non-empty object) or a non-empty list of records, and that
/// every record meets every condition.
pub(super) fn check(
    conditions: &[Condition],
    selected: &Value,
    attempt: Attempt<'_>,
) -> Result<()> {
    let records = selected.as_array().map_or(std::slice::from_ref(selected), Vec::as_slice);
    let is_record = |record: &Value| record.as_object().is_some_and(|columns| !columns.is_empty());
    ensure!(!records.is_empty() && records.iter().all(is_record), "there is no such record");
    for record in records {
        for condition @ Condition { column, op, .. } in conditions {
            let actual = record
                .get(column)
                .with_context(|| format!("the record has no column `{column}`"))?;
            let target = condition.target(attempt)?;
            let shown = |value: &Value| text::truncated(&value.to_string(), 200).into_owned();
            ensure!(
                op.is_met(actual, target),
                "`{column}` is {}, which fails `{}` {}",
                shown(actual),
                format!("{op:?}").to_lowercase(),
                shown(target)
            );
        }
    }
    Ok(())
}

impl Op {
    fn is_met(self, actual: &Value, target: &Value) -> bool {
        let has = |list: &Value, item| {
            list.as_array()
                .is_some_and(|list| list.iter().any(|listed| equal(listed, item) == Some(true)))
        };
        let is_empty =
            || actual.is_null() || actual == "" || actual.as_array().is_some_and(Vec::is_empty);
        match self {
            Self::Eq => equal(actual, target) == Some(true),
            Self::Ne => equal(actual, target) == Some(false),
            Self::Gt => order(actual, target).is_some_and(Ordering::is_gt),
            Self::Gte => order(actual, target).is_some_and(Ordering::is_ge),
            Self::Lt => order(actual, target).is_some_and(Ordering::is_lt),
            Self::Lte => order(actual, target).is_some_and(Ordering::is_le),
            Self::In => has(target, actual),
            // An empty string must not match, since every string contains it and a model could send it.
            Self::Contains => {
                has(actual, target)
                    || actual
                        .as_str()
                        .zip(target.as_str())
                        .is_some_and(|(text, part)| !part.is_empty() && text.contains(part))
            }
            Self::Set => !is_empty(),
            Self::Empty => is_empty(),
        }
    }
}

fn equal(one: &Value, other: &Value) -> Option<bool> {
    match (number(one), number(other)) {
        (Some(_), Some(_)) => order(one, other).map(Ordering::is_eq),
        _ => (std::mem::discriminant(one) == std::mem::discriminant(other)).then(|| one == other),
    }
}

/// Reads a value as a number. A gateway sends an integer beyond ±(2^53−1) as a string of digits, so
/// such strings count too.
fn number(value: &Value) -> Option<Number> {
    match value {
        Value::String(digits) => long_integers::parse(digits).filter(|number| !number.is_f64()),
        _ => value.as_number().cloned(),
    }
}

/// Compares two numbers. Integers are compared exactly. Returns `None` if a comparison with a float
/// finds them equal at a size where rounding could be the cause.
fn order(one: &Value, other: &Value) -> Option<Ordering> {
    const EXACT_BELOW: f64 = 9_007_199_254_740_992.0;
    let one = number(one)?;
    let other = number(other)?;
    if let Some((one, other)) = one.as_i128().zip(other.as_i128()) {
        return Some(one.cmp(&other));
    }
    let one = one.as_f64()?;
    let other = other.as_f64()?;
    one.partial_cmp(&other).filter(|order| order.is_ne() || one.abs() < EXACT_BELOW)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn comparison_is_typed_and_what_is_missing_never_holds() {
        let record = json!({ "n": 5, "text": "5", "big": 9_007_199_254_740_993_u64, "none": null, "tags": ["a"], "paid": true });
        let (arguments, context) = (
            json!({ "amount": 4.5, "blank": "" }),
            json!({ "ids": [4, 5], "csv": "4,5", "nobody": null }),
        );
        for (condition, is_met) in [
            (json!({ "column": "n", "value": 5.0 }), true),
            (json!({ "column": "n", "value": "5" }), false),
            (json!({ "column": "n", "op": "ne", "value": "6" }), false),
            (json!({ "column": "n", "op": "ne", "value": 6 }), true),
            (json!({ "column": "paid", "value": "True" }), false),
            (json!({ "column": "big", "value": 9_007_199_254_740_992_u64 }), false),
            (json!({ "column": "big", "value": 9_007_199_254_740_992.0 }), false),
            (json!({ "column": "big", "value": "9007199254740993" }), true),
            (json!({ "column": "n", "op": "gte", "arg": "amount" }), true),
            (json!({ "column": "n", "op": "gt", "value": 5 }), false),
            (json!({ "column": "n", "op": "lt", "value": 10 }), true),
            (json!({ "column": "text", "op": "lte", "value": 10 }), false),
            (json!({ "column": "n", "op": "in", "ctx": "ids" }), true),
            (json!({ "column": "text", "op": "in", "ctx": "csv" }), false),
            (json!({ "column": "text", "op": "in", "value": "4, 5" }), true),
            (json!({ "column": "tags", "op": "contains", "value": "a" }), true),
            (json!({ "column": "text", "op": "contains", "arg": "blank" }), false),
            (json!({ "column": "n", "op": "set" }), true),
            (json!({ "column": "none", "op": "empty" }), true),
            (json!({ "column": "none", "value": null }), true),
            (json!({ "column": "none", "ctx": "nobody" }), false),
            (json!({ "column": "none", "ctx": "absent" }), false),
            (json!({ "column": "n", "op": "ne", "arg": "absent" }), false),
            (json!({ "column": "absent", "op": "empty" }), false),
            (json!({ "column": "absent", "op": "ne", "value": 1 }), false),
        ] {
            let attempt = Attempt { value: &Value::Null, arguments: &arguments, context: &context };
            assert_eq!(
                check(&[Condition::deserialize(&condition).unwrap()], &record, attempt).is_ok(),
                is_met,
                "{condition}"
            );
        }
    }

    #[test]
    fn with_no_conditions_the_record_must_exist() {
        let attempt =
            Attempt { value: &Value::Null, arguments: &Value::Null, context: &Value::Null };
        let exists = [
            json!({ "id": 1 }),
            json!([{ "id": 1 }]),
            json!(null),
            json!({}),
            json!([]),
            json!("not found"),
            json!(false),
        ]
        .map(|selected| check(&[], &selected, attempt).is_ok());
        assert_eq!(exists, [true, true, false, false, false, false, false]);
    }
}
