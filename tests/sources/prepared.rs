//! A query on `PostgreSQL` is prepared once, and still gives what a new statement would.

mod with_postgres {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use gateway_tests::Cluster;
    use mcp_gateway::sources::Postgres;
    use mcp_gateway::testing::TestGateway;
    use mcp_gateway::{Caller, ToolError, tool, tools};
    use serde_json::{Value, json};

    use crate::{assert_fails, setup};

    /// The server settles on one plan after five runs.
    const RUNS: usize = 8;

    async fn open(cluster: &Cluster, more: &str) -> Postgres {
        let settings = cluster.settings("reader") + "connections = 1\n" + more;
        Postgres::open(&setup(&settings), "it").await.unwrap()
    }

    /// Forwards connections, and counts the pieces in which the client's bytes arrive.
    async fn counting_proxy(to: u16, requests: Arc<AtomicUsize>) -> u16 {
        let count = move || {
            requests.fetch_add(1, Ordering::SeqCst);
            true
        };
        crate::proxy::start(to, move || count.clone()).await.port
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_query_takes_one_round_trip() {
        let cluster = Cluster::start();
        let requests = Arc::new(AtomicUsize::new(0));
        let port = counting_proxy(cluster.port, Arc::clone(&requests)).await;
        let settings = format!("url = 'postgres://reader@127.0.0.1:{port}/postgres'");
        let db = Postgres::open(&setup(&settings), "it").await.unwrap();
        let tenant = || db.row::<String>("SELECT tenant FROM orders WHERE id = $1", (2,));
        tenant().await.unwrap();
        requests.store(0, Ordering::SeqCst);
        for _ in 1..RUNS {
            assert_eq!(tenant().await.unwrap().unwrap(), "globex");
        }
        assert_eq!(requests.load(Ordering::SeqCst), RUNS - 1);
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn one_plan_serves_many_runs_unless_the_url_names_a_pooler() {
        let cluster = Cluster::start();
        let planned = "SELECT count(*) FROM pg_prepared_statements WHERE generic_plans > 1 AND statement ~ $1";
        for (option, statements) in [("", 1), ("?pgbouncer=true", 0)] {
            let settings = format!("url = '{}{option}'", cluster.url("reader"));
            let db = Postgres::open(&setup(&settings), "it").await.unwrap();
            let mut most = 0;
            for _ in 0..100 {
                most = most.max(db.row(planned, ("generic_plans",)).await.unwrap().unwrap());
            }
            assert_eq!(most, statements);
        }
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_role_that_forces_custom_plans_gets_one_for_each_run() {
        let cluster = Cluster::start();
        cluster.execute("ALTER ROLE reader SET plan_cache_mode = force_custom_plan");
        let db = open(&cluster, "").await;
        let plans =
            "SELECT generic_plans, custom_plans FROM pg_prepared_statements WHERE statement ~ $1";
        let mut most = 0;
        for _ in 0..100 {
            let (generic, custom): (u32, u32) =
                db.row(plans, ("generic_plans",)).await.unwrap().unwrap();
            assert_eq!(generic, 0);
            most = most.max(custom);
        }
        assert!(most > 5, "{most}");
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_row_past_max_bytes_never_leaves_the_server() {
        let cluster = Cluster::start();
        let proxy = crate::proxy::start(cluster.port, || || true).await;
        for option in ["", "?pgbouncer=true"] {
            let settings = format!(
                "url = 'postgres://reader@127.0.0.1:{}/postgres{option}'\nmax_bytes = 200000",
                proxy.port
            );
            let db = Postgres::open(&setup(&settings), "it").await.unwrap();
            let text = |length: i32| db.row::<String>("SELECT repeat('x', $1)", (length,));
            let received = || proxy.bytes_from_server.swap(0, Ordering::SeqCst);
            assert_eq!(text(100_000).await.unwrap().unwrap().len(), 100_000);
            assert!(received() > 100_000);
            assert_fails(text(10_000_000).await, "exceeds `max_bytes`");
            assert!(received() < 100_000);
        }
    }

    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Repeated {
        text: String,
        times: i32,
    }

    #[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
    struct Copies {
        text: String,
        list: Vec<String>,
        absent: Option<String>,
        is_long: bool,
    }

    /// Repeat.
    #[tool(
        read_only,
        sql = "SELECT text, ARRAY[text] AS list, NULL AS absent, length(text) > 9 AS is_long FROM repeat(:text, :times) text"
    )]
    async fn copies(args: Repeated, db: &Postgres) -> Result<Copies, ToolError>;

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL"]
    async fn a_declared_querys_columns_are_exact_and_are_bounded_together() {
        let cluster = Cluster::start();
        let proxy = crate::proxy::start(cluster.port, || || true).await;
        let settings = format!(
            "url = 'postgres://reader@127.0.0.1:{}/postgres'\nmax_bytes = 200000",
            proxy.port
        );
        let db = Postgres::open(&setup(&settings), "it").await.unwrap();
        let gateway =
            tokio::task::spawn_blocking(|| TestGateway::new(tools![copies], (db,))).await.unwrap();
        let call =
            |text, times| gateway.call_async("copies", json!({ "text": text, "times": times }));
        for text in ["null", "t", " é\u{7f} ", "\"", "\\n", "\n\u{1}", "{\"a\": [1, 2]}"] {
            let expected =
                json!({ "text": text, "list": [text], "absent": null, "is_long": text.len() > 9 });
            assert_eq!(*call(text, 1).await.structured(), expected);
        }
        assert!(!call("x", 90_000).await.is_error());
        // Such a character takes six bytes in JSON.
        assert!(call("\u{1}", 20_000).await.text().contains("too large"));
        proxy.bytes_from_server.store(0, Ordering::SeqCst);
        assert!(call("x", 110_000).await.text().contains("too large"));
        assert!(proxy.bytes_from_server.load(Ordering::SeqCst) < 100_000);
    }

    #[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
    struct Address {
        zip: serde_json::Value,
        street: serde_json::Value,
    }

    /// Show an address.
    #[tool(
        read_only,
        sql = r#"SELECT zip, street FROM jsonb_populate_record(NULL::address, '{"zip": "0150", "street": "2026-03-01 15:00"}')"#
    )]
    async fn address(db: &Postgres) -> Result<Address, ToolError>;

