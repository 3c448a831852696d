//! Finds and reads the text files of a folder, and says which it left out.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use skillhost_system::RealPath;
use skillhost_system::files::open_carefully;
use walkdir::{DirEntry, WalkDir};

use super::DocumentsError;

const MARKDOWN: [&str; 3] = ["md", "markdown", "mdx"];
const PLAIN: [&str; 4] = ["txt", "text", "rst", "adoc"];
const MAX_FILE_MIB: usize = 4;
const MAX_TOTAL_MIB: usize = 64;
const MAX_ENTRIES: usize = 200_000;
const MAX_NOTICES: usize = 10;

pub(super) struct TextFile {
    /// The path, starting with the folder as it was named.
    pub source: String,
    /// The path from the folder.
    pub path: String,
    pub is_markdown: bool,
    pub text: String,
}

#[derive(Default)]
pub(super) struct Reader {
    /// Folders may overlap.
    seen: HashSet<PathBuf>,
    bytes: usize,
    notices: Vec<String>,
}

impl Reader {
    pub fn read(&mut self, folder: &Path) -> Result<Vec<TextFile>, DocumentsError> {
        let unreadable = |cause| DocumentsError::Unreadable {
            path: folder.into(),
            cause,
        };
        let too_large = |limit| DocumentsError::TooLarge {
            path: folder.into(),
            limit,
        };
        let root = folder.real().map_err(unreadable)?;
        let (mut files, mut others, mut overlaps) = (Vec::new(), Vec::new(), false);
        for (count, entry) in walk(&root).enumerate() {
            if count == MAX_ENTRIES {
                return Err(too_large(format!("{MAX_ENTRIES} files and folders")));
            }
            let entry = match entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => entry,
                Err(error) if error.depth() == 0 => return Err(unreadable(error.into())),
                Err(error) => {
                    self.note(format!("some documents are left out: {error}"));
                    continue;
                }
            };
            let (path, source) = match entry.path().strip_prefix(&root) {
                Ok(path) if entry.depth() > 0 => (path, folder.join(path)),
                _ => (Path::new(entry.file_name()), folder.into()),
            };
            let source = source.display().to_string();
            let is_markdown = has_extension(path, &MARKDOWN);
            let is_text = is_markdown || has_extension(path, &PLAIN);
            if !self.seen.insert(entry.path().into()) {
                overlaps = true;
            } else if entry.path_is_symlink() {
                self.note(format!("{source} is left out: links are not followed"));
            } else if !is_text {
                others.push(source);
            } else {
                match self.text(&entry) {
                    Ok(text) => files.push(TextFile {
                        source,
                        path: path.display().to_string(),
                        is_markdown,
                        text,
                    }),
                    Err(problem) => self.note(format!("{source} is left out: {problem}")),
                }
            }
            if self.bytes > MAX_TOTAL_MIB << 20 {
                return Err(too_large(format!("{MAX_TOTAL_MIB} MiB")));
            }
        }
        self.note_other_kinds(&others);
        if files.is_empty() && !overlaps {
            self.note(format!("no documents were found in {}", folder.display()));
        }
        Ok(files)
    }

    pub fn note(&mut self, notice: String) {
        self.notices.push(notice);
    }

    pub fn into_notices(mut self) -> Vec<String> {
        let more = self.notices.len().saturating_sub(MAX_NOTICES);
        if more > 1 {
            self.notices.truncate(MAX_NOTICES);
            self.note(format!("there are {more} more notes on the documents"));
        }
        self.notices
    }

    fn note_other_kinds(&mut self, sources: &[String]) {
        let files = match sources {
            [] => return,
            [only] => format!("{only} is"),
            [first, rest @ ..] => format!("{first} and {} more are", rest.len()),
        };
        let kinds = [&MARKDOWN[..], &PLAIN].concat().join(", .");
        self.note(format!("{files} left out: only .{kinds} files are read"));
    }

    fn text(&mut self, entry: &DirEntry) -> io::Result<String> {
        let text = read_text(entry.path())?;
        self.bytes += text.len();
        Ok(text)
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    (path.extension()).is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

/// All that is neither hidden nor ignored. `ignore`'s own walker would wait forever on an ignore
/// file that is a pipe.
fn walk(root: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let mut rules: Vec<Gitignore> = Vec::new();
    let entries = WalkDir::new(root).sort_by_file_name().into_iter();
    entries.filter_entry(move |entry| {
        rules.truncate(entry.depth());
        let is_dir = entry.file_type().is_dir();
        let mut verdicts = rules
            .iter()
            .rev()
            .map(|it| it.matched(entry.path(), is_dir));
        let ignored = verdicts
            .find(|it| !it.is_none())
            .is_some_and(|it| it.is_ignore());
        let hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        if is_dir && !ignored && !hidden {
            rules.push(ignore_rules(entry.path()));
        }
        !ignored && !hidden
    })
}

fn ignore_rules(folder: &Path) -> Gitignore {
    let mut rules = GitignoreBuilder::new(folder);
    for name in [".gitignore", ".ignore"] {
        for line in read_text(&folder.join(name)).unwrap_or_default().lines() {
            // As in git, a pattern that is not valid matches nothing.
            let _ = rules.add_line(None, line);
        }
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

fn read_text(path: &Path) -> io::Result<String> {
    let refuse = |problem: &str| Err(io::Error::other(problem));
    if !fs::symlink_metadata(path)?.is_file() {
        return refuse("it is not a regular file");
    }
    // It may have been replaced since.
    let file = open_carefully(path)?;
    let (most, mut bytes) = (MAX_FILE_MIB << 20, Vec::new());
    file.take(most as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > most {
        return refuse(&format!("it is over {MAX_FILE_MIB} MiB; split it"));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return refuse("it is not UTF-8 text; save it as UTF-8");
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // A no-break space after `#` or `key:` looks right, but makes no heading or key.
    Ok(text.replace('\u{a0}', " "))
}
