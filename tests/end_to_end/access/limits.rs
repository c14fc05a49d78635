use gateway_tests::{Server, call, text, with_id};
use serde_json::{Value, json};

use super::issuer::Issuer;
use super::{call_as, keys};
use crate::fixture;

/// A limit so low that the allowance does not refill during a test.
const LIMIT: &str = "[limits]\ncalls_per_minute = 2\n";

fn is_admitted(server: &Server, credential: &str) -> bool {
    let result = call_as(server, credential, "whoami").result();
    assert!(
        result["isError"] != true || text(&result).starts_with("rate limit exceeded; retry in "),
        "{result}"
    );
    result["isError"] != true
}

#[test]
fn each_key_and_each_subject_has_its_own_limit_whatever_their_names() {
    let issuer = Issuer::start();
    let installation = fixture().config(&(issuer.config() + LIMIT));
    let (old, new, other) = (
        keys(&installation, "add bot"),
        keys(&installation, "rotate bot"),
        keys(&installation, "add other"),
    );
    let [namesake, same_subject, neighbour] =
        [json!({ "sub": "bot" }), json!({ "sub": "bot", "client_id": "app" }), json!({})]
            .map(|claims| issuer.token(&claims));
    let server = installation.serve();

    let admitted = [&old, &new, &new, &other, &namesake, &namesake, &same_subject, &neighbour]
        .map(|credential| is_admitted(&server, credential));
    assert_eq!(admitted, [true, true, false, true, true, true, false, true]);

    let batch: Value = (0..3).map(|id| with_id(id, call("whoami", json!({})))).collect();
    server.post_with(&[("authorization", &format!("Bearer {other}"))], &batch);
    assert_eq!(server.outcomes()[8..], ["ok", "rate_limited", "rate_limited"]);
}

#[cfg(unix)]
#[test]
fn a_flood_of_wrong_keys_is_folded_in_the_trail_and_the_log_and_locks_nobody_out() {
    let installation = fixture().config(LIMIT);
    let key = keys(&installation, "add bot");
    let mut server = installation.serve();
    for guess in 0..1000 {
        assert_eq!(call_as(&server, &format!("{}{guess:064}", &key[..18]), "whoami").status, 401);
    }
    assert!(is_admitted(&server, &key));
    server.terminate();
    server.wait();

    let records = server.records();
    assert_eq!(records.iter().map(|record| record["count"].as_u64().unwrap()).sum::<u64>(), 1001);
    let logged = server.log().matches("refused a credential").count();
    assert!(records.len() < 1000 && (20..100).contains(&logged), "{} {logged}", records.len());
}

#[test]
fn a_forwarded_address_counts_only_from_a_trusted_proxy() {
    for (trusted, peers, last) in [
        ("['127.0.0.0/8']", ["192.0.2.1", "192.0.2.2"], "ok"),
        ("['192.0.2.9']", ["127.0.0.1"; 2], "rate_limited"),
    ] {
        let server = fixture()
            .config(&format!("anonymous = true\ntrusted_proxies = {trusted}\n{LIMIT}"))
            .serve();
        for forwarded in ["192.0.2.1", "192.0.2.1", "198.51.100.1, 192.0.2.2"] {
            server.post_with(&[("x-forwarded-for", forwarded)], &call("whoami", json!({})));
        }
        let records = server.records();
        assert_eq!(
            json!([[records[1]["peer"], records[2]["peer"]], records[2]["outcome"]]),
            json!([peers, last])
        );
    }

    // A trusted proxy does not make its clients local.
    let open = fixture().config("trusted_proxies = ['127.0.0.1']").serve();
    assert_eq!(
        open.post_with(&[("x-forwarded-for", "127.0.0.1")], &call("whoami", json!({}))).status,
        403
    );
}

#[test]
fn a_bad_redis_url_stops_start_up_without_being_quoted() {
    let refused =
        fixture().config("[limits]\nredis = 'reddis://:hunter2@127.0.0.1'").run(&["check"]);
    refused.assert_refused(&["`limits.redis`", "redis://"]);
    assert!(!refused.stderr.contains("hunter2"));
}

#[cfg(unix)]
mod with_redis {
    use gateway_tests::{eventually, free_port, redis};

    use super::*;

    #[test]
    #[ignore = "needs redis-server"]
    fn replicas_share_one_limit_and_keep_their_own_while_redis_is_down_or_slow() {
        let port = free_port();
        let mut store = redis(port);
        let installation =
            fixture().config(&format!("{LIMIT}redis = 'redis://:hunter2@127.0.0.1:{port}'"));
        let mut fresh: Vec<_> =
            (0..5).map(|caller| keys(&installation, &format!("add bot-{caller}"))).collect();
        let replicas = [(); 2].map(|()| {
            Server::start(
                fixture(),
                &mut installation.command(&["serve", "--listen", "127.0.0.1:0"]),
            )
        });
        let mut admitted = || {
            let key = fresh.pop().unwrap();
            replicas.iter().cycle().take(6).filter(|replica| is_admitted(replica, &key)).count()
        };
        let have_said = |text: &str, times: usize| {
            for replica in &replicas {
                eventually(text, || (replica.log().matches(text).count() == times).then_some(()));
            }
        };
        assert_eq!(admitted(), 2);

        store.kill();
        assert_eq!(admitted(), 4);
        have_said("Redis is down or slow", 1);
        store = redis(port);
        have_said("Redis is back", 1);
        assert_eq!(admitted(), 2);

        store.signal("STOP");
        assert_eq!(admitted(), 4);
        store.signal("CONT");
        have_said("Redis is back", 2);
        have_said("Redis is down or slow", 2);
        assert_eq!(admitted(), 2);
        assert!(!replicas[0].log().contains("hunter2"));
    }
}
