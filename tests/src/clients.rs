//! Drives the official Python and TypeScript SDKs, through the scripts in `interop`.
//!
//! A script takes `{server, mode, calls, mark}`, and prints `{revision, tools, results}`.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::{Finished, Installation, MODERN, interop};

/// One way in which an SDK connects.
#[derive(Debug)]
pub struct Client {
    interpreter: &'static str,
    script: &'static str,
    mode: &'static str,
    /// The revision that the client should negotiate.
    pub revision: &'static str,
}

const NODE: &str = "node_modules/.bin/node";

/// Each SDK, with each way that it has of choosing a revision.
pub const CLIENTS: [Client; 6] = [
    Client::legacy("venvs/mcp-1/bin/python", "python_1.py"),
    Client::legacy("venvs/mcp-2/bin/python", "python_2.py"),
    Client::probing("venvs/mcp-2/bin/python", "python_2.py"),
    Client::legacy(NODE, "typescript_1.js"),
    Client::legacy(NODE, "typescript_2.js"),
    Client::probing(NODE, "typescript_2.js"),
];

impl Client {
    const fn legacy(interpreter: &'static str, script: &'static str) -> Self {
        Self { interpreter, script, mode: "legacy", revision: "2025-11-25" }
    }

    const fn probing(interpreter: &'static str, script: &'static str) -> Self {
        Self { interpreter, script, mode: "auto", revision: MODERN }
    }

    /// Connects to an entry of `mcpServers`, lists its tools, and makes `[{name, arguments}]`.
    /// A report of progress creates the file `mark`.
    #[track_caller]
    pub fn run(&self, server: &Value, calls: &Value, mark: &Path) -> Value {
        let job = json!({ "server": server, "mode": self.mode, "calls": calls, "mark": mark });
        let mut command = Command::new(interop(self.interpreter));
        let finished = Finished::of(command.arg(interop(self.script)).arg(job.to_string()));
        assert_eq!(finished.code, Some(0), "{self:?}: {}", finished.stderr);
        let report: Value = finished.stdout.parse().unwrap();
        assert_eq!(report["revision"], self.revision, "{self:?}");
        report
    }
}

impl Installation {
    /// The entry that `client-config` prints.
    #[track_caller]
    pub fn client_config(&self, arguments: &[&str]) -> Value {
        let printed: Value =
            self.run(&[&["client-config"], arguments].concat()).stdout.parse().unwrap();
        printed["mcpServers"].as_object().unwrap().values().next().unwrap().clone()
    }
}
