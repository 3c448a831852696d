use std::io;

use crate::{Command, Process, SandboxOptions, Support};

pub struct Backend(Support);

impl Backend {
    pub fn new(_: SandboxOptions) -> Self {
        let (reason, fix) = match cfg!(windows) {
            true => ("Windows has no sandbox that skillhost can use.", "Run skillhost in WSL 2, which `wsl --install` sets up."),
            false => ("skillhost confines code only on macOS, and on Linux for x86-64 and ARM64.", "Run skillhost in a Linux container or virtual machine."),
        };
        Self(Support {
            reason: reason.into(),
            fix: Some(fix.into()),
            ..Support::default()
        })
    }

    pub async fn support(&self) -> &Support {
        &self.0
    }

    pub async fn spawn(&self, _: &Command) -> io::Result<Process> {
        Err(io::Error::other(self.0.reason.clone()))
    }
}
