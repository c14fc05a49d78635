//! A source and a tenant. Try `call orders.get '{"id":7}' --tenant acme`.

use mcp_gateway::{Gateway, Reach, ReadOnly, Tenant, ToolError, tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
struct Lookup {
    /// The order's number.
    #[schemars(range(min = 1, max = 999_999))]
    id: u32,
}

#[derive(Serialize, JsonSchema)]
struct Order {
    id: u32,
    status: String,
}

struct Orders(Vec<(String, u32, String)>);

impl ReadOnly for Orders {
    fn reach(&self) -> Reach {
        Reach::none()
    }
}

/// Look up one of the caller's orders.
#[tool(read_only, name = "orders.get", timeout = "2s")]
async fn get_order(args: Lookup, orders: &Orders, tenant: &Tenant) -> Result<Order, ToolError> {
    let found = orders.0.iter().find(|(owner, id, _)| owner == tenant.as_str() && *id == args.id);
    let (_, id, status) = found.ok_or_else(|| ToolError::for_model("no such order"))?;
    Ok(Order { id: *id, status: status.clone() })
}

fn main() -> std::process::ExitCode {
    Gateway::new("orders", tools![get_order])
        .run_with(async |_setup| Ok((Orders(vec![("acme".into(), 7, "shipped".into())]),)))
}
