use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use gateway_tests::{Finished, Installation, Process, free_port, listening};

use crate::fixture;
use crate::web::Certificates;

const SCHEMA: &str = "
    CREATE ROLE reader LOGIN; CREATE ROLE writer LOGIN;
    CREATE ROLE deputy LOGIN NOINHERIT IN ROLE writer; CREATE ROLE builder LOGIN; GRANT CREATE ON SCHEMA public TO builder;
    CREATE TABLE orders (id bigint, tenant text, placed date, total numeric, tags text[], more jsonb);
    INSERT INTO orders VALUES (9007199254740993, 'acme', '2026-01-20', 12.5, '{a,b}', '{\"x\": 1}'), (2, 'globex', '2026-01-21', 1, '{}', NULL);
    CREATE TABLE ledger AS SELECT id, tenant FROM orders;
    ALTER TABLE ledger ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON ledger USING (tenant = current_setting('app.tenant', true));
    CREATE SEQUENCE numbers;
    CREATE FUNCTION wipe() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'DELETE FROM orders; SELECT 1';
    GRANT SELECT ON orders, ledger TO reader; GRANT UPDATE (total) ON orders TO writer;";

/// A cluster of its own, with TLS.
pub(crate) struct Cluster {
    process: Option<Process>,
    files: Installation,
    port: u16,
}

impl Cluster {
    pub(crate) fn start() -> Self {
        let Certificates { authority, certificate, key } = Certificates::new();
        let files = fixture()
            .file("ca.pem", authority)
            .file("server.crt", certificate)
            .file("server.key", key);
        fs::set_permissions(files.path("server.key"), fs::Permissions::from_mode(0o600)).unwrap();
        for name in ["", "server.key"] {
            chown(files.path(name), owner(), None).unwrap();
        }
        let mut cluster = Self { process: None, files, port: free_port() };
        let made = Finished::of(cluster.command("initdb").args([
            "--no-sync",
            "--auth=trust",
            "--username=postgres",
            "data",
        ]));
        assert_eq!(made.code, Some(0), "{made:?}");
        cluster.restart();
        let loaded =
            Finished::of(cluster.command("psql").args([&cluster.url("postgres"), "-c", SCHEMA]));
        assert_eq!(loaded.code, Some(0), "{loaded:?}");
        cluster
    }

    pub(crate) fn restart(&mut self) {
        self.stop();
        let mut postgres = self.command("postgres");
        postgres.args([
            "-D",
            "data",
            "-p",
            &self.port.to_string(),
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-l",
        ]);
        postgres.args([
            "-c",
            "ssl_cert_file=../server.crt",
            "-c",
            "ssl_key_file=../server.key",
            "-c",
            "lc_messages=C",
        ]);
        let process = listening(fixture(), &mut postgres, self.port);
        process.logged("ready to accept connections");
        self.process = Some(process);
    }

    fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.signal("INT");
            process.wait();
        }
    }

    fn url(&self, role: &str) -> String {
        format!("postgres://{role}@localhost:{}/postgres", self.port)
    }

    pub(crate) fn settings(&self, role: &str) -> String {
        format!("url = '{}'\nca_file = '{}'\n", self.url(role), self.files.path("ca.pem").display())
    }

    /// Debian keeps the server's programs off the `PATH`.
    fn command(&self, program: &str) -> Command {
        let folder = fs::read_dir("/usr/lib/postgresql")
            .into_iter()
            .flatten()
            .map(|version| version.unwrap().path().join("bin"))
            .filter(|bin| bin.join("initdb").exists())
            .max();
        let mut command = Command::new(folder.unwrap_or_default().join(program));
        if let Some(user) = owner() {
            command.uid(user);
        }
        command.current_dir(self.files.path(""));
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The server refuses to run as root.
fn owner() -> Option<u32> {
    rustix::process::geteuid().is_root().then(|| {
        Finished::of(Command::new("id").args(["-u", "postgres"])).stdout.trim().parse().unwrap()
    })
}

mod with_postgres {
    use mcp_gateway::sources::Postgres;
    use mcp_gateway::testing::TestGateway;
    use mcp_gateway::{Caller, ReadOnly, ToolError, tool, tools};
    use serde_json::{Value, json};

    use super::*;
    use crate::{assert_fails, setup};

    async fn open(cluster: &Cluster, role: &str, settings: &str) -> Postgres {
        Postgres::open(&setup(&(cluster.settings(role) + settings)), "it").await.unwrap()
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn rows_fill_structs_within_bounds_also_after_a_restart() {
        let mut cluster = Cluster::start();
        let db = open(&cluster, "reader", "max_rows = 2\nmax_bytes = 500\ntimeout = 2").await;
        let sql = "SELECT * FROM orders WHERE placed <= $1 AND id = ANY($2) AND tags && $3 AND more @> $4 AND total > $5 -- a remark\n;";
        let parameters =
            ("2026-01-20", [2, 9_007_199_254_740_993_i64], ["b", "\"},\\"], json!({ "x": 1 }), 1.5);
        assert_eq!(
            db.row::<Value>(sql, parameters).await.unwrap().unwrap(),
            json!({ "id": 9_007_199_254_740_993_i64, "tenant": "acme", "placed": "2026-01-20", "total": 12.5, "tags": ["a", "b"], "more": { "x": 1 } })
        );
        assert_eq!(
            db.row::<Value>("SELECT id FROM orders WHERE tenant = $1", ("' OR true --",))
                .await
                .unwrap(),
            None
        );
        assert_fails(
            db.rows::<Value>("SELECT generate_series(1, 2000000000)", ()).await,
            "past `max_rows`",
        );
        assert_fails(db.rows::<Value>("SELECT repeat('x', 501)", ()).await, "past `max_bytes`");
        assert!(db.rows::<Value>("SELECT pg_sleep(300)", ()).await.unwrap_err().is_timeout());

        let ordered = || db.rows::<Value>("SELECT tenant FROM orders ORDER BY id", ());
        assert_eq!(
            ordered().await.unwrap(),
            [json!({ "tenant": "globex" }), json!({ "tenant": "acme" })]
        );
        cluster.restart();
        assert_eq!(ordered().await.unwrap().len(), 2);

        let other = fixture().file("ca.pem", Certificates::new().authority);
        for settings in [
            format!(
                "url = '{}'\nca_file = '{}'",
                cluster.url("reader"),
                other.path("ca.pem").display()
            ),
            format!("url = '{}?sslmode=verify-full'", cluster.url("reader")),
        ] {
            assert_fails(Postgres::open(&setup(&settings), "it").await, "certificate");
        }
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn even_as_a_superuser_nothing_changes_not_even_for_the_connections_next_user() {
        let cluster = Cluster::start();
        let db = open(&cluster, "postgres", "connections = 1").await;
        let state = "SELECT (SELECT count(*) FROM orders) AS orders, to_regclass('copied') AS copied, (SELECT is_called FROM numbers), \
            current_setting('work_mem') AS memory, current_user, (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory') AS locks";
        let before = db.row::<Value>(state, ()).await.unwrap();
        for sql in [
            "COMMIT; DROP TABLE orders",
            "SELECT 1) x) y; COMMIT; DROP TABLE orders; SELECT (SELECT (SELECT 1",
            "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
            "SELECT * INTO copied FROM orders",
            "SET work_mem = '1GB'",
            "SELECT wipe()",
            "SELECT nextval('numbers')",
            "SELECT set_config('transaction_read_only', 'off', false), wipe()",
        ] {
            assert!(db.rows::<Value>(sql, ()).await.is_err(), "{sql}");
        }

        let backend = || db.row::<Value>("SELECT pg_backend_pid()", ());
        let first = backend().await.unwrap();
        db.rows::<Value>("SELECT set_config('work_mem', '1GB', false), pg_advisory_lock(1), set_config('role', 'reader', false) AS role", ()).await.unwrap();
        assert_eq!(
            (db.row::<Value>(state, ()).await.unwrap(), backend().await.unwrap()),
            (before, first)
        );
    }

    /// List the tenants in the ledger.
    #[tool(read_only)]
    async fn ledger(db: &Postgres) -> Result<Vec<Value>, ToolError> {
        Ok(db.rows("SELECT tenant FROM ledger", ()).await?)
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn each_caller_sees_its_tenants_rows_and_a_role_that_could_write_is_warned_of() {
        let (cluster, settings) =
            (Cluster::start(), "connections = 1\ntenant_setting = 'app.tenant'");
        let gateway = TestGateway::new(tools![ledger], (open(&cluster, "reader", settings).await,));
        for (tenant, rows) in [
            ("acme", json!([{ "tenant": "acme" }])),
            ("globex", json!([{ "tenant": "globex" }])),
            ("' OR ''='", json!([])),
        ] {
            let listed = gateway
                .as_caller(Caller::new("bot").with_tenant(tenant))
                .call_async("ledger", "{}")
                .await;
            assert_eq!(listed.structured()["result"], rows);
        }
        assert_eq!(gateway.call_async("ledger", "{}").await.text(), "ledger failed");

        let reach = async |role| format!("{:?}", open(&cluster, role, settings).await.reach());
        assert!(reach("reader").await.contains("warnings: []"));
        assert!(
            reach("writer").await.contains("could write: it may change 1 table(s), such as orders")
        );
        assert!(reach("deputy").await.contains("could write: it may change 1 table(s)"));
        assert!(reach("builder").await.contains("it may create tables in the schema public"));
        let superuser = reach("postgres").await;
        assert!(
            superuser.contains("it is a superuser")
                && superuser.contains("bypasses row-level security"),
            "{superuser}"
        );
    }
}
