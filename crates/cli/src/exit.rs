//! How the program ends.

use std::process::ExitCode;
use std::{fmt, io};

use skillhost::session::{Ended, Underway};
use skillhost::{ConfigError, HostError};
use skillhost_install::InstallError;
use skillhost_server::ServerError;

use crate::terminal;

pub type Outcome = anyhow::Result<ExitCode>;

/// What shells report for a program that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

/// The command cannot work as it was typed.
#[derive(Debug)]
pub struct WrongUse(pub String);

impl fmt::Display for WrongUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WrongUse {}

pub fn status(ok: bool) -> Outcome {
    Ok(if ok {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// An agent takes status 2 from its hook for an order to block the prompt or command, so there
/// every error gives 1.
pub fn in_hook(error: anyhow::Error) -> anyhow::Error {
    anyhow::anyhow!("{error}")
}

pub fn conclude(outcome: Outcome) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        match error.downcast_ref().map(io::Error::kind) {
            Some(io::ErrorKind::BrokenPipe) => return ExitCode::SUCCESS,
            // Ctrl-C at a hidden prompt, where its signal is ignored.
            Some(io::ErrorKind::Interrupted) => return INTERRUPTED.into(),
            _ => {}
        }
        terminal::tell(&format!("error: {error}"));
        let wrong_use = error.is::<WrongUse>()
            || error.is::<skillhost::internal::InvalidGrant>()
            || matches!(error.downcast_ref(), Some(InstallError::Invalid(_)))
            || matches!(error.downcast_ref(), Some(ServerError::Invalid(_)))
            || matches!(error.downcast_ref(), Some(HostError::InvalidGrant { .. }))
            || matches!(
                error.downcast_ref(),
                Some(ConfigError::Invalid { .. } | ConfigError::NoModel | ConfigError::Model(_))
            );
        ExitCode::from(if wrong_use { 2 } else { 1 })
    })
}

/// Ends at the next Ctrl-C.
pub async fn interrupt() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

/// Carries out a run, which Ctrl-C stops.
pub async fn until_interrupted(run: Underway) -> Ended {
    let (live, mut run) = (run.live(), run.into_future());
    tokio::select! {
        biased;
        () = interrupt() => live.cancel(),
        ended = &mut run => return ended,
    }
    run.await
}
