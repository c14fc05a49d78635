//! Locates the key file and updates it atomically.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::file::KeyFile;
use crate::config::{Config, StateDir};
use crate::util::{files, text};

#[derive(Clone)]
pub(crate) struct KeyStore {
    pub(crate) path: PathBuf,
    is_configured: bool,
    /// The marker file that shows keys are in use. The marker stays if the key file is lost, so
    /// that the loss does not turn authentication off.
    marker: PathBuf,
}

impl KeyStore {
    pub(crate) fn of(config: &Config, state: &StateDir) -> Result<Self> {
        let configured = config.keys_file()?;
        Ok(Self {
            is_configured: configured.is_some(),
            path: configured.unwrap_or_else(|| state.keys()),
            marker: state.keys_marker(),
        })
    }

    /// Loads the key file. Returns `None` if no key was ever created.
    pub(crate) fn load(&self) -> Result<Option<KeyFile>> {
        self.text()?.map(|text| self.parse(&text)).transpose()
    }

    pub(super) fn text(&self) -> Result<Option<String>> {
        let shown = self.path.display();
        match self.read()? {
            None if self.is_configured => bail!(
                "the key file {shown}, which `keys_file` names, is missing; restore it, or make it with `keys add`"
            ),
            None if !matches!(self.marker.try_exists(), Ok(false)) => bail!(
                "keys were set up, and the key file {shown} is missing; restore it, make a key with `keys add`, or remove {} to do without keys",
                self.marker.display()
            ),
            text => Ok(text),
        }
    }

    pub(super) fn parse(&self, text: &str) -> Result<KeyFile> {
        KeyFile::parse(text).with_context(|| self.cannot("use"))
    }

    /// Creates the marker that tells later starts that keys are in use. A failure is ignored if `keys_file`
    /// is set, because that setting has the same effect and a replica's state directory may be read-only.
    pub(super) fn mark_keys_in_use(&self) -> io::Result<()> {
        let made = self
            .marker
            .parent()
            .map_or(Ok(()), files::create_private_dir)
            .and_then(|()| self.create_marker());
        if self.is_configured { Ok(()) } else { made }
    }

    /// Edits the key file under an exclusive lock. `record` runs just before the file is replaced,
    /// and the file is left unchanged if `record` fails.
    pub(crate) fn change<T>(
        &self,
        edit: impl FnOnce(&mut KeyFile) -> Result<T>,
        record: impl FnOnce(&T) -> Result<()>,
    ) -> Result<T> {
        // Symlinks are resolved so that the target is replaced and the link is kept.
        let path = self.path.canonicalize().or_else(|_| std::path::absolute(&self.path))?;
        ensure!(
            !path.is_symlink(),
            "the key file {} is a broken symlink; restore its target",
            path.display()
        );
        let lock = files::create_private_file(&path.with_added_extension("lock"))
            .with_context(|| self.cannot("change"))?;
        lock.lock().with_context(|| self.cannot("lock"))?;

        let mut file = self.read()?.map(|text| self.parse(&text)).transpose()?.unwrap_or_default();
        let outcome = edit(&mut file)?;
        let draft = draft(&path, &file).with_context(|| self.cannot("change"))?;
        record(&outcome)?;
        draft.persist(&path).with_context(|| self.cannot("replace"))?;
        path.parent()
            .map_or(Ok(()), files::sync_folder)
            .and_then(|()| self.create_marker())
            .with_context(|| self.cannot("sync"))?;
        Ok(outcome)
    }

    fn read(&self) -> Result<Option<String>> {
        match text::read_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).with_context(|| self.cannot("read")),
        }
    }

    fn create_marker(&self) -> io::Result<()> {
        files::create_private_file(&self.marker).map(drop)
    }

    fn cannot(&self, verb: &str) -> String {
        format!("cannot {verb} the key file {}", self.path.display())
    }
}

/// Writes `file` to a temporary file beside `path`, with the owner and permissions of the file it replaces.
fn draft(path: &Path, file: &KeyFile) -> io::Result<tempfile::NamedTempFile> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    writeln!(draft, "{}", serde_json::to_string_pretty(file)?)?;
    match path.metadata() {
        Ok(old) => {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                fchown(draft.as_file(), Some(old.uid()), Some(old.gid()))?;
            }
            draft.as_file().set_permissions(old.permissions())?;
        }
        Err(_) => files::chown_to_folder_owner(draft.path())?,
    }
    draft.as_file().sync_all()?;
    Ok(draft)
}
