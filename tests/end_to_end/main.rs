//! The framework, through the real binary of a fixture gateway.

mod access;
mod audit;
mod bad_input;
mod commands;
mod guards;
mod manifest;
mod outside_crate;
mod protocol;
#[cfg(unix)]
mod stopping;

use gateway_tests::Installation;

fn fixture() -> Installation {
    Installation::of(env!("CARGO_BIN_EXE_fixture-gateway"))
}

/// The bytes of a POST to `/mcp`, for a test that holds the connection itself.
fn raw_post(body: &serde_json::Value) -> String {
    let body = body.to_string();
    let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\nconnection: close";
    format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}
