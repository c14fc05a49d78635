//! The parts that `corpus fetch` keeps in the state directory.
//!
//! Each is the eCFR's XML with its date in a last comment, so that the two are replaced as one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;

use super::{Corpus, Part, xml};
use crate::{store, text};

const FOLDER: &str = "corpus";
const BEFORE_DATE: &str = "<!-- eCFR edition ";

/// The folder, if it holds a part.
pub(crate) fn fetched_in(state: &Path) -> Option<PathBuf> {
    let folder = state.join(FOLDER);
    let has_a_part = match folder.read_dir() {
        Ok(entries) => {
            entries.flatten().any(|entry| entry.path().extension().is_some_and(|it| it == "xml"))
        }
        // So that loading tells why it cannot be read.
        Err(_) => folder.exists(),
    };
    has_a_part.then_some(folder)
}

/// Replaces the part's file, but only with one that loads.
pub(crate) fn keep_fetched(
    state: &Path,
    part @ (title, number): Part,
    date: Date,
    download: &[u8],
) -> Result<(PathBuf, Corpus)> {
    let check = || {
        let text = format!("{}\n{BEFORE_DATE}{date} -->\n", text::decode(download)?.trim_end());
        let mut read = xml::read(&text, title)?;
        read.note_date(&text);
        let corpus = Corpus::of(read);
        ensure!(
            corpus.parts.iter().eq([&part]),
            "the download has no sections of that part, or has those of another"
        );
        Ok((text, corpus))
    };
    let (text, corpus) =
        check().with_context(|| format!("what was downloaded is not {title} CFR Part {number}"))?;
    let path = state.join(FOLDER).join(format!("title-{title}-part-{number}.xml"));
    let kept = fs::create_dir_all(state.join(FOLDER))
        .and_then(|()| store::replace(&path, text.as_bytes()));
    // The text is public, and root may be fetching it, under any umask, for a service to read.
    #[cfg(unix)]
    let kept = kept.and_then(|()| {
        fs::set_permissions(state.join(FOLDER), std::os::unix::fs::PermissionsExt::from_mode(0o755))
    });
    kept.with_context(|| format!("cannot write {}", path.display()))?;
    Ok((path, corpus))
}

pub(super) fn date_in(text: &str) -> Option<String> {
    let (_, date) = text.trim_end().strip_suffix(" -->")?.rsplit_once(BEFORE_DATE)?;
    Some(date.parse::<Date>().ok()?.to_string())
}
