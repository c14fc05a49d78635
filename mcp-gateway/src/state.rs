//! The state directory, whose contents only their owner may read.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

#[derive(Clone)]
pub(crate) struct StateDir(PathBuf);

impl StateDir {
    /// The flag's directory; else systemd's; else the user's, plus the gateway's name.
    pub(crate) fn locate(flag: Option<PathBuf>, gateway: &str) -> Result<Self> {
        let of_user = || Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join(gateway));
        let path = Self::chosen(flag).or_else(of_user);
        path.map(Self).context("this user has no home directory to keep state in; pass --state-dir")
    }

    /// The flag's directory, or else systemd's.
    pub(crate) fn chosen(flag: Option<PathBuf>) -> Option<PathBuf> {
        flag.or_else(|| {
            let directories =
                std::env::var_os("STATE_DIRECTORY").filter(|value| !value.is_empty())?;
            std::env::split_paths(&directories).next()
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn trail(&self) -> PathBuf {
        self.0.join("audit")
    }

    pub(crate) fn audit_key(&self) -> PathBuf {
        self.0.join("audit.key")
    }

    pub(crate) fn keys(&self) -> PathBuf {
        self.0.join("keys.json")
    }

    pub(crate) fn keys_marker(&self) -> PathBuf {
        self.0.join("keys-in-use")
    }

    pub(crate) fn has_records(&self) -> bool {
        self.trail().read_dir().is_ok_and(|mut days| days.next().is_some())
    }

    pub(crate) fn create(&self) -> Result<()> {
        create_private_dir(&self.trail()).with_context(|| {
            format!(
                "cannot create the state directory {}; choose another with --state-dir",
                self.0.display()
            )
        })
    }
}

pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path
        .ancestors()
        .take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists())
        .collect();
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)?;
    missing.into_iter().rev().try_for_each(hand_to_owner)
}

pub(crate) fn create_private_file(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.append(true).create(true).open(path)?;
    hand_to_owner(path).map(|()| file)
}

/// Gives what root has just made to the owner of its folder. One command under `sudo` would
/// otherwise lock a service out of its own state.
pub(crate) fn hand_to_owner(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if let Some(folder) = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty() && rustix::process::geteuid().is_root())
    {
        use std::os::unix::fs::MetadataExt;

        // Only a private folder is a state directory, or within one.
        let about = folder.metadata()?;
        if about.uid() != 0 && about.mode().trailing_zeros() >= 6 {
            std::os::unix::fs::lchown(path, Some(about.uid()), Some(about.gid()))?;
        }
    }
    Ok(())
}

/// Puts a folder's list of files on disk. Only Unix can.
pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) && !path.as_os_str().is_empty() { File::open(path)?.sync_all() } else { Ok(()) }
}
