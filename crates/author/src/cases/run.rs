//! Runs one case.

use std::fs;
use std::path::Path;
use std::sync::{Arc, mpsc};

use serde_json::json;
use skillhost::{Approvals, Call, Choices, Conversation, Event, Grant, Host, Skill};
use skillhost_exec::{NODE_CERTIFICATES, TRUST_VARIABLES};
use skillhost_system::RealPath;

use super::approvals::Answers;
use super::case::Case;
use super::network::Network;
use super::{CaseResult, files};
use crate::AuthorError;
use crate::isolated::tool_of;

/// `scope` keeps the case's settings and data from the other cases'.
pub(super) async fn run(
    host: &Host,
    skill: &Skill,
    case: &Case,
    scope: &str,
) -> Result<CaseResult, AuthorError> {
    let temporary = || tempfile::tempdir().map_err(AuthorError::io(std::env::temp_dir()));
    let (folder, certificates) = (temporary()?, temporary()?);
    let in_case = |error: &dyn std::fmt::Display| {
        AuthorError::file(
            skill.definition_path(),
            format!("case `{}`: {error}", case.name),
        )
    };
    let workspace = files::fill(folder.path(), &case.files).map_err(|it| in_case(&it))?;
    let network = Network::new(&case.http).map_err(|it| in_case(&it))?;
    let (network, answers) = (Arc::new(network), Arc::new(Answers::new(&case.approvals)));
    let choices = host.choices(scope, skill.id().as_str())?;
    choose(&choices, case).map_err(|it| in_case(&it))?;

    let conversation = host.conversation().scope(scope).workspace(folder.path());
    let conversation = if case.is_example {
        conversation.approvals(Approvals::Reject).start()
    } else {
        trust(&choices, &network, certificates.path())?;
        let network = network.clone();
        conversation
            .approver(answers.clone())
            .intercept_network(move |target, stream| network.clone().accept(target, stream))
            .start()
    };
    let (sender, events) = mpsc::channel();
    let call = call(host, &conversation, skill, case).by_user();
    let output = call.events(move |event| drop(sender.send(event))).await;

    let (mut thoughts, mut log) = (Vec::new(), Vec::new());
    for event in events.try_iter() {
        match event {
            Event::Thought { text, .. } => thoughts.push(text),
            Event::Log { text, .. } | Event::Notice { text, .. } => log.push(text),
            _ => {}
        }
    }
    let mut failures = network.take_failures();
    failures.extend(answers.mismatch());
    failures.extend(case.expect.compare(output.ok, &output.text, &thoughts));
    for (path, expected) in &case.expect.files {
        failures.extend(files::compare(&workspace, path, expected.as_ref()));
    }
    for failure in &mut failures {
        // A request or a file may hold a secret that is saved in the manifest.
        failure.actual = conversation.mask(&failure.actual);
    }
    Ok(CaseResult {
        name: case.name.clone(),
        ok: failures.is_empty(),
        output: output.text,
        thoughts,
        log,
        failures,
    })
}

fn choose(choices: &Choices, case: &Case) -> Result<(), AuthorError> {
    for (key, value) in &case.settings {
        choices.set(key, value.clone())?;
    }
    for (name, value) in &case.env {
        choices.set_env(name, value)?;
    }
    Ok(())
}

/// Makes the case's processes trust the stand-in for the network.
fn trust(choices: &Choices, network: &Network, folder: &Path) -> Result<(), AuthorError> {
    let file = folder.real().map_err(AuthorError::io(folder))?;
    let file = file.join("authority.pem");
    fs::write(&file, network.authority.pem()).map_err(AuthorError::io(&file))?;
    for name in TRUST_VARIABLES
        .into_iter()
        .chain([NODE_CERTIFICATES, "NODE_EXTRA_CA_CERTS"])
    {
        choices.set_env(name, &file.to_string_lossy())?;
    }
    choices.allow(&Grant::Read(file))?;
    Ok(())
}

fn call(host: &Host, conversation: &Conversation, skill: &Skill, case: &Case) -> Call {
    let Some(script) = &case.script else {
        let call = conversation.call(&tool_of(host, skill), case.args.clone());
        return call.prompt(&case.prompt);
    };
    let arguments = json!({
        "skillName": skill.id(),
        "scriptPath": script,
        "args": case.args,
        "stdin": case.stdin,
    });
    conversation.call("run_skill_script", arguments)
}
