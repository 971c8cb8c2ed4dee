// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Another program's text file, read as it was saved and replaced the same way.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use tempfile::NamedTempFile;

use crate::token;

const MARK: char = '\u{feff}';

/// A file's text, with what is needed to write it back in the same encoding.
pub struct TextFile {
    /// Without a byte-order mark.
    pub text: String,
    /// `None` if there was no file.
    bytes: Option<Vec<u8>>,
    encoding: &'static Encoding,
    has_mark: bool,
}

/// Whether and how a file's old content is kept beside it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Backup {
    /// It is not.
    None,
    /// As `FILE.bak`, with the file's mode.
    Plain,
    /// As `FILE.bak`, for its owner alone.
    Private,
    /// As `FILE.replaced.bak`, for its owner alone: it has entries that the file has lost.
    Replaced,
}

impl Backup {
    /// The backups of this kind that `path` has, the oldest first.
    pub(crate) fn all(self, path: &Path) -> impl Iterator<Item = PathBuf> {
        self.names(path).take_while(|name| name.exists())
    }

    /// The name that the next one gets.
    pub(crate) fn next(self, path: &Path) -> Option<PathBuf> {
        self.names(path).find(|name| name.symlink_metadata().is_err())
    }

    fn names(self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let kind = if self == Self::Replaced { "replaced." } else { "" };
        (1_u32..).map(move |number| match number {
            1 => path.with_added_extension(format!("{kind}bak")),
            _ => path.with_added_extension(format!("{kind}{number}.bak")),
        })
    }
}

/// `text` without the byte-order mark that some editors and shells put first.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches(MARK)
}

impl TextFile {
    /// A file that does not exist reads as empty.
    pub fn read(path: &Path, most_bytes: usize) -> io::Result<Self> {
        let Some(bytes) = read_at_most(path, most_bytes.saturating_add(1))? else {
            return Ok(Self { text: String::new(), bytes: None, encoding: UTF_8, has_mark: false });
        };
        if bytes.len() > most_bytes {
            return Err(io::Error::other(format!("it has more than {most_bytes} bytes")));
        }
        let encoding = match (Encoding::for_bom(&bytes), bytes.as_slice()) {
            (Some((marked, _)), _) => marked,
            // These files start with an ASCII character, which has a zero byte in UTF-16.
            (None, [_, 0, ..]) => UTF_16LE,
            (None, [0, _, ..]) => UTF_16BE,
            (None, _) => UTF_8,
        };
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
        let text = text.ok_or_else(|| io::Error::other("it is not UTF-8 text; save it as that"))?;
        Ok(Self {
            has_mark: text.starts_with(MARK),
            text: without_bom(&text).to_owned(),
            bytes: Some(bytes),
            encoding,
        })
    }

    /// Whether there was a file to read.
    pub fn exists(&self) -> bool {
        self.bytes.is_some()
    }

    /// Fails if the file at `path` could not be replaced or created.
    pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
        if let Some(link) = path.ancestors().find(|it| it.is_symlink() && !it.exists()) {
            let (link, target) = (link.display(), fs::read_link(link)?);
            let why = format!("`{link}` is a link to `{}`, which does not exist", target.display());
            return Err(io::Error::new(ErrorKind::NotFound, why));
        }
        if fs::metadata(path).is_ok_and(|it| it.permissions().readonly()) {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        let folder = path.ancestors().skip(1).find(|it| it.exists());
        folder.map_or(Ok(()), |folder| tempfile::tempfile_in(folder).map(drop))
    }

    /// Puts `text` in the file's place in one step, and returns where the old content is kept.
    /// With `private`, others lose whatever access they had to the file. No backup holds a hub's token.
    pub fn replace(
        &self,
        path: &Path,
        text: &str,
        private: bool,
        backup: Backup,
    ) -> io::Result<Option<PathBuf>> {
        Self::check_writable(path)?;
        let Some(old) = &self.bytes else {
            fs::create_dir_all(folder_of(path))?;
            write_temporary(path, text.as_bytes(), None)?.persist_noclobber(path)?;
            return Ok(None);
        };
        // The file may be a link into a repository of dotfiles, and must stay one.
        let target = path.canonicalize()?;
        let metadata = fs::metadata(&target)?;
        let new = write_temporary(&target, &self.encode(text), Some(&metadata))?;
        if !private {
            new.as_file().set_permissions(metadata.permissions())?;
        }
        let backup = back_up(path, &self.encode(&token::blanked(&self.text)), &metadata, backup)?;
        if read_at_most(&target, old.len() + 1)?.as_ref() != Some(old) {
            return Err(io::Error::other("another program changed it meanwhile; try again"));
        }
        new.persist(target)?;
        Ok(backup)
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        let text = if self.has_mark { format!("{MARK}{text}") } else { text.to_owned() };
        // encoding_rs reads UTF-16, but does not write it.
        if self.encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.into_bytes()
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
fn back_up(
    path: &Path,
    bytes: &[u8],
    like: &Metadata,
    kind: Backup,
) -> io::Result<Option<PathBuf>> {
    if kind == Backup::None {
        return Ok(None);
    }
    let mut copy = write_temporary(path, bytes, Some(like))?;
    if kind == Backup::Plain {
        copy.as_file().set_permissions(like.permissions())?;
    }
    for backup in kind.names(path) {
        match copy.persist_noclobber(&backup) {
            Ok(_) => return Ok(Some(backup)),
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => copy = taken.file,
            Err(failed) => return Err(failed.error),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

/// `bytes` on disk beside `path`, private to the owner of `like`, or else to the user.
fn write_temporary(
    path: &Path,
    bytes: &[u8],
    like: Option<&Metadata>,
) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder_of(path))?;
    file.write_all(bytes)?;
    if let Some(like) = like {
        adopt_owner(file.as_file(), like);
    }
    file.as_file().sync_all()?;
    Ok(file)
}

/// Gives `file` the owner of `like`. Only root may, and only under `sudo` do the owners differ.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_written_back_in_the_encoding_that_it_had() {
        let encodings: [fn(&str) -> Vec<u8>; 3] = [
            |text| text.into(),
            |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mcp.json");
        for encode in encodings {
            for mark in ["", "\u{feff}"] {
                fs::write(&path, encode(&format!("{mark}[Küche 🔑]"))).unwrap();
                let file = TextFile::read(&path, usize::MAX).unwrap();
                assert_eq!(file.text, "[Küche 🔑]");
                file.replace(&path, "[日記 🔑]", false, Backup::None).unwrap();
                assert_eq!(fs::read(&path).unwrap(), encode(&format!("{mark}[日記 🔑]")));
            }
        }
    }

    #[test]
    fn bytes_that_are_not_text_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mcp.json");
        for bytes in [&b"[K\xfcche]"[..], b"\xff\xfe[\0]", b"\xff\xfe\0\xd8[\0"] {
            fs::write(&path, bytes).unwrap();
            let error = TextFile::read(&path, 100).err().unwrap();
            assert!(error.to_string().contains("not UTF-8"), "{error}");
        }
    }
}
