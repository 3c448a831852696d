//! The `skillhost` command: parse, wire, print.

mod args;
mod command_line;
mod commands;
mod config_file;
mod exit;
mod listen;
mod setup;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use command_line::{Cli, Command};
use commands::{agent, call, chat, choose, doctor, grants, inspect, install, mcp, search};
use exit::Outcome;

fn main() -> ExitCode {
    let ended = skillhost_system::process::with_usual_stack(start);
    ended.unwrap_or_else(|error| exit::conclude(Err(error.into())))
}

fn start() -> ExitCode {
    let cli = Cli::parse();
    terminal::start_log();
    if matches!(
        cli.command,
        Command::Run { .. } | Command::Chat { .. } | Command::Search(_)
    ) {
        terminal::end_with_reader();
    }
    let mut runtime = match cli.command {
        Command::Serve(_) | Command::Worker(_) => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = runtime.enable_all().build();
    exit::conclude(runtime.map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(run(cli));
        // Ends the processes that tasks own, without waiting for a read of stdin.
        runtime.shutdown_background();
        outcome
    }))
}

async fn run(Cli { global, command }: Cli) -> Outcome {
    match command {
        Command::List { all } => inspect::list(&global, all).await,
        Command::Check(args) => commands::check::check(&global, args).await,
        Command::New(args) => commands::new::new(&global, args),
        Command::Test(args) => commands::test::test(&global, args).await,
        Command::Eval(args) => commands::eval::eval(&global, args).await,
        Command::Show {
            skill,
            file,
            offset,
        } => inspect::show(&global, &skill, file, offset).await,
        Command::Catalog { prompt } => inspect::catalog(&global, prompt).await,
        Command::Search(args) => search::search(&global, args).await,
        Command::Examples { command } => commands::examples::examples(&global, command).await,
        Command::Call(args) => call::handler(&global, args).await,
        Command::Exec(args) => call::script(&global, args).await,
        Command::Run { prompt, agent } => agent::run(&global, &agent, prompt).await,
        Command::Chat { agent, resume } => chat::chat(&global, &agent, resume).await,
        Command::Shell(args) => commands::shell::shell(&global, args).await,
        Command::Connect(args) => commands::connect::connect(&global, args).await,
        Command::Suggest => commands::suggest::suggest(&global).await,
        Command::Mcp(args) => mcp::serve(&global, args).await,
        Command::Serve(args) => commands::serve::serve(&global, args).await,
        Command::User { command } => commands::user::user(&global, command).await,
        Command::Worker(args) => commands::worker::worker(&global, args).await,
        Command::Answer => commands::answer::answer(&global).await,
        Command::Runs(args) => commands::runs::runs(&global, args),
        Command::Schedule { command } => commands::schedule::schedule(&global, command).await,
        Command::Set(args) => commands::set::set(&global, args).await,
        Command::Enable { skills } => choose::switch(&global, &skills, true).await,
        Command::Disable { skills } => choose::switch(&global, &skills, false).await,
        Command::Allow(args) => grants::allow(&global, args).await,
        Command::Revoke { what, all } => grants::revoke(&global, what, all).await,
        Command::Audit(args) => commands::audit::audit(&global, args).await,
        Command::Install(command) => install::run(&global, command).await,
        Command::Deps(args) => commands::deps::deps(&global, args).await,
        Command::Doctor(args) => doctor::doctor(&global, args).await,
        Command::Completions { shell } => command_line::print_completions(shell),
    }
}
