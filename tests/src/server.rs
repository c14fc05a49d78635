//! A running gateway, and an HTTP client for it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::ops::Deref;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use crate::{Installation, call, eventually};

/// A server, which is killed when this is dropped.
pub struct Server {
    installation: Installation,
    child: Child,
    address: String,
    log: Arc<Mutex<String>>,
    agent: Agent,
}

/// An HTTP response.
#[derive(Debug)]
pub struct Answer {
    /// Its status code.
    pub status: u16,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub body: String,
}

impl Server {
    pub(crate) fn start(installation: Installation) -> Self {
        let mut command = installation.command(&["serve", "--listen", "127.0.0.1:0"]);
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);

        let log = Arc::new(Mutex::new(String::new()));
        let written = Arc::clone(&log);
        let keep = move |line: &String| written.lock().unwrap().extend([line, "\n"]);
        let address = lines.by_ref().inspect(&keep).find_map(|line| {
            Some(line.strip_prefix("listening on http://")?.strip_suffix("/mcp")?.to_owned())
        });
        std::thread::spawn(move || lines.for_each(|line| keep(&line)));

        let agent = Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let server = Self { installation, child, address: address.unwrap_or_default(), log, agent };
        assert!(!server.address.is_empty(), "the server did not start: {}", server.log());
        server
    }

    /// Sends any request.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Answer {
        let request =
            Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = match body {
            [] if method != "POST" => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.body(body).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        Answer {
            status: head.status.into(),
            headers: head.headers,
            body: body.read_to_string().unwrap(),
        }
    }

    /// Posts JSON to `/mcp` with further headers.
    pub fn post_with(&self, headers: &[(&str, &str)], body: &(impl ToString + ?Sized)) -> Answer {
        let headers = [headers, &[("content-type", "application/json")]].concat();
        self.send("POST", "/mcp", &headers, body.to_string().as_bytes())
    }

    /// Posts JSON to `/mcp`, as bare curl does.
    pub fn post(&self, body: &(impl ToString + ?Sized)) -> Answer {
        self.post_with(&[], body)
    }

    /// Calls a tool, and gives its result.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        let mut reply = self.post(&call(tool, arguments)).json();
        assert!(reply.get("error").is_none(), "{reply}");
        reply["result"].take()
    }

    /// Writes bytes to a new connection, and leaves the rest to the test.
    pub fn connect(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(bytes.as_bytes()).unwrap();
        stream
    }

    /// All that it has logged so far.
    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// Waits for the first line of the log that holds `text`.
    #[track_caller]
    pub fn logged(&self, text: &str) -> String {
        eventually(text, || self.log().lines().find(|line| line.contains(text)).map(String::from))
    }

    /// Sends SIGTERM.
    pub fn terminate(&self) {
        let kill =
            Command::new("sh").args(["-c", &format!("kill -TERM {}", self.child.id())]).status();
        assert!(kill.unwrap().success());
    }

    /// Waits for the process to end.
    pub fn wait(&mut self) -> ExitStatus {
        eventually("the server to exit", || self.child.try_wait().unwrap())
    }

    /// Ends the process at once, as SIGKILL does.
    pub fn kill(&mut self) {
        // It may have exited already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Deref for Server {
    type Target = Installation;

    fn deref(&self) -> &Installation {
        &self.installation
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Answer {
    /// The body, as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// The status, and the JSON-RPC error's code.
    #[track_caller]
    pub fn error(&self) -> (u16, i64) {
        (
            self.status,
            self.json()["error"]["code"].as_i64().unwrap_or_else(|| panic!("no error: {self:?}")),
        )
    }
}
