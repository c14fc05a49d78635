//! Builds gateways as an author would: in a crate of their own, with three dependencies.

use std::fs;
use std::path::Path;
use std::process::Command;

use gateway_tests::Finished;
use tempfile::TempDir;

struct Crate(TempDir);

impl Crate {
    fn new(name: &str, main: &str) -> Self {
        let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let manifest = format!(
            "[package]\nname = '{name}'\nedition = '2024'\n[workspace]\n[profile.dev]\ndebug = false\n\
             [dependencies]\nmcp-gateway = {{ path = '{}' }}\nschemars = '1'\n\
             serde = {{ version = '1', features = ['derive'] }}\n",
            workspace.join("mcp-gateway").display()
        );
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("src")).unwrap();
        fs::write(folder.path().join("src/main.rs"), main).unwrap();
        fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
        fs::copy(workspace.join("Cargo.lock"), folder.path().join("Cargo.lock")).unwrap();
        Self(folder)
    }

    fn cargo(&self, arguments: &[&str]) -> Finished {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["--offline", "--quiet"]).args(arguments).current_dir(self.0.path());
        cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside"));
        Finished::of(cargo.env("STATE_DIRECTORY", self.0.path().join("state")))
    }
}

fn first_rust_block(markdown: &str) -> String {
    let lines = markdown.lines().skip_while(|line| *line != "```rust").skip(1);
    lines.take_while(|line| *line != "```").collect::<Vec<_>>().join("\n")
}

fn assert_serves_orders(orders: &Crate) {
    let get = |tenant| {
        orders.cargo(&["run", "--", "call", "orders.get", r#"{"id":7}"#, "--tenant", tenant])
    };
    let own = get("acme");
    assert_eq!(
        (own.stdout.as_str(), own.stderr.as_str()),
        ("{\"id\":7,\"status\":\"shipped\"}\n", "")
    );
    assert_eq!(get("other").stdout, "no such order\n");
}

#[test]
fn the_orders_example_runs() {
    assert_serves_orders(&Crate::new(
        "orders-example",
        include_str!("../../mcp-gateway/examples/orders.rs"),
    ));
}

#[test]
fn the_readmes_first_tool_runs_and_has_under_20_lines() {
    let main = first_rust_block(include_str!("../../README.md"));
    assert!(main.lines().count() < 20);
    let finished =
        Crate::new("readme", &main).cargo(&["run", "--", "call", "greet", r#"{"name":"world"}"#]);
    assert_eq!((finished.stdout.as_str(), finished.stderr.as_str()), ("Hello, world!\n", ""));
}

mod with_shared {
    use super::*;

    #[test]
    #[ignore = "needs the design in ../shared"]
    fn the_designs_example_runs_as_it_stands() {
        let design = fs::read_to_string(gateway_tests::shared("design.md")).unwrap();
        assert_serves_orders(&Crate::new("design", &first_rust_block(&design)));
    }
}
