//! Which tools a caller who has a tenant is shown.

use mcp_gateway::testing::TestGateway;
use mcp_gateway::{Caller, Reach, ReadOnly, Tenant, ToolError, tool, tools};

struct Orders;

impl ReadOnly for Orders {
    fn reach(&self) -> Reach {
        Reach::none()
    }
}

/// Count every tenant's orders.
#[tool(read_only)]
fn blind(_: &Orders) -> Result<u8, ToolError> {
    Ok(0)
}

/// Count what all tenants share.
#[tool(read_only, all_tenants)]
fn shared(_: &Orders) -> Result<u8, ToolError> {
    Ok(0)
}

/// Count the tenant's orders.
#[tool(read_only)]
fn by_tenant(_: &Orders, _: &Tenant) -> Result<u8, ToolError> {
    Ok(0)
}

/// Count the caller's orders.
#[tool(read_only)]
fn by_caller(_: &Orders, _: &Caller) -> Result<u8, ToolError> {
    Ok(0)
}

/// Count nothing.
#[tool(read_only)]
fn sourceless() -> Result<u8, ToolError> {
    Ok(0)
}

#[test]
fn a_tool_that_takes_a_source_and_cannot_know_the_tenant_is_hidden_from_tenants() {
    let gateway =
        TestGateway::new(tools![blind, shared, by_tenant, by_caller, sourceless], (Orders,));
    let acme = gateway.as_caller(Caller::new("bot").with_tenant("acme"));
    let names = |gateway: &TestGateway| {
        gateway.tools().into_iter().map(|mut tool| tool["name"].take()).collect::<Vec<_>>()
    };
    assert_eq!(names(&gateway), ["blind", "shared", "by_caller", "sourceless"]);
    assert_eq!(names(&acme), ["shared", "by_tenant", "by_caller", "sourceless"]);

    assert_eq!(acme.call("blind", "{}").text(), acme.call("absent", "{}").text());
    acme.call("shared", "{}");
    assert_eq!(gateway.outcomes(), ["forbidden", "unknown_tool", "ok"]);
}
