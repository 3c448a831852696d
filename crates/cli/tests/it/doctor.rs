use rustix::termios::{LocalModes, tcgetattr};
use serde_json::{Value, json};

use crate::project::{Project, levels, run};
use crate::terminal::on_terminal;

fn check<'a>(report: &'a Value, topic: &str) -> &'a Value {
    let mut checks = report["checks"].as_array().unwrap().iter();
    checks.rfind(|check| check["topic"] == topic).unwrap()
}

#[test]
fn doctor_starts_the_interpreters_in_the_sandbox_and_shows_no_key() {
    let project = Project::new();
    project.skill("skills/s", "");
    for level in levels() {
        let status = if level == "full" { "ok" } else { "warning" };
        project.file(
            "state/config.toml",
            &format!("model = 'anthropic:m'\n[sandbox]\nlevel = '{level}'"),
        );
        let mut command = project.command(&["doctor", "--json"]);
        command.env("ANTHROPIC_API_KEY", "hunter2");
        let ran = run(command, "");
        let report = ran.json();
        assert_eq!(report["sandbox"]["level"], level);
        assert_eq!(check(&report, "sandbox")["status"], status);
        for topic in ["node", "python3", "bash", "skills", "model"] {
            assert_eq!(check(&report, topic)["status"], "ok", "{report}");
        }
        assert!(!ran.ok().contains("hunter2"));
    }
}

#[test]
fn doctor_gives_a_fix_for_each_problem() {
    let project = Project::new();
    project
        .file(
            "state/config.toml",
            "model = 'anthropic:m'\nskills = ['gone']\n[sandbox]\nlandlock_abi = 0",
        )
        .skill(
            "home/.config/anythingllm-desktop/storage/plugins/agent-skills/a",
            "",
        );
    let mut command = project.command(&["doctor"]);
    command.env("PATH", project.path("empty"));
    let ran = run(command, "");
    for problem in [
        "Landlock is not available",
        "need Node.js 18",
        "cannot read",
        "AnythingLLM's skills in",
        "set ANTHROPIC_API_KEY",
    ] {
        ran.fails(1, problem);
    }
    let problems = ran
        .stdout
        .lines()
        .filter(|line| line.starts_with(['w', 'e']));
    assert_eq!(problems.count(), ran.stdout.matches("fix: ").count());
}

#[test]
fn doctor_carries_out_the_fixes_that_are_agreed_to() {
    const CONFIG: &str =
        "# Mine.\nskills = ['../skills', 'gone', 'declined']\n\n[sandbox]\nlevel = 'off'\n";
    let project = Project::new();
    let settings = json!({"setup_args": {"CITY": {"type": "string", "required": true}}});
    (project.handler("near", "return this.runtimeArgs.CITY", settings))
        .skill(
            "home/.config/anythingllm-desktop/storage/plugins/agent-skills/theirs",
            "",
        )
        .file("state/config.toml", CONFIG);
    project.run(&["doctor", "--fix"]).fails(2, "in a terminal");
    let config = || std::fs::read_to_string(project.path("state/config.toml")).unwrap();
    assert_eq!(config(), CONFIG);

    let mut terminal = on_terminal(project.command(&["doctor", "--fix"]));
    for (question, answer) in [
        ("Remove `level` from [sandbox]", "y"),
        ("gone?", "y"),
        ("declined?", "n"),
        ("agent-skills to `skills`", "y"),
    ] {
        terminal.exp_string(question).unwrap();
        terminal.exp_string("[n]o: ").unwrap();
        terminal.send_line(answer).unwrap();
    }
    let now = terminal.exp_eof().unwrap();
    assert!(
        now.contains("is AnythingLLM's") && !now.contains("Off:"),
        "{now}"
    );
    assert!(project.path("state/gone").is_dir() && !project.path("state/declined").exists());
    assert!(
        config().starts_with("# Mine.\n") && !config().contains("level"),
        "{}",
        config()
    );

    let mut terminal = on_terminal(project.command(&["doctor", "--fix", "--skills", "skills"]));
    terminal.exp_string("skillhost set -- near CITY").unwrap();
    for (prompt, answer) in [("[n]o: ", "y"), ("CITY: ", "Oslo")] {
        terminal.exp_string(prompt).unwrap();
        terminal.send_line(answer).unwrap();
    }
    assert!(!terminal.exp_eof().unwrap().contains("not ready"));
    assert_eq!(
        project.run(&["call", "near", "--skills", "skills"]).ok(),
        "Oslo\n"
    );
}

#[test]
fn a_fix_that_fails_or_is_interrupted_shows_in_the_status() {
    let project = Project::new();
    let settings = json!({"setup_args": {"API_KEY": {"type": "string", "required": true}}});
    project.handler("keyed", "", settings);
    // Ctrl-J gives an empty answer.
    for (key, code) in [('j', 1), ('c', 130)] {
        let mut terminal = on_terminal(project.shell("$0 doctor --fix; echo status $?"));
        terminal.exp_string("[n]o: ").unwrap();
        terminal.send_line("y").unwrap();
        terminal.exp_string("(hidden): ").unwrap();
        // The prompt shows just before the terminal starts to pass on keys.
        let modes = terminal.process().get_file_handle().unwrap();
        while tcgetattr(&modes)
            .unwrap()
            .local_modes
            .contains(LocalModes::ISIG)
        {
            std::thread::yield_now();
        }
        terminal.send_control(key).unwrap();
        terminal.exp_string(&format!("status {code}\r")).unwrap();
    }
}
