// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The hub's key, which is kept outside the store, and what is derived from it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use hub_api::{Error, Result};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};

use crate::files;

/// The key file's key, and the keys that are derived from it.
pub struct Keys {
    path: PathBuf,
    text: String,
    root: hmac::Key,
    sealing: LessSafeKey,
    hashing: hmac::Key,
}

impl Keys {
    /// Reads the key file, creating it if there is none.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if !path.exists() {
            create(path, &BASE64.encode(random::<32>()?))?;
        }
        Self::read(path)
    }

    /// Whether the key file now holds another key, as it does once a lost one has been made anew.
    pub(crate) fn is_replaced(&self) -> bool {
        Self::read(&self.path).is_ok_and(|current| current.hash(&[]) != self.hash(&[]))
    }

    fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path).map_err(Error::file(path))?;
        let invalid = || Error::file(path)(io::Error::other("it does not hold a Housekey key"));
        let bytes = BASE64.decode(text.trim()).ok().filter(|bytes| bytes.len() == 32);
        let root = hmac::Key::new(hmac::HMAC_SHA256, &bytes.ok_or_else(invalid)?);
        let sealing = UnboundKey::new(&CHACHA20_POLY1305, hmac::sign(&root, b"seal").as_ref());
        Ok(Self {
            sealing: LessSafeKey::new(sealing.map_err(|_| invalid())?),
            hashing: hmac::Key::new(hmac::HMAC_SHA256, hmac::sign(&root, b"hash").as_ref()),
            path: path.to_owned(),
            text: text.trim().to_owned(),
            root,
        })
    }

    /// The key as its file has it, so that it can be masked where a command prints it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A key for another purpose, the same in every process on this store.
    pub fn derive(&self, purpose: &str) -> [u8; 32] {
        let mut key = [0; 32];
        key.copy_from_slice(hmac::sign(&self.root, format!("for {purpose}").as_bytes()).as_ref());
        key
    }

    /// A keyed hash, so that the store cannot be used to guess a short masked value.
    pub fn hash(&self, parts: &[&str]) -> String {
        BASE64.encode(hmac::sign(&self.hashing, &framed(parts)))
    }

    /// Encrypts `value` so that it opens only for the same `place`.
    pub(crate) fn seal(&self, place: &[&str], value: &str) -> Result<String> {
        let nonce = random::<NONCE_LEN>()?;
        let mut sealed = value.as_bytes().to_vec();
        let (once, place) = (Nonce::assume_unique_for_key(nonce), Aad::from(framed(place)));
        self.sealing
            .seal_in_place_append_tag(once, place, &mut sealed)
            .map_err(|_| Error::Refused("the secret is too long".into()))?;
        Ok(BASE64.encode([&nonce[..], &sealed].concat()))
    }

    pub(crate) fn unseal(&self, place: &[&str], sealed: &str) -> Option<String> {
        let mut bytes = BASE64.decode(sealed).ok()?;
        let (nonce, sealed) = bytes.split_at_mut_checked(NONCE_LEN)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        let value = self.sealing.open_in_place(nonce, Aad::from(framed(place)), sealed).ok()?;
        String::from_utf8(value.to_vec()).ok()
    }
}

/// Leaves out the key.
impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keys").field("path", &self.path).finish_non_exhaustive()
    }
}

/// Links a finished draft into place, so that racing processes all read the same whole key.
fn create(path: &Path, key: &str) -> Result<()> {
    let draft = path.with_added_extension(random_id()?);
    let publish = || {
        let mut file = files::private().create_new(true).open(&draft)?;
        writeln!(file, "{key}")?;
        file.sync_all()?;
        fs::hard_link(&draft, path)
    };
    let published = publish();
    let _ = fs::remove_file(&draft);
    match published {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other.map_err(Error::file(path)),
    }
}

/// Joins strings so that no two lists give the same bytes.
fn framed(parts: &[&str]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for part in parts {
        bytes.extend((part.len() as u64).to_le_bytes());
        bytes.extend(part.as_bytes());
    }
    bytes
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(|_| Error::Store("the system gave no random numbers".into()))?;
    Ok(bytes)
}

/// An id short enough to type, without letters that look like digits. It is no secret.
pub fn random_id() -> Result<String> {
    const LETTERS: &[u8] = b"abcdefghjkmnpqrstuvwxyz";
    let letter = |byte: u8| LETTERS.get(usize::from(byte) % LETTERS.len()).copied().map(char::from);
    Ok(random::<10>()?.into_iter().filter_map(letter).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_opens_only_in_its_place_and_under_its_key() {
        let folder = tempfile::tempdir().unwrap();
        let open = |name| Keys::open(&folder.path().join(name)).unwrap();
        let sealed = open("a").seal(&["wiki", "token"], "hunter2").unwrap();

        assert_eq!(open("a").unseal(&["wiki", "token"], &sealed).as_deref(), Some("hunter2"));
        assert_eq!(open("a").unseal(&["wik", "itoken"], &sealed), None);
        assert_eq!(open("b").unseal(&["wiki", "token"], &sealed), None);
        assert_eq!(open("a").unseal(&["wiki", "token"], "AA"), None);
    }
}
