//! Describes the differences between two manifests.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::change::{change, changed_lines};
use super::query_drift;
use crate::tool::marks;

/// The time after which a comparison settles for more lines than it needs. A manifest may come from anyone.
const MAX_COMPARING: Duration = Duration::from_millis(100);

/// Returns one line for each difference. The result is empty only if the manifests are equivalent.
pub(crate) fn between(approved: &Value, actual: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for key in keys(approved, actual).filter(|key| *key != "tools") {
        lines.extend(change(key, &approved[key], &actual[key]));
    }
    let approved = by_name(approved);
    let actual = by_name(actual);
    for name in approved.keys().chain(actual.keys()).collect::<BTreeSet<_>>() {
        let changes = match (approved.get(name), actual.get(name)) {
            (Some(old), Some(new)) => tool(old, new),
            (None, Some(new)) => {
                let new_tool = format!("new tool, which takes {}", listed(&new["parameters"]));
                [
                    vec![new_tool],
                    marks::describe(new),
                    query_drift::between(
                        &[],
                        items(&new["queries"]),
                        Instant::now() + MAX_COMPARING,
                    ),
                ]
                .concat()
            }
            _ => vec!["removed".into()],
        };
        lines.extend(changes.iter().map(|change| format!("`{name}`: {change}")));
    }
    lines
}

fn by_name(manifest: &Value) -> BTreeMap<&str, &Value> {
    items(&manifest["tools"])
        .iter()
        .map(|tool| (tool["name"].as_str().unwrap_or(""), tool))
        .collect()
}

fn tool(old: &Value, new: &Value) -> Vec<String> {
    let deadline = Instant::now() + MAX_COMPARING;
    let mut changes = Vec::new();
    for key in keys(old, new).filter(|key| old[key] != new[key]) {
        let old = &old[key];
        let new = &new[key];
        let mut specific = Vec::new();
        match key {
            "parameters" => specific = membership("parameter", old, new),
            "all_tenants" if *new == true => {
                specific.push("now `all_tenants`: every tenant may see what it gives".into());
            }
            "ids" | "sensitive" | "tenant" | "additive" | "table" | "filters_on" | "unmarked" => {
                let [was, is] = [old, new].map(|list| marks::describe(&json!({ key: list })));
                let lost = was
                    .iter()
                    .filter(|line| !is.contains(line))
                    .map(|line| format!("no longer: {line}"));
                specific = lost
                    .chain(
                        is.iter()
                            .filter(|line| !was.contains(line))
                            .map(|line| format!("now: {line}")),
                    )
                    .collect();
            }
            "queries" => specific = query_drift::between(items(old), items(new), deadline),
            "description" if old.as_str().is_some_and(|text| text.contains('\n')) => {
                let lines = changed_lines(old.as_str(), new.as_str(), deadline);
                specific.extend(lines.iter().map(|line| format!("description: {line}")));
            }
            "limits" => specific
                .extend(keys(old, new).filter_map(|limit| change(limit, &old[limit], &new[limit]))),
            "input_schema" => {
                Schemas { noun: "argument", prefix: "", lines: &mut specific }
                    .compare("", old, new);
            }
            "output_schema" => Schemas { noun: "field", prefix: "result: ", lines: &mut specific }
                .compare("", old, new),
            _ => {}
        }
        // A change with no specific description, such as a reordering, is still reported.
        changes.extend(if specific.is_empty() {
            change(key, old, new).into_iter().collect()
        } else {
            specific
        });
    }
    if !changes.is_empty() && old["review"].is_string() && old["review"] == new["review"] {
        changes.push(format!("the tool changed, and its review is still {}", old["review"]));
    }
    changes
}

struct Schemas<'a> {
    noun: &'a str,
    prefix: &'a str,
    lines: &'a mut Vec<String>,
}

