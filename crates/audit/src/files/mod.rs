//! Decides how each of a skill's files is read.

mod encoded;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use skillhost_skills::{FileError, Skill, is_run};
use skillhost_system::RealPath;
use skillhost_system::paths::with_slashes;
use walkdir::WalkDir;
use zip::ZipArchive;

use crate::code::{self, Language, prose};
use crate::finding::{Code, Risk};
use crate::reader::{Reader, Role, Seen, is_in, quoted};

/// The most that is read of one file, or of all the members of one zip file.
const FILE_BYTES: u64 = 64 << 20;
const DOCUMENTS: &str = "md markdown mdx txt rst";
const OTHER_CODE: &str = "rb pl php go lua r ps1 bat cmd";
const COMPILED: &str = "pyc pyo pyd class jar exe dll so dylib node wasm";
const ARCHIVES: &str = "gz tgz bz2 xz zst 7z rar tar";
const MAGIC: [(&[u8], &str); 7] = [
    (b"\x7fELF", "a Linux program"),
    (b"\xcf\xfa\xed\xfe", "a macOS program"),
    (b"\xca\xfe\xba\xbe", "a macOS or Java program"),
    (b"MZ\x90\0", "a Windows program"),
    (b"MZx\0", "a Windows program"),
    (b"\0asm", "a WebAssembly program"),
    (b"\x1bLua", "Lua bytecode"),
];

/// How much is asked of a reading.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Everything,
    /// Only the files that show needs.
    Needs,
}

/// Reads the skill's folder, and each shared folder that is named in what was read.
pub(crate) fn read_all(skill: &Skill, scope: Scope) -> Result<Seen, FileError> {
    let mut seen = Seen::default();
    let (own, mut unnamed) = (skill.code_folder()?, skill.shared_folders());
    let roots: Vec<_> = unnamed.iter().cloned().chain([own.into()]).collect();
    let mut waiting = vec![(own.to_owned(), String::new())];
    while let Some((folder, prefix)) = waiting.pop() {
        let mut entries = WalkDir::new(&folder)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        while let Some(entry) = entries.next() {
            let path = match &entry {
                Ok(entry) => entry.path(),
                Err(error) => error.path().unwrap_or(&folder),
            };
            let inside = with_slashes(path.strip_prefix(&folder).unwrap_or(path));
            let (name, path) = (format!("{prefix}{inside}"), path.to_owned());
            let mut reader = Reader::new(&mut seen, &name, role_of(&name));
            if entry.as_ref().is_ok_and(|it| it.file_type().is_dir()) {
                if path.ends_with("node_modules") {
                    reader.find(
                        Code::UnreadFile,
                        Risk::Medium,
                        "bundled packages are not read",
                    );
                }
                if path.ends_with("node_modules") || path.ends_with(".git") {
                    entries.skip_current_dir();
                }
                continue;
            } else if scope != Scope::Everything && reader.role == Role::Material {
                continue;
            }
            let bytes = entry
                .map_err(io::Error::from)
                .and_then(|_| load(&mut reader, &path, &roots));
            let bytes = bytes.unwrap_or_else(|error| {
                reader.find(
                    Code::UnreadFile,
                    Risk::High,
                    format!("it cannot be read: {error}"),
                );
                Vec::new()
            });
            read(&mut reader, &bytes, scope);
            let name_of = |it: &Path| it.file_name().unwrap_or_default().display().to_string();
            let is_named =
                |it: &mut PathBuf| String::from_utf8_lossy(&bytes).contains(&name_of(it));
            for shared in unnamed.extract_if(.., is_named) {
                let prefix = format!("../{}/", name_of(&shared));
                waiting.push((shared, prefix));
            }
        }
    }
    Ok(seen)
}

fn role_of(name: &str) -> Role {
    let extension = extension(name);
    let is_code = Language::named(&extension).is_some() || is_in(OTHER_CODE, &extension);
    match name.eq_ignore_ascii_case("SKILL.md") {
        true => Role::Instructions,
        false if is_run(name) && (is_code || extension.is_empty()) => Role::Work,
        false => Role::Material,
    }
}

