use std::io::read_to_string;

use gateway_tests::{REVISIONS, call, request};
use serde_json::json;

use crate::{BEARER, fixture, fixture_with_secret, raw_post};

const JSON: (&str, &str) = ("content-type", "application/json");

#[test]
fn an_accept_that_is_absent_a_wildcard_or_json_alone_is_answered() {
    let server = fixture().serve();
    let whoami = call("whoami", json!({}));
    assert!(
        read_to_string(server.connect(&raw_post(&whoami))).unwrap().starts_with("HTTP/1.1 200")
    );
    for accept in ["", "*/*", "application/json", "text/event-stream", "text/html, */*;q=0.8"] {
        for revision in REVISIONS {
            assert_eq!(
                server.post_as(revision, &[("accept", accept)], &whoami).result()["isError"],
                false
            );
        }
    }
}

#[test]
fn the_endpoint_is_served_with_and_without_a_slash_and_never_redirected() {
    let server = fixture_with_secret().serve();
    let whoami = call("whoami", json!({})).to_string();
    for path in ["/mcp", "/mcp/", "/mcp?client=x"] {
        assert_eq!(
            server.send("POST", path, &[JSON, BEARER], whoami.as_bytes()).result()["isError"],
            false
        );
        for method in ["GET", "DELETE"] {
            assert_eq!(server.send(method, path, &[BEARER], b"").status, 405);
        }
    }
}

#[test]
fn no_session_is_issued_and_a_stale_one_changes_nothing() {
    let server = fixture().serve();
    assert!(!server.post(&request("initialize", json!({}))).headers.contains_key("mcp-session-id"));
    let stale = [("mcp-session-id", "from-before-a-restart"), ("last-event-id", "17")];
    for revision in REVISIONS {
        let [with, without] = [&stale[..], &[]]
            .map(|headers| server.post_as(revision, headers, &call("whoami", json!({}))));
        assert_eq!((with.status, with.body), (200, without.body));
        assert!(!with.headers.contains_key("mcp-session-id"));
    }
}

#[test]
fn a_refused_notification_gets_its_status_and_no_body() {
    let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let answer = fixture_with_secret().serve().post(&notification);
    assert_eq!((answer.status, answer.body.as_str()), (401, ""));
}

#[test]
fn only_an_allowed_origin_is_granted_anything() {
    let server = fixture_with_secret().config("allowed_origins = ['https://app.example']").serve();
    let preflight = |origin| {
        let wanted = ("access-control-request-headers", "authorization,mcp-param-region");
        server.send(
            "OPTIONS",
            "/mcp",
            &[("origin", origin), ("access-control-request-method", "POST"), wanted],
            b"",
        )
    };
    let granted = preflight("https://app.example");
    assert_eq!(granted.status, 204);
    assert_eq!(granted.headers["access-control-allow-origin"], "https://app.example");
    assert_eq!(granted.headers["access-control-allow-headers"], "authorization,mcp-param-region");
    assert!(!granted.headers.contains_key("access-control-allow-credentials"));

    let refused = preflight("https://other.example");
    assert_eq!((refused.status, refused.headers.get("access-control-allow-origin")), (403, None));

    let challenge =
        server.post_with(&[("origin", "https://app.example")], &call("whoami", json!({})));
    assert_eq!(challenge.status, 401);
    assert_eq!(challenge.headers["access-control-allow-origin"], "https://app.example");
    assert_eq!(challenge.headers["vary"], "origin");
}

#[cfg(unix)]
mod with_browser {
    use axum::response::Html;
    use gateway_tests::chromium;

    use crate::{SECRET, fixture_with_secret};

    #[test]
    #[ignore = "needs Chromium"]
    fn a_page_on_an_allowed_origin_calls_a_tool_and_another_cannot() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        let pages = axum::Router::new().fallback(Html(include_str!("cors.html")));
        runtime.spawn(axum::serve(listener, pages).into_future());
        let server = fixture_with_secret()
            .config(&format!("allowed_origins = ['http://app.test:{port}']"))
            .serve();

        let visit = |host: &str| {
            let page = format!("http://{host}:{port}/?url={}&secret={SECRET}", server.url());
            chromium(&["--dump-dom", &page]).stdout
        };
        let allowed = visit("app.test");
        assert!(allowed.contains("<output>401 Bearer, then 200 eu</output>"), "{allowed}");
        assert_eq!(server.outcomes(), ["unauthenticated", "ok"]);

        assert!(visit("other.test").contains("<output>TypeError"));
        assert_eq!(server.outcomes()[2..], ["forbidden"]);
    }
}
