//! The sandbox, the state folder and the interpreters.

use std::fs;

use anyhow::anyhow;
use skillhost::internal::LevelChoice;
use skillhost::{Config, Host, Level, Support};

use super::{Check, Repair};

/// A program, arguments that load its standard library and print its version, and what needs it.
pub(super) const INTERPRETERS: [(&str, [&str; 2], &str); 3] = [
    (
        "node",
        ["-p", "process.version"],
        "Handler skills and .js scripts need Node.js 18 or later",
    ),
    (
        "python3",
        [
            "-c",
            "import json, platform; print(platform.python_version())",
        ],
        "Most skills' scripts need Python 3",
    ),
    (
        "bash",
        ["-c", "echo $BASH_VERSION"],
        "Many .sh scripts need bash",
    ),
];

pub(super) fn sandbox(config: &Config, support: &Support) -> Check {
    let check = |message| Check::ok("sandbox", message);
    let reset = |keys: &[&'static str]| {
        let is_set = |key: &&str| *key == "level" || config.sandbox.landlock_abi.is_some();
        Some(Repair::ResetSandbox(
            config.file()?.into(),
            keys.iter().copied().filter(is_set).collect(),
        ))
    };
    if config.sandbox.level == LevelChoice::Off {
        return check("Off: skills run with all your rights.".into())
            .warning("Remove `level = \"off\"` from [sandbox] in the config file.")
            .repaired_by(reset(&["level"]));
    }
    let apparmor = (support.needs_apparmor_profile.then(Repair::apparmor)).flatten();
    let (reason, fix) = (&support.reason, support.fix.as_deref());
    let Some(level) = support.level else {
        let (effect, otherwise) = match config.sandbox.level {
            LevelChoice::Auto => (
                "Skill code runs only if you accept that it is unconfined.",
                "Use Linux, or pass --no-sandbox for skills that you trust.",
            ),
            _ => (
                "The config file requires a level, so no skill code runs.",
                "Remove `level` from [sandbox] in the config file.",
            ),
        };
        let is_required = fix.is_none() && config.sandbox.level != LevelChoice::Auto;
        let repair = if is_required {
            reset(&["level"])
        } else {
            apparmor
        };
        return check(format!("None. {reason} {effect}"))
            .error(fix.unwrap_or(otherwise))
            .repaired_by(repair);
    };
    let landlock = support.landlock_abi.map(|abi| format!(", Landlock {abi}"));
    let summary = format!("Level {level}{}. {reason}", landlock.unwrap_or_default());
    let gaps = support.gaps.iter().map(|gap| {
        format!(
            "
- {gap}"
        )
    });
    let check = check(summary + &gaps.collect::<String>());
    match fix {
        Some(fix) => check.warning(fix).repaired_by(apparmor),
        None if level == Level::Reduced => check
            .warning("Remove `level` and `landlock_abi` from [sandbox] in the config file.")
            .repaired_by(reset(&["level", "landlock_abi"])),
        None => check,
    }
}

/// No interpreter starts without the state folder.
pub(super) fn unusable_state(host: &Host) -> Option<Check> {
    let try_it = || {
        host.enabled_skills(Host::DEFAULT_SCOPE)?;
        let conversation = host.conversation().start();
        let file = conversation.workspace()?.join("trial");
        let written = fs::write(&file, "trial");
        let _ = fs::remove_file(&file);
        written.map_err(|error| anyhow!("cannot write {}: {error}", file.display()))
    };
    let fix =
        "Make the state folder writable and free some space, or set SKILLHOST_HOME to another.";
    Some(Check::ok("state", try_it().err()?.to_string()).error(fix))
}

pub(super) async fn interpreter(
    host: &Host,
    name: &'static str,
    args: &[&str],
    need: &str,
) -> Check {
    let Some(found) = host.try_interpreter(name, args).await else {
        return Check::ok(name, format!("Not found. {need}."))
            .warning(format!("Install it, and put `{name}` on PATH."))
            .repaired_by(Repair::install(name));
    };
    let path = found.path.display();
    let place = match host.sandbox_support().await.level {
        Some(_) => " in the sandbox",
        None => "",
    };
    match found.outcome {
        Ok(version) if name == "node" && is_old_node(&version) => {
            Check::ok(name, format!("{path} is {version}. {need}."))
                .error("Put a newer `node` first on PATH.")
        }
        Ok(version) => Check::ok(name, format!("{version} at {path} starts{place}.")),
        Err(why) => Check::ok(name, format!("{path} does not start{place}: {why}")).error(format!(
            "Put the `bin` folder of a complete install of {name} first on PATH."
        )),
    }
}

fn is_old_node(version: &str) -> bool {
    let major = version.trim_start_matches('v').split('.').next();
    major
        .and_then(|major| major.parse().ok())
        .is_some_and(|major: u32| major < 18)
}
