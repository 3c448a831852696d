//! Asks a person at the terminal.

use std::{env, io};

use skillhost_system::Terminal;

/// What coding agents set for the commands that they run.
const AGENT_MARKS: [&str; 13] = [
    "AI_AGENT",
    "AUGMENT_AGENT",
    "CLAUDECODE",
    "CLINE_ACTIVE",
    "CODEX_CI",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_THREAD_ID",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "GOOSE_TERMINAL",
    "OPENCODE",
    "QWEN_CODE",
];

/// The variable that shows that an agent started this command.
pub fn agent_mark() -> Option<&'static str> {
    AGENT_MARKS.into_iter().find(|name| is_set(name))
}

fn is_set(name: &str) -> bool {
    env::var_os(name).is_some_and(|value| !["", "0", "false"].iter().any(|no| value == *no))
}

pub struct Tty(Terminal);

impl Tty {
    /// `None` under an agent, which could type the answers into a terminal that it gave us.
    pub fn open() -> Option<Self> {
        // Some CI systems have a controlling terminal too, which nobody watches.
        let controlling = || Terminal::controlling().filter(|_| !is_set("CI"));
        match agent_mark() {
            Some(_) => None,
            None => Terminal::of_streams().or_else(controlling).map(Self),
        }
    }

    pub fn write(&self, text: &str) -> io::Result<()> {
        self.0.write(&super::printable(text))
    }

    /// Shows `prompt` and reads a line; `None` at Ctrl-D. What was typed before is no answer to it.
    pub async fn read_line(&self, prompt: &str) -> io::Result<Option<String>> {
        self.0.discard_input()?;
        self.write(prompt)?;
        self.0.read_line().await
    }

    pub async fn agrees(&self, question: &str) -> io::Result<bool> {
        let answer = self.read_line(&format!("{question} [y]es, [n]o: ")).await?;
        Ok(answer.is_some_and(|it| matches!(&*it.trim().to_lowercase(), "y" | "yes")))
    }

    /// Reads a line, or all the lines of a pasted PEM key.
    pub async fn read_value(&self, prompt: &str, hidden: bool) -> io::Result<String> {
        let _echo = hidden.then(|| self.0.hide_input()).transpose()?;
        let mut value = self.read_line(prompt).await?.unwrap_or_default();
        if !value.starts_with("-----BEGIN ") {
            return Ok(value.trim_end_matches(['\r', '\n']).into());
        }
        while !value.contains("-----END ") {
            value += &self
                .0
                .read_line()
                .await?
                .ok_or(io::ErrorKind::UnexpectedEof)?;
        }
        Ok(value)
    }
}
