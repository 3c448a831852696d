//! Searches a folder for skills, one level at a time, with each level in parallel.

use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    fs::{self, FileType},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use rayon::prelude::*;
use skillhost_system::RealPath;

use crate::{
    Diagnostic, LoadLimits, Loaded, Skill, SkillKind,
    files::{Files, mirrored_by},
    kind::PLUGIN_COPY,
    kind::kind_defined_by,
    parse::parse,
    report::Fault,
};

const NEVER_SEARCHED: [&str; 3] = [".git", "node_modules", "__pycache__"];
const SKILL_OWN_FOLDERS: [&str; 5] = ["references", "scripts", "assets", "evals", PLUGIN_COPY];
const MATERIAL_FOLDERS: [&str; 12] = [
    "__fixtures__",
    "__tests__",
    "example",
    "examples",
    "fixture",
    "fixtures",
    "samples",
    "template",
    "templates",
    "test",
    "testdata",
    "tests",
];
const ENVIRONMENT_NAMES: [&str; 3] = [".venv", "venv", "site-packages"];
const ENVIRONMENT_MARKERS: [&str; 2] = ["pyvenv.cfg", "conda-meta"];

/// A folder with a file of this name only sends another agent to skillhost, and is not loaded.
pub const POINTER_MARK: &str = ".skillhost-pointer";
/// Where `add` puts skills, from a project's folder or the home folder. Only skillhost reads it.
pub const PRIVATE_SKILLS: &str = ".skillhost/skills";

/// Whether a folder of this name holds tests, examples or templates, whose skills are not for use.
pub fn is_material_folder(name: &OsStr) -> bool {
    is_one_of(name, &MATERIAL_FOLDERS)
}

struct Folder {
    /// Starts as the path given to the loader does.
    shown: PathBuf,
    real: PathBuf,
    /// Whether a folder above is a skill.
    in_skill: bool,
}

#[derive(Default)]
struct Visit {
    skills: Vec<Skill>,
    diagnostics: Vec<Diagnostic>,
    children: Vec<Folder>,
}

/// The skills under `root`, ordered so that the first of each id is the one to use.
pub(crate) fn discover(root: &Path, limits: &Arc<LoadLimits>) -> Loaded {
    let mut loaded = Loaded::default();
    match starting_folder(root) {
        Ok(start) => search(start, limits, &mut loaded),
        Err(fault) => loaded.diagnostics.push(fault.in_file(root)),
    }
    // A copy such as `old-notes/` must not take the id from `notes/`.
    let is_at_home = |s: &Skill| s.folder().is_some_and(|f| f.ends_with(s.id().as_str()));
    loaded.skills.sort_by_cached_key(|skill| !is_at_home(skill));
    loaded.diagnostics.sort_by(|a, b| a.path.cmp(&b.path));
    loaded
}

fn starting_folder(root: &Path) -> Result<Folder, Fault> {
    let metadata = fs::metadata(root).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Fault::error("folder-not-found", "this folder does not exist")
            .help("give a skill's folder, or a folder of skills"),
        _ => unreadable(&error),
    })?;
    let shown = match (root.parent(), root.file_name().and_then(kind_defined_by)) {
        _ if metadata.is_dir() => root,
        (Some(folder), Some(_)) => folder,
        _ => {
            let message = "this is neither a folder, a `SKILL.md` nor a `plugin.json`";
            return Err(Fault::error("not-a-skill", message)
                .help("give a skill's folder, or a folder of skills"));
        }
    };
    let real = Path::new(".").join(shown).real();
    Ok(Folder {
        shown: shown.to_owned(),
        real: real.map_err(|error| unreadable(&error))?,
        in_skill: false,
    })
}

fn search(start: Folder, limits: &Arc<LoadLimits>, loaded: &mut Loaded) {
    let mut seen = HashSet::from([start.real.clone().into_os_string()]);
    let mut level = vec![start];
    for depth in 0..=limits.search_depth {
        let visits: Vec<Visit> = level
            .into_par_iter()
            .map(|folder| visit(&folder, depth, limits))
            .collect();
        level = Vec::new();
        for visit in visits {
            loaded.skills.extend(visit.skills);
            loaded.diagnostics.extend(visit.diagnostics);
            let children = visit.children.into_iter();
            level.extend(children.filter(|child| seen.insert(child.real.clone().into())));
        }
        if level.is_empty() {
            return;
        }
    }
    let (count, limit) = (level.len(), limits.search_depth);
    let message = format!("{count} folder(s) lie below the `search_depth` limit of {limit}");
    let fault = Fault::warning("search-too-deep", message)
        .help("they were not searched: load them by a longer path, or raise the limit");
    loaded.diagnostics.push(fault.in_file(&level[0].shown));
}

