//! Under load, the calls of one quick statement share a request to `PostgreSQL`, and still each get their own answer.

mod with_postgres {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::time::Duration;

    use futures_util::future::join_all;
    use gateway_tests::Cluster;
    use mcp_gateway::sources::Postgres;
    use mcp_gateway::testing::TestGateway;
    use mcp_gateway::{ToolError, tool, tools};
    use serde_json::json;

    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Work {
        id: i32,
        /// A count that takes long if it is large, and fails the query if it is 0.
        count: i32,
    }

    /// Work.
    #[tool(
        read_only,
        concurrency = 64,
        timeout = "120s",
        sql = "SELECT label || '/' || 1 / (SELECT count(*) FROM (SELECT generate_series(1, :count)) n) FROM labels WHERE id = :id"
    )]
    async fn work(args: Work, db: &Postgres) -> Result<String, ToolError>;

    /// Show the session's settings.
    #[tool(
        read_only,
        sql = "SELECT concat_ws(' ', current_setting('transaction_read_only'), current_setting('statement_timeout') <> '0', current_setting('work_mem'))"
    )]
    async fn settings(db: &Postgres) -> Result<String, ToolError>;

    /// Starts a gateway whose requests to the server are counted.
    async fn start(cluster: &Cluster, options: &str) -> (TestGateway, Arc<AtomicUsize>) {
        cluster.execute("CREATE OR REPLACE VIEW labels AS SELECT id, 'label' || id AS label FROM generate_series(0, 99) id; GRANT SELECT ON labels TO reader");
        let requests = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&requests);
        let count = move || counter.fetch_add(1, Ordering::SeqCst) < usize::MAX;
        let port = crate::proxy::start(cluster.port, move || count.clone()).await.port;
        let setup = crate::setup(&format!(
            "url = 'postgres://reader@127.0.0.1:{port}/postgres{options}'\nconnections = 2\ntimeout = 120"
        ));
        let db = Postgres::open(&setup, "it").await.unwrap();
        let start = || {
            TestGateway::with_config(
                tools![work, settings],
                (db,),
                "limits.calls_per_minute = 1000000",
            )
        };
        (tokio::task::spawn_blocking(start).await.unwrap(), requests)
    }

    async fn call(gateway: &TestGateway, id: i32, count: i32) -> String {
        gateway.call_async("work", json!({ "id": id, "count": count })).await.text().into()
    }

    async fn assert_all_answer(gateway: &TestGateway) {
        for (id, answer) in (0..).zip(join_all((0..50).map(|id| call(gateway, id, 1))).await) {
            assert_eq!(answer, format!("label{id}/1"));
        }
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs Debian's postgresql"]
    async fn calls_share_requests_and_a_slow_failed_or_cancelled_one_harms_no_other() {
        let cluster = Cluster::start();
        for options in ["", "?pgbouncer=true"] {
            let (gateway, requests) = start(&cluster, options).await;
            let mut fewest = usize::MAX;
            for round in 0..60 {
                requests.store(0, Ordering::SeqCst);
                assert_all_answer(&gateway).await;
                fewest = fewest.min(requests.load(Ordering::SeqCst));
                let odd_one = async {
                    match round % 6 {
                        0 => assert!(call(&gateway, 1, 0).await.contains("failed")),
                        1 => assert_eq!(call(&gateway, 2, 300_000).await, "label2/0"),
                        2 => drop(
                            tokio::time::timeout(
                                Duration::from_millis(round / 3),
                                call(&gateway, 3, 3_000_000),
                            )
                            .await,
                        ),
                        _ => {}
                    }
                };
                let first = join_all((0..round % 12).map(|_| call(&gateway, 99, 1)));
                let (first, (), ()) = tokio::join!(first, odd_one, assert_all_answer(&gateway));
                assert!(first.iter().all(|answer| answer == "label99/1"), "{first:?}");
            }
            assert!(fewest < 40, "50 calls took at least {fewest} requests");
        }
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs Debian's postgresql"]
    async fn no_call_waits_for_an_endless_one_that_shared_its_request() {
        let cluster = Cluster::start();
        let (gateway, _) = start(&cluster, "").await;
        for ahead in [3, 8, 12] {
            assert_all_answer(&gateway).await;
            let first = join_all((0..ahead).map(|_| call(&gateway, 99, 1)));
            let endless = async {
                tokio::join!(first, async { panic!("{}", call(&gateway, 0, i32::MAX).await) })
            };
            tokio::select! {
                biased;
                (_, ()) = endless => {}
                () = assert_all_answer(&gateway) => {}
            }
        }
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs Debian's postgresql"]
    async fn no_session_from_before_a_change_is_used_after_it() {
        let cluster = Cluster::start();
        let (gateway, _) = start(&cluster, "").await;
        assert_all_answer(&gateway).await;
        cluster.execute("CREATE TABLE earlier AS SELECT pid FROM pg_stat_activity WHERE usename = 'reader'; CREATE TYPE mood AS ENUM (); CREATE CAST (mood AS json) WITH INOUT");
        for _ in 0..3 {
            assert_all_answer(&gateway).await;
        }
        let left =
            || cluster.execute("SELECT count(*) FROM earlier JOIN pg_stat_activity USING (pid)");
        gateway_tests::eventually("the earlier sessions to end", || {
            (left().trim() == "0").then_some(())
        });
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs Debian's postgresql"]
    async fn a_kept_query_is_read_only_and_bounded_and_a_migration_cannot_make_it_change_its_session()
     {
        let cluster = Cluster::start();
        let (gateway, _) = start(&cluster, "").await;
        for label in [
            "'label' || id || left(set_config('work_mem', '77kB', false), 0)",
            "'label' || id",
            // The server calls this one as it plans.
            "'label' || id || meddle()",
            "'label' || id::meddling",
        ] {
            for _ in 0..3 {
                assert_all_answer(&gateway).await;
            }
            if label.contains("meddling") {
                cluster.execute("CREATE DOMAIN meddling AS integer CHECK (set_config('work_mem', '77kB', false) <> '')");
            }
            cluster.execute(&format!(
                "CREATE OR REPLACE FUNCTION meddle() RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN PERFORM set_config('work_mem', '77kB', false); RETURN ''; END $$;
                CREATE OR REPLACE VIEW labels AS SELECT id, {label} AS label FROM generate_series(0, 99) id"
            ));
            assert_all_answer(&gateway).await;
            for result in join_all((0..16).map(|_| gateway.call_async("settings", "{}"))).await {
                assert_eq!(result.text(), "on t 4MB", "{label}");
            }
        }
    }
}
