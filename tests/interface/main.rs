//! Holds what programs are written against to its snapshots. A line may be added, and never changed or removed.

use std::fs;
use std::path::Path;
use std::process::Command;

use gateway_tests::{Finished, Installation};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/interface");

fn assert_snapshot(name: &str, lines: &[String]) {
    let path = Path::new(HERE).join(name);
    let kept = fs::read_to_string(&path).unwrap_or_default();
    let gone: Vec<_> = kept.lines().filter(|old| !lines.iter().any(|line| line == old)).collect();
    assert!(gone.is_empty(), "a program may rely on these: {gone:#?}");
    if std::env::var_os("SNAPSHOT").is_some_and(|mode| mode == "add") {
        return fs::write(path, lines.join("\n") + "\n").unwrap();
    }
    let new: Vec<_> = lines.iter().filter(|line| !kept.lines().any(|old| old == *line)).collect();
    assert!(new.is_empty(), "if these are to be kept for good, run with SNAPSHOT=add: {new:#?}");
}

fn fixture() -> Installation {
    Installation::of(env!("CARGO_BIN_EXE_fixture-gateway"))
}

fn commands_and_flags(command: &[&str]) -> Vec<String> {
    let help = fixture().run(&[command, &["-h"]].concat()).stdout;
    let under = |heading| {
        help.lines()
            .skip_while(move |line| *line != heading)
            .skip(1)
            .take_while(|line| !line.is_empty())
    };
    let is_its_own = |flag: &&str| {
        command.is_empty()
            || !["--config", "--state-dir", "--portable-names", "--help"].contains(flag)
    };
    let flags = under("Options:")
        .filter_map(|line| line.split_whitespace().take(2).find(|word| word.starts_with("--")));
    let mut lines: Vec<_> =
        flags.filter(is_its_own).map(|flag| [command, &[flag]].concat().join(" ")).collect();
    // The last is the fixture's own.
    for name in under("Commands:")
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| !["help", "port"].contains(name))
    {
        let within = [command, &[name]].concat();
        lines.push(within.join(" "));
        lines.extend(commands_and_flags(&within));
    }
    lines
}

#[test]
fn the_commands_and_flags_are_those_of_the_snapshot() {
    assert_snapshot("commands.txt", &commands_and_flags(&[]));
}

#[test]
fn the_settings_are_those_of_the_snapshot() {
    let in_table = |table: &str| {
        let refusal = fixture().config(&format!("{table}unknown = 0")).run(&["check"]).stderr;
        let known = refusal.split_once("expected ").unwrap_or_else(|| panic!("{refusal}")).1;
        known.split('`').skip(1).step_by(2).map(|key| format!("{table}{key}")).collect::<Vec<_>>()
    };
    assert_snapshot(
        "settings.txt",
        &["", "audit.", "limits.", "oauth.", "telemetry."].map(in_table).concat(),
    );
}

mod with_rustdoc {
    use super::*;

    #[test]
    #[ignore = "needs Rust 1.95, since rustdoc's JSON changes between releases"]
    fn the_public_api_is_that_of_the_snapshot() {
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(["doc", "--workspace", "--all-features", "--no-deps", "--lib", "--examples"])
            .env("RUSTDOC", Path::new(HERE).join("rustdoc-json"));
        let documented = Finished::of(&mut cargo);
        assert_eq!(documented.code, Some(0), "{}", documented.stderr);
        for library in ["mcp_gateway", "tools_citeline"] {
            let json =
                Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("../doc/{library}.json"));
            let api = public_api::Builder::from_rustdoc_json(json)
                .omit_blanket_impls(true)
                .build()
                .unwrap();
            // Of the traits that the compiler implements only `Send` and `Sync` are promised, and none of the macros' glue.
            let unpromised = [
                "Freeze for ",
                "Unpin for ",
                "UnwindSafe for ",
                "tool::names::",
                "::Register<",
                "::register(",
            ];
            let lines = api
                .items()
                .map(|item| item.to_string().replace("anyhow::Result<", "core::result::Result<"));
            let promised = lines.filter(|line| !unpromised.iter().any(|part| line.contains(part)));
            assert_snapshot(&format!("{library}.txt"), &promised.collect::<Vec<_>>());
        }
    }
}