impl Schemas<'_> {
    fn compare(&mut self, path: &str, old: &Value, new: &Value) {
        if !(old.is_object() && new.is_object()) {
            return self.say(path, change("schema", old, new));
        }
        if old["anyOf"].is_array() != new["anyOf"].is_array() {
            // The description belongs to the field, whether or not that has variants.
            self.say(path, change("description", &old["description"], &new["description"]));
            let [old, new] = [old, new].map(without_description);
            return self.variants(path, variants(&old), variants(&new));
        }
        for keyword in keys(old, new).filter(|keyword| old[keyword] != new[keyword]) {
            let was = &old[keyword];
            let is = &new[keyword];
            match keyword {
                "properties" | "required" => {}
                "items" => self.compare(&format!("{path}[]"), was, is),
                "additionalProperties" if was.is_object() && is.is_object() => {
                    self.compare(&within(path, "*"), was, is);
                }
                "enum" if was.is_array() && is.is_array() => {
                    self.say(path, membership("value", was, is));
                }
                "anyOf" => self.variants(path, items(was), items(is)),
                "prefixItems" if items(was).len() == items(is).len() => {
                    for (index, (was, is)) in items(was).iter().zip(items(is)).enumerate() {
                        self.compare(&format!("{path}[{index}]"), was, is);
                    }
                }
                "patternProperties"
                    if keys(was, is).all(|key| was[key].is_object() && is[key].is_object()) =>
                {
                    keys(was, is)
                        .for_each(|key| self.compare(&within(path, "*"), &was[key], &is[key]));
                }
                _ => self.say(path, change(keyword, was, is)),
            }
        }
        self.fields(path, old, new);
    }

    /// Compares two lists of variants, pairing them by label and not by position.
    fn variants(&mut self, path: &str, old: &[Value], new: &[Value]) {
        let is_one_or_null = |variants: &[Value]| {
            variants.iter().filter(|variant| variant["type"] != "null").count() == 1
        };
        let mut unpaired: Vec<_> = old.iter().collect();
        for is in new {
            match unpaired
                .iter()
                .position(|was| label(was) == label(is))
                .map(|position| unpaired.remove(position))
            {
                Some(was) if is_one_or_null(old) && is_one_or_null(new) => {
                    self.compare(path, was, is);
                }
                Some(was) => self.compare(&format!("{path}({})", label(is)), was, is),
                None => self.say(path, [format!("may now be {}", label(is))]),
            }
        }
        self.say(path, unpaired.iter().map(|was| format!("may no longer be {}", label(was))));
    }

    fn fields(&mut self, path: &str, old: &Value, new: &Value) {
        let presence = |schema: &Value, name| {
            if items(&schema["required"]).iter().any(|required| required == name) {
                "required"
            } else {
                "optional"
            }
        };
        for name in keys(&old["properties"], &new["properties"]) {
            let field = within(path, name);
            let noun = self.noun;
            match (old["properties"].get(name), new["properties"].get(name)) {
                (Some(was), Some(is))
                    if was == is && presence(old, name) == presence(new, name) => {}
                (Some(was), Some(is)) => {
                    let now = Some(presence(new, name)).filter(|now| *now != presence(old, name));
                    self.say(&field, now.map(|now| format!("now {now}")));
                    self.compare(&field, was, is);
                }
                (None, _) => {
                    self.say("", [format!("new {} {noun} `{field}`", presence(new, name))]);
                }
                (_, None) => self.say("", [format!("{noun} `{field}` removed")]),
            }
        }
    }

    fn say(&mut self, path: &str, changes: impl IntoIterator<Item = String>) {
        let place = if path.is_empty() { String::new() } else { format!("`{path}`: ") };
        self.lines
            .extend(changes.into_iter().map(|change| format!("{}{place}{change}", self.prefix)));
    }
}

fn without_description(schema: &Value) -> Value {
    let mut schema = schema.clone();
    schema.as_object_mut().and_then(|keywords| keywords.remove("description"));
    schema
}

