//! The optional TOML configuration file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use toml::{Table, Value};

use super::secrets::Secrets;
use super::settings::{
    Audit, BudgetSettings, Destination, Limits, NameList, Sandboxing, Seconds, Syncing, Telemetry,
};
use super::typed::typed;
use super::{nesting, placeholders};
use crate::util::files::MIB;
use crate::util::text;

const MAX_BYTES: u64 = MIB;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    listen: Option<String>,
    allowed_hosts: Vec<String>,
    allowed_origins: Vec<String>,
    trusted_proxies: Vec<String>,
    pub(crate) anonymous: Option<bool>,
    keys_file: Option<String>,
    pub(crate) portable_names: bool,
    /// The keys that a client adds to every call, which are no tool's arguments.
    pub(crate) drop_arguments: Vec<String>,
    manifest: Option<String>,
    pub(crate) sandbox: Sandboxing,
    pub(crate) drain_delay: Seconds<0, 300, 0>,
    /// The default outlasts the 60 s for which load balancers keep an idle connection.
    pub(crate) idle_timeout: Seconds<1, 3600, 75>,
    pub(crate) limits: Limits,
    /// The roles that a caller needs, by tool pattern.
    pub(crate) roles: BTreeMap<String, NameList>,
    pub(crate) implied_roles: BTreeMap<String, NameList>,
    /// The role with which a caller who has no tenant sees the rows of all.
    pub(crate) any_tenant_role: Option<String>,
    pub(crate) budgets: BTreeMap<String, BudgetSettings>,
    pub(crate) audit: Audit,
    pub(crate) telemetry: Telemetry,
    oauth: Option<Table>,
    sources: Table,
    /// The path of the configuration file. Relative paths in the file start at its folder.
    #[serde(skip)]
    file: Option<PathBuf>,
    /// The files that `${file:..}` placeholders have been read from.
    #[serde(skip)]
    secret_files: Mutex<BTreeSet<PathBuf>>,
    #[serde(skip)]
    secrets: Mutex<Secrets>,
}

impl Config {
    pub(crate) fn load(file: Option<&Path>) -> Result<Self> {
        let Some(file) = file else { return Ok(Self::default()) };
        let text = text::read_file(file, MAX_BYTES)
            .with_context(|| format!("cannot read the configuration {}", file.display()))?;
        let config = Self::parse(&text).with_context(|| format!("in {}", file.display()))?;
        Ok(Self { file: Some(file.into()), ..config })
    }

