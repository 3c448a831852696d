//! `deps`: install a skill's Python and npm packages.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};
use skillhost::internal::PlannedPackage;
use skillhost::{Host, NetRule, SkillId};

use crate::args::{CodeFlags, Global};
use crate::exit::{self, Outcome, WrongUse, status};
use crate::setup::Setup;
use crate::terminal::{self, Tty};

#[derive(Args)]
pub struct DepsArgs {
    /// The skill's id or folder
    #[arg(default_value = ".")]
    skill: String,
    /// Do it for every enabled skill that needs packages and does not have them
    #[arg(long, conflicts_with_all = ["skill", "add", "remove"])]
    all: bool,
    /// Install this too, now and later, such as pypdf, pip:pypdf>=5 or npm:axios@1; repeatable
    #[arg(long, value_name = "PACKAGE")]
    add: Vec<String>,
    /// Leave this out, now and later; repeatable
    #[arg(long, value_name = "PACKAGE")]
    remove: Vec<String>,
    /// Install the proposed packages without asking
    #[arg(long, short)]
    yes: bool,
    /// Show the lists, and install nothing
    #[arg(long)]
    dry_run: bool,
    /// Let the installers reach a host beside your registries; repeatable
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_net: Vec<NetRule>,
    /// Run the installers outside the sandbox, with all your rights
    #[arg(long)]
    no_sandbox: bool,
    /// Only save your choices, for the workers at this NATS server to install
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
}

pub async fn deps(global: &Global, args: DepsArgs) -> Outcome {
    let mut flags = CodeFlags {
        nats: args.nats.clone(),
        ..CodeFlags::default()
    };
    flags.grants.no_sandbox = args.no_sandbox;
    let mut setup = Setup::for_code(global, &flags).await?;
    let work = async {
        if !args.all {
            let skill = setup.find_or_load(&args.skill).await?;
            let report = install(global, &setup, skill.id(), &args).await?;
            return conclude(global, report);
        }
        let mut reports = Vec::new();
        for skill in setup.host.enabled_skills(Host::DEFAULT_SCOPE)? {
            let plan = setup.host.plan_packages(skill.id().as_str()).await;
            if plan.is_ok_and(|plan| plan.is_installed() && plan.proposed().is_empty()) {
                continue;
            }
            // One skill's failure does not stop the others.
            let report = install(global, &setup, skill.id(), &args).await;
            reports.push(report.unwrap_or_else(|error| {
                terminal::tell(&format!("error: {}: {error}", skill.id()));
                json!({"id": skill.id(), "ok": false, "error": error.to_string()})
            }));
        }
        if reports.is_empty() && !global.json {
            terminal::print_line("Every skill has the packages that it needs.")?;
        }
        let ok = reports.iter().all(|report| report["ok"] == true);
        conclude(global, json!({"ok": ok, "skills": reports}))
    };
    tokio::select! {
        biased;
        () = exit::interrupt() => Ok(ExitCode::from(exit::INTERRUPTED)),
        outcome = work => outcome,
    }
}

fn conclude(global: &Global, report: Value) -> Outcome {
    if global.json {
        terminal::print_json(&report)?;
    }
    status(report["ok"] == true)
}

/// Says what it did, unless that is wanted as JSON, which it returns.
async fn install(global: &Global, setup: &Setup, id: &SkillId, args: &DepsArgs) -> Result<Value> {
    let mut plan = setup.host.plan_packages(id.as_str()).await?;
    (args.add.iter().try_for_each(|it| plan.add(it)))
        .and_then(|()| args.remove.iter().try_for_each(|it| plan.remove(it)))
        .map_err(|error| WrongUse(error.to_string()))?;
    for rule in &args.allow_net {
        plan.allow_net(rule.clone());
    }

    if !args.dry_run && !plan.proposed().is_empty() {
        terminal::tell(&format!(
            "{id} appears to need these. Anyone can publish under a guessed name, so check them:\n{}",
            table(&plan.proposed())
        ));
        if args.yes || agrees().await? {
            plan.confirm();
        } else {
            terminal::tell(
                "note: those are not installed. Pass --yes to confirm them, with --remove PACKAGE for any that is wrong.",
            );
        }
    }
    let (packages, proposed) = (plan.packages(), plan.proposed());
    let has_work = !packages.is_empty() || !args.remove.is_empty();
    let installs = has_work && !args.dry_run;
    if installs {
        let (conversation, reporter) = (setup.conversation()?, setup.reporter.clone());
        (conversation.install_packages(&plan, move |event| reporter.show(&event))).await?;
        super::choose::note(&setup.config, &plan.as_change());
    }

    let ok = installs || args.dry_run || proposed.is_empty();
    let for_workers = setup.host.uses_workers();
    let installs = installs && !for_workers;
    let mut missing = plan.missing_programs();
    missing.retain(|_| !for_workers);
    let report = json!({
        "id": id, "ok": ok, "installed": installs, "packages": packages, "proposed": proposed,
        "removed": plan.removed(), "missing_programs": missing,
    });
    if global.json {
        return Ok(report);
    }
    if !packages.is_empty() {
        let verb = match installs {
            true => "Installed",
            false if for_workers && !args.dry_run => "Workers will install",
            false => "To install",
        };
        terminal::print_line(&format!("{verb} for {id}:\n{}", table(&packages)))?;
    } else if proposed.is_empty() {
        terminal::print_line(&format!("{id} has no packages to install."))?;
    }
    if args.dry_run && !proposed.is_empty() {
        terminal::print_line(&format!("Proposed for {id}:\n{}", table(&proposed)))?;
    }
    if !plan.removed().is_empty() {
        let names: Vec<_> = plan.removed().iter().map(ToString::to_string).collect();
        terminal::print_line(&format!("Left out: {}", names.join(", ")))?;
    }
    if !missing.is_empty() {
        terminal::print_line(&format!(
            "Missing programs, for your system's package manager: {}",
            missing.join(", ")
        ))?;
    }
    Ok(report)
}

/// Without a terminal, nobody does.
async fn agrees() -> std::io::Result<bool> {
    match Tty::open() {
        Some(tty) => tty.agrees("Install them?").await,
        None => Ok(false),
    }
}

fn table(packages: &[PlannedPackage]) -> String {
    let name = |it: &PlannedPackage| terminal::brief(&it.package.to_string(), 60);
    let width = packages.iter().map(|it| name(it).len()).max().unwrap_or(0);
    let row = |it: &PlannedPackage| format!("  {:width$}  {}", name(it), it.source);
    packages.iter().map(row).collect::<Vec<_>>().join("\n")
}
