//! Finds the copy of `mcp-gateway` that the generator came from, since the one on crates.io is another project.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

pub(crate) struct Origin {
    /// The keys of the dependency.
    pub(crate) dependency: String,
    /// Those of the same copy's `tools-documents`, if it has that.
    pub(crate) documents: Option<String>,
    /// What else the manifest needs.
    pub(crate) patches: String,
}

impl Origin {
    pub(crate) fn find() -> Result<Self> {
        if let Some((url, revision)) = git() {
            let dependency = format!("git = {}, rev = {}", json!(url), json!(revision));
            return Ok(Self {
                documents: Some(dependency.clone()),
                dependency,
                patches: String::new(),
            });
        }
        let folder = Path::new(mcp_gateway::__private::FOLDER);
        ensure!(
            folder.join("Cargo.toml").is_file(),
            "the generator was built from {}, which is gone; install it again",
            folder.display()
        );
        // An unpacked package names its own two by version alone, and they lie beside it.
        let mut patches = String::new();
        for name in ["mcp-gateway-macros", "mcp-gateway-sql"] {
            let beside = folder.with_file_name(format!("{name}-{}", env!("CARGO_PKG_VERSION")));
            patches.extend(
                beside
                    .is_dir()
                    .then(|| format!("\n[patch.crates-io.{name}]\npath = {}\n", json!(beside))),
            );
        }
        let at = |path: &Path| format!("path = {}", json!(path));
        let documents = folder.with_file_name("tools-citeline").join("documents");
        Ok(Self {
            dependency: at(folder),
            documents: documents.is_dir().then(|| at(&documents)),
            patches,
        })
    }
}

/// `cargo install` notes each program's source beside its `bin`.
fn git() -> Option<(String, String)> {
    let installed = std::fs::read_to_string(
        std::env::current_exe().ok()?.parent()?.with_file_name(".crates.toml"),
    )
    .ok()?;
    let line = installed
        .lines()
        .find(|line| line.starts_with(concat!('"', env!("CARGO_PKG_NAME"), ' ')))?;
    let (url, revision) = line.split_once("(git+")?.1.split_once(")\"")?.0.rsplit_once('#')?;
    let (scheme, rest) = url.split('?').next()?.split_once("://")?;
    // Over HTTP, a user's name may be a token.
    let rest = rest
        .split_once('@')
        .filter(|(user, _)| scheme.starts_with("http") && !user.contains('/'))
        .map_or(rest, |(_, host)| host);
    Some((format!("{scheme}://{rest}"), revision.into()))
}
