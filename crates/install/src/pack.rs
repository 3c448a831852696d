//! `pack`: a skill as a zip archive that is the same every time, and holds no saved secret.

use std::fs::{self, File};
use std::io::{self, Cursor, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use skillhost_skills::{LoadLimits, Skill};
use skillhost_system::RealPath;
use skillhost_system::modes;
use skillhost_system::paths::with_slashes;
use walkdir::DirEntry;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, System, ZipWriter};

use crate::InstallError;
use crate::contents::{files_in, is_runnable, name_in};
use crate::copy::Copier;
use crate::error::Result;
use crate::fetch::is_finder_litter;
use crate::key_files::is_secret;
use crate::saved_settings::take_secrets;
use crate::stage::{copied, folders_of, skills_in};

/// What [`pack`] wrote.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Packed {
    /// The archive.
    pub path: PathBuf,
    /// The digest that `add` will pin.
    pub digest: String,
    /// The paths in the archive.
    pub files: Vec<String>,
    /// The files and folders that were left out.
    pub left_out: Vec<String>,
    /// The keys of the secret settings whose values were left out.
    pub secrets: Vec<String>,
}

/// Writes a skill, and the shared folders that it uses, to the zip archive `output`.
pub async fn pack(skill: &Skill, output: &Path, limits: &LoadLimits) -> Result<Packed> {
    let id = skill.id().as_str();
    let parent = Path::new(".").join(output.parent().unwrap_or(output));
    let parent = parent.real().map_err(InstallError::io(&parent))?;
    let path = parent.join(output.file_name().unwrap_or_default());
    let scratch = crate::offer::temporary_folder()?;
    let stage = scratch.path();

    let mut left_out = Vec::new();
    let leave_out = &mut |name: &str, entry: &DirEntry| {
        let is_left_out = is_secret(entry.path()) || is_litter(entry);
        left_out.extend(is_left_out.then(|| name.to_owned()));
        is_left_out || entry.path() == path
    };
    Copier::begin(&folders_of(skill, id)?, None, stage, limits, leave_out)?.finish()?;
    let mut secrets = Vec::new();
    for handler in skills_in(stage, limits).await.skills {
        secrets.extend(take_secrets(&handler)?);
    }
    let digest = copied(stage, id, limits).await?.digest()?;

    let write = || {
        let mut draft = modes::temporary(0o666).tempfile_in(&parent)?;
        let (archive, files) = zip(stage)?;
        draft.write_all(&archive)?;
        draft.persist(&path)?;
        Ok(files)
    };
    let files = write().map_err(InstallError::io(&path))?;
    Ok(Packed {
        path,
        digest,
        files,
        left_out,
        secrets,
    })
}

/// Names are sorted, and neither the clock nor the umask takes part.
///
/// It is made in memory, since a `ZipWriter` that cannot write prints that to standard error.
fn zip(stage: &Path) -> io::Result<(Vec<u8>, Vec<String>)> {
    let options = SimpleFileOptions::DEFAULT
        .compression_method(CompressionMethod::Deflated)
        .system(System::Unix);
    let (mut zip, mut names) = (ZipWriter::new(Cursor::new(Vec::new())), Vec::new());
    for entry in files_in(stage) {
        let entry = entry?;
        let name = name_in(stage, &entry);
        if name.contains('\\') {
            return Err(io::Error::other(format!(
                "a zip archive cannot hold the name {name:?}"
            )));
        } else if entry.file_type().is_symlink() {
            zip.add_symlink(&name, with_slashes(&fs::read_link(entry.path())?), options)?;
        } else {
            let mode = if is_runnable(&entry.metadata()?) {
                0o755
            } else {
                0o644
            };
            zip.start_file(&name, options.unix_permissions(mode))?;
            io::copy(&mut File::open(entry.path())?, &mut zip)?;
        }
        names.push(name);
    }
    Ok((zip.finish()?.into_inner(), names))
}

/// What this machine made, and no other needs.
fn is_litter(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    is_finder_litter(&name)
        || matches!(
            &*name,
            "__pycache__" | ".agents" | ".skillhost" | "skillhost.lock"
        )
        || entry.path().join("pyvenv.cfg").exists()
}
