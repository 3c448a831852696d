//! What holds for any input. Each check panics at a fault, and says whether the input was accepted.

use std::fs;
use std::io::{self, Cursor, Write};
use std::path::Path;

use flate2::{Compression, write::GzEncoder};
use skillhost_skills::LoadLimits;
use skillhost_system::Mode;
use skillhost_system::RealPath;
use tar::EntryType;
use walkdir::WalkDir;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use crate::fetch::unpack;
use crate::lockfile::Lockfile;
use crate::source::Source;

/// A lockfile that parses is written back as it was, and names no outside folder and no option.
pub fn lockfile(bytes: &[u8]) -> bool {
    let Ok(lockfile) = Lockfile::parse(&String::from_utf8_lossy(bytes)) else {
        return false;
    };
    assert_eq!(Lockfile::parse(&lockfile.text()).as_ref(), Ok(&lockfile));
    for (id, pin) in &lockfile.skills {
        for (name, _) in pin.folders(id) {
            assert_eq!(Path::new(name).file_name(), Some(name.as_ref()));
        }
        let path = Path::new(&pin.path);
        assert!(path.is_relative() && path.iter().all(|part| part != ".."));
        let source = Source::pinned(&pin.source, Path::new("/base")).expect("a source");
        assert!(!source.has_credentials());
        let words = [Some(source.shown()), source.reference, pin.commit.clone()];
        assert!(!words.iter().flatten().any(|word| word.starts_with('-')));
    }
    true
}

/// Unpacking stays within its folder and its limits, whether it succeeds or not.
///
/// Checksums would stop most damage at the door. So input that is no archive is read as lines of
/// `NAME`, `NAME/`, `NAME -> LINK` or `NAME => HARD LINK`, from which one of each kind is made.
pub fn archive(bytes: &[u8]) -> bool {
    if bytes.starts_with(b"PK") || bytes.starts_with(&[0x1f, 0x8b]) {
        return unpacks_safely(bytes);
    }
    let listing = String::from_utf8_lossy(bytes);
    let archives = [tar_of(&listing), zip_of(&listing)].into_iter().flatten();
    archives.filter(|it| unpacks_safely(it)).count() > 0
}

fn unpacks_safely(archive: &[u8]) -> bool {
    let mut limits = LoadLimits::default();
    (limits.unpacked_bytes, limits.unpacked_files) = (4096, 32);
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let top = scratch.path().real().expect("a real path");
    let (file, root) = (top.join("archive"), top.join("a/b/c/root"));
    fs::write(&file, archive).expect("a written archive");
    let is_accepted = unpack(&file, &root, &limits).is_ok();

    let (mut entries, mut bytes) = (0, 0);
    for entry in WalkDir::new(&top) {
        let entry = entry.expect("a readable entry");
        let (path, metadata) = (entry.path(), entry.metadata().expect("metadata"));
        if path == file || root.starts_with(path) {
            continue;
        }
        let end = path.real().unwrap_or(path.into());
        assert!(end.starts_with(&root), "{path:?} leads to {end:?}");
        assert!(!entry.file_name().eq_ignore_ascii_case(".git"));
        entries += 1;
        if metadata.is_file() {
            bytes += metadata.len();
            assert!(!is_accepted || metadata.mode() & 0o7002 == 0);
        }
    }
    assert!(entries <= limits.unpacked_files && bytes <= limits.unpacked_bytes + 1);
    is_accepted
}

fn tar_of(listing: &str) -> io::Result<Vec<u8>> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    for line in listing.lines() {
        let (kind, (name, target)) = match (line.split_once(" -> "), line.split_once(" => ")) {
            (Some(link), _) => (EntryType::Symlink, link),
            (_, Some(link)) => (EntryType::Link, link),
            _ if line.ends_with('/') => (EntryType::Directory, (line, "")),
            _ => (EntryType::Regular, (line, "")),
        };
        let content = if kind.is_file() { line } else { "" };
        let mut header = tar::Header::new_gnu();
        // The setters would refuse the names that matter here.
        (&mut header.as_old_mut().name[..]).write_all(name.as_bytes())?;
        (&mut header.as_old_mut().linkname[..]).write_all(target.as_bytes())?;
        header.set_entry_type(kind);
        header.set_mode(0o7777);
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content.as_bytes())?;
    }
    tar.into_inner()?.finish()
}

fn zip_of(listing: &str) -> io::Result<Vec<u8>> {
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for line in listing.lines() {
        if let Some((name, target)) = line.split_once(" -> ") {
            zip.add_symlink(name, target, options)?;
        } else {
            zip.start_file(line, options.unix_permissions(0o777))?;
            zip.write_all(line.as_bytes())?;
        }
    }
    Ok(zip.finish()?.into_inner())
}

#[cfg(test)]
mod tests {
    use skillhost_testkit::holds_for_damaged;

    #[test]
    fn no_lockfile_names_an_outside_folder_or_an_option() {
        holds_for_damaged("lockfile", 1000, super::lockfile);
    }

    #[test]
    fn no_archive_passes_its_folder_or_limits() {
        holds_for_damaged("archive", 200, super::archive);
    }
}
