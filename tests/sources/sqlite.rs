use gateway_tests::Installation;
use mcp_gateway::sources::Sqlite;
use mcp_gateway::testing::TestGateway;
use mcp_gateway::{ToolError, tool, tools};
use rusqlite::Connection;
use serde::Deserialize;
use serde_json::Value;

use crate::{assert_fails, assert_fails_without_values, fixture, setup};

const ENDLESS: &str =
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";

#[derive(Debug, PartialEq, Deserialize)]
struct Order {
    id: i64,
    note: Option<String>,
    paid: bool,
}

fn open(settings: &str) -> (Installation, Connection, Sqlite) {
    let files = fixture();
    let writer = Connection::open(files.path("shop.db")).unwrap();
    writer
        .execute_batch(
            "PRAGMA journal_mode = WAL; CREATE TABLE orders (id, note, paid); INSERT INTO orders VALUES (1, 'tin', 1), (2, NULL, 0);
             CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('lead pipes');
             CREATE VIRTUAL TABLE places USING rtree(id, x0, x1); INSERT INTO places VALUES (7, 0, 1);",
        )
        .unwrap();
    let sqlite = Sqlite::open(
        &setup(&format!("path = '{}'\n{settings}", files.path("shop.db").display())),
        "it",
    )
    .unwrap();
    (files, writer, sqlite)
}

#[tokio::test]
async fn rows_fill_structs_and_parameters_stay_values() {
    let (_files, _writer, db) = open("");
    let listed = db
        .rows::<Order>(
            "SELECT * FROM orders WHERE id IN (SELECT value FROM json_each(?1))",
            ([1, 2],),
        )
        .await
        .unwrap();
    assert_eq!(
        listed,
        [
            Order { id: 1, note: Some("tin".into()), paid: true },
            Order { id: 2, note: None, paid: false }
        ]
    );
    assert_eq!(
        db.row::<Order>("SELECT * FROM orders WHERE note = ?1 AND paid = ?2", ("' OR 1 --", true))
            .await
            .unwrap(),
        None
    );
    assert_eq!(
        db.row::<String>("SELECT body FROM notes WHERE notes MATCH ?1", ("lead",))
            .await
            .unwrap()
            .unwrap(),
        "lead pipes"
    );
    assert_eq!(db.row::<i64>("SELECT id FROM places WHERE x0 < 1", ()).await.unwrap(), Some(7));
    assert_eq!(
        db.rows::<String>("SELECT name FROM pragma_table_info('orders')", ()).await.unwrap().len(),
        3
    );
    assert_fails(db.row::<Order>("SELECT * FROM orders", ()).await, "gave 2 rows");
    assert_fails(db.rows::<Order>("SELECT id, note FROM orders", ()).await, "paid");
}

#[tokio::test]
async fn a_field_with_no_column_fails_the_read_unless_it_has_a_default_and_is_no_option() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Shipment {
        #[serde(default, alias = "sent_on")]
        shipped_on: Option<String>,
        #[serde(default)]
        boxes: u8,
    }

    let (_files, _writer, db) = open("");
    let read = async |sql| db.row::<Shipment>(sql, ()).await;
    assert_fails(
        read("SELECT 'May' AS shipped_at").await,
        "`shipped_on`; its columns are `shipped_at`",
    );
    assert_fails(read("SELECT 'May' AS shipped_on, 2 AS Boxes").await, "no column for `boxes`");
    assert_fails(db.rows::<Order>("SELECT id, paid FROM orders", ()).await, "no column for `note`");
    for (sql, shipped_on) in
        [("SELECT NULL AS shipped_on", None), ("SELECT 'May' AS sent_on", Some("May".into()))]
    {
        assert_eq!(read(sql).await.unwrap(), Some(Shipment { shipped_on, boxes: 0 }));
    }
}

#[tokio::test]
async fn a_flattened_row_must_use_every_column_and_null_is_no_float() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Carrier {
        name: Option<String>,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    struct Parcel {
        kilos: f64,
        #[serde(flatten)]
        carrier: Carrier,
    }

    let (_files, _writer, db) = open("");
    let read = async |sql| db.row::<Parcel>(sql, ()).await;
    let parcel = Parcel { kilos: 1.5, carrier: Carrier { name: Some("Post".into()) } };
    assert_eq!(read("SELECT 1.5 AS kilos, 'Post' AS name").await.unwrap(), Some(parcel));
    assert_fails(read("SELECT 1.5 AS kilos, 'Post' AS nmae").await, "`nmae` fills no field");
    assert_fails(read("SELECT NULL AS kilos, 'Post' AS name").await, "`kilos` is null");
    assert_fails(db.row::<f64>("SELECT avg(id) FROM orders WHERE 0", ()).await, "is null");
}

