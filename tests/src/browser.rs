//! A headless browser that can reach only loopback.

use std::process::Command;

use crate::Finished;

/// Runs Chromium to its end. Names in `.test` lead to loopback, and no other name resolves.
pub fn chromium(arguments: &[&str]) -> Finished {
    let profile = tempfile::tempdir().unwrap();
    let is_root = Finished::of(Command::new("id").arg("-u")).stdout.trim() == "0";
    let mut chromium = Command::new("chromium");
    chromium
        .args(["--headless", "--disable-gpu", "--no-first-run", "--no-proxy-server"])
        .args(["--disable-background-networking", "--disable-component-update", "--disable-sync"])
        .arg("--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        .arg("--virtual-time-budget=20000")
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", profile.path().display()));
    Finished::of(chromium.args(arguments))
}
