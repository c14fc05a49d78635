//! Ways of writing a tool that must compile, and work.

use std::sync::Arc;

use mcp_gateway::testing::TestGateway;
use mcp_gateway::{Caller, Reach, ReadOnly, ToolError, tool, tool_group, tools};

use crate::types::Strict;

trait Billing: ReadOnly {
    fn plan(&self) -> &'static str;
}

struct Plan(&'static str);

impl ReadOnly for Plan {
    fn reach(&self) -> Reach {
        Reach::none()
    }
}

impl Billing for Plan {
    fn plan(&self) -> &'static str {
        self.0
    }
}

fn names(gateway: &TestGateway) -> Vec<String> {
    gateway.tools().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
}

mod billing {
    /// Name the plan.
    #[mcp_gateway::tool(read_only, name = "billing.plan")]
    pub(super) async fn plan(plan: &super::Plan) -> Result<&str, mcp_gateway::ToolError> {
        Ok(plan.0)
    }

    /// Name the plan, through a trait.
    #[mcp_gateway::tool(read_only)]
    fn private(billing: &(dyn super::Billing + 'static)) -> Result<String, mcp_gateway::ToolError> {
        Ok(billing.plan().into())
    }

    mcp_gateway::tool_group!(pub(super) Private = [private]);
}

#[test]
fn tools_come_from_modules_and_nested_groups_and_may_borrow_from_a_source() {
    tool_group!(All = [billing::plan, billing::Private]);

    let gateway = TestGateway::new(
        tools![All],
        (Box::new(Plan("dyn")) as Box<dyn Billing>, Arc::new(Plan("arc"))),
    );
    assert_eq!(names(&gateway), ["billing.plan", "private"]);
    assert_eq!(
        [gateway.call("billing.plan", "{}").text(), gateway.call("private", "{}").text()],
        ["arc", "dyn"]
    );
}

#[test]
fn a_source_is_taken_as_itself_its_pointer_or_an_alias_in_any_order() {
    type Shared = Arc<dyn Billing>;
    type Who = Caller;

    /// Take everything.
    #[tool(read_only)]
    async fn all(
        who: &Who,
        pointer: &Shared,
        args: Strict,
        object: &dyn Billing,
        plain: &Plan,
    ) -> Result<String, ToolError> {
        Ok(format!("{} {} {} {} {}", who.name(), pointer.plan(), args.id, object.plan(), plain.0))
    }

    let gateway =
        TestGateway::new(tools![all], (Plan("plain"), Arc::new(Plan("shared")) as Shared));
    assert_eq!(gateway.call("all", r#"{"id":7}"#).text(), "test shared 7 shared plain");
}

#[test]
fn cfg_and_other_attributes_are_kept() {
    /// Absent.
    #[tool(read_only)]
    #[cfg(any())]
    fn absent() -> NoSuchType {}

    /// Present.
    #[tool(read_only)]
    #[cfg(test)]
    #[expect(
        unused_variables,
        reason = "it fails the build's lints unless it reaches the function"
    )]
    #[tracing::instrument(skip_all)]
    async fn present(caller: &Caller) -> Result<String, ToolError> {
        Ok("here".into())
    }

    let gateway = TestGateway::new(
        tools![
            #[cfg(any())]
            absent,
            #[cfg(test)]
            present,
        ],
        (),
    );
    assert_eq!(gateway.call("present", "{}").text(), "here");
}

#[test]
fn raw_identifiers_and_patterns_work_and_the_function_stays_callable() {
    /// Match.
    #[tool(read_only)]
    fn r#match(
        Strict { id: mut r#type, .. }: Strict,
        Plan(plan): &Plan,
        _: &Caller,
    ) -> Result<String, ToolError> {
        r#type += 1;
        Ok(format!("{plan} {type}"))
    }

    assert_eq!(
        TestGateway::new(tools![r#match], (Plan("a"),)).call("match", r#"{"id":1}"#).text(),
        "a 2"
    );
    assert_eq!(
        r#match(Strict { id: 4, note: None }, &Plan("b"), &Caller::new("unit")).unwrap(),
        "b 5"
    );
}

mod shadowing {
    #![no_implicit_prelude]
    #![expect(dead_code, unused_macros, reason = "they are here to be in the way")]

    type Result<T> = ::std::result::Result<T, ::mcp_gateway::ToolError>;
    struct Option;
    struct Some;
    struct None;
    struct Ok;
    struct Box;
    struct Vec;
    mod std {}
    mod core {}
    mod mcp_gateway {}
    macro_rules! vec {
        () => {};
    }

    /// Be named like a local of the glue.
    #[::mcp_gateway::tool(read_only, title = "Context")]
    async fn context(args: crate::types::Strict) -> Result<u8> {
        Result::Ok(args.id)
    }

    pub(super) fn tools() -> ::mcp_gateway::Tools {
        ::mcp_gateway::tools![context]
    }
}

#[test]
fn a_crate_may_shadow_result_and_the_rest_of_the_prelude() {
    assert_eq!(
        TestGateway::new(shadowing::tools(), ()).call("context", r#"{"id":3}"#).structured()["result"],
        3
    );
}

#[test]
fn a_macro_may_write_tools_and_their_descriptions() {
    macro_rules! constant {
        ($function:ident, $name:literal, $timeout:expr) => {
            #[doc = concat!("Give ", $name, ".")]
            ///
            #[tool(read_only, name = $name, timeout = $timeout)]
            fn $function() -> Result<String, ToolError> {
                Ok($name.into())
            }
        };
    }
    constant!(pi, "math.pi", "1s");

    assert_eq!(TestGateway::new(tools![pi], ()).tools()[0]["description"], "Give math.pi.");
}

#[test]
#[expect(deprecated, reason = "listing a deprecated tool warns, as it should")]
fn a_parameter_or_a_group_may_be_under_cfg_and_a_tool_deprecated() {
    /// Take what there is.
    #[tool(read_only)]
    #[deprecated = "for a test"]
    fn partly(
        #[cfg(any())] absent: &NoSuchSource,
        #[cfg(test)] plan: &Plan,
    ) -> Result<String, ToolError> {
        Ok(plan.0.into())
    }

    tool_group! {
        #[cfg(any())]
        Absent = [no_such_tool];
    }

    assert_eq!(TestGateway::new(tools![partly], (Plan("a"),)).call("partly", "{}").text(), "a");
}
