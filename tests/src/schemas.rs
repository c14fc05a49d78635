//! Validates what a gateway sends against the official schema of its revision.
//!
//! The schemas are not in the repository, so an ignored test turns this on for a second run of the
//! others.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::Write;
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};

use jsonschema::Validator;
use serde_json::Value;

use crate::{Finished, META_VERSION, MODERN, REVISIONS, shared};

/// Names the file that lists each revision and definition that a message was checked against.
const TALLY: &str = "MCP_SCHEMA_TALLY";

static VALIDATORS: LazyLock<Mutex<HashMap<String, Validator>>> = LazyLock::new(Mutex::default);

/// Runs this executable's tests again with every response checked, and gives what was checked, as
/// `2025-06-18 CallToolResult`.
pub fn rerun_checking_schemas(arguments: &[&str]) -> BTreeSet<String> {
    let tally = tempfile::NamedTempFile::new().unwrap();
    let mut tests = Command::new(std::env::current_exe().unwrap());
    let finished = Finished::of(tests.args(arguments).env(TALLY, tally.path()));
    assert_eq!(finished.code, Some(0), "{}", finished.stdout);
    fs::read_to_string(tally).unwrap().lines().map(String::from).collect()
}

/// `outside` is the revision that a header or a handshake named.
pub(crate) fn check(outside: Option<&str>, sent: &Value, received: &Value) {
    if std::env::var_os(TALLY).is_none() {
        return;
    }
    if let Some(replies) = received.as_array() {
        for reply in replies {
            // Members of a batch may share an `id`; any of them identifies the kind of reply.
            let request = sent.as_array().unwrap().iter().find(|sent| sent["id"] == reply["id"]);
            check(None, request.unwrap_or(&Value::Null), reply);
        }
        return;
    }

    let named = sent["params"]["_meta"][META_VERSION].as_str();
    let named = received["result"]["protocolVersion"].as_str().or(named).or(outside);
    let revision = named.unwrap_or("2025-03-26");
    let is_known = REVISIONS.contains(&revision);
    // The two oldest schemas cannot express an error whose `id` was unreadable, and an unknown revision gets their form.
    if received.get("id") == Some(&Value::Null) && (!is_known || revision < "2025-11-25") {
        return;
    }
    let revision = if is_known { revision } else { MODERN };
    validate(revision, "JSONRPCMessage", received);
    if let Some(result) = received.get("result") {
        validate(revision, result_definition(sent), result);
    } else if received.get("method").is_some() {
        validate(revision, "ServerNotification", received);
    } else if received["error"]["code"] == -32020 {
        validate(MODERN, "HeaderMismatchError", received);
    } else if received["error"]["code"] == -32022 {
        validate(MODERN, "UnsupportedProtocolVersionError", received);
    }
}

fn result_definition(request: &Value) -> &'static str {
    match request["method"].as_str() {
        Some("initialize") => "InitializeResult",
        Some("server/discover") => "DiscoverResult",
        Some("subscriptions/listen") => "SubscriptionsListenResult",
        Some("tools/list") => "ListToolsResult",
        Some("tools/call") => "CallToolResult",
        _ => "EmptyResult",
    }
}

fn validate(revision: &str, definition: &str, value: &Value) {
    let name = format!("{revision} {definition}");
    let mut validators = VALIDATORS.lock().unwrap_or_else(PoisonError::into_inner);
    let validator = validators.entry(name.clone()).or_insert_with(|| {
        let mut tally =
            fs::File::options().append(true).open(std::env::var(TALLY).unwrap()).unwrap();
        writeln!(tally, "{name}").unwrap();

        let file = fs::read(shared(&format!("mcp-schema/{revision}.json"))).unwrap();
        let mut schema: Value = serde_json::from_slice(&file).unwrap();
        let definitions = if schema.get("$defs").is_some() { "$defs" } else { "definitions" };
        schema["$ref"] = format!("#/{definitions}/{definition}").into();
        jsonschema::options().should_validate_formats(true).build(&schema).unwrap()
    });
    if let Err(error) = validator.validate(value) {
        panic!("not a {name}: {error}");
    }
}
