//! The `Dir` source, which reads the files beneath one folder.

mod hidden;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use cap_std::fs::OpenOptions;
use serde::Deserialize;

use super::bounds::{self, Timeout};
use super::error::{Cause, SourceError};
use super::{Reach, ReadOnly};
use crate::config::{Setup, SetupError};
use crate::util::text;
use hidden::HiddenNames;

/// A source that reads and lists the files beneath one folder. Neither `..` nor a link can escape it.
///
/// A file or folder whose name starts with a dot is treated as absent, unless `allow_hidden` names it.
///
/// ```
/// # use mcp_gateway::{ToolError, sources::Dir, tool};
/// # #[derive(serde::Deserialize, schemars::JsonSchema)] struct Page { path: String }
/// /// Read a page of the handbook.
/// #[tool(read_only)]
/// async fn page(args: Page, handbook: &Dir) -> Result<String, ToolError> {
///     Ok(handbook.read_to_string(&args.path).await?)
/// }
/// ```
#[derive(Debug)]
pub struct Dir {
    name: String,
    folder: Arc<Folder>,
}

#[derive(Debug)]
struct Folder {
    handle: cap_std::fs::Dir,
    settings: Settings,
}

#[derive(Debug, Deserialize)]
struct Settings {
    path: PathBuf,
    #[serde(default)]
    allow_hidden: HiddenNames,
    #[serde(default)]
    timeout: Timeout,
    #[serde(default = "bounds::max_bytes")]
    max_bytes: usize,
    #[serde(default = "bounds::max_rows")]
    max_entries: usize,
}

/// A file or a folder that [`Dir::list`] found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DirEntry {
    name: String,
    is_dir: bool,
    size: u64,
}

impl DirEntry {
    /// Returns the entry's name, without its folder.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns whether the entry is a folder.
    #[must_use]
    pub fn is_dir(&self) -> bool {
        self.is_dir
    }

    /// Returns the file's size in bytes.
    #[must_use]
    pub fn size(&self) -> u64 {
        self.size
    }
}

impl Dir {
    /// Opens the folder configured in `[sources.NAME]`. The settings are `path`, and optionally
    /// `allow_hidden`, `timeout`, `max_bytes` and `max_entries`.
    ///
    /// # Errors
    ///
    /// Fails if the settings are invalid, or the folder cannot be opened.
    pub fn open(setup: &Setup, name: &str) -> Result<Self, SetupError> {
        let mut settings: Settings = setup.config(name)?;
        settings.path = std::path::absolute(setup.path(&settings.path))?;
        let handle =
            cap_std::fs::Dir::open_ambient_dir(&settings.path, cap_std::ambient_authority())
                .with_context(|| {
                    format!(
                        "`sources.{name}.path`: cannot open the folder {}",
                        settings.path.display()
                    )
                })?;
        Ok(Self { name: name.into(), folder: Arc::new(Folder { handle, settings }) })
    }

    /// Reads a file's bytes.
    ///
    /// # Errors
    ///
    /// Fails if the path is outside the folder, is hidden or is not a regular file, or if the file
    /// exceeds `max_bytes`.
    pub async fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>, SourceError> {
        self.at(path.as_ref(), Folder::read).await
    }

    /// Reads a file as text, and removes any byte order mark.
    ///
    /// # Errors
    ///
    /// Fails if [`read`](Self::read) does, or if the file is neither UTF-8 nor UTF-16 with a byte order mark.
    pub async fn read_to_string(&self, path: impl AsRef<Path>) -> Result<String, SourceError> {
        let bytes = self.read(path).await?;
        Ok(text::decode(&bytes).map_err(|error| Cause::from(error).of(&self.name))?.into_owned())
    }

    /// Lists a folder's files and subfolders, sorted by name. Pass `""` for the top folder. Entries
    /// that cannot be read by name, such as hidden files and links that lead outside, are omitted.
    ///
    /// # Errors
    ///
    /// Fails if the path is outside the top folder or is not a folder, or if the folder has more
    /// than `max_entries` entries.
    pub async fn list(&self, path: impl AsRef<Path>) -> Result<Vec<DirEntry>, SourceError> {
        self.at(&Path::new(".").join(path), Folder::list).await
    }

