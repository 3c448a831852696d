//! Encrypts settings and variables, with a key that is not in the database.
//!
//! A sealed value is `sealed:` and the base64 of a nonce and the AES-256-GCM of its JSON, so it is
//! never JSON itself. Users store this, so it must not change.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use rusqlite::{Connection, OptionalExtension};
use skillhost_system::files::sync_folder;

use crate::files::make_folder_for;

const MARK: &str = "sealed:";
/// The condition on `choices` for the rows that are sealed.
pub(crate) const SEALED: &str = "value GLOB 'sealed:*'";

#[derive(Debug, thiserror::Error)]
pub(crate) enum KeyFault {
    #[error(
        "its settings and variables are encrypted, and the key {0} is missing. Nothing is lost if you put that \
         file back. Otherwise see `skillhost doctor`"
    )]
    Missing(PathBuf),
    #[error(
        "a setting or variable was encrypted with another key than {0}. Nothing is lost if you put the right \
         file there. Otherwise see `skillhost doctor`"
    )]
    Wrong(PathBuf),
    #[error(
        "{0} is not a key, which is 32 bytes in base64. Put the right file there, or remove it"
    )]
    Invalid(PathBuf),
    #[error("cannot use {0} for the key that encrypts settings and variables: {1}")]
    Io(PathBuf, io::Error),
}

pub(crate) struct Key {
    cipher: LessSafeKey,
    file: PathBuf,
}

/// Which values are secrets can change, so all that could be one are sealed.
pub(crate) fn must_be_sealed(kind: &str, json: &str) -> bool {
    matches!(kind, "setting" | "env") && json != r#""""# && !is_sealed(json)
}

pub(crate) fn is_sealed(stored: &str) -> bool {
    stored.starts_with(MARK)
}

/// Any one of the sealed values.
pub(crate) fn sample(connection: &Connection) -> rusqlite::Result<Option<String>> {
    let sql = format!("SELECT value FROM choices WHERE {SEALED} LIMIT 1");
    connection.query_row(&sql, [], |row| row.get(0)).optional()
}

impl Key {
    pub fn read(file: &Path) -> Result<Self, KeyFault> {
        let text = fs::read(file).map_err(|error| match error.kind() {
            ErrorKind::NotFound => KeyFault::Missing(file.into()),
            _ => KeyFault::Io(file.into(), error),
        })?;
        let text = String::from_utf8_lossy(&text);
        let bytes = BASE64_STANDARD.decode(text.trim_start_matches('\u{feff}').trim());
        let cipher =
            UnboundKey::new(&AES_256_GCM, &bytes.unwrap_or_default()).map(LessSafeKey::new);
        Ok(Self {
            cipher: cipher.map_err(|_| KeyFault::Invalid(file.into()))?,
            file: file.into(),
        })
    }

    /// The key that opens the database's [`sample`]. It is made only while nothing is sealed, so
    /// that one key always opens all.
    pub fn for_sealing(file: &Path, sample: Option<&str>) -> Result<Self, KeyFault> {
        if sample.is_none() && !file.exists() {
            create(file).map_err(|error| KeyFault::Io(file.into(), error))?;
        }
        let key = Self::read(file)?;
        sample.map(|sealed| key.open(sealed)).transpose()?;
        Ok(key)
    }

    pub fn seal(&self, json: &str) -> Result<String, KeyFault> {
        let seal = || {
            let (nonce, mut bytes) = (random()?, Vec::from(json));
            let unique = Nonce::assume_unique_for_key(nonce);
            let sealed = (self.cipher).seal_in_place_append_tag(unique, Aad::empty(), &mut bytes);
            sealed.map_err(io::Error::other)?;
            Ok(BASE64_STANDARD.encode([&nonce[..], &bytes].concat()))
        };
        let sealed = seal().map_err(|error| KeyFault::Io(self.file.clone(), error))?;
        Ok(format!("{MARK}{sealed}"))
    }

    pub fn open(&self, sealed: &str) -> Result<String, KeyFault> {
        let open = || {
            let mut whole = BASE64_STANDARD.decode(sealed.strip_prefix(MARK)?).ok()?;
            let (nonce, bytes) = whole.split_at_mut_checked(NONCE_LEN)?;
            let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
            let json = self.cipher.open_in_place(nonce, Aad::empty(), bytes).ok()?;
            String::from_utf8(json.into()).ok()
        };
        open().ok_or_else(|| KeyFault::Wrong(self.file.clone()))
    }
}

/// From the system, since the cipher's library takes some 50 ms to seed itself.
fn random<const BYTES: usize>() -> io::Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes)
}

/// The file is whole and on the disk before anything depends on it, and never replaces another.
fn create(file: &Path) -> io::Result<()> {
    let file = std::path::absolute(file)?;
    let folder = make_folder_for(&file)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(new, "{}", BASE64_STANDARD.encode(random::<32>()?))?;
    new.as_file().sync_all()?;
    match new.persist_noclobber(&file) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => sync_folder(folder),
    }
}
