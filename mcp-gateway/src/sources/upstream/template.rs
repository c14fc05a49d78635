//! Fills the `{name}` placeholders in an upstream tool's arguments.

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

/// Replaces the placeholders in `template`. Braces within a substituted value are not expanded again.
pub(super) fn fill(template: &Value, values: &dyn Fn(&str) -> Result<Value>) -> Result<Value> {
    Ok(match template {
        Value::Array(items) => {
            items.iter().map(|item| fill(item, values)).collect::<Result<_>>()?
        }
        Value::Object(members) => members
            .iter()
            .map(|(key, item)| Ok((key.clone(), fill(item, values)?)))
            .collect::<Result<Map<_, _>>>()?
            .into(),
        Value::String(text) => match placeholder(text) {
            Some((name, "")) => values(name)?,
            _ => interpolate(text, values)?.into(),
        },
        fixed => fixed.clone(),
    })
}

/// Parses a placeholder at the start of `text`, and returns its name and the remaining text.
fn placeholder(text: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    text.strip_prefix('{')?.split_once('}').filter(|(name, _)| is_name(name))
}

fn interpolate(mut rest: &str, values: &dyn Fn(&str) -> Result<Value>) -> Result<String> {
    let mut filled = String::new();
    while let Some(brace) = rest.find(['{', '}']) {
        filled.push_str(&rest[..brace]);
        rest = &rest[brace..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            filled.push_str(&rest[..1]);
            rest = &rest[2..];
            continue;
        }
        let (name, after) = placeholder(rest).context(
            "a brace is not part of a placeholder like `{value}`; write `{{` or `}}` for a literal brace",
        )?;
        match values(name)? {
            Value::String(text) => filled.push_str(&text),
            scalar @ (Value::Number(_) | Value::Bool(_)) => filled.push_str(&scalar.to_string()),
            _ => bail!(
                "`{{{name}}}` is inside a string, so its value must be a string, a number or a boolean"
            ),
        }
        rest = after;
    }
    Ok(filled + rest)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn filled(template: &Value) -> Result<Value> {
        let values = json!({ "n": 7, "id": "{n}", "list": [1] });
        fill(template, &|name| values.get(name).cloned().context("unknown"))
    }

    #[test]
    fn an_exact_placeholder_keeps_its_type_and_one_within_text_gives_text() {
        let template = json!({ "a": "{n}", "b": ["{list}", "no. {n}", "{id}{id}", "{{n}}", true] });
        assert_eq!(
            filled(&template).unwrap(),
            json!({ "a": 7, "b": [[1], "no. 7", "{n}{n}", "{n}", true] })
        );
    }

    #[test]
    fn an_unknown_or_malformed_placeholder_is_refused() {
        for template in ["{m}", "x{m}", "x{list}", "{", "}", "{}", "{n.real}", "{n:>3}", "{0}"] {
            assert!(filled(&json!(template)).is_err(), "{template}");
        }
    }
}
