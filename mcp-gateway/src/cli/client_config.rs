//! The `client-config` command, which prints the entry to paste into a desktop client or an editor.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::flags::{Flags, LocalCaller};
use super::key_rights::tools_out_of_reach;
use super::output::{stdout, tell};
use super::serve::{self, Exposure};
use crate::config::StateDir;
use crate::server::instance::Instance;
use crate::util::text;

#[derive(clap::Args)]
pub(super) struct Options {
    /// Make the client start this gateway itself, instead of connecting to a running one
    #[arg(long)]
    stdio: bool,
    #[command(flatten)]
    caller: LocalCaller,
    /// The address passed to `serve`, if it differs from the configured one
    #[arg(long, value_name = "ADDR", conflicts_with = "stdio")]
    listen: Option<String>,
}

pub(super) fn run(options: Options, flags: &Flags, instance: &mut Instance) -> Result<ExitCode> {
    let entry = if options.stdio {
        // The entry may be for another environment, in which the configuration is valid.
        let _ = instance.guard_tools();
        let LocalCaller { tenant, roles } = &options.caller;
        for note in tools_out_of_reach(instance, "this entry", tenant.is_some(), roles, |_| true) {
            tell(&note);
        }
        let mut entry = over_stdio(options.caller, flags, instance)?;
        // A client passes on little of its environment, and a real value may be a secret.
        for name in instance.config.source_variables() {
            tell(&text::printable(&format!("put the value of {name} in place of YOUR_{name}")));
            entry["env"][&name] = format!("YOUR_{name}").into();
        }
        entry
    } else {
        ensure!(
            options.caller.tenant.is_none() && options.caller.roles.is_empty(),
            "--tenant and --roles need --stdio; over HTTP they come from the credential"
        );
        if flags.portable_names {
            tell(
                "give --portable-names to `serve` too: over HTTP the names are the server's choice",
            );
        }
        over_http(&serve::exposure(options.listen, instance)?)?
    };
    let shown = format!("{:#}", json!({ "mcpServers": { &instance.catalog.name: entry } }));
    writeln!(stdout(), "{}", text::printable(&shown))?;
    Ok(ExitCode::SUCCESS)
}

fn over_stdio(
    caller: LocalCaller,
    flags: &Flags,
    Instance { catalog, state_dir, .. }: &Instance,
) -> Result<Value> {
    let mut arguments = vec!["stdio".to_owned()];
    // A client passes on no such variable, so its calls would go to another trail and other budgets.
    let by_variable = || {
        std::env::var_os("XDG_STATE_HOME").and(state_dir.as_ref()).map(|state| state.path().into())
    };
    let state_dir = StateDir::chosen(flags.state_dir.clone()).or_else(by_variable);
    for (flag, path) in [("--config", &flags.config), ("--state-dir", &state_dir)] {
        if let Some(path) = path {
            arguments.extend([flag.into(), absolute(path)?]);
        }
    }
    // Some desktop clients hide every tool if any tool's name contains a dot.
    if flags.portable_names || catalog.tools().any(|tool| tool.name().contains('.')) {
        arguments.push("--portable-names".into());
    }
    arguments.extend(caller.tenant.map(|tenant| format!("--tenant={tenant}")));
    arguments
        .extend((!caller.roles.is_empty()).then(|| format!("--roles={}", caller.roles.join(","))));
    let program = std::env::current_exe().context("cannot find this program's own path")?;
    Ok(json!({ "command": absolute(&program)?, "args": arguments }))
}

/// Makes a path absolute, because a client may start the gateway in any working directory.
fn absolute(path: &Path) -> Result<String> {
    let path = std::path::absolute(path)?;
    let text = path.to_str().map(String::from);
    text.with_context(|| {
        format!("JSON cannot represent the path {}, which is not UTF-8", path.display())
    })
}

fn over_http(Exposure { address, gate }: &Exposure) -> Result<Value> {
    ensure!(address.port() != 0, "port 0 changes at each start; name the real one with --listen");
    let host = match address {
        SocketAddr::V4(any) if any.ip().is_unspecified() => Ipv4Addr::LOCALHOST.into(),
        SocketAddr::V6(any) if any.ip().is_unspecified() => Ipv6Addr::LOCALHOST.into(),
        _ => address.ip(),
    };
    let url = format!("http://{}/mcp", SocketAddr::new(host, address.port()));
    let mut entry = json!({ "type": "http", "url": url });
    if let Some(host) = gate.public_host() {
        tell(&format!("for a client on another machine, change the URL to the one at {host}"));
    }
    // Never print a real credential, because this output is pasted into shared files.
    if gate.authenticator.oauth.is_some() {
        tell(
            "the client signs in by OAuth; to use a key instead, add an `Authorization: Bearer` header",
        );
    } else if gate.authenticator.requires_credentials() {
        entry["headers"] = json!({ "Authorization": "Bearer YOUR_CREDENTIAL" });
        tell("put the caller's credential in place of YOUR_CREDENTIAL");
    }
    Ok(entry)
}
