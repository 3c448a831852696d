//! Gives the copy of a skill another id.

use std::fs;

use skillhost_skills::Skill;
use skillhost_system::RealPath;

use crate::InstallError;
use crate::error::Result;

/// Changes its `name` or `hubId`, and nothing else that a loader reads.
pub(crate) fn rename(copy: &Skill, id: &str) -> Result<()> {
    let path = copy.definition_path();
    let text = match copy.manifest() {
        Some(manifest) => {
            let mut raw = manifest.raw().clone();
            raw["hubId"] = id.into();
            format!("{raw:#}")
        }
        None => with_name(
            &fs::read_to_string(path).map_err(InstallError::io(path))?,
            id,
        ),
    };
    replace_text(copy, &text)
}

/// Rewrites the `SKILL.md` or `plugin.json` of a copy, which may be read-only.
pub(crate) fn replace_text(copy: &Skill, text: &str) -> Result<()> {
    let rewrite = || {
        let path = copy.definition_path().real()?;
        let permissions = path.metadata()?.permissions();
        fs::remove_file(&path)?;
        fs::write(&path, text)?;
        fs::set_permissions(&path, permissions)
    };
    rewrite().map_err(InstallError::io(copy.definition_path()))
}

/// Without a `name`, the folder's is the id.
fn with_name(text: &str, id: &str) -> String {
    let (mut renamed, mut fences, mut in_name) = (String::new(), 0, false);
    for line in text.split_inclusive('\n') {
        fences += usize::from(line.trim_start_matches('\u{feff}').trim_end() == "---");
        let key = line.split(':').next().unwrap_or_default();
        if fences == 1 && key.trim_end().trim_matches(['"', '\'']) == "name" {
            renamed += &format!("name: {id}{}", &line[line.trim_end().len()..]);
            in_name = true;
        } else if !(in_name && line.starts_with([' ', '\t'])) {
            renamed += line;
            in_name = false;
        }
    }
    renamed
}