    /// Raises the limits to their maximum, for the test kit.
    pub(crate) fn without_limits(self) -> Self {
        Self { limits: Limits::none(), ..self }
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        nesting::check(text)?;
        // The parser's own error quotes the line, which may contain a secret.
        let table: Table = text.parse().map_err(|error: toml::de::Error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or("");
            let line = before.matches('\n').count() + 1;
            let is_escape =
                error.message().contains("escape") || error.message().contains("unicode");
            let advice =
                if is_escape { "; put a path with backslashes in single quotes" } else { "" };
            anyhow!("line {line}: {}{advice}", error.message())
        })?;
        let config: Self = typed(table.into(), "")?;
        ensure!(
            (config.audit.sync, config.audit.to) != (Some(Syncing::Always), Destination::Stdout),
            "`audit.sync = \"always\"` needs `audit.to = \"files\"`: a stream cannot be synced to disk, so remove `audit.sync`"
        );
        ensure!(
            config.audit.retain.is_none() || config.audit.to != Destination::Stdout,
            "`audit.retain` needs files in `audit.to`: a stream cannot be pruned, so set the retention in your log system"
        );
        Ok(config)
    }

    /// Returns the environment variables that the sources' settings need.
    pub(crate) fn source_variables(&self) -> Vec<String> {
        self.sources.values().flat_map(super::placeholders::variables).collect()
    }

    pub(crate) fn listen(&self) -> Result<Option<String>> {
        self.optional("listen", self.listen.as_deref())
    }

    pub(crate) fn allowed_hosts(&self) -> Result<Vec<String>> {
        self.resolve("allowed_hosts", self.allowed_hosts.clone().into())
    }

    pub(crate) fn allowed_origins(&self) -> Result<Vec<String>> {
        self.resolve("allowed_origins", self.allowed_origins.clone().into())
    }

    pub(crate) fn trusted_proxies(&self) -> Result<Vec<String>> {
        self.resolve("trusted_proxies", self.trusted_proxies.clone().into())
    }

    pub(crate) fn manifest(&self) -> Result<Option<PathBuf>> {
        self.optional_path("manifest", self.manifest.as_deref())
    }

    pub(crate) fn keys_file(&self) -> Result<Option<PathBuf>> {
        self.optional_path("keys_file", self.keys_file.as_deref())
    }

    pub(crate) fn redis(&self) -> Result<Option<String>> {
        self.optional("limits.redis", self.limits.redis.as_deref())
    }

    pub(crate) fn redis_ca_file(&self) -> Result<Option<PathBuf>> {
        self.optional_path("limits.redis_ca_file", self.limits.redis_ca_file.as_deref())
    }

    pub(crate) fn metrics(&self) -> Result<Option<String>> {
        self.optional("telemetry.metrics", self.telemetry.metrics.as_deref())
    }

    pub(crate) fn traces(&self) -> Result<Option<String>> {
        self.optional("telemetry.traces", self.telemetry.traces.as_deref())
    }

    pub(crate) fn oauth<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.oauth.clone().map(|table| self.resolve("oauth", table.into())).transpose()
    }

    pub(crate) fn audit_key(&self) -> Result<Option<String>> {
        self.optional("audit.key", self.audit.key.as_deref())
    }

    pub(crate) fn earlier_audit_keys(&self) -> Result<Vec<String>> {
        self.resolve("audit.earlier_keys", self.audit.earlier_keys.clone().into())
    }

    pub(crate) fn signing_key(&self) -> Result<Option<String>> {
        self.optional("audit.signing_key", self.audit.signing_key.as_deref())
    }

    /// Returns the settings that say who may call what, as the trail records them.
    pub(crate) fn access(&self) -> serde_json::Value {
        let lists = |table: &BTreeMap<String, NameList>| -> serde_json::Value {
            table.iter().map(|(name, list)| (name, list.names())).collect()
        };
        let budget = |BudgetSettings { records, per, roles }: &BudgetSettings| json!({ "records": records, "per_ms": per.0.as_millis(), "roles": roles });
        json!({
            "roles": lists(&self.roles),
            "implied_roles": lists(&self.implied_roles),
            "any_tenant_role": self.any_tenant_role,
            "has_manifest": self.manifest.is_some(),
            "budgets": self.budgets.iter().map(|(kind, own)| (kind, budget(own))).collect::<serde_json::Value>(),
        })
    }

    pub(crate) fn source_names(&self) -> impl Iterator<Item = &str> {
        self.sources.keys().map(String::as_str)
    }

    pub(crate) fn has_tenant_setting(&self) -> bool {
        self.sources.values().any(|table| table.get("tenant_setting").is_some())
    }

    /// Reads `[sources.NAME]`. A missing table is treated as empty, so that defaults apply.
    pub(crate) fn source<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let table = self.sources.get(name).cloned().unwrap_or_else(|| Table::new().into());
        self.resolve(&format!("sources.{name}"), table)
    }

    pub(crate) fn path(&self, path: &Path) -> PathBuf {
        self.file
            .as_deref()
            .and_then(Path::parent)
            .map_or_else(|| path.into(), |folder| folder.join(path))
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Returns the files that `audit.key` and `audit.signing_key` are read from, if any.
    pub(crate) fn trail_key_files(&self) -> [Option<PathBuf>; 2] {
        [&self.audit.key, &self.audit.signing_key].map(|setting| {
            let (file, _) = setting.as_ref()?.split_once("${file:")?.1.split_once('}')?;
            Some(self.path(file.as_ref()))
        })
    }

    pub(crate) fn secret_files(&self) -> MutexGuard<'_, BTreeSet<PathBuf>> {
        self.secret_files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the values of the placeholders that have been resolved so far.
    pub(crate) fn secrets(&self) -> Secrets {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Returns a phrase for error messages that names the configuration file, or says that there is none.
    pub(crate) fn place(&self) -> String {
        match &self.file {
            Some(file) => format!("in {}", file.display()),
            None => "with no --config file".into(),
        }
    }

    fn optional(&self, key: &str, text: Option<&str>) -> Result<Option<String>> {
        text.map(|text| self.resolve(key, text.into())).transpose()
    }

    fn optional_path(&self, key: &str, text: Option<&str>) -> Result<Option<PathBuf>> {
        Ok(self.optional(key, text)?.map(|file| self.path(file.as_ref())))
    }

    pub(crate) fn resolve<T: DeserializeOwned>(&self, key: &str, mut value: Value) -> Result<T> {
        let locate = |path: &Path| {
            self.secret_files().insert(self.path(path));
            self.path(path)
        };
        let mut secrets = self.secrets.lock().unwrap_or_else(PoisonError::into_inner);
        placeholders::Resolver::new(locate, &mut secrets)
            .resolve(key, &mut value)
            .with_context(|| self.place())?;
        typed(value, key)
            .map_err(|error| anyhow!(secrets.redact(&error.to_string())).context(self.place()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        Config::parse(text).err().unwrap().to_string()
    }

    #[test]
    fn an_unknown_key_is_named_with_the_known_ones() {
        assert_eq!(
            refusal("[limits]\ncalls_per_minit = 5"),
            "`limits.calls_per_minit`: unknown key `calls_per_minit`, expected one of `calls_per_minute`, `calls_in_flight`, `redis`, `redis_ca_file`, `sqlite_mib`"
        );
    }

    #[test]
    fn a_syntax_error_gives_the_line_without_quoting_it() {
        let message = refusal("\n[audit]\nkey = \"hunter2");
        assert!(message.starts_with("line 3: ") && !message.contains("hunter2"), "{message}");
        assert!(refusal(r#"listen = "C:\Users\x""#).contains("single quotes"));
        assert!(refusal(r#"listen = "C:\data""#).contains("single quotes"));
    }

    #[test]
    fn the_trail_is_synced_before_replies_by_default_and_a_stream_needs_no_setting() {
        assert!(Config::default().audit.syncing() == Syncing::Always);
        assert!(Config::parse("audit.to = 'stdout'").is_ok());
        assert!(
            refusal("audit.to = 'stdout'\naudit.sync = 'always'").contains("remove `audit.sync`")
        );
    }

    #[test]
    fn an_idle_connection_outlasts_a_load_balancers_by_default() {
        assert!(Config::default().idle_timeout.0.as_secs() > 60);
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let config =
            Config::parse("\u{feff}anonymous = true\r\n[limits]\r\ncalls_per_minute = 5\r\n")
                .unwrap();
        assert_eq!((config.anonymous, config.limits.calls_per_minute.get()), (Some(true), 5));
    }
}
