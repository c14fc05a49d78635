//! A gateway that serves standard input and output, and a client for it.

use std::io::{BufRead, BufReader, Lines, Write};
use std::ops::{Deref, DerefMut};
use std::process::{ChildStdin, ChildStdout, Stdio};

use serde_json::Value;

use crate::{Installation, Process, schemas};

/// A run of `stdio`.
pub struct Session {
    process: Process,
    input: Option<ChildStdin>,
    output: Lines<BufReader<ChildStdout>>,
    sent: Vec<Value>,
    /// The revision that `initialize` negotiated.
    settled: Option<String>,
}

impl Session {
    pub(crate) fn start(installation: Installation, arguments: &[&str]) -> Self {
        let mut command = installation.command(&[&["stdio"], arguments].concat());
        let mut process =
            Process::start(installation, command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let input = process.child.stdin.take();
        let output = BufReader::new(process.child.stdout.take().unwrap()).lines();
        Self { process, input, output, sent: Vec::new(), settled: None }
    }

    /// Writes bytes as they are.
    pub fn write(&mut self, bytes: &[u8]) {
        self.input.as_ref().unwrap().write_all(bytes).unwrap();
        let lines = bytes.split(|byte| *byte == b'\n');
        self.sent.extend(lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok()));
    }

    /// Writes a message and a line ending.
    pub fn send(&mut self, message: &(impl ToString + ?Sized)) {
        self.write((message.to_string() + "\n").as_bytes());
    }

    /// Returns the next message. Fails the test if the next line is not a message.
    #[track_caller]
    pub fn receive(&mut self) -> Value {
        self.next().unwrap_or_else(|| panic!("the output ended: {}", self.log()))
    }

    /// Sends a message, and receives the next.
    #[track_caller]
    pub fn ask(&mut self, message: &(impl ToString + ?Sized)) -> Value {
        self.send(message);
        self.receive()
    }

    /// Ends the input.
    pub fn close(&mut self) {
        self.input = None;
    }

    /// Ends the input, and gives the messages that remain. The gateway must then exit with 0.
    #[track_caller]
    pub fn finish(&mut self) -> Vec<Value> {
        self.close();
        let remaining = std::iter::from_fn(|| self.next()).collect();
        assert!(self.wait().success(), "{}", self.log());
        remaining
    }

    fn next(&mut self) -> Option<Value> {
        let line = self.output.next()?.unwrap();
        let message: Value = line.parse().unwrap_or_else(|_| panic!("not JSON: {line}"));
        if let Some(revision) = message["result"]["protocolVersion"].as_str() {
            self.settled = Some(revision.into());
        }
        let is_its_request = |sent: &&Value| match message.get("method") {
            Some(_) => sent.get("id").is_some(),
            None => sent.get("id") == message.get("id") && sent.is_array() == message.is_array(),
        };
        let request = self.sent.iter().rfind(is_its_request).unwrap_or(&Value::Null);
        schemas::check(self.settled.as_deref(), request, &message);
        Some(message)
    }
}

impl Deref for Session {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.process
    }
}
