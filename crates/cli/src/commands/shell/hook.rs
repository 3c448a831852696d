//! An agent's hook before each shell command. It sends those that run the code of a skill in the
//! agent's own folders through `shell`.
//!
//! It reads a command as it is usually written, and is no guard against one that hides what it runs.

use std::path::{Component, Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use skillhost::internal::POINTER_MARK;
use skillhost_exec::folders::holds_home;
use skillhost_exec::shell::{Word, commands, rewritten};
use skillhost_exec::text::shell_word;
use skillhost_system::RealPath;

use crate::args::Global;
use crate::commands::connect::{Client, Launch};
use crate::setup::Setup;
use crate::terminal;

/// Agents keep skills, and plugins with skills, somewhere below these.
const AGENT_FOLDERS: [&str; 4] = [".agents", ".claude", ".codex", ".gemini"];
/// These look at a skill or edit it, and run none of its code.
const NOT_RUNNING: &str = "cat cd chmod cp diff echo file find git grep head ln ls mkdir mv nl pwd \
                           rg rm sed sort stat tail tee test touch tree wc";
const PROJECT_VARIABLES: [&str; 2] = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"];

pub async fn answer(global: &Global, client: Client) -> Result<()> {
    let input: Value = serde_json::from_reader(io::stdin().lock())
        .map_err(|why| anyhow::anyhow!("a hook's input is JSON, and this is not: {why}"))?;
    let mut tool_input = input["tool_input"].clone();
    let Some(line) = input["tool_input"]["command"].as_str() else {
        return Ok(());
    };
    let started_in = env::current_dir()?.join(input["cwd"].as_str().unwrap_or_default());
    let here = resolve(
        &started_in,
        tool_input["dir_path"].as_str().unwrap_or_default(),
    );
    let agents_home = client.places()?.folder;
    let Some(skill) = skill_run_by(line, &here, &agents_home) else {
        return Ok(());
    };

    let mut output = json!({"hookEventName": input["hook_event_name"]});
    if client == Client::Codex {
        let Some(reason) = use_the_server(global, &skill).await? else {
            return Ok(());
        };
        output["permissionDecision"] = "deny".into();
        output["permissionDecisionReason"] = reason.into();
    } else {
        let project = PROJECT_VARIABLES.into_iter().find_map(env::var_os);
        let project = project.map_or(started_in, PathBuf::from);
        let line = with_real_paths(line, &here, &agents_home);
        tool_input["command"] = confined(global, &skill, line, &here, &project)?.into();
        // With no decision, the agent asks about the new command as about any other.
        let key = if client == Client::Gemini {
            "tool_input"
        } else {
            "updatedInput"
        };
        output[key] = tool_input;
    }
    Ok(terminal::print_json(
        &json!({ "hookSpecificOutput": output }),
    )?)
}

fn confined(
    global: &Global,
    skill: &Path,
    mut line: String,
    here: &Path,
    project: &Path,
) -> Result<String> {
    let word =
        |path: &Path| quoted(path).with_context(|| format!("{path:?} cannot be part of a command"));
    let mut command = format!("shell {}", word(skill)?);
    // A whole home is too much to give a skill.
    if !holds_home(project) {
        command += &format!(" --workspace {}", word(project)?);
    }
    if here != project {
        line = format!("cd {} || exit\n{line}", word(here)?);
    }
    command += &format!(" -- {}", shell_word(&line));
    Ok(Launch::like_this(global)?.shell_line(&command))
}

/// The sandbox has a home and variables of its own, and not the links that lead to a skill.
fn with_real_paths(line: &str, here: &Path, agents_home: &Path) -> String {
    let real = |word: Word| {
        let (name, written) = assignment(&word.text);
        let path = resolve(here, written);
        let path = match skill_around(&path, agents_home) {
            Some(_) if written.contains('/') => path.real().ok()?,
            _ => from_variable(written).filter(|_| !line[word.span.clone()].contains('\''))?,
        };
        let is_plain = !path.to_str()?.contains(['*', '?', '[', '{', '$']);
        is_plain.then_some((word.span, format!("{name}{}", quoted(&path)?)))
    };
    rewritten(
        line,
        commands(line)
            .into_iter()
            .flatten()
            .filter_map(real)
            .collect(),
    )
}

fn quoted(path: &Path) -> Option<String> {
    Some(shell_word(path.to_str()?).into_owned())
}

/// Codex runs its commands in a sandbox, inside which ours cannot start. Our server is outside.
async fn use_the_server(global: &Global, folder: &Path) -> Result<Option<String>> {
    let (setup, folder) = (Setup::open(global).await?, folder.real()?);
    let offered = setup.conversation()?.model_invocable()?;
    let skill = offered.iter().find(|it| it.folder() == Some(&folder));
    Ok(skill.map(|skill| {
        format!(
            "This runs code of a skill, which the user wants confined. Give the same command to the \
             tool `run_command` of the MCP server `skillhost`, with skillName \"{}\".",
            skill.id()
        )
    }))
}

/// The folder of the first skill that the line names or runs in, if it may run any code.
fn skill_run_by(line: &str, here: &Path, agents_home: &Path) -> Option<PathBuf> {
    let (mut here, mut skill, mut runs_code) = (here.to_owned(), None, false);
    for words in commands(line) {
        let mut arguments = words
            .iter()
            .filter(|word| word.is_argument)
            .map(|word| &*word.text);
        let program = arguments.next().unwrap_or("cd");
        if Path::new(program).ends_with("skillhost") {
            continue;
        }
        runs_code |= !NOT_RUNNING.split_whitespace().any(|it| it == program);
        let paths = words
            .iter()
            .map(|word| resolve(&here, assignment(&word.text).1));
        let mut paths = paths.chain([here.clone()]);
        skill = skill.or_else(|| paths.find_map(|path| skill_around(&path, agents_home)));
        if let ("cd" | "pushd", Some(folder)) = (program, arguments.next()) {
            here = resolve(&here, folder);
        }
    }
    skill.filter(|_| runs_code)
}

fn skill_around(path: &Path, agents_home: &Path) -> Option<PathBuf> {
    let is_agents = |folder: &&Path| {
        let mut above = folder.ancestors().skip_while(|it| !it.ends_with("skills"));
        above.any(|it| it == agents_home || AGENT_FOLDERS.iter().any(|name| it.ends_with(name)))
    };
    let mut folders = path.ancestors().take_while(is_agents);
    let skill = folders.find(|it| it.join("SKILL.md").is_file())?;
    (!skill.join(POINTER_MARK).exists()).then(|| skill.into())
}

/// `NAME=` or `--name=`, which may be empty, and the rest.
fn assignment(word: &str) -> (&str, &str) {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    match word.split_once('=') {
        Some((name, _)) if name.chars().all(is_in_name) => word.split_at(name.len() + 1),
        _ => ("", word),
    }
}

/// The path that a word means in the folder `here`, with no `..` in it.
fn resolve(here: &Path, word: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in here
        .join(from_variable(word).unwrap_or(word.into()))
        .components()
    {
        match part {
            Component::ParentDir => drop(path.pop()),
            _ => path.push(part),
        }
    }
    path
}

/// The path, if the word starts with the home or the project's folder.
fn from_variable(word: &str) -> Option<PathBuf> {
    let (first, rest) = word.split_once('/')?;
    let name = match first {
        "~" => "HOME",
        _ => first.strip_prefix('$')?.trim_matches(['{', '}']),
    };
    let folder = env::var_os(name).filter(|_| name == "HOME" || PROJECT_VARIABLES.contains(&name));
    Some(Path::new(&folder?).join(rest.trim_start_matches('/')))
}
