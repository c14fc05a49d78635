//! Writes a new crate, or more modules for one. It never overwrites a file.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::database::{Database, Engine};
use crate::design::Design;
use crate::module;
use crate::names::identifier;
use crate::origin::Origin;
use crate::tool::Tool;

const TEMPLATES: [(&str, &str); 6] = [
    ("Cargo.toml", include_str!("templates/Cargo.toml.in")),
    ("README.md", include_str!("templates/README.md.in")),
    ("gateway.toml", include_str!("templates/gateway.toml.in")),
    ("src/main.rs", include_str!("templates/main.rs.in")),
    ("src/tables/mod.rs", include_str!("templates/tables.rs.in")),
    (".gitignore", "/target\n"),
];

pub(crate) struct Project {
    pub(crate) folder: PathBuf,
    name: String,
    pub(crate) exists: bool,
}

impl Project {
    pub(crate) fn at(folder: &Path) -> Result<Self> {
        let name = std::path::absolute(folder)?
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let is_valid = name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|own| own.is_ascii_alphanumeric() || "-_".contains(own));
        let is_taken = ["build", "deps", "examples", "incremental", "mcp-gateway", "mcp_gateway"]
            .contains(&&*name);
        ensure!(
            is_valid && !is_taken,
            "{name:?} cannot name a crate; choose a folder whose name starts with a letter, and has only letters, digits, `-` and `_`"
        );
        Ok(Self { folder: folder.into(), name, exists: folder.join("Cargo.toml").exists() })
    }

    fn module(&self, name: &str) -> PathBuf {
        self.folder.join(format!("src/tables/{name}.rs"))
    }

    /// Returns the text of a module that the crate already has.
    pub(crate) fn existing(&self, module: &str) -> Option<String> {
        fs::read_to_string(self.module(module)).ok()
    }

    /// Returns what the configuration lacks of the budgets for these tools.
    pub(crate) fn budgets(&self, tools: &[Tool]) -> String {
        let config = fs::read_to_string(self.folder.join("gateway.toml")).unwrap_or_default();
        let kinds: BTreeSet<_> = tools.iter().flat_map(Tool::kinds).collect();
        let headings = kinds
            .iter()
            .map(|kind| format!("[budgets.{kind}]"))
            .filter(|heading| !config.contains(heading));
        headings
            .flat_map(|heading| ["\n".into(), heading, "\nrecords = 1000\nper = \"1h\"\n".into()])
            .collect()
    }

    pub(crate) fn write(
        &self,
        database: &Database,
        design: &Design,
        tools: &[Tool],
        tenant: Option<&str>,
    ) -> Result<()> {
        let mut files: Vec<_> = tools
            .iter()
            .map(|tool| (self.module(&design.modules[tool.table]), module::text(design, tool)))
            .collect();
        let mut unformatted: Vec<_> = files.iter().map(|(path, _)| path.clone()).collect();
        if !self.exists {
            let values = self.values(database, design, tools, tenant)?;
            let fill = |template: &str| {
                values.iter().fold(template.to_owned(), |text, (key, value)| {
                    text.replace(&format!("<<{key}>>"), value)
                })
            };
            files
                .extend(TEMPLATES.map(|(path, template)| (self.folder.join(path), fill(template))));
            files.retain(|(path, _)| !(path.ends_with(".gitignore") && path.exists()));
            unformatted = vec![self.folder.join("src/main.rs")];
        }
        for (path, _) in &files {
            ensure!(
                path.symlink_metadata().is_err(),
                "{} exists, so nothing was written; move it away, or choose another folder or other tables",
                path.display()
            );
        }
        for (path, text) in &files {
            let write = || {
                fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
                fs::File::create_new(path)?.write_all(text.as_bytes())
            };
            write().with_context(|| format!("cannot write {}", path.display()))?;
        }
        let formatted = Command::new("rustfmt")
            .args(["--edition", "2024", "--"])
            .args(unformatted)
            .stderr(Stdio::null())
            .status();
        if !formatted.is_ok_and(|status| status.success()) {
            eprintln!(
                "warning: `rustfmt` did not run; install it, and run `cargo fmt` in the crate"
            );
        }
        Ok(())
    }

    fn values(
        &self,
        database: &Database,
        design: &Design,
        tools: &[Tool],
        tenant: Option<&str>,
    ) -> Result<Vec<(&'static str, String)>> {
        let Origin { dependency, documents, patches } = Origin::find()?;
        let options = r#"default-features = false, features = ["folder"]"#;
        let documents =
            documents.map(|keys| format!("# tools-documents = {{ {keys}, {options} }}\n"));
        let modules: Vec<_> =
            tools.iter().map(|tool| identifier(&design.modules[tool.table])).collect();
        let (source, is_server) = (design.engine.source(), design.engine != Engine::Sqlite);
        let account = if design.engine == Engine::Mysql { "reader@%" } else { "reader" };
        let with_tenant = tools.iter().find(|tool| tool.fields.iter().any(|field| field.is_tenant));
        let has_tenants = with_tenant.is_some();
        let only_if = |holds: bool, text: &str| if holds { text.to_owned() } else { String::new() };
        Ok(vec![
            ("server", only_if(is_server, include_str!("templates/server.md.in"))),
            ("tenants", only_if(has_tenants, include_str!("templates/tenants.md.in"))),
            ("tenant_column", tenant.unwrap_or_default().into()),
            ("grants", only_if(is_server, include_str!("templates/grants.md.in"))),
            (
                "head_office",
                only_if(
                    has_tenants,
                    "# A caller with this role and no tenant gets every tenant's rows.\nany_tenant_role = \"head-office\"\n\n",
                ),
            ),
            ("tenant", only_if(has_tenants, " --tenant TENANT")),
            ("open", format!(r#"{source}::open(setup, "db"){}"#, only_if(is_server, ".await"))),
            ("account", account.into()),
            ("name", self.name.clone()),
            ("source", source.into()),
            ("feature", source.to_lowercase()),
            ("tool", design.tools[with_tenant.unwrap_or(&tools[0]).table].clone()),
            ("modules", format!("mod {};", modules.join(";\nmod "))),
            ("tools", format!("{}::table", modules.join("::table,\n        "))),
            ("budgets", self.budgets(tools)),
            ("dependency", dependency),
            ("documents", documents.unwrap_or_default()),
            ("patches", patches),
            ("setting", database.public_setting()),
        ])
    }
}
