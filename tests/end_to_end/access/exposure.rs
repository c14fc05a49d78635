use gateway_tests::{call, text};
use serde_json::json;

use crate::{SECRET, fixture};

const VARIABLE: &str = "MCP_GATEWAY_SECRET";

#[test]
fn with_a_secret_only_its_bearer_is_served() {
    let server = fixture().env(VARIABLE, SECRET).serve();
    let whoami = call("whoami", json!({}));
    let [right, longer, basic] =
        ["bearer {}", "Bearer {}x", "Basic {}"].map(|form| form.replace("{}", SECRET));
    let refused: [&[(&str, &str)]; 5] = [
        &[],
        &[("authorization", "Bearer ")],
        &[("authorization", &longer)],
        &[("authorization", &basic)],
        &[("authorization", &right), ("authorization", &longer)],
    ];
    for headers in refused {
        for answer in
            [server.post_with(headers, &whoami), server.send("GET", "/tools", headers, b"")]
        {
            assert_eq!(answer.status, 401, "{headers:?}");
            assert_eq!(answer.headers["www-authenticate"], "Bearer");
        }
    }
    assert_eq!(server.outcomes(), ["unauthenticated"; 10]);

    assert_eq!(
        text(&server.post_with(&[("authorization", &right)], &whoami).json()["result"]),
        "shared-secret"
    );
    assert_eq!(server.records()[10]["auth"], "secret");
    assert!(!server.trail().contains(SECRET));
    assert_eq!(server.send("GET", "/healthz", &[], b"").status, 200);
}

#[test]
fn a_short_or_empty_secret_stops_start_up() {
    for secret in ["", "fifteen-letters"] {
        fixture()
            .env(VARIABLE, secret)
            .run(&["serve", "--listen", "127.0.0.1:0"])
            .assert_refused(&[VARIABLE, "at least 16"]);
    }
}

#[test]
fn a_foreign_host_or_origin_is_refused_and_logged_with_its_setting() {
    let server = fixture().serve();
    let whoami = call("whoami", json!({}));
    for header in [("host", "rebound.example"), ("origin", "https://rebound.example")] {
        assert_eq!(server.post_with(&[header], &whoami).status, 403);
        assert_eq!(server.send("GET", "/tools", &[header], b"").status, 403);
        assert_eq!(server.send("GET", "/healthz", &[header], b"").status, 200);
    }
    assert!(server.logged("allowed_hosts").contains("rebound.example"));
    assert!(server.logged("allowed_origins").contains("https://rebound.example"));
    assert_eq!(server.outcomes(), ["forbidden"; 4]);

    for (head, logged) in [
        ("GET http://target.example/tools HTTP/1.0\r\nhost: localhost", "target.example"),
        ("GET /tools HTTP/1.0", "with no Host"),
        ("GET /tools HTTP/1.0\r\norigin: null", "serve it over HTTP"),
    ] {
        assert!(
            std::io::read_to_string(server.connect(&format!("{head}\r\n\r\n")))
                .unwrap()
                .contains(" 403 ")
        );
        assert!(server.logged(logged).contains("`allowed_"));
    }

    assert_eq!(server.post_with(&[("origin", "http://localhost:6274")], &whoami).status, 200);
}

#[test]
fn a_listed_host_and_origin_are_served() {
    let config = "anonymous = true\nallowed_hosts = ['mcp.example']\nallowed_origins = ['https://app.example']";
    let headers =
        [("host", "mcp.example"), ("origin", "https://app.example"), ("via", "1.1 proxy")];
    assert_eq!(
        fixture().config(config).serve().post_with(&headers, &call("whoami", json!({}))).status,
        200
    );
}

#[test]
fn without_credentials_only_loopback_is_served() {
    fixture()
        .run(&["serve", "--listen", "0.0.0.0:0"])
        .assert_refused(&["0.0.0.0:0 is not a loopback address", VARIABLE]);
    let public_host = fixture().config("allowed_hosts = ['mcp.example']");
    public_host
        .run(&["serve", "--listen", "127.0.0.1:0"])
        .assert_refused(&["mcp.example in `allowed_hosts`"]);

    let forwarded =
        fixture().serve().post_with(&[("x-forwarded-port", "443")], &call("whoami", json!({})));
    assert_eq!(forwarded.status, 403);
}

#[test]
fn http_1_0_is_served_only_with_a_credential_or_anonymous_true() {
    let answer = |installation: gateway_tests::Installation, header: &str| {
        let request = format!("GET /tools HTTP/1.0\r\nhost: localhost\r\n{header}\r\n");
        std::io::read_to_string(installation.serve().connect(&request)).unwrap()
    };
    let refused = answer(fixture(), "");
    assert!(refused.contains(" 403 ") && refused.contains("`anonymous = true`"), "{refused}");
    assert!(answer(fixture().config("anonymous = true"), "").contains(" 200 "));
    let bearer = format!("authorization: Bearer {SECRET}\r\n");
    assert!(answer(fixture().env(VARIABLE, SECRET), &bearer).contains(" 200 "));
}

#[test]
fn anonymous_false_refuses_all_and_true_still_refuses_a_wrong_secret() {
    let status = |server: &gateway_tests::Server, headers: &[(&str, &str)]| {
        server.post_with(headers, &call("whoami", json!({}))).status
    };
    let shut = fixture().config("anonymous = false").serve();
    assert_eq!([status(&shut, &[]), status(&shut, &[crate::BEARER])], [401, 401]);

    let open = fixture().config("anonymous = true").env(VARIABLE, &format!("{SECRET}\r\n")).serve();
    assert_eq!(
        [
            status(&open, &[]),
            status(&open, &[crate::BEARER]),
            status(&open, &[("authorization", "Bearer wrong")])
        ],
        [200, 200, 401]
    );
    assert_eq!(open.records()[1]["auth"], "secret");
}
