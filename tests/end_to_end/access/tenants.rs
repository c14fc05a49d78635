use super::{call_as, keys};
use crate::fixture;

const WHY: &str = "hidden from callers who have a tenant";

#[test]
fn a_key_with_a_tenant_cannot_see_a_tool_that_cannot_know_it_and_the_operator_is_told_why() {
    let installation = fixture().file("gate", "");
    let added = installation.run(&["keys", "add", "bot", "--tenant", "acme"]);
    assert!(added.stderr.contains("with --tenant this key cannot call leak, crash"), "{added:?}");
    let (acme, office) = (added.stdout.trim().to_owned(), keys(&installation, "add office"));
    let server = installation.serve();

    assert_eq!(call_as(&server, &acme, "leak").body, call_as(&server, &acme, "absent").body);
    call_as(&server, &acme, "wait");
    call_as(&server, &office, "leak");
    assert_eq!(server.outcomes(), ["forbidden", "unknown_tool", "ok", "invalid_arguments"]);
    let warning = server.logged("WARN leak");
    assert!(warning.contains(WHY) && warning.contains("`all_tenants`"), "{warning}");

    let may_call = "all tools but leak, crash, crash_blocking, block";
    server.run(&["check"]).assert_printed(0, &[WHY, may_call, "marked `all_tenants`"]);
    server.run(&["report", "--out", "-"]).assert_printed(0, &[may_call, "all_tenants"]);
    server.run(&["manifest"]).assert_printed(0, &[r#""all_tenants": true"#]);
    server.run(&["call", "leak", "--tenant", "acme"]).assert_refused(&[WHY, "leave out --tenant"]);
}