    #[test]
    #[ignore = "needs Debian's postgresql"]
    fn values_follow_a_change_of_type_that_the_survey_does_not_show() {
        let cluster = Cluster::start();
        let runtime = tokio::runtime::Runtime::new().unwrap();
        for options in ["", "?pgbouncer=true"] {
            for (change, expected) in [
                ("zip TYPE text", json!({ "zip": "0150", "street": "2026-03-01 15:00" })),
                (
                    "street TYPE timestamptz",
                    json!({ "zip": 150, "street": "2026-03-01T15:00:00+00:00" }),
                ),
            ] {
                cluster.execute("DROP TYPE IF EXISTS address; CREATE TYPE address AS (zip integer, street text)");
                let setup = setup(&format!("url = '{}{options}'", cluster.url("reader")));
                let gateway = TestGateway::new(
                    tools![address],
                    (runtime.block_on(Postgres::open(&setup, "it")).unwrap(),),
                );
                let answers = |expected| {
                    (0..3).for_each(|_| {
                        assert_eq!(*gateway.call("address", "{}").structured(), expected);
                    });
                };
                answers(json!({ "zip": 150, "street": "2026-03-01 15:00" }));
                cluster.execute(&format!("ALTER TYPE address ALTER ATTRIBUTE {change}"));
                answers(expected);
            }
        }
    }

    #[test]
    #[ignore = "needs PostgreSQL"]
    fn a_change_that_the_server_does_not_notice_still_takes_effect() {
        let cluster = Cluster::start();
        cluster.execute(
            "CREATE ROLE wide ROLE reader; CREATE POLICY everything ON ledger TO wide USING (true)",
        );
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let db = runtime.block_on(open(&cluster, ""));
        let count =
            || runtime.block_on(db.rows::<Value>("SELECT * FROM ledger", ())).unwrap().len();
        assert_eq!(count(), 2);
        cluster.execute("REVOKE wide FROM reader");
        std::thread::sleep(std::time::Duration::from_millis(1100));
        assert_eq!(count(), 0);
    }

