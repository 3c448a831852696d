//! Stored values that cannot be read, and the secrets that a skill's code need not hold.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use skillhost::internal::is_bindable;
use skillhost::{Config, Host, Skill, ValueName};

use super::{Check, Repair};
use crate::exit::Outcome;
use crate::terminal;

pub(super) fn print_removed(config: &Config, folder: &Path) -> Outcome {
    let file = folder.join("settings");
    let sealed = std::fs::read_to_string(&file);
    let sealed = sealed.with_context(|| format!("cannot read {}", file.display()))?;
    terminal::print(&config.store()?.unseal(&sealed)?)?;
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn check(config: &Config, forget_lost_values: bool) -> Vec<Check> {
    let mut checks = Vec::new();
    let all = async {
        if let Some(lost) = lost(config, forget_lost_values)? {
            checks.push(lost);
            return Ok(());
        }
        let (skills, _) = config.load_skills().await.unwrap_or_default();
        let host = config.host(skills.clone())?;
        for skill in skills.skills() {
            checks.extend(unbound(&host, skill).await?);
        }
        anyhow::Ok(())
    };
    if let Err(error) = all.await {
        let fix = "Skills with stored values do not run until that is put right.";
        checks.push(Check::ok("secrets", error.to_string()).error(fix));
    }
    checks
}

fn lost(config: &Config, forget: bool) -> Result<Option<Check>> {
    let store = config.store()?;
    let lost = store.lost_values()?.into_iter();
    let names = Vec::from_iter(lost.map(|(owner, name)| format!("{name} of {}", owner.skill)));
    if names.is_empty() {
        return Ok(None);
    }
    let (names, file) = (names.join(", "), store.key_file());
    if forget {
        store.forget_lost_values()?;
        let check = Check::ok("secrets", format!("Forgot {names}."));
        return Ok(Some(
            check.warning("Store them again with `skillhost set`."),
        ));
    }
    let state = ["is missing", "is not their key"][usize::from(file.exists())];
    let message = format!(
        "These are encrypted, and {} {state}: {names}.",
        file.display()
    );
    Ok(Some(Check::ok("secrets", message).error(
        "Put the key back, or name its file as `key_file` in the config file. If it is gone for good, \
         run this command with --forget-lost-values and set them again.",
    )))
}

async fn unbound(host: &Host, skill: &Skill) -> Result<Vec<Check>> {
    let (id, choices) = (skill.id(), host.choices_of(Host::DEFAULT_SCOPE, skill));
    let mut checks = Vec::new();
    for (name, value) in choices.values()? {
        let said = choices.secrecy(&name)?;
        if said.hosts.is_empty()
            && !said.held
            && choices.is_secret(&name)?
            && value.as_str().is_some_and(is_bindable)
            && host.can_bind(Host::DEFAULT_SCOPE, skill).await?
        {
            let likely = choices.likely_hosts(name.as_str()).unwrap_or_default();
            let command = host.command_to_bind(skill, &name, &likely);
            let message = format!(
                "The code of {id} holds {}, and can send it to any host that it may reach.",
                name.as_str()
            );
            checks.push(Check::ok("secrets", message).warning(format!(
                "Bind it to its hosts, or pass --secret in place of --for if the code needs the value itself.{command}"
            )).repaired_by((!likely.is_empty()).then(|| {
                let hosts: Vec<_> = likely.iter().map(|it| format!("--for={it}")).collect();
                let kind = matches!(name, ValueName::Variable(_)).then_some("--env");
                let options = kind.into_iter().chain(hosts.iter().map(String::as_str));
                Repair::own(["set"].into_iter().chain(options).chain(["--", id.as_str(), name.as_str()]), "That binds it, and lets the skill reach those hosts.")
            })));
        }
    }
    Ok(checks)
}
