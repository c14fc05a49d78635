//! The files beneath one folder.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use cap_std::fs::OpenOptions;
use serde::Deserialize;

use super::bounds::{self, Timeout};
use super::error::{Cause, SourceError};
use super::{Reach, ReadOnly};
use crate::setup::{Setup, SetupError};

/// Reads and lists beneath one folder, which neither `..` nor a link can leave.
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
    folder: Arc<cap_std::fs::Dir>,
    settings: Settings,
}

#[derive(Debug, Deserialize)]
struct Settings {
    path: PathBuf,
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
    /// Its name within its folder.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a folder.
    #[must_use]
    pub fn is_dir(&self) -> bool {
        self.is_dir
    }

    /// A file's size, in bytes.
    #[must_use]
    pub fn size(&self) -> u64 {
        self.size
    }
}

impl Dir {
    /// Reads `[sources.NAME]`: `path`, and optionally `timeout`, `max_bytes` and `max_entries`.
    ///
    /// # Errors
    ///
    /// When the table is wrong, or the folder cannot be opened.
    pub fn open(setup: &Setup, name: &str) -> Result<Self, SetupError> {
        let mut settings: Settings = setup.config(name)?;
        settings.path = std::path::absolute(setup.path(&settings.path))?;
        let folder =
            cap_std::fs::Dir::open_ambient_dir(&settings.path, cap_std::ambient_authority())
                .with_context(|| {
                    format!(
                        "`sources.{name}.path`: cannot open the folder {}",
                        settings.path.display()
                    )
                })?;
        Ok(Self { name: name.into(), folder: Arc::new(folder), settings })
    }

    /// A file's bytes.
    ///
    /// # Errors
    ///
    /// When the path leaves the folder or is no plain file, or the file is past `max_bytes`.
    pub async fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>, SourceError> {
        let max_bytes = self.settings.max_bytes;
        self.at(path.as_ref(), move |folder, path| {
            let mut options = OpenOptions::new();
            // Or opening a named pipe would wait for its writer.
            #[cfg(unix)]
            cap_std::fs::OpenOptionsExt::custom_flags(
                &mut options,
                rustix::fs::OFlags::NONBLOCK.bits().cast_signed(),
            );
            let file =
                folder.open_with(path, options.read(true)).map_err(|error| refusal(path, error))?;
            if !file.metadata()?.is_file() {
                return Err(anyhow!("{} is not a plain file", path.display()).into());
            }
            let mut bytes = Vec::new();
            file.take((max_bytes as u64).saturating_add(1)).read_to_end(&mut bytes)?;
            if bytes.len() > max_bytes {
                Err(Cause::too_large("max_bytes", max_bytes))
            } else {
                Ok(bytes)
            }
        })
        .await
    }

    /// A file's text, without a byte order mark.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read), and when the file is not UTF-8.
    pub async fn read_to_string(&self, path: impl AsRef<Path>) -> Result<String, SourceError> {
        let text = String::from_utf8(self.read(path).await?)
            .map_err(|error| Cause::from(error.utf8_error()).of(&self.name))?;
        Ok(text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text))
    }

    /// A folder's files and folders, by name; `""` is the top one. What could not be read by its
    /// name, such as a link that leads outside, is not among them.
    ///
    /// # Errors
    ///
    /// When the path leaves the folder or is no folder, or it holds more than `max_entries`.
    pub async fn list(&self, path: impl AsRef<Path>) -> Result<Vec<DirEntry>, SourceError> {
        let max_entries = self.settings.max_entries;
        self.at(&Path::new(".").join(path), move |folder, path| {
            let mut entries = Vec::new();
            for (index, entry) in
                folder.read_dir(path).map_err(|error| refusal(path, error))?.enumerate()
            {
                if index == max_entries {
                    return Err(Cause::too_large("max_entries", max_entries));
                }
                if let Ok(name) = entry?.file_name().into_string()
                    && let Ok(about) = folder.metadata(path.join(&name))
                    && (about.is_dir() || about.is_file())
                {
                    entries.push(DirEntry { name, is_dir: about.is_dir(), size: about.len() });
                }
            }
            entries.sort_by(|one, other| one.name.cmp(&other.name));
            Ok(entries)
        })
        .await
    }

    async fn at<T: Send + 'static>(
        &self,
        path: &Path,
        read: impl FnOnce(&cap_std::fs::Dir, &Path) -> Result<T, Cause> + Send + 'static,
    ) -> Result<T, SourceError> {
        let (folder, path) = (Arc::clone(&self.folder), path.to_owned());
        let read = |_| async { tokio::task::spawn_blocking(move || read(&folder, &path)).await? };
        self.settings.timeout.bound(&self.name, read).await
    }
}

fn refusal(path: &Path, error: io::Error) -> Cause {
    let is_absent = error.kind() == io::ErrorKind::NotFound;
    let error = anyhow::Error::new(error).context(format!("cannot read {}", path.display()));
    if is_absent { Cause::not_found(error) } else { error.into() }
}

impl ReadOnly for Dir {
    fn reach(&self) -> Reach {
        Reach::none().read(&self.settings.path)
    }
}