    async fn at<T: Send + 'static>(
        &self,
        path: &Path,
        read: fn(&Folder, &Path) -> Result<T, Cause>,
    ) -> Result<T, SourceError> {
        let folder = Arc::clone(&self.folder);
        let path = path.to_owned();
        let read_visible = move || read(&folder, &folder.resolve(&path)?);
        let read = |_| async { tokio::task::spawn_blocking(read_visible).await? };
        self.folder.settings.timeout.bound(&self.name, read).await
    }
}

impl Folder {
    /// Resolves the links in a path. Fails if either the original or the resolved path is hidden.
    fn resolve(&self, path: &Path) -> Result<PathBuf, Cause> {
        let hidden = || {
            Cause::not_found(anyhow!(
                "the path is hidden, or links to a hidden path; add the name to `allow_hidden` to serve it"
            ))
        };
        // An absolute path is refused below, because it leads outside the folder.
        if path.is_relative() && self.settings.allow_hidden.hides(path) {
            return Err(hidden());
        }
        let resolved = self.handle.canonicalize(path).map_err(|error| self.refusal(error))?;
        if self.settings.allow_hidden.hides(&resolved) { Err(hidden()) } else { Ok(resolved) }
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, Cause> {
        let max_bytes = self.settings.max_bytes;
        let mut options = OpenOptions::new();
        // Without `NONBLOCK`, opening a named pipe would wait for a writer.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(
            &mut options,
            rustix::fs::OFlags::NONBLOCK.bits().cast_signed(),
        );
        let file =
            self.handle.open_with(path, options.read(true)).map_err(|error| self.refusal(error))?;
        if !file.metadata()?.is_file() {
            return Err(self.refusal(io::Error::other("the path is not a plain file")));
        }
        let mut bytes = Vec::new();
        file.take((max_bytes as u64).saturating_add(1)).read_to_end(&mut bytes)?;
        if bytes.len() > max_bytes {
            Err(Cause::too_large("max_bytes", max_bytes))
        } else {
            Ok(bytes)
        }
    }

    fn list(&self, path: &Path) -> Result<Vec<DirEntry>, Cause> {
        let max_entries = self.settings.max_entries;
        let mut entries = Vec::new();
        for entry in self.handle.read_dir(path).map_err(|error| self.refusal(error))? {
            entries.extend(self.describe(path, &entry?));
            if entries.len() > max_entries {
                return Err(Cause::too_large("max_entries", max_entries));
            }
        }
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(entries)
    }

    /// Converts a directory entry, or returns `None` if it cannot be read by name.
    fn describe(&self, parent: &Path, entry: &cap_std::fs::DirEntry) -> Option<DirEntry> {
        let name = entry.file_name().into_string().ok()?;
        let about = if entry.file_type().ok()?.is_symlink() {
            self.handle.metadata(self.resolve(&parent.join(&name)).ok()?).ok()?
        } else if self.settings.allow_hidden.hides(name.as_ref()) {
            return None;
        } else {
            entry.metadata().ok()?
        };
        (about.is_dir() || about.is_file()).then(|| DirEntry {
            name,
            is_dir: about.is_dir(),
            size: about.len(),
        })
    }

    /// Converts an I/O error. The message omits the path within the folder, since that is a tool argument.
    fn refusal(&self, error: io::Error) -> Cause {
        let is_absent = error.kind() == io::ErrorKind::NotFound;
        let place = format!("cannot read a path beneath {}", self.settings.path.display());
        let error = anyhow::Error::new(error).context(place);
        if is_absent { Cause::not_found(error) } else { error.into() }
    }
}

impl ReadOnly for Dir {
    fn reach(&self) -> Reach {
        let Settings { path, allow_hidden, .. } = &self.folder.settings;
        let notes = allow_hidden.allowed().map(|name| format!("serves the hidden name {name}"));
        notes.fold(Reach::none().read(path), Reach::note)
    }
}