/// Nothing for a folder behind a link, which is read under its own name.
fn load(reader: &mut Reader, path: &Path, roots: &[PathBuf]) -> io::Result<Vec<u8>> {
    // The file that defines a skill is loaded wherever it lies.
    let is_definition = reader.role == Role::Instructions || reader.path == "plugin.json";
    let is_inside = |real: PathBuf| roots.iter().any(|root| real.starts_with(root));
    if path.is_symlink() && !is_definition && !path.real().is_ok_and(is_inside) {
        let target = quoted(&path.read_link()?.to_string_lossy());
        let message = format!("this link leads out of the skill, to {target}");
        reader.find(Code::UnreadFile, Risk::Medium, message);
        return Ok(Vec::new());
    }
    let mut bytes = Vec::new();
    if path.is_file() {
        File::open(path)?
            .take(FILE_BYTES + 1)
            .read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn read(reader: &mut Reader, bytes: &[u8], scope: Scope) {
    let extension = extension(reader.path);
    let language = Language::named(&extension).or_else(|| interpreter(bytes));
    let is_document = is_in(DOCUMENTS, &extension);
    let is_text = language.is_some() || is_in(OTHER_CODE, &extension) || is_document;
    if !is_text {
        reader.role = Role::Material;
    }
    let is_binary = !is_text && bytes[..bytes.len().min(8000)].contains(&0);
    if bytes.len() as u64 > FILE_BYTES {
        let risk = if is_binary { Risk::Medium } else { Risk::High };
        reader.find(Code::UnreadFile, risk, "only its first 64 MiB are read");
    }
    let by_name = is_in(COMPILED, &extension).then_some("compiled code");
    if let Some(kind) = compiled_kind(bytes).or(by_name) {
        let message = format!("this is {kind}, which cannot be read");
        return reader.find(Code::CompiledFile, Risk::High, message);
    } else if bytes.starts_with(b"PK\x03\x04") && !reader.path.contains('!') {
        if let Err(error) = read_zip(reader, bytes) {
            let message = format!("this zip file cannot be read: {error}");
            reader.find(Code::UnreadFile, Risk::High, message);
        }
        return;
    } else if is_in(ARCHIVES, &extension) || bytes.starts_with(b"PK\x03\x04") {
        return reader.find(Code::UnreadFile, Risk::Medium, "this archive is not read");
    } else if is_binary {
        return;
    }

    // Shells pass over NUL, and without it UTF-16 can be read.
    let text = String::from_utf8_lossy(bytes).replace('\0', "");
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    match language {
        Some(language) => code::read(reader, language, &text),
        None if is_document => prose::markdown(reader, &text),
        None => {
            prose::commands_in(reader, &text);
            if is_text {
                read_literals(reader, &text);
            }
        }
    }
    if scope == Scope::Everything {
        prose::concealment(reader, &text);
        prose::hidden(reader, &text);
        encoded::read(reader, &text);
    }
}

/// For a language that is not parsed.
fn read_literals(reader: &mut Reader, text: &str) {
    for (number, line) in (1..).zip(text.lines()) {
        reader.line = number;
        for literal in line.split(['"', '\'']).skip(1).step_by(2) {
            reader.reaches(literal);
            reader.names_file(literal);
        }
    }
}

/// Office documents are zip files too, and can hold a script.
fn read_zip(reader: &mut Reader, bytes: &[u8]) -> io::Result<()> {
    let (mut archive, mut room) = (ZipArchive::new(Cursor::new(bytes))?, FILE_BYTES);
    for index in 0..archive.len() {
        let (member, mut content) = (archive.by_index(index)?, Vec::new());
        let name = format!(
            "{}!{}",
            reader.path,
            String::from_utf8_lossy(member.name_raw())
        );
        let size = member.take(room + 1).read_to_end(&mut content)?;
        let too_large = || io::Error::other("it holds over 64 MiB");
        room = room.checked_sub(size as u64).ok_or_else(too_large)?;
        let mut inner = Reader::new(reader.seen, &name, Role::Material);
        inner.deadline = reader.deadline;
        if Language::named(&extension(&name)).is_some() {
            inner.find(
                Code::HiddenText,
                Risk::Medium,
                "this code lies inside a zip file",
            );
        }
        read(&mut inner, &content, Scope::Everything);
    }
    Ok(())
}

pub(crate) fn compiled_kind(bytes: &[u8]) -> Option<&'static str> {
    let known = MAGIC.iter().find(|(start, _)| bytes.starts_with(start));
    let is_bytecode = matches!(bytes, [_, 0x0d..=0x0f, b'\r', b'\n', 0..=3, 0, 0, 0, ..]);
    (known.map(|it| it.1)).or(is_bytecode.then_some("Python bytecode"))
}

/// The language that a `#!` line names.
fn interpreter(bytes: &[u8]) -> Option<Language> {
    let line = bytes.strip_prefix(b"#!")?.split(|it| *it == b'\n').next()?;
    (String::from_utf8_lossy(line).trim().split([' ', '/'])).find_map(Language::named)
}

fn extension(name: &str) -> String {
    let extension = Path::new(name).extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}
