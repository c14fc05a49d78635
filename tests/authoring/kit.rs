use std::error::Error;

use mcp_gateway::testing::TestGateway;
use mcp_gateway::{Caller, Progress, Reply, Tenant, ToolError, tool, tools};
use serde_json::json;

use crate::types::Strict;

/// Scan the tenant's shelves.
#[tool(read_only)]
fn scan(tenant: &Tenant, caller: &Caller, progress: &Progress) -> Result<Reply<u8>, ToolError> {
    for done in [0, 1, 1, 0, 2] {
        progress.report(done, Some(2));
    }
    Ok(Reply::new(2)
        .text(format!("{tenant} for {}", caller.subject().unwrap_or("nobody")))
        .touched("shelf-1"))
}

#[test]
fn a_test_chooses_the_caller_and_sees_the_result_the_rising_progress_and_the_records() {
    let gateway = TestGateway::new(tools![scan], ());
    assert!(gateway.tools().is_empty() && gateway.call("scan", "{}").is_error());

    let result = gateway
        .as_caller(Caller::new("bot").with_tenant("acme").with_subject("u1"))
        .call("scan", "{}");
    assert_eq!((result.text(), result.structured()), ("acme for u1", &json!({ "result": 2 })));
    assert_eq!(result.progress(), [(0, Some(2)), (1, Some(2)), (2, Some(2))]);

    assert_eq!(gateway.outcomes(), ["forbidden", "ok"]);
    let record = &gateway.records()[1];
    assert_eq!(
        json!([record["caller"], record["tenant"], record["subject"]]),
        json!(["bot", "acme", "u1"])
    );
    assert_eq!(record["touched"].as_array().unwrap().len(), 1);
}

#[test]
fn a_unit_test_makes_what_a_tool_borrows() {
    assert_eq!(
        *scan(&Tenant::new("acme"), &Caller::new("bot"), &Progress::default()).unwrap().value(),
        2
    );
}

#[tokio::test]
async fn both_kinds_of_call_work_in_an_async_test() {
    let gateway =
        TestGateway::new(tools![scan], ()).as_caller(Caller::new("bot").with_tenant("acme"));
    assert_eq!(gateway.call_async("scan", "{}").await.text(), gateway.call("scan", "{}").text());
    assert_eq!(gateway.outcomes(), ["ok", "ok"]);
}

#[test]
fn the_question_mark_takes_any_error_and_tells_the_model_nothing() {
    /// Fail in a chosen way.
    #[tool(read_only)]
    fn fail(args: Strict) -> Result<String, ToolError> {
        match args.id {
            0 => Err("text")?,
            1 => Err(format!("text {}", args.id))?,
            2 => Err(std::io::Error::other("io"))?,
            3 => Err(anyhow::anyhow!("anyhow"))?,
            _ => Err(Box::<dyn Error + Send + Sync>::from("boxed"))?,
        }
    }

    let gateway = TestGateway::new(tools![fail], ());
    for id in 0..5 {
        assert_eq!(gateway.call("fail", json!({ "id": id })).text(), "fail failed");
    }
}
