//! `doctor`: what this machine and configuration support. It contacts nothing but a NATS server that is
//! named, and the model if it is asked to.

mod machine;
mod repair;
mod secrets;
mod skills;

use clap::Args;
use serde::Serialize;
use serde_json::json;
use skillhost::internal::WorkerStatus;
use skillhost::{Config, ConfigError, HostError, SkillSet};

use super::model_trial::{Verdict, try_model};
use super::worker::describe;
use crate::args::{Global, ModelServerFlags};
use crate::exit::{Outcome, status};
use crate::{setup, terminal};
use machine::{INTERPRETERS, interpreter, sandbox, unusable_state};
use repair::{Repair, Repaired};
use skills::{anythingllm, misplaced_grants, skill_folders, unready_skills};

#[derive(Args)]
pub struct DoctorArgs {
    /// Offer to carry out each fix that can be, and then check again
    #[arg(long, conflicts_with_all = ["json", "removed_settings"])]
    fix: bool,
    /// List the workers at this NATS server
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// Have your model, or this one, really call a tool; a provider bills a few hundred tokens
    #[arg(long, value_name = "PROVIDER:NAME")]
    model: Option<Option<String>>,
    #[command(flatten)]
    server: ModelServerFlags,
    /// Remove the stored settings and variables whose key is lost
    #[arg(long)]
    forget_lost_values: bool,
    /// Only print the settings in this folder, where a removed skill's were put
    #[arg(long, value_name = "FOLDER")]
    removed_settings: Option<std::path::PathBuf>,
}

#[derive(Serialize)]
struct Check {
    topic: &'static str,
    status: Status,
    message: String,
    fix: Option<String>,
    #[serde(skip)]
    repairs: Vec<Repair>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Warning,
    Error,
}

impl Check {
    fn ok(topic: &'static str, message: String) -> Self {
        Self {
            topic,
            status: Status::Ok,
            message,
            fix: None,
            repairs: Vec::new(),
        }
    }

    fn warning(self, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Warning,
            fix: Some(fix.into()),
            ..self
        }
    }

    fn error(self, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Error,
            ..self.warning(fix)
        }
    }

    fn repaired_by(mut self, repairs: impl IntoIterator<Item = Repair>) -> Self {
        self.repairs.extend(repairs);
        self
    }
}

pub async fn doctor(global: &Global, args: DoctorArgs) -> Outcome {
    if let Some(folder) = &args.removed_settings {
        return secrets::print_removed(&setup::config(global)?, folder);
    }
    let tries_model = args.model.is_some();
    let flags = args.server.for_model(args.model.flatten());
    let config = setup::agent_config(global, &flags)?;
    // A store that cannot be read has a check of its own.
    let remembered = Config::remembered_model(&config.store()?).unwrap_or_default();
    let mut config = config.or_model(remembered.as_deref());
    setup::choose_nats(&mut config, args.nats.as_deref())?;
    let host = config.host(SkillSet::default())?;
    let support = host.sandbox_support().await;
    let mut checks = vec![sandbox(&config, support)];
    let state = unusable_state(&host);
    for (name, args, need) in INTERPRETERS.iter().filter(|_| state.is_none()) {
        checks.push(interpreter(&host, name, args, need).await);
    }
    let workers = host.workers().await.transpose();
    if let Some(workers) = &workers {
        for check in checks.iter_mut().filter(|it| it.status != Status::Ok) {
            check.status = Status::Warning;
            check.message += "\nThat matters only to a worker on this machine.";
        }
        checks.extend(pool(workers));
    }
    checks.extend(state);
    checks.extend(skill_folders(&config).await);
    // A config or a store that cannot be used is reported above.
    checks.extend(unready_skills(&config).await.unwrap_or_default());
    checks.extend(anythingllm(&config, global));
    checks.extend(misplaced_grants(&config).await);
    checks.extend(secrets::check(&config, args.forget_lost_values).await);
    let settings = model(&config);
    let is_usable = settings.status != Status::Error;
    checks.push(settings);
    if tries_model && is_usable {
        checks.push(match try_model(&config).await {
            Verdict::Works(seen) => Check::ok("model", seen),
            Verdict::Doubtful(seen, fix) => Check::ok("model", seen).warning(fix),
            Verdict::Fails(seen, fix) => Check::ok("model", seen).error(fix),
        });
    }

    if global.json {
        let workers = workers.map(Result::unwrap_or_default);
        terminal::print_json(&json!({"sandbox": support, "workers": workers, "checks": checks}))?;
    } else {
        checks.iter().try_for_each(print)?;
    }
    let is_well = checks.iter().all(|check| check.status != Status::Error);
    if !args.fix {
        if !global.json && checks.iter().any(|it| !it.repairs.is_empty()) {
            terminal::tell("note: with --fix, doctor offers to make the changes that it can.");
        }
        return status(is_well);
    }
    match repair::offer(global, &checks).await? {
        Repaired::Nothing => status(is_well),
        repaired => {
            // A new process, since AppArmor gives a program its profile when it starts.
            let mut again = repair::own_command(global)?;
            again
                .arg("doctor")
                .args(args.nats.map(|url| format!("--nats={url}")));
            terminal::print_line(
                "
Now:",
            )?;
            status(again.status()?.success() && matches!(repaired, Repaired::All))
        }
    }
}

fn print(check: &Check) -> std::io::Result<()> {
    let status = match check.status {
        Status::Ok => "ok",
        Status::Warning => "warning",
        Status::Error => "error",
    };
    let fix = check.fix.iter().map(|fix| format!("\nfix: {fix}"));
    let text = check.message.clone() + &fix.collect::<String>();
    let indented = text.replace('\n', &format!("\n{:18}", ""));
    terminal::print_line(&format!("{status:9}{:9}{indented}", check.topic))
}

fn pool(workers: &Result<Vec<WorkerStatus>, HostError>) -> Vec<Check> {
    let check = |message| Check::ok("worker", message);
    let workers = match workers {
        Ok(workers) => workers,
        Err(error) => {
            return vec![
                check(error.to_string()).error("Correct --nats, or [nats] in the config file."),
            ];
        }
    };
    let mut checks: Vec<_> = workers.iter().map(|it| check(describe(it))).collect();
    if workers.iter().all(|worker| worker.draining) {
        checks.push(
            check("None takes calls.".into()).error("Start one: skillhost worker --nats URL"),
        );
    }
    checks
}

fn model(config: &Config) -> Check {
    let check = |message| Check::ok("model", message);
    let describe = |name: &str| match name.starts_with("local:") {
        true => (config.chat_model())
            .map(|_| format!("{name} runs in this process, and is fetched or read at first use.")),
        false => Ok(config.provider()?.check()?),
    };
    match config.model_name().and_then(describe) {
        Ok(description) if config.model.is_none() => check(format!(
            "None is chosen, so {description} It is small, and can only call one skill; for a \
             stronger one, start `skillhost chat`, set `model` in the config file or pass --model."
        )),
        Ok(description) => check(description),
        Err(ConfigError::NoModel) => {
            check("None is chosen; only prompts need one, in `run`, `chat` and `serve`.".into())
                .warning(
                    "Set `model = \"PROVIDER:NAME\"` in the config file, or pass them --model.",
                )
        }
        Err(error) => check(error.to_string())
            .error("Export the key, or correct `model` and `base_url` in the config file."),
    }
}
