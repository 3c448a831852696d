//! `connect`. The real Claude Code and Codex run from `.ci/integration.d/agents`.

mod files;
mod pointers;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::project::{Project, run};

const CLIENTS: [&str; 8] = [
    "claude-code",
    "claude-desktop",
    "cursor",
    "vscode",
    "codex",
    "anythingllm",
    "gemini",
    "opencode",
];
const SETTINGS: &str = "home/.claude/settings.json";
const CODEX: &str = "home/.codex/config.toml";

/// Its config file names the skills, so they are the same in every folder.
fn project() -> Project {
    let project = Project::new();
    project
        .skill("mine/notes", "Take notes.")
        .file("home/.profile", "");
    project.file("state/config.toml", "skills = ['../mine']");
    project
}

fn read(project: &Project, path: &str) -> String {
    fs::read_to_string(project.path(path)).unwrap()
}

fn json_in(project: &Project, path: &str) -> Value {
    serde_json::from_str(&read(project, path)).unwrap()
}

/// Each file with its content, and each folder.
fn tree(folder: &Path) -> BTreeMap<PathBuf, Option<String>> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            all.extend(tree(&path));
        }
        let content = fs::read(&path)
            .ok()
            .map(|it| String::from_utf8_lossy(&it).into());
        all.insert(path, content);
    }
    all
}

#[test]
fn each_client_is_connected_once_and_left_as_it_was() {
    for client in CLIENTS {
        let project = project();
        let home = || tree(&project.path("home"));
        let before = home();
        let planned = project.run(&["connect", client, "--dry-run"]).ok();
        assert!(planned.contains(".skillhost.command = ") && planned.contains("None was made"));
        assert_eq!(home(), before);

        let shown = project.run(&["connect", client]).ok();
        let connected = home();
        let file = Path::new(shown.lines().next().unwrap());
        assert!(
            connected[file]
                .as_ref()
                .unwrap()
                .contains(env!("CARGO_BIN_EXE_skillhost"))
        );
        assert!(
            project
                .run(&["connect", client])
                .ok()
                .contains("Nothing changes")
        );
        assert_eq!(home(), connected);

        project.run(&["connect", client, "--remove"]).ok();
        assert_eq!(home(), before, "{client}");
        assert!(
            project
                .run(&["connect", client, "--remove"])
                .ok()
                .contains("Nothing changes")
        );
    }
}

#[test]
fn an_agent_that_starts_in_a_project_gets_that_projects_skills() {
    let project = Project::new();
    project
        .skill("work/skills/local", "")
        .skill("home/.agents/skills/global", "");
    let connect = |client| {
        let mut command = project.command(&["connect", client]);
        command.current_dir(project.path("work"));
        run(command, "")
    };
    let ran = connect("claude-code");
    assert!(
        ran.stderr.contains("when you start it in this project"),
        "{ran:?}"
    );
    let args = |file| json_in(&project, file)["mcpServers"]["skillhost"]["args"].take();
    assert_eq!(args("home/.claude.json"), json!(["mcp"]));
    assert!(project.path("home/.claude/skills/global").exists());
    assert!(!project.path("home/.claude/skills/local").exists());

    connect("cursor").ok();
    assert!(
        args("home/.cursor/mcp.json")
            .as_array()
            .unwrap()
            .contains(&json!(project.path("work/skills")))
    );
}

#[test]
fn trust_and_the_command_hook_come_only_by_choice_and_then_stay() {
    let project = project();
    project.run(&["connect", "claude-code"]).ok();
    let settings = json_in(&project, SETTINGS);
    assert!(settings["permissions"].is_null() && settings["hooks"]["PreToolUse"].is_null());
    project.run(&["connect", "codex"]).ok();
    assert!(!read(&project, CODEX).contains("approve"));

    for client in ["claude-code", "codex", "gemini"] {
        let ran = project.run(&["connect", client, "--trust", "--confine-scripts"]);
        assert!(ran.stderr.contains("It cannot catch"), "{ran:?}");
        assert!(
            project
                .run(&["connect", client])
                .ok()
                .contains("Nothing changes")
        );
    }
    let settings = json_in(&project, SETTINGS);
    assert_eq!(settings["permissions"]["allow"], json!(["mcp__skillhost"]));
    assert_eq!(settings["hooks"]["PreToolUse"][0]["matcher"], "Bash");
    assert!(read(&project, CODEX).contains("default_tools_approval_mode = \"approve\""));
    project
        .run(&["connect", "cursor", "--confine-scripts"])
        .fails(2, "not for cursor");
}

