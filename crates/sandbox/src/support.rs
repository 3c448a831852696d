//! The levels of confinement, and which of them a machine has.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Which kernel features a [`Sandbox`](crate::Sandbox) uses. By default, all that work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SandboxOptions {
    /// Use this level or none.
    pub level: Option<Level>,
    /// Use no Landlock feature newer than this version, as on an older kernel.
    pub landlock_abi: Option<u32>,
}

/// How a process is confined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Level {
    /// Namespaces, Landlock and seccomp. Other files and processes are not visible.
    Full,
    /// Landlock and seccomp.
    Reduced,
    /// The sandbox of macOS.
    Seatbelt,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full => "full",
            Self::Reduced => "reduced",
            Self::Seatbelt => "seatbelt",
        })
    }
}

/// What a [`Sandbox`](crate::Sandbox) can do on this machine.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Support {
    /// `None` if nothing can be confined.
    pub level: Option<Level>,
    /// The Landlock version in use.
    pub landlock_abi: Option<u32>,
    /// Why this is the level, as a sentence.
    pub reason: String,
    /// What would give a better level, as a sentence.
    pub fix: Option<String>,
    /// Whether that is an AppArmor profile for this program.
    #[serde(skip)]
    pub needs_apparmor_profile: bool,
    /// What the full level enforces and this one does not, as sentences.
    pub gaps: Vec<String>,
}
