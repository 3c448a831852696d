//! Chooses the level, and says why.

use std::{fs, io};

use super::sys;
use crate::{Level, SandboxOptions, Support};

/// The first Landlock version that can keep a program from Unix sockets in folders it may read.
pub const UNIX_SOCKETS_ABI: u32 = 9;

const REDUCED_GAPS: [&str; 3] = [
    "Skill code can tell whether a path or a process exists, and see a file's size, owner and times, and the machine's mounts, network interfaces and connections.",
    "Skill code cannot use UDP, even on its own localhost, and in a default Docker container it cannot watch files.",
    "Processes and /dev/shm are bounded only by a watchdog, so a flood can pass the limit briefly.",
];

pub async fn find<F: Future<Output = io::Result<()>>>(
    options: SandboxOptions,
    probe: impl Fn(super::Level) -> F,
) -> Support {
    if options.level == Some(Level::Seatbelt) {
        return Support {
            reason: "Seatbelt exists only on macOS.".into(),
            ..Support::default()
        };
    }
    let abi = sys::landlock_abi().min(options.landlock_abi.unwrap_or(u32::MAX));
    if abi == 0 {
        return Support {
            reason: "Landlock is not available.".into(),
            fix: Some("Use Linux 5.13 or later with `landlock` in its lsm= boot option, and a container runtime that permits it (Docker 23 or later).".into()),
            ..Support::default()
        };
    }
    let mut support = Support {
        landlock_abi: Some(abi),
        reason: "The configuration asks for the reduced level.".into(),
        ..Support::default()
    };
    if options.level != Some(Level::Reduced) {
        match probe(super::Level::Full).await {
            Ok(()) => {
                support.level = Some(Level::Full);
                support.reason = "Namespaces, Landlock and seccomp all work.".into();
                return support;
            }
            Err(error) => support.reason = format!("The full level is not available ({error})."),
        }
        let apparmor = fs::read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
        support.needs_apparmor_profile = apparmor.is_ok_and(|value| value.starts_with(b"1"));
        support.fix = Some(namespace_fix(support.needs_apparmor_profile).into());
        if options.level == Some(Level::Full) {
            return support;
        }
    }
    if let Err(error) = probe(super::Level::Reduced).await {
        support.reason = format!("No sandbox can be started ({error}).");
        support.fix = None;
        return support;
    }
    support.level = Some(Level::Reduced);
    support.gaps = REDUCED_GAPS.map(String::from).into();
    support
}

fn namespace_fix(needs_apparmor_profile: bool) -> &'static str {
    if needs_apparmor_profile {
        "Give this program an AppArmor profile with `userns,`, as `skillhost doctor --fix` does; docs/security.md has one."
    } else {
        "Allow user namespaces: set the sysctl user.max_user_namespaces above 0, or see docs/security.md for containers."
    }
}