#[test]
fn the_prompt_hook_works_from_any_folder_with_an_empty_environment() {
    let project = project();
    project.run(&["connect", "claude-code"]).ok();
    let settings = json_in(&project, SETTINGS);
    let line = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    let mut hook = std::process::Command::new("/bin/sh");
    hook.args(["-c", line]).current_dir("/").env_clear();
    assert!(run(hook, "notes").ok().contains("- notes: "));
}

#[test]
fn what_the_user_has_added_stays_and_a_moved_program_is_replaced() {
    let project = project();
    let theirs = json!({"type": "command", "command": "my-tool suggest"});
    let stale =
        json!({"type": "command", "command": "A=/b '/old place/skillhost' suggest", "timeout": 5});
    let settings = json!({"hooks": {"UserPromptSubmit": [{"hooks": [stale, theirs]}]}, "permissions": {"allow": []}});
    project.file(SETTINGS, &format!("{settings:#}"));
    let entry =
        json!({"command": "old", "alwaysLoad": false, "env": {"KEY": "s3cret", "HF_HOME": "/old"}});
    project.file(
        "home/.claude.json",
        &json!({"mcpServers": {"skillhost": entry}}).to_string(),
    );

    let shown = project.run(&["connect", "claude-code", "--trust"]).ok();
    assert!(
        shown.contains("- mcpServers.skillhost.command = \"old\""),
        "{shown}"
    );
    let entry = json_in(&project, "home/.claude.json")["mcpServers"]["skillhost"].take();
    assert_eq!(
        [
            &entry["alwaysLoad"],
            &entry["env"]["KEY"],
            &entry["env"]["HF_HOME"]
        ],
        [&json!(false), &json!("s3cret"), &Value::Null]
    );
    let groups = json_in(&project, SETTINGS)["hooks"]["UserPromptSubmit"].take();
    assert_eq!(groups.as_array().unwrap().len(), 1);
    assert!(groups[0]["hooks"][0]["timeout"] == 5 && !groups.to_string().contains("old place"));

    let removed = project.run(&["connect", "claude-code", "--remove"]).ok();
    assert!(!(shown + &removed).contains("s3cret"));
    let left =
        json!({"hooks": {"UserPromptSubmit": [{"hooks": [theirs]}]}, "permissions": {"allow": []}});
    assert_eq!(json_in(&project, SETTINGS), left);
}

#[test]
fn a_clients_own_variable_moves_its_files() {
    for (client, variable, file) in [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("gemini-cli", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
    ] {
        let project = project();
        let mut command = project.command(&["connect", client]);
        command.env(variable, project.path("moved"));
        run(command, "").ok();
        assert!(read(&project, &format!("moved/{file}")).contains("skillhost"));
        assert_eq!(tree(&project.path("home")).len(), 1);
    }
}

#[test]
fn with_no_name_it_offers_the_clients_that_it_finds() {
    let project = project();
    project.file(CODEX, "").file("home/.cursor/mcp.json", "{}");
    let without_programs = |args: &[&str]| {
        let mut command = project.command(args);
        command.env("PATH", "/nowhere");
        command
    };
    let before = tree(&project.path("home"));
    let ran = run(without_programs(&["connect", "--json"]), "");
    assert_eq!(
        ran.json(),
        json!({"found": ["cursor", "codex"], "clients": []})
    );
    assert!(ran.stderr.contains("`skillhost connect codex`"));
    assert_eq!(tree(&project.path("home")), before);

    let mut person =
        rexpect::session::spawn_command(without_programs(&["connect"]), Some(60_000)).unwrap();
    for (question, answer) in [
        ("Connect cursor?", "n"),
        ("Connect codex?", "y"),
        ("without asking?", "y"),
        ("Add the hook?", ""),
    ] {
        person.exp_string(question).unwrap();
        person.send_line(answer).unwrap();
    }
    assert!(person.exp_eof().unwrap().contains("codex is connected"));
    assert!(read(&project, CODEX).contains("\"approve\""));
    assert!(!read(&project, "home/.codex/hooks.json").contains("PreToolUse"));
    assert_eq!(read(&project, "home/.cursor/mcp.json"), "{}");
}

#[test]
fn an_entry_made_under_npx_has_none_of_the_projects_programs() {
    let project = Project::new();
    project
        .skill("skills/s", "")
        .file("node_modules/.bin/node", "");
    let ran = crate::project::run(
        project.shell("npm_command=exec PATH=$PWD/node_modules/.bin:$PATH $0 connect cursor"),
        "",
    );
    assert!(ran.stderr.contains("Install it for good"), "{ran:?}");
    let entry = std::fs::read_to_string(project.path("home/.cursor/mcp.json")).unwrap();
    assert!(
        entry.contains("PATH") && !entry.contains("node_modules/.bin"),
        "{entry}"
    );
}