    #[test]
    #[ignore = "needs PostgreSQL"]
    fn a_query_that_was_sent_to_a_stalled_connection_is_cancelled_there() {
        let cluster = Cluster::start();
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let db = runtime.block_on(open(&cluster, "timeout = 300"));
        // The query sleeps only on the connection that it is told of.
        let sql = "SELECT pg_backend_pid(), pg_sleep(CASE WHEN pg_backend_pid() = $1 THEN 200 ELSE 0 END)";
        let backend = |stalled| runtime.block_on(db.row::<i32>(sql, (stalled,))).unwrap().unwrap();
        let stalled = backend(0);
        let signal = |signal| {
            rustix::process::kill_process(rustix::process::Pid::from_raw(stalled).unwrap(), signal)
        };
        signal(rustix::process::Signal::STOP).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(5));
        assert_ne!(backend(stalled), stalled);
        signal(rustix::process::Signal::CONT).unwrap();
        let open = format!("SELECT count(*) FROM pg_stat_activity WHERE pid = {stalled}");
        gateway_tests::eventually("its end", || {
            (cluster.execute(&open).trim() == "0").then_some(())
        });
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn after_a_change_of_schema_the_next_query_is_right() {
        let cluster = Cluster::start();
        cluster.execute("CREATE TABLE events AS SELECT 1 AS id, '2026-03-01'::date AS at; GRANT SELECT ON events TO reader");
        let db = open(&cluster, "").await;
        let since = |at| db.rows::<Value>("SELECT * FROM events WHERE at >= $1", (at,));
        let noon = "2026-03-01 12:00";
        let first = json!({ "id": 1, "at": "2026-03-01" });
        for (change, at, expected) in [
            ("SELECT", noon, vec![first]),
            // A parameter that stayed a `date` would lose its time of day, and so find the row.
            ("ALTER TABLE events ALTER at TYPE timestamp", noon, vec![]),
            (
                "ALTER TABLE events ALTER at TYPE text USING 'b'",
                "a",
                vec![json!({ "id": 1, "at": "b" })],
            ),
            (
                "ALTER TABLE events DROP id, ADD size int",
                "a",
                vec![json!({ "at": "b", "size": null })],
            ),
            (
                "DROP TABLE events; CREATE TABLE events AS SELECT 7 AS at; GRANT SELECT ON events TO reader",
                "5",
                vec![json!({ "at": 7 })],
            ),
            ("ALTER TABLE events ALTER at TYPE bigint", "3000000000", vec![]),
            ("ALTER TABLE events ENABLE ROW LEVEL SECURITY", "5", vec![]),
        ] {
            cluster.execute(change);
            for _ in 0..RUNS {
                assert_eq!(since(at).await.unwrap(), expected, "{change}");
            }
        }
        cluster.execute("REVOKE SELECT ON events FROM reader");
        assert_fails(since("5").await, "permission denied");
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_literal_such_as_now_is_read_for_each_query() {
        let cluster = Cluster::start();
        let db = open(&cluster, "").await;
        for _ in 0..RUNS {
            let is_current = db.row("SELECT timestamptz 'NOW' = now()", ()).await.unwrap();
            assert_eq!(is_current, Some(true));
        }
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_failed_query_leaves_its_connection_clean_and_in_use() {
        let cluster = Cluster::start();
        cluster.execute(
            "CREATE FUNCTION forget() RETURNS void LANGUAGE plpgsql AS 'BEGIN DEALLOCATE ALL; END'",
        );
        let db = open(&cluster, "").await;
        let state = "SELECT pg_backend_pid(), current_setting('work_mem'), (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')";
        let before = db.row::<Value>(state, ()).await.unwrap();
        for sql in [
            "SELECT pg_advisory_lock(1), set_config('work_mem', '1GB', false), 1 / (id - 2) FROM orders",
            "SELECT forget()",
        ] {
            assert_fails(db.rows::<Value>(sql, ()).await, "failed during execution");
            assert_eq!(db.row::<Value>(state, ()).await.unwrap(), before, "{sql}");
        }
    }

    /// List.
    #[tool(read_only, sql = "SELECT tenant FROM ledger")]
    async fn ledger(db: &Postgres) -> Result<Vec<String>, ToolError>;

    #[test]
    #[ignore = "needs PostgreSQL"]
    fn no_tenant_gets_anothers_plan_and_the_statements_stay_few() {
        let cluster = Cluster::start();
        // The server writes this function's value into a plan.
        cluster.execute(
            "CREATE FUNCTION tenant() RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN current_setting('app.tenant'); END$$;
             ALTER POLICY own ON ledger USING (tenant = tenant()); REVOKE ALL ON orders FROM reader",
        );
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let db = runtime.block_on(open(&cluster, "tenant_setting = 'app.tenant'"));
        let mut gateway = TestGateway::new(tools![ledger, statements], (db,));
        let others = (0..300).map(|number| format!("shop-{number}"));
        let known = ["acme", "globex"];
        for tenant in
            known.into_iter().flat_map(|tenant| [tenant; RUNS]).map(String::from).chain(others)
        {
            gateway = gateway.as_caller(Caller::new("bot").with_tenant(&tenant));
            let own: Vec<_> = known.into_iter().filter(|known| *known == tenant).collect();
            assert_eq!(gateway.call("ledger", "{}").structured()["result"], json!(own));
        }
        // Four of them are the guards, and three ask about the catalogue.
        let kept = gateway.call("statements", "{}").structured()["result"].as_u64().unwrap();
        assert!((8..=256 + 7).contains(&kept), "{kept}");
    }

    /// Count.
    #[tool(read_only)]
    async fn statements(db: &Postgres) -> Result<u32, ToolError> {
        Ok(db.row("SELECT count(*) FROM pg_prepared_statements", ()).await?.unwrap_or(0))
    }
}
