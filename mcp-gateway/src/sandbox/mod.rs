//! Has the kernel confine the threads that run tools to what their sources reach.

#[cfg_attr(not(target_os = "linux"), path = "without_landlock.rs")]
mod kernel;
mod unconfined;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
pub(crate) use unconfined::Unconfined;

use crate::config::Sandboxing;
use crate::sources::Reach;

/// That of a main thread, whose place this one takes.
const STACK_SIZE: usize = 8 << 20;
const KERNEL_NEEDED: &str =
    "Linux 6.7 or later, with Landlock turned on and its system calls allowed";

static IS_IN_FORCE: AtomicBool = AtomicBool::new(false);

/// What tools are left, and how much of that the kernel holds them to. A run's `start` stores it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Sandbox {
    #[serde(rename = "holds")]
    enforced: Enforced,
    read: BTreeSet<String>,
    connect: BTreeSet<u16>,
    #[serde(skip)]
    paths: BTreeSet<PathBuf>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
struct Enforced {
    files: bool,
    truncation: bool,
    tcp: bool,
}

impl Sandbox {
    /// Tries the rules on a thread that then ends, and so finds what this kernel holds.
    pub(crate) fn plan(mode: Sandboxing, reach: &Reach) -> Result<Self> {
        let paths: BTreeSet<_> = reach.paths().iter().cloned().collect();
        let read = paths.iter().map(|path| path.display().to_string()).collect();
        let mut sandbox =
            Self { enforced: Enforced::default(), read, connect: reach.ports().collect(), paths };
        if mode == Sandboxing::Off {
            return Ok(sandbox);
        }
        sandbox.enforced = on_a_thread(|| kernel::confine(&sandbox.paths, &sandbox.connect))?;
        if let Some(gap) = sandbox.gap() {
            ensure!(
                mode != Sandboxing::Require,
                "`sandbox = \"require\"` is set, but {gap}; the sandbox needs {KERNEL_NEEDED}"
            );
            tracing::warn!(
                "{gap}; the sandbox needs {KERNEL_NEEDED}. Set `sandbox = \"off\"` to run without it and without this warning"
            );
        }
        for path in sandbox.paths.iter().filter(|path| sandbox.enforced.files && !path.exists()) {
            tracing::warn!(
                path = &*path.to_string_lossy(),
                "a source names a path that is not there, so the sandbox will not let tools read it; name its folder"
            );
        }
        Ok(sandbox)
    }

    /// Runs `work` on a confined thread. The threads that it starts are confined too.
    pub(crate) fn run<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        on_a_thread(|| {
            if self.enforced.files {
                ensure!(
                    kernel::confine(&self.paths, &self.connect)? == self.enforced,
                    "the kernel enforces less of the sandbox than it did at start-up"
                );
                IS_IN_FORCE.store(true, Ordering::Relaxed);
            }
            work()
        })
    }

    /// What is not held, of all that could be.
    pub(crate) fn gap(&self) -> Option<&'static str> {
        match self.enforced {
            Enforced { files: false, .. } => Some(
                "no sandbox is in force: a tool's own code could write files, start programs and connect anywhere",
            ),
            Enforced { truncation: false, .. } => {
                Some("this kernel cannot restrict TCP connections or file truncation")
            }
            Enforced { tcp: false, .. } => Some("this kernel cannot restrict TCP connections"),
            Enforced { .. } => None,
        }
    }

    /// A line for each thing that is held.
    pub(crate) fn describe(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.enforced.files {
            lines.push("no file is written or removed, and no program is started".into());
            let paths = self.read.iter().flat_map(|path| [path, ", "]).collect::<String>();
            lines.push(format!(
                "nothing is read but {paths}what the C library, name resolution and TLS need"
            ));
        }
        if self.enforced.tcp {
            let ports: Vec<_> = self.connect.iter().map(u16::to_string).collect();
            lines.push(match &ports[..] {
                [] => "no TCP connection is made".into(),
                _ => format!("TCP connections go only to port {}, on any host", ports.join(" or ")),
            });
        }
        lines
    }
}

/// Stops start-up if tools could read one of `secrets`, each of which comes with its name.
pub(crate) fn keep_out_of(reach: &Reach, secrets: &[(&str, PathBuf)]) -> Result<()> {
    for path in reach.paths() {
        let real = resolved(path);
        for (name, secret) in secrets {
            let secret = resolved(secret);
            ensure!(
                !secret.starts_with(&real) && !real.starts_with(&secret),
                "a source reads {}, which overlaps {name}, {}; move one of them, or give the source a narrower path",
                path.display(),
                secret.display()
            );
        }
    }
    Ok(())
}

/// With the links resolved in as much of it as exists.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolve = |start: &Path| {
        Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?).components().collect())
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.clone())
}

/// For the log, where a tool's failure may be the sandbox's doing.
pub(crate) fn hint(cause: &str) -> Option<&'static str> {
    // The C library's words have a capital, and a database's own refusal has none.
    let is_denial = ["os error 13", "PermissionDenied", "Permission denied"]
        .iter()
        .any(|sign| cause.contains(sign));
    (is_denial && IS_IN_FORCE.load(Ordering::Relaxed)).then_some("the sandbox may have denied this; `check` prints what it allows, which a source's `Reach` widens")
}

fn on_a_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .name("gateway".into())
            .stack_size(STACK_SIZE)
            .spawn_scoped(scope, work);
        thread
            .context("cannot start a thread")?
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
