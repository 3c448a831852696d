//! `worker`: runs skill code for the hosts on a NATS server.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Args;
use skillhost::internal::WorkerStatus;
use skillhost_system::process::stop_signal;
use tokio::sync::oneshot;

use crate::args::{Global, GrantFlags};
use crate::exit::{self, Outcome, WrongUse};
use crate::{setup, terminal};

const CEILING: &str = "Ceiling: the most that a host can grant a skill here";

#[derive(Args)]
pub struct WorkerArgs {
    /// The NATS server [default: `url` under [nats] in the config file]
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// Its name, which also picks its data folder [default: this machine's, and a number]
    #[arg(long)]
    name: Option<String>,
    /// Calls at once [default: 8]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroUsize>,
    #[command(flatten, next_help_heading = CEILING)]
    ceiling: GrantFlags,
}

pub async fn worker(global: &Global, args: WorkerArgs) -> Outcome {
    let mut config = setup::config(global)?;
    setup::choose_nats(&mut config, args.nats.as_deref())?;
    if config.nats.url.is_none() {
        let why =
            "no NATS server is named; pass --nats URL, or set `url` under [nats] in config.toml";
        return Err(WrongUse(why.into()).into());
    }
    if config.read_only {
        return Err(WrongUse("a worker runs skill code, so it cannot be read-only".into()).into());
    }
    args.ceiling.check(true)?;
    setup::add_grants(&mut config, &args.ceiling);
    config.worker.name = args.name.or(config.worker.name);
    config.worker.concurrency = args.concurrency.unwrap_or(config.worker.concurrency);

    let worker = config.worker().await?;
    let first_signal = stop_signal()?;
    match global.json {
        true => terminal::print_json(&serde_json::json!(worker.status()))?,
        false => terminal::tell(&format!("Ready. {}", describe(&worker.status()))),
    }
    let (drain, draining) = oneshot::channel();
    let signals = async {
        first_signal.await;
        let second_signal = stop_signal()?;
        terminal::tell("Finishing the calls that have started. Another signal ends them now.");
        let _ = drain.send(());
        second_signal.await;
        Ok(ExitCode::from(exit::INTERRUPTED))
    };
    tokio::select! {
        () = worker.serve(async { drop(draining.await) }, terminal::tell) => Ok(ExitCode::SUCCESS),
        interrupted = signals => interrupted,
    }
}

pub fn describe(worker: &WorkerStatus) -> String {
    let sandbox = worker
        .sandbox
        .map_or("no".into(), |level| level.to_string());
    let grants: Vec<_> = worker.ceiling.iter().map(ToString::to_string).collect();
    format!(
        "{} ({}{}): {} of {} calls running, {} finished, {sandbox} sandbox. Ceiling: {}",
        worker.name,
        worker.version,
        if worker.draining { ", draining" } else { "" },
        worker.running,
        worker.concurrency,
        worker.finished,
        if grants.is_empty() {
            "no grants".into()
        } else {
            grants.join(" ")
        },
    )
}
