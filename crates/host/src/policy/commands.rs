//! Runs the user's commands that print a secret, such as `gh auth token`.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use skillhost_exec::text::{one_line, shorten};
use skillhost_system::programs::shell;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::lock::lock;

/// How long a value is used again, so that a password manager does not ask at every call.
const FRESH: Duration = Duration::from_secs(300);
const PATIENCE: Duration = Duration::from_secs(60);
const MOST_BYTES: u64 = 64 * 1024;

/// What each scope's commands last printed. It is kept only in memory.
#[derive(Default)]
pub(crate) struct Printed {
    values: Mutex<HashMap<(String, String), (Instant, String)>>,
    /// Calls that overlap must not each have the user unlock a vault.
    turn: tokio::sync::Mutex<()>,
}

impl Printed {
    /// The error says what went wrong, without what the command printed on stdout.
    pub async fn get(&self, scope: &str, command: &str) -> Result<String, String> {
        let key = (scope.to_owned(), command.to_owned());
        let fresh = || {
            let known = lock(&self.values).get(&key).cloned();
            known.filter(|(at, _)| at.elapsed() < FRESH).map(|it| it.1)
        };
        if let Some(value) = fresh() {
            return Ok(value);
        }
        let _turn = self.turn.lock().await;
        if let Some(value) = fresh() {
            return Ok(value);
        }
        let late = |_| format!("it took over {} s", PATIENCE.as_secs());
        let value = tokio::time::timeout(PATIENCE, run(command)).await;
        let value = value.map_err(late)?.map_err(|error| error.to_string())?;
        lock(&self.values).insert(key, (Instant::now(), value.clone()));
        Ok(value)
    }

    pub fn of_scope(&self, scope: &str) -> Vec<String> {
        let values = lock(&self.values);
        let own = values.iter().filter(|((of, _), _)| of == scope);
        own.map(|(_, (_, value))| value.clone()).collect()
    }
}

async fn run(command: &str) -> std::io::Result<String> {
    let failure = std::io::Error::other::<String>;
    let home = std::env::home_dir().filter(|home| home.is_dir());
    let mut child = Command::from(shell(command))
        // The current folder is not trusted, and tools read their configuration from there.
        .current_dir(home.unwrap_or("/".into()))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let (value, errors) = tokio::try_join!(read(child.stdout.take()), read(child.stderr.take()))?;
    if value.len() as u64 > MOST_BYTES {
        return Err(failure(format!("it printed over {MOST_BYTES} bytes")));
    }
    let status = child.wait().await?;
    if !status.success() {
        let errors = one_line(&String::from_utf8_lossy(&errors));
        let why = format!("it ended with {status}. {}", shorten(&errors, 500));
        return Err(failure(why.trim_end().into()));
    }
    let value = String::from_utf8(value)
        .ok()
        .filter(|it| !it.contains('\0'));
    let value = value.ok_or_else(|| failure("what it printed is not text".into()))?;
    match value.trim() {
        "" => Err(failure("it printed nothing".into())),
        lines if lines.contains('\n') => Ok(value),
        line => Ok(line.into()),
    }
}

async fn read(stream: Option<impl AsyncReadExt + Unpin>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        stream.take(MOST_BYTES + 1).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}
