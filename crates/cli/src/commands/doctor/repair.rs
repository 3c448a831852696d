//! `doctor --fix`: the advice that can be carried out, each piece after a question of its own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use skillhost_exec::text::shell_word;
use skillhost_system::RealPath;

use super::Check;
use crate::args::Global;
use crate::config_file::{self, ConfigFile};
use crate::exit::{INTERRUPTED, WrongUse};
use crate::terminal::{self, Tty};

const APPARMOR: &str = include_str!("../../../apparmor");
/// Each with how it installs, and whether that needs root.
const PACKAGE_MANAGERS: [(&str, &[&str], bool); 4] = [
    ("apt-get", &["install"], true),
    ("dnf", &["install"], true),
    ("apk", &["add"], true),
    ("brew", &["install"], false),
];

#[derive(Debug, PartialEq)]
pub(super) enum Repair {
    /// One of our own commands, with what it does.
    Own(Vec<String>, &'static str),
    /// A program and its arguments, with what the user should know of it.
    System(Vec<String>, &'static str),
    CreateFolder(PathBuf),
    /// Takes these keys out of `[sandbox]` in this config file.
    ResetSandbox(PathBuf, Vec<&'static str>),
    /// Adds a folder to `skills` in this config file.
    LoadFolder(PathBuf, String),
}

impl Repair {
    pub fn own<'a>(words: impl IntoIterator<Item = &'a str>, effect: &'static str) -> Self {
        Self::Own(words.into_iter().map(Into::into).collect(), effect)
    }

    pub fn install(program: &str) -> Option<Self> {
        let mut managers = PACKAGE_MANAGERS.into_iter();
        let (manager, verb, needs_root) = managers.find(|it| which::which(it.0).is_ok())?;
        let package = match (program, manager) {
            ("node", "brew") => "node",
            ("node", _) => "nodejs",
            _ => program,
        };
        Some(Self::system(
            needs_root,
            &[&[manager], verb, &[package]].concat(),
            "",
        ))
    }

    pub fn apparmor() -> Option<Self> {
        Self::apparmor_for(env::current_exe().ok()?.real().ok()?.to_str()?)
    }

    /// `None` for a path that AppArmor would read as a pattern.
    fn apparmor_for(program: &str) -> Option<Self> {
        const LOAD: &str = r#"printf %s "$1" > "$0" && apparmor_parser -r "$0""#;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-+".contains(c);
        let file = format!(
            "/etc/apparmor.d/{}",
            program.strip_prefix('/')?.replace('/', ".")
        );
        let profile = APPARMOR.replace("/usr/bin/skillhost", program);
        let caution = "Any program that is put at that path gets user namespaces too. ";
        (program.chars().all(is_plain))
            .then(|| Self::system(true, &["sh", "-c", LOAD, &file, &profile], caution))
    }

    fn system(needs_root: bool, words: &[&str], caution: &'static str) -> Self {
        // Root in a container seldom has it.
        let sudo = (needs_root && which::which("sudo").is_ok()).then_some(&"sudo");
        Self::System(
            sudo.into_iter()
                .chain(words)
                .map(|it| it.to_string())
                .collect(),
            caution,
        )
    }

    fn question(&self) -> String {
        let line =
            |words: &[String]| Vec::from_iter(words.iter().map(|it| shell_word(it))).join(" ");
        match self {
            Self::Own(words, effect) => format!("  skillhost {}\n{effect} Run that?", line(words)),
            Self::System(words, caution) => format!("  {}\n{caution}Run that?", line(words)),
            Self::CreateFolder(folder) => format!("Create {}?", folder.display()),
            Self::ResetSandbox(file, keys) => {
                format!(
                    "Remove `{}` from [sandbox] in {}?",
                    keys.join("` and `"),
                    file.display()
                )
            }
            Self::LoadFolder(file, folder) => {
                format!("Add {folder} to `skills` in {}?", file.display())
            }
        }
    }

    fn carry_out(&self, global: &Global) -> Result<()> {
        match self {
            Self::Own(words, _) => run(own_command(global)?.args(words)),
            Self::System(words, _) => run(Command::new(&words[0]).args(&words[1..])),
            Self::CreateFolder(folder) => Ok(fs::create_dir_all(folder)?),
            Self::ResetSandbox(file, keys) => edit(file, |config| {
                let table = config.get_mut("sandbox")?.as_object_mut()?;
                table.retain(|key, _| !keys.contains(&key.as_str()));
                Some(())
            }),
            Self::LoadFolder(file, folder) => edit(file, |config| {
                // First, so that none of the user's skills is shadowed.
                (config.get_mut("skills")?.as_array_mut()?).insert(0, folder.as_str().into());
                Some(())
            }),
        }
    }
}

/// What became of the offers.
pub(super) enum Repaired {
    Nothing,
    All,
    NotAll,
}

/// One failure stops no other repair, but Ctrl-C does.
pub(super) async fn offer(global: &Global, checks: &[Check]) -> Result<Repaired> {
    let repairable: Vec<_> = checks.iter().filter(|it| !it.repairs.is_empty()).collect();
    if repairable.is_empty() {
        terminal::tell("note: there is nothing that --fix can carry out.");
        return Ok(Repaired::Nothing);
    }
    let tty = Tty::open().ok_or_else(|| {
        WrongUse("--fix asks before each change, so run it yourself, in a terminal".into())
    })?;
    let mut repaired = Repaired::Nothing;
    for Check {
        topic,
        message,
        repairs,
        ..
    } in repairable
    {
        tty.write(&format!(
            "\n{topic}: {}\n",
            message.lines().next().unwrap_or_default()
        ))?;
        for repair in repairs {
            if !tty.agrees(&repair.question()).await? {
                continue;
            }
            repaired = match (repair.carry_out(global), repaired) {
                (Err(error), _) if is_interruption(&error) => return Err(error),
                (Err(error), _) => {
                    terminal::tell(&format!("error: {error}"));
                    Repaired::NotAll
                }
                (Ok(()), Repaired::Nothing) => Repaired::All,
                (Ok(()), so_far) => so_far,
            };
        }
    }
    Ok(repaired)
}

fn is_interruption(error: &anyhow::Error) -> bool {
    error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::Interrupted)
}

/// This program, with the same skills and configuration.
pub(super) fn own_command(global: &Global) -> Result<Command> {
    let flag = |name: &str, path: &PathBuf| OsString::from_iter([name.as_ref(), path.as_os_str()]);
    let mut command = Command::new(env::current_exe()?);
    command.args(global.skills.iter().map(|it| flag("--skills=", it)));
    command.args(global.config.iter().map(|it| flag("--config=", it)));
    command.args(global.read_only.then_some("--read-only"));
    Ok(command)
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command
        .status()
        .with_context(|| format!("cannot start {program}"))?;
    // At a hidden prompt, Ctrl-C reaches only the program that asks.
    ensure!(
        status.code().is_some_and(|it| it != i32::from(INTERRUPTED)),
        io::Error::from(io::ErrorKind::Interrupted)
    );
    ensure!(status.success(), "that ended with {status}");
    Ok(())
}

fn edit(path: &Path, change: impl FnOnce(&mut Value) -> Option<()>) -> Result<()> {
    let mut file = ConfigFile::open_as(path, config_file::Format::Toml)?;
    change(&mut file.value).with_context(|| format!("{} has just changed", path.display()))?;
    config_file::commit(&[file.stage(false)?])
}

#[cfg(test)]
mod tests {
    use super::Repair;

    #[test]
    fn a_profile_names_exactly_one_program() {
        let Some(Repair::System(words, _)) = Repair::apparmor_for("/opt/a-1.2/skillhost") else {
            panic!("no repair");
        };
        let [.., file, profile] = &words[..] else {
            panic!("{words:?}")
        };
        assert_eq!(file, "/etc/apparmor.d/opt.a-1.2.skillhost");
        assert!(
            profile.contains("profile /opt/a-1.2/skillhost flags=(unconfined) {\n  userns,\n}")
        );
        for pattern in [
            "/opt/*/skillhost",
            "/a {}\nprofile /b",
            "/@{HOME}/skillhost",
        ] {
            assert_eq!(Repair::apparmor_for(pattern), None);
        }
    }
}
