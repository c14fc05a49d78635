//! A client that costs little, and keeps its connection in view.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use gateway_tests::{MODERN, Server, call, in_revision, owed_headers};
use serde_json::{Value, json};

use crate::SECRET;

pub(crate) struct Client(BufReader<TcpStream>);

pub(crate) fn post(headers: &[(&str, &str)], body: &str) -> String {
    let lines: Vec<_> =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\nauthorization: Bearer {SECRET}\r\n{}content-length: {}\r\n\r\n{body}",
        lines.concat(),
        body.len()
    )
}

pub(crate) fn modern_call(tool: &str, arguments: Value) -> String {
    let request = in_revision(MODERN, &call(tool, arguments));
    post(&owed_headers(MODERN, &request), &request.to_string())
}

impl Client {
    pub(crate) fn of(server: &Server) -> Self {
        let stream = server.connect("");
        stream.set_read_timeout(Some(Duration::from_mins(1))).unwrap();
        Self(BufReader::new(stream))
    }

    pub(crate) fn send(&mut self, request: &str) -> io::Result<()> {
        self.0.get_mut().write_all(request.as_bytes())
    }

    /// The status line and the body.
    pub(crate) fn receive(&mut self) -> io::Result<String> {
        let head: Vec<_> = (&mut self.0)
            .lines()
            .take_while(|line| !line.as_ref().is_ok_and(String::is_empty))
            .collect::<Result<_, _>>()?;
        let length = head
            .iter()
            .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
            .ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut reply = head[0].clone();
        (&mut self.0).take(length).read_to_string(&mut reply)?;
        Ok(reply)
    }

    /// Checks that the reply holds `expected`, and gives the time that it took.
    #[track_caller]
    pub(crate) fn expect(&mut self, request: &str, expected: &str) -> Duration {
        let start = Instant::now();
        self.send(request).unwrap();
        let (reply, taken) = (self.receive().unwrap(), start.elapsed());
        assert!(reply.contains(expected), "{expected} is not in {reply:.500}");
        taken
    }
}

/// The slowest of 200 calls and probes of `/healthz`, each on a new connection.
pub(crate) fn slowest_for_another_caller(server: &Server) -> Duration {
    let one = |_| {
        let (start, mut client) = (Instant::now(), Client::of(server));
        client.expect(&modern_call("sum", json!({ "numbers": [3, 4] })), r#"{"result":7}"#);
        client.expect("GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n", "200 OK");
        start.elapsed()
    };
    (0..200).map(one).max().unwrap()
}
