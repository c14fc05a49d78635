//! The benchmark's queries, on this framework. `TOOLS` chooses one set, since a marked column binds every tool.

use mcp_gateway::sources::{Http, Mysql, Postgres, Sqlite};
use mcp_gateway::{Gateway, Page, Setup, Table, ToolError, record, tool, tools};
use schemars::JsonSchema;
use seq_macro::seq;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
struct Lookup {
    /// The customer's number.
    customer: u32,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Order {
    id: i32,
    status: String,
    email: String,
    cents: i32,
}

#[record]
#[derive(Deserialize, Serialize, JsonSchema)]
struct MarkedOrder {
    #[id("order")]
    id: i32,
    status: String,
    #[sensitive(role = "pii")]
    email: String,
    cents: i32,
}

/// List a customer's orders.
#[tool(
    read_only,
    sql = "SELECT id, status, email, cents FROM orders WHERE customer = :customer ORDER BY id"
)]
async fn orders(args: Lookup, db: &Postgres) -> Result<Vec<Order>, ToolError>;

/// List all orders.
#[tool(
    read_only,
    page_by = "id",
    page_size = 10,
    sql = "SELECT id, status, email, cents FROM orders"
)]
async fn pages(db: &Postgres) -> Result<Page<Order>, ToolError>;

/// List a customer's orders.
#[tool(
    read_only,
    name = "orders",
    sql = "SELECT id, status, email, cents FROM orders WHERE customer = :customer ORDER BY id"
)]
async fn marked(args: Lookup, db: &Postgres) -> Result<Vec<MarkedOrder>, ToolError>;

/// List a customer's orders.
#[tool(read_only, name = "orders")]
async fn undeclared(args: Lookup, db: &Postgres) -> Result<Vec<Order>, ToolError> {
    let sql = "SELECT id, status, email, cents FROM orders WHERE customer = $1 ORDER BY id";
    Ok(db.rows(sql, (args.customer,)).await?)
}

/// List a customer's orders.
#[tool(
    read_only,
    name = "orders",
    sql = "SELECT id, status, email, cents FROM orders WHERE customer = :customer ORDER BY id"
)]
async fn on_sqlite(args: Lookup, db: &Sqlite) -> Result<Vec<Order>, ToolError>;

#[record]
#[derive(Deserialize, Serialize, JsonSchema)]
struct TableOrder {
    #[id("order")]
    id: i32,
    customer: i32,
    status: String,
    email: String,
    cents: i32,
}

/// The orders.
#[tool(
    read_only,
    page_by = "id",
    page_size = 10,
    sql = "SELECT id, customer, status, email, cents FROM orders"
)]
async fn table(db: &Postgres) -> Result<Table<TableOrder>, ToolError>;

/// The orders.
#[tool(
    read_only,
    name = "table",
    page_by = "id",
    page_size = 10,
    sql = "SELECT id, customer, status, email, cents FROM orders"
)]
async fn table_on_sqlite(db: &Sqlite) -> Result<Table<TableOrder>, ToolError>;

/// List a customer's orders.
#[tool(
    read_only,
    page_by = "id",
    page_size = 10,
    sql = "SELECT id, customer, status, email, cents FROM orders WHERE customer = :customer"
)]
async fn page(args: Lookup, db: &Postgres) -> Result<Page<TableOrder>, ToolError>;

/// List a customer's orders.
#[tool(read_only, get = "orders/{customer}", select = "data")]
async fn declared_read(args: Lookup, api: &Http) -> Result<Vec<Order>, ToolError>;

/// List a customer's orders.
#[tool(read_only)]
async fn own_request(args: Lookup, api: &Http) -> Result<Vec<Order>, ToolError> {
    #[derive(Deserialize)]
    struct Answer {
        data: Vec<Order>,
    }
    Ok(api.get(["orders", &args.customer.to_string()]).json::<Answer>().await?.data)
}

/// List a customer's orders.
#[tool(
    read_only,
    name = "orders",
    sql = "SELECT id, status, email, cents FROM orders WHERE customer = :customer ORDER BY id"
)]
async fn on_mysql(args: Lookup, db: &Mysql) -> Result<Vec<Order>, ToolError>;

seq!(N in 1..300 {
    /// List a customer's orders.
    #[tool(read_only, page_by = "id", sql = "SELECT id, status, email, cents FROM orders WHERE customer = :customer")]
    async fn orders_~N(args: Lookup, db: &Postgres) -> Result<Page<Order>, ToolError>;
});

fn main() -> std::process::ExitCode {
    let postgres = async |setup: &Setup| Ok((Postgres::open(setup, "shop").await?,));
    let sqlite = async |setup: &Setup| Ok((Sqlite::open(setup, "shop")?,));
    match std::env::var("TOOLS").as_deref() {
        Ok("marked") => Gateway::new("shop", tools![marked]).run_with(postgres),
        Ok("undeclared") => Gateway::new("shop", tools![undeclared]).run_with(postgres),
        Ok("many") => {
            seq!(N in 1..300 { Gateway::new("shop", tools![#(orders_~N,)* orders]).run_with(postgres) })
        }
        Ok("sqlite") => Gateway::new("shop", tools![on_sqlite]).run_with(sqlite),
        Ok("http") => Gateway::new("shop", tools![declared_read, own_request])
            .run_with(async |setup| Ok((Http::open(setup, "shop")?,))),
        Ok("mysql") => Gateway::new("shop", tools![on_mysql])
            .run_with(async |setup| Ok((Mysql::open(setup, "shop").await?,))),
        Ok("table") => Gateway::new("shop", tools![table, page]).run_with(postgres),
        Ok("sqlite-table") => Gateway::new("shop", tools![table_on_sqlite]).run_with(sqlite),
        _ => Gateway::new("shop", tools![orders, pages]).run_with(postgres),
    }
}