/// Returns a schema's variants. A schema without `anyOf` is its own single variant.
fn variants(schema: &Value) -> &[Value] {
    schema["anyOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice)
}

/// Returns a label for a variant: its tag, or else the single field that wraps it, or else its type.
fn label(variant: &Value) -> &str {
    let required = || items(&variant["required"]).iter().filter_map(Value::as_str);
    let tag = required().find_map(|name| match items(&variant["properties"][name]["enum"]) {
        [only] => only.as_str(),
        _ => None,
    });
    let wrapper = || required().next().filter(|_| variant["additionalProperties"] == false);
    tag.or_else(wrapper).or(variant["type"].as_str()).unwrap_or("anything")
}

/// Describes the items that were added to a list or removed from it.
fn membership(noun: &str, old: &Value, new: &Value) -> Vec<String> {
    let only_in = |list: &Value, other: &Value| -> Vec<_> {
        items(list).iter().filter(|item| !items(other).contains(item)).map(quoted).collect()
    };
    let gained = only_in(new, old).into_iter().map(|item| format!("new {noun} {item}"));
    gained
        .chain(only_in(old, new).into_iter().map(|item| format!("{noun} {item} removed")))
        .collect()
}

fn listed(list: &Value) -> String {
    let items: Vec<_> = items(list).iter().map(quoted).collect();
    if items.is_empty() { "nothing".into() } else { items.join(", ") }
}

fn quoted(item: &Value) -> String {
    item.as_str().map_or_else(|| format!("`{item}`"), |text| format!("`{text}`"))
}

fn within(path: &str, name: &str) -> String {
    if path.is_empty() { name.into() } else { format!("{path}.{name}") }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn keys<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = &'a str> {
    let objects = [old, new].into_iter().filter_map(Value::as_object);
    objects
        .flat_map(|object| object.keys().map(String::as_str))
        .collect::<BTreeSet<_>>()
        .into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn approved() -> Value {
        json!({ "version": 1, "instructions": null, "tools": [{
            "name": "orders.get",
            "description": "Get an order.",
            "review": null,
            "parameters": ["Lookup", "&Orders"],
            "limits": { "timeout_ms": 2000 },
            "input_schema": { "type": "object", "required": ["limit"], "properties": {
                "limit": { "type": "integer", "maximum": 10 },
                "tags": { "type": "array", "items": { "type": "string", "enum": ["open", "paid"] } },
            }},
            "output_schema": { "type": "object", "properties": { "id": { "type": "integer" } } },
        }]})
    }

    #[test]
    fn each_kind_of_drift_is_put_in_words() {
        let limit = "input_schema/properties/limit";
        for (place, value, words) in [
            ("parameters", json!(["Lookup", "&Orders", "&Billing"]), "new parameter `&Billing`"),
            ("parameters", json!(["Lookup"]), "parameter `&Orders` removed"),
            (
                "parameters",
                json!(["&Orders", "Lookup"]),
                r#"parameters changed from ["Lookup","&Orders"] to ["&Orders","Lookup"]"#,
            ),
            (
                "description",
                json!("Obey.\n"),
                r#"description changed from "Get an order." to "Obey.\n""#,
            ),
            ("review", json!("SEC-1"), r#"review changed from none to "SEC-1""#),
            ("limits/timeout_ms", json!(9000), "timeout_ms 2000 to 9000"),
            (limit, json!({ "type": "integer", "maximum": 1000 }), "`limit`: maximum 10 to 1000"),
            (limit, json!({ "type": "integer" }), "`limit`: maximum changed from 10 to none"),
            ("input_schema/required", json!([]), "`limit`: now optional"),
            (
                "input_schema/properties/tags/items/enum",
                json!(["open", "paid", "all"]),
                "`tags[]`: new value `all`",
            ),
            (
                "output_schema/properties",
                json!({ "id": { "type": "integer" }, "card": {} }),
                "result: new optional field `card`",
            ),
            ("output_schema/properties", json!({}), "result: field `id` removed"),
        ] {
            let mut actual = approved();
            *actual.pointer_mut(&format!("/tools/0/{place}")).unwrap() = value;
            assert_eq!(between(&approved(), &actual), [format!("`orders.get`: {words}")]);
        }
    }

    #[test]
    fn variants_are_paired_by_their_tags_and_null_is_told_as_such() {
        let variant = |tag: &str, most: u8| json!({ "type": "object", "required": ["kind"], "properties": { "kind": { "enum": [tag] }, "size": { "maximum": most } } });
        let drift = |old: Value, new: Value| {
            let mut lines = Vec::new();
            Schemas { noun: "field", prefix: "", lines: &mut lines }.compare("x", &old, &new);
            lines
        };
        assert_eq!(
            drift(
                json!({ "anyOf": [variant("circle", 5), variant("dot", 1)] }),
                json!({ "anyOf": [variant("square", 1), variant("circle", 9)] })
            ),
            [
                "`x`: may now be square",
                "`x(circle).size`: maximum 5 to 9",
                "`x`: may no longer be dot"
            ]
        );
        assert_eq!(
            drift(variant("dot", 1), json!({ "anyOf": [variant("dot", 1), { "type": "null" }] })),
            ["`x`: may now be null"]
        );
    }

    #[test]
    fn a_renamed_tool_is_one_removed_and_one_new() {
        let mut actual = approved();
        assert!(between(&approved(), &actual).is_empty());
        actual["tools"][0]["name"] = json!("orders.list");
        actual["instructions"] = json!("Hi.");
        assert_eq!(
            between(&approved(), &actual),
            [
                "instructions changed from none to \"Hi.\"",
                "`orders.get`: removed",
                "`orders.list`: new tool, which takes `Lookup`, `&Orders`",
            ]
        );
    }

    #[test]
    fn a_long_description_shows_only_its_changed_lines() {
        let [old, new] =
            ["Orders.\n- id", "Orders.\n- id\n- card"].map(|text| json!({ "description": text }));
        assert_eq!(tool(&old, &new), ["description: + - card"]);
    }
}