#[tokio::test]
async fn double_quotes_name_a_column_and_never_make_a_string() {
    let (_files, _writer, db) = open("");
    assert_fails(
        db.rows::<String>(r#"SELECT "ntoe" AS note FROM orders"#, ()).await,
        "no such column",
    );
    let quoted = db.row::<String>(r#"SELECT "note" FROM orders WHERE id = 1"#, ()).await;
    assert_eq!(quoted.unwrap().unwrap(), "tin");
}

#[tokio::test]
async fn an_error_names_the_place_and_the_types_and_never_a_value() {
    let (_files, _writer, db) = open("");
    assert_fails_without_values(
        db.rows::<Order>("SELECT ?1 AS id, NULL AS note, 1 AS paid", ("Ada",)).await,
        "`id`: expected i64, found a string",
    );
    for sql in ["SELECT body FROM notes WHERE notes MATCH ?1", "SELECT json_extract('{}', ?1)"] {
        assert_fails_without_values(db.rows::<String>(sql, ("Ada: x",)).await, "code 1");
    }
    assert_fails(db.rows::<Value>("SELECT ?1", (f64::NAN,)).await, "NaN");
}

#[tokio::test]
async fn nothing_but_a_read_runs() {
    let (files, writer, db) = open("connections = 1");
    let copy = format!("VACUUM INTO '{}'", files.path("copy.db").display());
    let attach = format!("ATTACH '{}' AS other", files.path("copy.db").display());
    for sql in [
        "DELETE FROM orders",
        "UPDATE orders SET paid = 1 RETURNING *",
        "WITH x AS (SELECT 1) INSERT INTO orders SELECT 3, 3, 3 FROM x",
        "SELECT 1; DROP TABLE orders",
        "CREATE TEMP TABLE orders (id)",
        "PRAGMA query_only = OFF",
        "PRAGMA journal_mode = DELETE",
        "PRAGMA wal_checkpoint",
        "PRAGMA writable_schema = ON",
        "BEGIN",
        "ATTACH ':memory:' AS other",
        attach.leak(),
        copy.leak(),
    ] {
        assert!(db.rows::<Value>(sql, ()).await.is_err(), "{sql}");
    }
    assert_eq!(
        db.row::<i64>("SELECT sum(paid) + count(*) FROM orders", ()).await.unwrap(),
        Some(3)
    );
    assert!(!files.path("copy.db").exists());

    writer
        .execute_batch("INSERT INTO orders VALUES (3, 'new', 0); BEGIN; DELETE FROM orders")
        .unwrap();
    assert_eq!(db.row::<i64>("SELECT count(*) FROM orders", ()).await.unwrap(), Some(3));
}

#[tokio::test]
async fn past_a_bound_nothing_is_given() {
    let (_files, _writer, db) = open("max_rows = 1\nmax_bytes = 100\ntimeout = 1");
    assert_fails(db.rows::<Order>("SELECT * FROM orders", ()).await, "exceeds `max_rows`");
    assert_fails(db.rows::<String>("SELECT hex(zeroblob(51))", ()).await, "exceeds `max_bytes`");
    assert_fails(
        db.rows::<String>("SELECT hex(zeroblob(900000000))", ()).await,
        "exceeds `max_bytes`",
    );
    assert!(db.rows::<i64>(ENDLESS, ()).await.unwrap_err().is_timeout());
}

/// Count for ever.
#[tool(read_only, timeout = "50ms")]
async fn endless(db: &Sqlite) -> Result<Vec<i64>, ToolError> {
    Ok(db.rows(ENDLESS, ()).await?)
}

/// Count for ever, on a thread, which cannot be dropped.
#[tool(read_only, timeout = "50ms")]
fn endless_blocking(db: &Sqlite) -> Result<Vec<i64>, ToolError> {
    Ok(tokio::runtime::Handle::current().block_on(db.rows(ENDLESS, ()))?)
}

/// Count the orders.
#[tool(read_only)]
async fn orders(db: &Sqlite) -> Result<Vec<i64>, ToolError> {
    Ok(db.rows("SELECT count(*) FROM orders", ()).await?)
}

#[test]
fn a_query_stops_at_the_tools_deadline_and_frees_its_connection() {
    let (_files, _writer, db) = open("connections = 1\ntimeout = 300");
    let gateway = TestGateway::new(tools![endless, endless_blocking, orders], (db,));
    for tool in ["endless", "endless_blocking"] {
        assert!(gateway.call(tool, "{}").is_error());
        assert_eq!(gateway.call("orders", "{}").structured()["result"][0], 2);
    }
}

#[test]
fn a_file_that_is_no_database_stops_start_up_and_none_is_made() {
    let files = fixture().file(
        "text",
        "not a database, though long enough to have a header of a hundred bytes".repeat(2),
    );
    for name in ["text", "absent"] {
        assert_fails(
            Sqlite::open(&setup(&format!("path = '{}'", files.path(name).display())), "it"),
            "`sources.it.path`: cannot open",
        );
    }
    assert!(!files.path("absent").exists());
}
