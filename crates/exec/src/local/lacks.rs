//! Reports the files and variables that a process could not have.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use skillhost_sandbox::{Command, Denials, Level, Sandbox};

use super::clues::{self, Clue};
use crate::caller::{Audience, Need};
use crate::folders::holds_home;
use crate::grant::Grant;
use crate::guards::{self, Protection};
use crate::run::Run;

/// Guesses made from one error text.
const GUESSES: usize = 3;
/// Guarded paths reported for one call.
const DENIALS: usize = 3;
/// Every sandbox has these, so no grant helps with a file that is missing there.
const SYSTEM: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib64", "/dev", "/proc", "/sys",
];

/// What the guards refused is known exactly.
pub(super) fn denied(run: &Run, denials: &Denials) {
    let grants: Vec<_> = run.grants().iter().map(|it| it.grant.clone()).collect();
    let mut denials = denials.take();
    // A grant for a branch covers its log.
    let logs: Vec<_> = denials
        .iter()
        .flat_map(|it| guards::log_of(&it.path))
        .collect();
    denials.retain(|it| !logs.contains(&it.path));
    for denial in denials.into_iter().take(DENIALS) {
        let (id, path) = (run.skill.id(), denial.path);
        let guarded = guards::Guarded::new(&run.terms.workspace, &run.terms.protected, &grants);
        let protection = guarded.of(&path);
        // No grant lifts this, since the path itself is open.
        if protection == Protection::Open {
            let what = format!(
                "{id} tried to make {path:?} a link. It would lead around the rules for names, so it is \
                 guarded. Make a copy instead."
            );
            run.lacks(Need::Nothing, &what, Audience::Both);
            continue;
        }
        guard(run, &path, denial.writing, protection);
    }
}

fn guard(run: &Run, path: &Path, writing: bool, protection: Protection) {
    let (verb, grant) = match writing {
        true => ("change", Grant::Write(path.into())),
        false => ("read", Grant::Read(path.into())),
    };
    let (id, reason) = (run.skill.id(), guards::reason(protection));
    let what = format!("{id} tried to {verb} {path:?}. It {reason}, so it is guarded.");
    run.lacks(Need::Grant(grant), &what, Audience::Both);
}

/// The kernel does not say what else it refused, so that is guessed from a failed call's errors.
pub(super) fn guess(run: &Run, command: &Command, errors: &str) {
    let mut clues = clues::find(errors);
    clues.dedup();
    let report = |clue: &Clue| match clue {
        Clue::Variable(name) => variable(run, command, name),
        Clue::File { .. } if command.unconfined => false,
        Clue::File {
            path,
            denied,
            writing,
        } => file(run, command, path, *denied, *writing),
    };
    clues.into_iter().filter(report).take(GUESSES).count();
}

/// Names what a failed call seems to have needed, if the sandbox's level lacks it.
pub(super) async fn level(run: &Run, command: &Command, errors: &str) {
    let support = run.machine.sandbox.support().await;
    if support.level == Some(Level::Reduced)
        && !command.unconfined
        && let Some(feature) = clues::of_full_level(errors)
    {
        let fix = support.fix.as_deref();
        let fix = fix.unwrap_or("Remove `level` under [sandbox] in config.toml.");
        let what = format!(
            "{} may need {feature}. The sandbox is at the reduced level, and that needs the full one. {fix}",
            run.skill.id()
        );
        run.lacks(Need::Nothing, &what, Audience::Both);
    }
}

/// What the model reads does not depend on whether the file exists, or a skill could probe for files.
fn file(run: &Run, command: &Command, path: &Path, denied: bool, writing: bool) -> bool {
    let path = &as_users(path, command);
    let (id, access, shown) = (run.skill.id(), &command.access, path.display());
    let within = |roots: &[PathBuf]| roots.iter().any(|root| path.starts_with(root));
    if denied && (run.skill.code_folder()).is_ok_and(|own| path.starts_with(own)) {
        let what = format!(
            "{id} tried to write {shown}, but its own folder is read-only. Have it write to the \
             workspace, or set `writable_copy = true` under [skill.\"{id}\"] in config.toml."
        );
        run.lacks(Need::Nothing, &what, Audience::Both);
        return true;
    }
    let protection = access.guards.of(path);
    if denied && protection != Protection::Open && !Sandbox::REPORTS_DENIALS {
        guard(
            run,
            path,
            writing || protection != Protection::Secret,
            protection,
        );
        return true;
    }
    let readable = within(&access.read) || SYSTEM.iter().any(|root| path.starts_with(root));
    let is_private = within(command.scratch.as_slice()) || path.parent() == Some("/tmp".as_ref());
    if within(&access.write) || within(&access.hidden) || is_private || (readable && !denied) {
        return false;
    }
    let (verb, grant) = match writing || within(&access.read) {
        true => ("write", Grant::Write(path.into())),
        false if readable => return false,
        // Most errors do not say whether the file was opened to be read or written.
        false => ("open", Grant::Read(path.into())),
    };
    let what = format!("{id} tried to {verb} {shown}, which it has no grant for.");
    let is_made = (denied || writing) && path.parent().is_some_and(Path::is_dir);
    if path.exists() || is_made {
        let is_broad = |folder: &&Path| holds_home(folder) || env::temp_dir().starts_with(folder);
        let for_user = match path.exists() {
            true => grant.clone(),
            false => Grant::Write(
                path.parent()
                    .filter(|it| !is_broad(it))
                    .unwrap_or(path)
                    .into(),
            ),
        };
        run.lacks(Need::Grant(for_user), &what, Audience::User);
    }
    run.lacks(Need::Grant(grant), &what, Audience::Model);
    true
}

/// A file that is missing in the skill's own home may be in the user's.
fn as_users(path: &Path, command: &Command) -> PathBuf {
    let own = command.scratch.as_ref().map(|scratch| scratch.join("home"));
    let moved = || Some(env::home_dir()?.join(path.strip_prefix(own?).ok()?));
    moved().unwrap_or_else(|| path.into())
}

/// As with files, the model does not learn whether the host has the variable.
fn variable(run: &Run, command: &Command, name: &str) -> bool {
    let mut settings = run
        .skill
        .manifest()
        .into_iter()
        .flat_map(|it| it.settings());
    if command.env.contains_key(OsStr::new(name)) || settings.any(|it| it.key == name) {
        return false;
    }
    let id = run.skill.id();
    let what = format!("{id} looked for the variable {name}, which it has no grant for.");
    let audience = match env::var_os(name) {
        Some(_) => Audience::Both,
        None => Audience::Model,
    };
    run.lacks(Need::Grant(Grant::Env(name.into())), &what, audience);
    true
}
