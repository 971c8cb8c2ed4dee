// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Another program's text file, read as it was saved and replaced the same way.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const MARK: char = '\u{feff}';

/// A file's text, with what is needed to write it back in the same encoding.
#[derive(Default)]
pub struct TextFile {
    /// Without a byte-order mark.
    pub text: String,
    /// `None` if there was no file.
    bytes: Option<Vec<u8>>,
    encoding: Encoding,
    has_mark: bool,
}

#[derive(Clone, Copy, Default)]
enum Encoding {
    #[default]
    Utf8,
    Utf16Le,
    Utf16Be,
}

impl TextFile {
    /// A file that does not exist reads as empty.
    pub fn read(path: &Path, most_bytes: usize) -> io::Result<Self> {
        let Some(bytes) = read_at_most(path, most_bytes + 1)? else { return Ok(Self::default()) };
        if bytes.len() > most_bytes {
            return Err(io::Error::other(format!("it has more than {most_bytes} bytes")));
        }
        let utf16 = |unit: fn([u8; 2]) -> u16| {
            let (units, []) = bytes.as_chunks() else { return None };
            char::decode_utf16(units.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
        };
        let (encoding, text) = match bytes.as_slice() {
            [0xFF, 0xFE, ..] | [_, 0, ..] => (Encoding::Utf16Le, utf16(u16::from_le_bytes)),
            [0xFE, 0xFF, ..] | [0, _, ..] => (Encoding::Utf16Be, utf16(u16::from_be_bytes)),
            _ => (Encoding::Utf8, String::from_utf8(bytes.clone()).ok()),
        };
        let text = text.ok_or_else(|| io::Error::other("it is not UTF-8 text; save it as that"))?;
        Ok(Self {
            has_mark: text.starts_with(MARK),
            text: text.trim_start_matches(MARK).to_owned(),
            bytes: Some(bytes),
            encoding,
        })
    }

    /// Whether there was a file to read.
    pub fn exists(&self) -> bool {
        self.bytes.is_some()
    }

    /// Puts `text` in the file's place in one step, and returns where the old content is kept.
    /// With `private`, others lose whatever access they had to the file.
    pub fn replace(&self, path: &Path, text: &str, private: bool) -> io::Result<Option<PathBuf>> {
        let Some(old) = &self.bytes else {
            fs::create_dir_all(folder_of(path))?;
            staged(path, text.as_bytes(), None)?.persist_noclobber(path)?;
            return Ok(None);
        };
        // The file may be a link into a repository of dotfiles, and must stay one.
        let target = path.canonicalize()?;
        let metadata = fs::metadata(&target)?;
        if metadata.permissions().readonly() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        let new = staged(&target, &self.encode(text), Some(&metadata))?;
        if !private {
            new.as_file().set_permissions(metadata.permissions())?;
        }
        let backup = back_up(path, old, &metadata)?;
        if read_at_most(&target, old.len() + 1)?.as_ref() != Some(old) {
            return Err(io::Error::other("another program changed it meanwhile; try again"));
        }
        new.persist(target)?;
        Ok(Some(backup))
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        let text = if self.has_mark { format!("{MARK}{text}") } else { text.to_owned() };
        match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

fn read_at_most(path: &Path, most_bytes: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    match File::open(path) {
        Ok(file) => file.take(most_bytes as u64).read_to_end(&mut bytes).map(|_| Some(bytes)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// An earlier backup is never replaced: it may be the only copy of the original.
fn back_up(path: &Path, bytes: &[u8], like: &Metadata) -> io::Result<PathBuf> {
    let mut copy = staged(path, bytes, Some(like))?;
    copy.as_file().set_permissions(like.permissions())?;
    let mut backup = path.with_added_extension("bak");
    for number in 2_u32.. {
        match copy.persist_noclobber(&backup) {
            Ok(_) => break,
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => copy = taken.file,
            Err(failed) => return Err(failed.error),
        }
        backup = path.with_added_extension(format!("{number}.bak"));
    }
    Ok(backup)
}

/// `bytes` on disk beside `path`, private to the owner of `like`, or else to the user.
fn staged(path: &Path, bytes: &[u8], like: Option<&Metadata>) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder_of(path))?;
    file.write_all(bytes)?;
    if let Some(like) = like {
        adopt_owner(file.as_file(), like);
    }
    file.as_file().sync_all()?;
    Ok(file)
}

/// It matters only under `sudo`, and there it succeeds.
#[cfg(unix)]
fn adopt_owner(file: &File, like: &Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, Some(like.uid()), Some(like.gid()));
}

#[cfg(not(unix))]
fn adopt_owner(_: &File, _: &Metadata) {}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
