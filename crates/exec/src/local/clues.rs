//! Guesses from a program's error text which file or variable it lacked.
//!
//! The kernel does not say what it refused. The text is the skill's, so only plain paths and names
//! are taken from it.

use std::path::{Component, Path, PathBuf};

/// Errors come last, and a long result is not searched.
const LAST_LINES: usize = 60;
const LONGEST_LINE: usize = 2_000;
const LONGEST_PATH: usize = 300;

const MISSING: &[&str] = &["no such file", "enoent", "directory nonexistent"];
const DENIED: &[&str] = &[
    "permission denied",
    "eacces",
    "operation not permitted",
    "eperm:",
];
const READ_ONLY: &[&str] = &["read-only file system", "erofs"];
const WRITING: &[&str] = &[
    "write", "append", "create", "mkdir", "makedirs", "touch", "unlink", "remove", "rename", "'w'",
    "\"w\"", "'wb'", "\"wb\"",
];
const UNSET: &[&str] = &[
    "keyerror",
    "unbound variable",
    "not set",
    "must be set",
    "environment variable",
    "env var",
];
/// What the reduced level lacks, and how programs fail without it.
const FULL_LEVEL: [(&str, &[&str]); 2] = [
    (
        "UDP",
        &[
            "protocol not supported",
            "eprotonosupport",
            "network is unreachable",
            "enetunreach",
            "dgram",
            "sendto",
        ],
    ),
    ("to watch files", &["inotify", "syscall: 'watch'"]),
];
/// git's words for a worktree or submodule whose repository it cannot see.
const NO_REPOSITORY: &str = "fatal: not a git repository: ";
/// git mentions this variable whenever it finds no repository in a mounted folder.
const NEVER_NEEDED: &str = "GIT_DISCOVERY_ACROSS_FILESYSTEM";

#[derive(Debug, PartialEq)]
pub(super) enum Clue {
    File {
        path: PathBuf,
        /// The error was not that the file is missing.
        denied: bool,
        writing: bool,
    },
    Variable(String),
}

/// The last error first.
pub(super) fn find(errors: &str) -> Vec<Clue> {
    let lines = errors.lines().rev().take(LAST_LINES);
    let lines: Vec<_> = lines.filter(|line| line.len() <= LONGEST_LINE).collect();
    let clue = |(at, line): (usize, &&str)| {
        // A traceback shows the code that failed just above its error.
        let above = lines[at + 1..]
            .iter()
            .take(2)
            .filter(|line| line.starts_with("    "));
        file(line, above.copied())
            .or_else(|| repository(line))
            .or_else(|| variable(line))
    };
    lines.iter().enumerate().filter_map(clue).collect()
}

pub(super) fn of_full_level(errors: &str) -> Option<&'static str> {
    let mut lines = errors.lines().rev().take(LAST_LINES);
    lines.find_map(|line| Some(FULL_LEVEL.iter().find(|it| says(line, it.1))?.0))
}

fn file<'a>(line: &str, mut code: impl Iterator<Item = &'a str>) -> Option<Clue> {
    let denied = says(line, DENIED) || says(line, READ_ONLY);
    if !denied && !says(line, MISSING) {
        return None;
    }
    let path = last_path(line)?;
    let writes = |text: &str| {
        let words = text.split(' ').filter(|word| !word.contains('/'));
        says(&words.collect::<Vec<_>>().join(" "), WRITING)
    };
    Some(Clue::File {
        writing: says(line, READ_ONLY) || writes(line) || code.any(writes),
        path,
        denied,
    })
}

fn repository(line: &str) -> Option<Clue> {
    let named = last_path(line).filter(|_| line.contains(NO_REPOSITORY))?;
    let whole = named.ancestors().find(|path| path.ends_with(".git"))?;
    Some(Clue::File {
        path: whole.into(),
        denied: false,
        writing: false,
    })
}

/// Programs put a path in quotes, or between `: ` and `:`.
fn last_path(line: &str) -> Option<PathBuf> {
    let starts = line.rmatch_indices('/').map(|(at, _)| at);
    let mut starts = starts.filter(|at| line[..*at].ends_with(['\'', '"', '‘', ' ']));
    let rest = &line[starts.next()?..];
    let text = rest.split(['\'', '"', '’', ':']).next()?.trim_end();
    let plain = |c: char| c.is_alphanumeric() || " /._-+@,=~()".contains(c);
    let path = Path::new(text);
    let climbs = path.components().any(|part| part == Component::ParentDir);
    (text.len() <= LONGEST_PATH && text.chars().all(plain) && !climbs && path.parent().is_some())
        .then(|| path.components().collect())
}

fn variable(line: &str) -> Option<Clue> {
    let is_name = |word: &&str| {
        (3..=64).contains(&word.len())
            && word.starts_with(|c: char| c.is_ascii_uppercase())
            && word.contains('_')
            && !word.contains(|c: char| c.is_ascii_lowercase())
    };
    let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && !"_/".contains(c));
    let name = words.find(|word| is_name(word) && !word.contains('/'))?;
    (says(line, UNSET) && name != NEVER_NEEDED).then(|| Clue::Variable(name.into()))
}

fn says(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_read_from_the_errors_of_common_programs() {
        for (errors, path, denied, writing) in [
            (
                "cat: /a/b c.txt: No such file or directory",
                "/a/b c.txt",
                false,
                false,
            ),
            (
                "/s/a.sh: line 1: /a/b: Read-only file system",
                "/a/b",
                true,
                true,
            ),
            (
                "touch: cannot touch '/a/b': Permission denied",
                "/a/b",
                true,
                true,
            ),
            (
                "Error: EACCES: permission denied, open '/writer/b'",
                "/writer/b",
                true,
                false,
            ),
            (
                "    open(p, 'w')\nPermissionError: [Errno 13] Permission denied: '/a'",
                "/a",
                true,
                true,
            ),
        ] {
            let path = path.into();
            assert_eq!(
                find(errors),
                [Clue::File {
                    path,
                    denied,
                    writing
                }]
            );
        }
    }

    #[test]
    fn text_that_could_steer_a_command_is_no_clue() {
        for errors in [
            "ENOENT '/a/$(id)'",
            "ENOENT '/a; rm x'",
            "ENOENT '/a/\x1b[2J'",
            "ENOENT '/a/\u{202e}b'",
            "ENOENT '/workspace/../etc'",
            "ENOENT '/'",
            "/s/a.sh: line 1: data.csv: No such file or directory",
            "KeyError: 'name'",
            "Stopping at filesystem boundary (GIT_DISCOVERY_ACROSS_FILESYSTEM not set).",
        ] {
            assert_eq!(find(errors), [], "{errors}");
        }
    }

    #[test]
    fn variables_are_read_from_the_errors_of_common_programs() {
        for errors in [
            "KeyError: 'MY_TOKEN'",
            "/s/MY_DIR/a.sh: line 2: MY_TOKEN: unbound variable",
            "ERROR: the MY_TOKEN environment variable is required",
        ] {
            assert_eq!(find(errors), [Clue::Variable("MY_TOKEN".into())]);
        }
    }
}
