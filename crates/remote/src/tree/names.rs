//! Paths as text. A byte that is not UTF-8 becomes NUL, which no name holds, and the character with its number.

use std::path::{Path, PathBuf};

use skillhost_system::paths::{from_bytes, with_slashes};

pub(super) fn as_text(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text += &with_slashes(chunk.valid().as_ref());
        text.extend(
            chunk
                .invalid()
                .iter()
                .flat_map(|byte| ['\0', char::from(*byte)]),
        );
    }
    text
}

/// A NUL before any other character stays, so none can spell `/` or `..`, and the system refuses it.
pub(super) fn on_disk(text: &str) -> PathBuf {
    let mut pieces = text.split('\0');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.chars().next() {
            Some(first @ '\u{80}'..='\u{ff}') => {
                bytes.push(first as u8);
                bytes.extend(piece[first.len_utf8()..].bytes());
            }
            _ => bytes.extend([0].into_iter().chain(piece.bytes())),
        }
    }
    from_bytes(bytes).into()
}
