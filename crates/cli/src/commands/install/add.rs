//! Plans `add`.

use anyhow::{Result, bail};
use clap::Args;
use skillhost_install::{Candidate, Imported, Installer, Plan, Shelf};

use super::{AskFlag, ChangeFlags, SourceArgs, choose};
use crate::args::Global;
use crate::exit::WrongUse;

#[derive(Args)]
pub struct AddArgs {
    #[command(flatten)]
    source: SourceArgs,
    /// Add every skill of the source
    #[arg(long, conflicts_with = "names")]
    all: bool,
    /// Install the skill under this id
    #[arg(long = "as", value_name = "ID", conflicts_with = "all")]
    id: Option<String>,
    /// Install into .agents/skills, where other agents run the code themselves, outside skillhost's sandbox
    #[arg(long)]
    shared: bool,
    #[command(flatten)]
    pub ask: AskFlag,
    #[command(flatten)]
    pub flags: ChangeFlags,
}

pub async fn plan(global: &Global, installer: &mut Installer, args: &AddArgs) -> Result<Plan> {
    let shelf = if args.shared {
        Shelf::Shared
    } else {
        Shelf::Private
    };
    let mut plan = Plan::new(args.flags.force);
    let one_id = || WrongUse("--as names one skill, and several were chosen".into());
    if let Some(imported) = args.source.imported()? {
        if args.id.is_some() {
            bail!(one_id());
        }
        for entry in imported {
            import(installer, &mut plan, entry, shelf).await;
        }
        return Ok(plan);
    }
    let offered = installer.fetch(args.source.parse()?, shelf).await?;
    let mut chosen = offered.chosen(&args.source.names)?;
    if chosen.is_empty() {
        let picked = choose::among(global, offered.candidates(), args.all).await?;
        let is_picked = |one: &&Candidate| picked.iter().any(|it| std::ptr::eq(*it, *one));
        chosen.extend(offered.candidates().iter().filter(is_picked));
    }
    let chosen = Candidate::with_ids(&chosen, args.id.as_deref()).ok_or_else(one_id)?;
    installer
        .plan_add(&mut plan, &offered, &chosen, shelf)
        .await;
    Ok(plan)
}

async fn import(installer: &mut Installer, plan: &mut Plan, entry: Imported, shelf: Shelf) {
    let offered = match async { installer.fetch(entry.source?, shelf).await }.await {
        Ok(offered) => offered,
        Err(error) => return entry.skills.iter().for_each(|name| plan.fail(name, &error)),
    };
    let mut chosen = Vec::new();
    for (name, found) in offered.named() {
        match found {
            Ok(candidate) => chosen.push((candidate, candidate.skill.id().to_string())),
            Err(error) => plan.fail(name, &error),
        }
    }
    installer.plan_add(plan, &offered, &chosen, shelf).await;
}
