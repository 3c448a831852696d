//! How paths and names are spelt.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

/// A file that is empty and takes any write.
pub const NULL_DEVICE: &str = if cfg!(windows) { "nul" } else { "/dev/null" };

/// Whether the usual file system takes `HEAD` and `head` for one name.
pub const IGNORES_CASE: bool = !cfg!(target_os = "linux");

/// Takes the place of `canonicalize`, whose paths on Windows start with `\\?\`. Node and git refuse those.
pub trait RealPath {
    /// The absolute path with no link in it.
    fn real(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real(&self) -> io::Result<PathBuf> {
        dunce::canonicalize(self)
    }
}

/// The path with `/` between its names, as lockfiles and archives have it.
pub fn with_slashes(path: &Path) -> String {
    match MAIN_SEPARATOR {
        '/' => path.to_string_lossy().into_owned(),
        other => path.to_string_lossy().replace(other, "/"),
    }
}

/// The same text for all the spellings that a file system which ignores case takes for one name.
/// To APFS those include `ſ` for `s`, and `ﬁ` for `fi`.
pub fn folded(name: &str) -> String {
    match name.is_ascii() {
        true => name.to_ascii_lowercase(),
        false => name.to_lowercase().to_uppercase().to_lowercase(),
    }
}

/// The rest of `path`, if it is at or below `folder` on a file system that ignores case.
pub fn below<'a>(folder: &Path, path: &'a Path) -> Option<&'a Path> {
    let is_same = |one: &OsStr, other: &OsStr| {
        let fold = |name: &OsStr| folded(&name.to_string_lossy());
        one.eq_ignore_ascii_case(other)
            || !(one.is_ascii() && other.is_ascii()) && fold(one) == fold(other)
    };
    let mut names = path.iter();
    let is_next = |wanted| names.next().is_some_and(|it| is_same(it, wanted));
    folder.iter().all(is_next).then_some(names.as_path())
}

/// Undoes `as_encoded_bytes`. Windows takes only UTF-8.
pub fn from_bytes(bytes: Vec<u8>) -> OsString {
    cfg_select! {
        unix => std::os::unix::ffi::OsStringExt::from_vec(bytes),
        windows => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}

/// Whether the system takes this for one file's name, as it is written.
pub fn is_plain_name(name: &OsStr) -> bool {
    cfg!(unix) || name.to_str().is_some_and(is_plain_on_windows)
}

/// Windows reads some names as a path, a device, or another spelling of a different name.
fn is_plain_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    let is_device = match stem.trim_end().to_uppercase().as_str() {
        "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$" => true,
        other => (other.strip_prefix("COM").or(other.strip_prefix("LPT")))
            .is_some_and(|it| it.chars().count() == 1 && it.chars().all(char::is_numeric)),
    };
    // `GIT~1` is the short name of `.git`.
    let is_short_name = stem.chars().count() <= 8
        && (stem.rsplit_once('~')).is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    let is_special = |c: char| c < ' ' || r#"\/:*?"<>|"#.contains(c);
    !(is_device || is_short_name || name.ends_with(['.', ' ']) || name.contains(is_special))
}

#[cfg(test)]
mod tests {
    use super::is_plain_on_windows;

    #[test]
    fn windows_takes_ordinary_names_as_they_are() {
        for name in [
            "SKILL.md",
            ".git",
            "console.log",
            "com10",
            "notes~",
            "~$a.docx",
            "größe",
            "chapter-one~2.md",
        ] {
            assert!(is_plain_on_windows(name), "{name}");
        }
    }

    #[test]
    fn names_that_windows_reads_as_something_else_are_not_plain() {
        let others = [
            r"..\up",
            "C:up",
            "AGENTS.md::$DATA",
            ".git.",
            ".git ",
            "GIT~1",
            "AGENTS~1.MD",
            "nul",
            "NUL .txt",
            "com1.py",
            "LPT²",
            "a?",
            "a\tb",
        ];
        for name in others {
            assert!(!is_plain_on_windows(name), "{name}");
        }
    }
}
