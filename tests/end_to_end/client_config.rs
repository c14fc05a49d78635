use std::io::Write;
use std::process::{Command, Stdio};

use gateway_tests::{MODERN, call, request, text};
use serde_json::{Value, json};

use crate::{fixture, fixture_with_secret};

#[test]
fn the_http_entry_has_the_address_and_a_place_for_the_credential() {
    assert_eq!(
        fixture().client_config(&[]),
        json!({ "type": "http", "url": "http://127.0.0.1:8812/mcp" })
    );
    assert_eq!(fixture().client_config(&["--listen", "[::1]:9"])["url"], "http://[::1]:9/mcp");
    assert_eq!(
        fixture_with_secret().config("listen = '0.0.0.0:9000'").client_config(&[]),
        json!({ "type": "http", "url": "http://127.0.0.1:9000/mcp", "headers": { "Authorization": "Bearer YOUR_CREDENTIAL" } })
    );
    fixture()
        .run(&["client-config", "--tenant", "acme"])
        .assert_refused(&["--tenant and --roles need --stdio"]);
    fixture().run(&["client-config", "--listen", "127.0.0.1:0"]).assert_refused(&["port 0"]);
}

#[test]
fn the_stdio_entry_works_from_any_folder() {
    let gateway = fixture();
    let mut printing = Command::new(env!("CARGO_BIN_EXE_fixture-gateway"));
    printing.args([
        "client-config",
        "--stdio",
        "--tenant=-a b",
        "--config",
        "gateway.toml",
        "--state-dir",
        "state",
    ]);
    let printed: Value =
        serde_json::from_slice(&printing.current_dir(gateway.path("")).output().unwrap().stdout)
            .unwrap();
    let entry = &printed["mcpServers"]["fixture"];

    let mut command = Command::new(entry["command"].as_str().unwrap());
    command
        .args(entry["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap()));
    let mut child =
        command.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "{}", call("my_tenant", json!({}))).unwrap();
    let reply: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(text(&reply["result"]), "-a b");
    assert_eq!(gateway.outcomes(), ["ok"]);
}

#[test]
#[cfg(target_os = "linux")]
fn the_stdio_entry_keeps_the_users_state_directory_and_says_what_it_cannot_call() {
    let gateway = fixture();
    let mut command = Command::new(env!("CARGO_BIN_EXE_fixture-gateway"));
    command
        .args(["client-config", "--stdio"])
        .env_remove("STATE_DIRECTORY")
        .env("XDG_STATE_HOME", gateway.path("xdg"));
    let printed = gateway_tests::Finished::of(&mut command);
    assert!(printed.stdout.contains(gateway.path("xdg/fixture").to_str().unwrap()), "{printed:?}");
    assert!(
        printed.stderr.contains("without --tenant this entry cannot call my_tenant"),
        "{printed:?}"
    );
}

#[test]
fn portable_names_change_what_is_listed_and_not_what_is_called_or_recorded() {
    let server = fixture().config("portable_names = true").serve();
    let list = request("tools/list", json!({}));
    assert_eq!(server.post(&list).result()["tools"][0]["name"], "test_echo");
    for name in ["test_echo", "test.echo"] {
        let result = server.post_as(MODERN, &[], &call(name, json!({}))).result();
        assert!(text(&result).starts_with("invalid arguments for test_echo:"));
    }
    assert!(server.records().iter().all(|record| record["tool"] == "test.echo"));
    assert_eq!(server.run(&["manifest"]).stdout, fixture().run(&["manifest"]).stdout);

    assert_eq!(
        fixture().stdio(&["--portable-names"]).ask(&list)["result"]["tools"][0]["name"],
        "test_echo"
    );
    let arguments = fixture().client_config(&["--stdio", "--portable-names"])["args"].take();
    assert!(arguments.as_array().unwrap().contains(&json!("--portable-names")));
}

#[test]
fn the_stdio_entry_has_a_place_for_each_variable_of_the_sources() {
    let gateway =
        fixture().env("SHOP", "hunter2").config("sources.shop.url = '${env:SHOP} $${env:TEXT}'");
    assert_eq!(gateway.client_config(&["--stdio"])["env"], json!({ "SHOP": "YOUR_SHOP" }));
}
