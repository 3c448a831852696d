//! `connect`: sets up another agent to use our skills, or undoes that.

mod clients;
mod launch;
mod made;
mod plan;
mod pointers;
mod settings;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use serde_json::json;

pub use clients::Client;
use clients::SERVER;
pub use launch::Launch;
use plan::{Choices, Plan};
use settings::Settings;

use crate::args::{CodeFlags, Global};
use crate::config_file::{Format, Refusal};
use crate::exit::{Outcome, WrongUse};
use crate::setup::Setup;
use crate::terminal::{self, Tty};

#[derive(Args)]
pub struct ConnectArgs {
    /// The agent [default: offer those that are found]
    client: Option<Client>,
    /// Undo it
    #[arg(long, conflicts_with_all = ["trust", "confine_scripts", "no_pointers"])]
    remove: bool,
    /// Show the changes, and make none
    #[arg(long)]
    dry_run: bool,
    /// Let the agent call skillhost's tools without a question of its own, as `codex exec` needs
    #[arg(long)]
    trust: bool,
    /// Add a hook that confines the scripts of the skills in the agent's own folders
    #[arg(long)]
    confine_scripts: bool,
    /// Put no pointers to your skills among the agent's own
    #[arg(long)]
    no_pointers: bool,
    #[command(flatten)]
    code: CodeFlags,
}

pub async fn connect(global: &Global, args: ConnectArgs) -> Outcome {
    let advise = |error: anyhow::Error| match error.is::<Refusal>() {
        true => anyhow!("{error} To edit it yourself, see `skillhost mcp --print-config`."),
        false => error,
    };
    change_clients(global, args).await.map_err(advise)
}

async fn change_clients(global: &Global, args: ConnectArgs) -> Outcome {
    let tty = Tty::open().filter(|_| !args.dry_run);
    let found = found(args.remove)?;
    let clients = match args.client {
        Some(client) => vec![check_options(client, &args)?],
        None => choose(&found, &args, tty.as_ref()).await?,
    };
    let mut reports = Vec::new();
    for client in clients {
        let plan = match args.remove {
            true => Plan::removal(client)?,
            false => {
                let choices = choices(client, &args, tty.as_ref()).await?;
                Plan::connection(client, global, &args.code, choices).await?
            }
        };
        if !args.dry_run {
            plan.carry_out()?;
        }
        match global.json {
            true => reports.push(plan.json()),
            false => plan.show(args.dry_run)?,
        }
    }
    if global.json {
        let found: Vec<_> = found.iter().map(Client::to_string).collect();
        terminal::print_json(&json!({"found": found, "clients": reports}))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// `mcp --print-config`.
pub async fn print_entry(global: &Global, flags: &CodeFlags, client: Client) -> Outcome {
    // What would stop the server is easier to see here than in a client's log.
    let setup = Setup::for_code(global, flags).await?;
    setup.mention_faults();
    let skills = launch::fixed_skill_folders(global, &setup.config)?;
    let mut entry = json!({});
    settings::fill_entry(
        &mut entry,
        client,
        &Launch::new(client, global, flags, &skills)?,
    );
    let format = Format::of(&client.places()?.servers);
    terminal::print(&format.write(&json!({client.servers_key(): {SERVER: entry}}))?)?;
    let place = client.place_in_words();
    terminal::tell(&format!("Add this to {place}. Then restart the client."));
    launch::unnamed_secrets(flags).for_each(|note| terminal::tell(&format!("note: {note}")));
    Ok(ExitCode::SUCCESS)
}

/// The clients that are installed, or only those that are connected.
fn found(only_connected: bool) -> Result<Vec<Client>> {
    let mut found = Vec::new();
    for &client in Client::value_variants() {
        let places = client.places()?;
        let is_on_path = || {
            client
                .terminal_program()
                .is_some_and(|it| which::which(it).is_ok())
        };
        let is_found = match only_connected {
            true => Settings::open(client, &places).is_ok_and(|it| it.is_connected()),
            false => places.folder.is_dir() || places.servers.exists() || is_on_path(),
        };
        found.extend(is_found.then_some(client));
    }
    Ok(found)
}

async fn choose(found: &[Client], args: &ConnectArgs, tty: Option<&Tty>) -> Result<Vec<Client>> {
    let (verb, flag, none) = match args.remove {
        true => ("Disconnect", " --remove", "No agent is connected."),
        false => (
            "Connect",
            "",
            "No agent was found. `skillhost connect --help` lists those that you can name.",
        ),
    };
    if found.is_empty() {
        terminal::tell(none);
    }
    let mut chosen = Vec::new();
    for &client in found {
        match tty {
            _ if args.dry_run => chosen.push(client),
            Some(tty) => chosen.extend(
                tty.agrees(&format!("{verb} {client}?"))
                    .await?
                    .then_some(client),
            ),
            None => terminal::tell(&format!(
                "Found {client}. Run `skillhost connect {client}{flag}`."
            )),
        }
    }
    Ok(chosen)
}

fn check_options(client: Client, args: &ConnectArgs) -> Result<Client, WrongUse> {
    let lacks = |flag: &str| {
        Err(WrongUse(format!(
            "{flag} is for claude-code, codex and gemini, not for {client}."
        )))
    };
    if args.trust && client.trust().is_none() {
        return lacks("--trust");
    }
    if args.confine_scripts && client.events().is_none() {
        return lacks("--confine-scripts");
    }
    Ok(client)
}

/// An earlier yes holds. A person is asked about the rest when the client is first connected.
async fn choices(client: Client, args: &ConnectArgs, tty: Option<&Tty>) -> Result<Choices> {
    let before = Settings::open(client, &client.places()?)?;
    let mut choices = Choices {
        trust: args.trust || before.is_trusted(),
        confine_scripts: args.confine_scripts || before.confines_scripts(),
        pointers: !args.no_pointers,
    };
    let Some(tty) = tty.filter(|_| !before.is_connected()) else {
        return Ok(choices);
    };
    if client.trust().is_some() && !choices.trust {
        let question = format!(
            "\n{client} asks you before it calls a tool that runs skill code, and refuses where it cannot ask.\n\
             skillhost confines that code, and has its own questions for anything more.\n\
             Let {client} call skillhost's tools without asking?"
        );
        choices.trust = tty.agrees(&question).await?;
    }
    if client.events().is_some() && !choices.confine_scripts {
        let question = format!(
            "\n{client} runs the scripts of the skills in its own folders by itself. A hook can have them run\n\
             confined by skillhost, with the project's folder and that skill's keys and grants.\n{}\nAdd the hook?",
            plan::HOOK_LIMITS
        );
        choices.confine_scripts = tty.agrees(&question).await?;
    }
    Ok(choices)
}
