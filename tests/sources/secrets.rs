//! Credentials are never shown or sent over plain HTTP. No test here connects beyond loopback.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gateway_tests::{Installation, free_port};
use mcp_gateway::sources::{Http, Upstream};
use mcp_gateway::testing::TestGateway;
use mcp_gateway::{ToolError, tool, tools};

use crate::{assert_fails, setup};

/// A URL's parser encodes the space, so replacing the value as it was given would miss it.
const TOKEN: &str = "12345:hunter two";

fn with_source(name: &str, settings: &str) -> Installation {
    let config = format!(
        "sources.dir.path = 'docs'\nsources.wanted.names = ['{name}']\n[sources.{name}]\n{settings}"
    );
    Installation::of(env!("CARGO_BIN_EXE_sandboxed-gateway"))
        .config(&config)
        .file("docs/page", "Text")
        .env("TOKEN", TOKEN)
}

#[test]
fn a_placeholders_value_is_not_in_check_the_log_the_trail_or_the_report() {
    let port = free_port();
    let url = format!("http://127.0.0.1:{port}/bot${{env:TOKEN}}");
    for (name, settings, shown) in [
        ("http", format!("url = '{url}'"), url.as_str()),
        ("http", "url = '${env:URL}'".into(), "${env:URL}"),
        ("upstream", format!("endpoint = '{url}'\ntool = '${{env:TOKEN}}'"), url.as_str()),
    ] {
        let installation =
            with_source(name, &settings).env("URL", &url.replace("${env:TOKEN}", TOKEN));
        let (check, call) = (installation.run(&["check"]), installation.run(&["call", "read_all"]));
        check.assert_printed(0, &[&format!("connects to 127.0.0.1, port {port}")]);
        let report = installation.run(&["report", "--out", "-"]);
        for output in [check.stdout, call.stderr, installation.trail(), report.stdout] {
            assert!(output.contains(shown) && !output.contains("hunter"), "{output}");
        }
    }
}

#[test]
fn a_placeholders_value_is_not_logged_when_the_issuer_or_the_span_receiver_is_down() {
    let url = format!("http://127.0.0.1:{}/hunter2-token", free_port());
    let config = "telemetry.traces = '${env:URL}'\n[oauth]\nissuer = '${env:URL}'\naudience = 'https://mcp.example'";
    let server = crate::fixture()
        .config(&format!("anonymous = true\n{config}"))
        .env("URL", &url)
        .env("OTEL_BSP_SCHEDULE_DELAY", "10")
        .serve();
    server.call("whoami", serde_json::json!({}));
    server.logged("spans are dropped");
    server.logged("cannot get the keys of the issuer ${env:URL}");
    let check = server.run(&["check"]);
    for output in [server.log(), check.stdout, check.stderr] {
        assert!(!output.contains("hunter"), "{output}");
    }
}

#[test]
fn credentials_for_a_remote_plain_http_url_stop_start_up_unless_the_table_allows_it() {
    let open = |settings: &str| Http::open(&setup(settings), "it");
    for settings in [
        "url = 'http://billing.example'\nheaders.X-Api-Key = 'k'",
        "url = 'http://billing.example/bot${env:CARGO_PKG_NAME}'",
    ] {
        assert_fails(open(settings), "`allow_plain_http = true`");
        assert!(open(&format!("{settings}\nallow_plain_http = true")).is_ok());
        assert!(open(&settings.replace("http:", "https:")).is_ok());
        assert!(open(&settings.replace("billing.example", "localhost")).is_ok());
    }
    let host_alone =
        "url = 'http://${env:CARGO_PKG_NAME}/gateway-tests'\nheaders.Accept = 'text/csv'";
    assert!(open(host_alone).is_ok());
    let whole_url =
        with_source("http", "url = '${env:URL}'").env("URL", "http://billing.example/bot1");
    whole_url.run(&["check"]).assert_refused(&["`allow_plain_http = true`"]);

    let upstream = "endpoint = 'http://billing.example'\ntool = 'get'\nheaders.Authorization = 'k'";
    assert_fails(Upstream::open(&setup(upstream), "it"), "`allow_plain_http = true`");
    assert!(Upstream::open(&setup(&format!("{upstream}\nallow_plain_http = true")), "it").is_ok());
}

#[test]
fn a_bearer_for_a_remote_plain_http_url_stops_start_up_too() {
    /// Take the source.
    #[tool(read_only)]
    fn idle(_: &Http) -> Result<u8, ToolError> {
        Ok(0)
    }

    let start = |more: &str| {
        let http =
            Http::open(&setup(&format!("url = 'http://billing.example'\n{more}")), "it").unwrap();
        let http = http.with_bearer(async || Ok::<_, String>("token".into()));
        let started = catch_unwind(AssertUnwindSafe(|| TestGateway::new(tools![idle], (http,))));
        started.map_err(|panic| panic.downcast::<String>().unwrap())
    };
    assert_fails(start(""), "`sources.it`: credentials would go to a remote host over plain HTTP");
    assert!(start("allow_plain_http = true").is_ok());
}
