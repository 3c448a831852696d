use std::io;
use std::sync::Arc;

use crate::{Command, Process, SandboxOptions, Support, platform};

/// Starts confined processes. Cloning is cheap, and nothing is started before its first use.
#[derive(Clone)]
pub struct Sandbox(Arc<platform::Backend>);

impl Sandbox {
    /// Whether a process's [`Denials`](crate::Denials) tell what its guards refused.
    pub const REPORTS_DENIALS: bool = cfg!(target_os = "linux");

    /// A sandbox with these options.
    pub fn new(options: SandboxOptions) -> Self {
        Self(Arc::new(platform::Backend::new(options)))
    }

    /// What this machine enforces. The kernel is probed once.
    pub async fn support(&self) -> &Support {
        self.0.support().await
    }

    /// Starts a process. Without a sandbox, only an unconfined command starts.
    pub async fn spawn(&self, command: &Command) -> io::Result<Process> {
        if command.unconfined {
            return platform::unconfined::spawn(command);
        }
        self.0.spawn(command).await
    }
}