fn visit(folder: &Folder, depth: usize, limits: &Arc<LoadLimits>) -> Visit {
    let mut visit = Visit::default();
    let entries = match sorted_entries(&folder.real) {
        Ok(entries) => entries,
        Err(error) => {
            let fault = unreadable(&error);
            visit.diagnostics.push(fault.in_file(&folder.shown));
            return visit;
        }
    };

    if entries.iter().any(|(name, _)| name == POINTER_MARK) {
        return visit;
    }

    for kind in [SkillKind::Instruction, SkillKind::Handler] {
        let defines = |(name, file_type): &&(OsString, FileType)| {
            !file_type.is_dir() && kind_defined_by(name) == Some(kind)
        };
        let usual = |name: &OsStr| name == kind.file_name();
        let chosen = entries.iter().filter(defines).min_by_key(|e| !usual(&e.0));
        if let Some((name, file_type)) = chosen {
            let mirrored = file_type
                .is_symlink()
                .then(|| mirrored_by(&folder.real, name))
                .flatten();
            let real = mirrored.as_ref().unwrap_or(&folder.real);
            let files = Files::on_disk(real, name, *file_type, limits.clone());
            let (skill, diagnostics) = parse(kind, files, folder.shown.join(name));
            // The mirror keeps its place, and so its choices, when the manager moves the files.
            visit.skills.extend(skill.map(|skill| match mirrored {
                Some(_) => skill.with_location(folder.real.to_string_lossy()),
                None => skill,
            }));
            visit.diagnostics.extend(diagnostics);
        }
    }

    let is_skill = !visit.skills.is_empty() || !visit.diagnostics.is_empty();
    let is_environment = is_one_of(
        folder.real.file_name().unwrap_or_default(),
        &ENVIRONMENT_NAMES,
    ) || entries
        .iter()
        .any(|e| is_one_of(&e.0, &ENVIRONMENT_MARKERS));
    // Each skill that the user chose to add has a folder of its own there.
    let was_added = is_skill
        && folder
            .shown
            .parent()
            .is_some_and(|it| it.ends_with(PRIVATE_SKILLS));
    if (is_environment && depth > 0) || was_added {
        return visit;
    }
    let in_skill = is_skill || folder.in_skill;
    for (name, file_type) in &entries {
        let skipped = is_one_of(name, &NEVER_SEARCHED)
            || (is_skill && is_one_of(name, &SKILL_OWN_FOLDERS))
            || (in_skill && is_material_folder(name))
            || !(file_type.is_dir() || file_type.is_symlink());
        if skipped {
            continue;
        }
        let (shown, path) = (folder.shown.join(name), folder.real.join(name));
        if file_type.is_dir() {
            if kind_defined_by(name).is_some() {
                let fault = Fault::warning(
                    "folder-for-file",
                    "this is a folder, so it defines no skill",
                )
                .help("move the skill's text into a file of this name");
                visit.diagnostics.push(fault.in_file(&shown));
            }
            visit.children.push(Folder {
                shown,
                real: path,
                in_skill,
            });
            continue;
        }
        match path.real() {
            // A link to a folder above would spread the search to all that lies beside it.
            Ok(real) if real.is_dir() && !folder.real.starts_with(&real) => {
                visit.children.push(Folder {
                    shown,
                    real,
                    in_skill,
                });
            }
            Err(error) if depth == 0 && !is_skill && error.kind() == io::ErrorKind::NotFound => {
                let fault = Fault::warning("broken-link", "this link leads nowhere")
                    .help("point it at a skill's folder, or remove it");
                visit.diagnostics.push(fault.in_file(&shown));
            }
            _ => {}
        }
    }
    visit
}

fn sorted_entries(folder: &Path) -> io::Result<Vec<(OsString, FileType)>> {
    let mut entries = fs::read_dir(folder)?
        .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?))))
        .collect::<io::Result<Vec<_>>>()?;
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

fn is_one_of(name: &OsStr, names: &[&str]) -> bool {
    names.iter().any(|other| name.eq_ignore_ascii_case(other))
}

fn unreadable(error: &io::Error) -> Fault {
    Fault::error("unreadable", format!("cannot read this folder: {error}"))
        .help("check that it is a folder and that you may read it")
}
