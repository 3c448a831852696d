//! The skill folders, and what their skills lack.

use std::path::Path;

use skillhost::internal::Lack;
use skillhost::{Config, Host, Severity};
use skillhost_system::RealPath;

use super::{Check, Repair};
use crate::args::Global;
use crate::terminal;

pub(super) async fn skill_folders(config: &Config) -> Vec<Check> {
    let check = |message| Check::ok("skills", message);
    let mut checks = Vec::new();
    for folder in config.skill_folders() {
        let mut only = config.clone();
        only.skills = Some(vec![folder.clone()]);
        checks.push(match only.load_skills().await {
            Ok((skills, faults)) => {
                let errors = faults
                    .iter()
                    .filter(|fault| fault.severity == Severity::Error);
                let count = terminal::count(skills.skills().len(), "skill");
                let holds = format!("{} holds {count}", folder.display());
                match errors.count() {
                    0 => check(format!("{holds}.")),
                    errors => check(format!(
                        "{holds}, with {}.",
                        terminal::count(errors, "error")
                    ))
                    .warning("`skillhost check` explains each."),
                }
            }
            Err(error) => check(error.to_string())
                .error(
                    "Create the folder, or take it out of --skills or `skills` in the config file.",
                )
                .repaired_by(
                    folder
                        .symlink_metadata()
                        .is_err()
                        .then_some(Repair::CreateFolder(folder)),
                ),
        });
    }
    if checks.is_empty() {
        checks.push(check("There is no skill folder.".into()).warning(
            "Install one with `skillhost add`, put skills in ./skills, or pass --skills DIR.",
        ));
    }
    checks
}

pub(super) async fn unready_skills(config: &Config) -> anyhow::Result<Vec<Check>> {
    let host = config.host(config.load_skills().await?.0)?;
    let skills = host.enabled_skills(Host::DEFAULT_SCOPE)?;
    let all = skills
        .iter()
        .zip(host.lacks(Host::DEFAULT_SCOPE, &skills).await?);
    let checks = all
        .filter(|(_, lacks)| !lacks.is_empty())
        .map(|(skill, lacks)| {
            let message = format!(
                "{} is not ready: it lacks {}.",
                skill.id(),
                crate::commands::inspect::phrase(&lacks)
            );
            let fix = format!(
                "Supply that, or disable the skill.{}",
                host.remedies(skill, &lacks)
            );
            Check::ok("skills", terminal::brief(&message, 1000))
                .warning(fix)
                .repaired_by(lacks.iter().flat_map(|it| supply(skill.id().as_str(), it)))
        });
    Ok(checks.collect())
}

fn supply(id: &str, lack: &Lack) -> Vec<Repair> {
    const ASKS: &str = "That asks for the value.";
    match lack {
        Lack::Settings(keys) => Vec::from_iter(
            keys.iter()
                .map(|key| Repair::own(["set", "--", id, key], ASKS)),
        ),
        Lack::Variables(names) => Vec::from_iter(
            names
                .iter()
                .map(|name| Repair::own(["set", "--env", "--", id, name], ASKS)),
        ),
        Lack::Packages(_) => vec![Repair::own(
            ["deps", "--", id],
            "That downloads its packages.",
        )],
        // A skill chose that name, and a system's packages are installed as root.
        _ => Vec::new(),
    }
}

pub(super) fn anythingllm(config: &Config, global: &Global) -> Option<Check> {
    let folder = Config::anythingllm_skill_folder()?;
    let used = config
        .skill_folders()
        .iter()
        .any(|used| is_same(used, &folder));
    let shown = folder.display();
    // A new list would take the place of the usual folders.
    let listing = (config.file()).filter(|_| config.skills.is_some() && global.skills.is_empty());
    Some(match (used, folder.is_dir()) {
        (true, _) => Check::ok("skills", format!("{shown} is AnythingLLM's.")),
        (_, false) => Check::ok("skills", format!("AnythingLLM has no skills in {shown}.")),
        _ => Check::ok(
            "skills",
            format!("AnythingLLM's skills in {shown} are not loaded."),
        )
        .warning("Pass that folder to --skills, or add it to `skills` in the config file.")
        .repaired_by(listing.map(|file| Repair::LoadFolder(file.into(), shown.to_string()))),
    })
}

/// A `[skill.ID]` table whose `path` is not the loaded skill's grants it nothing.
pub(super) async fn misplaced_grants(config: &Config) -> Vec<Check> {
    let (skills, _) = config.load_skills().await.unwrap_or_default();
    let misplaced = config.skill.iter().filter_map(|(id, options)| {
        let (named, loaded) = (options.path.as_ref()?, skills.find(id).ok()?.folder()?);
        let message = format!(
            "{id} is loaded from {}, so it does not get the grants for {}.",
            loaded.display(),
            named.display()
        );
        let fix = "If you trust this one, make it the `path` of its table in the config file.";
        (!is_same(named, loaded)).then(|| Check::ok("grants", message).warning(fix))
    });
    misplaced.collect()
}

fn is_same(one: &Path, other: &Path) -> bool {
    matches!((one.real(), other.real()), (Ok(one), Ok(other)) if one == other)
}
