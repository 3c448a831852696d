//! The levels and Landlock versions under which everything is tried.

use std::io::{Write, stderr};
use std::sync::Once;
use std::{env, fmt};

use skillhost_sandbox::{Command, Level, Sandbox, SandboxOptions};

/// This kernel's, and those of Linux 5.15, 6.1 and 6.8.
const LANDLOCK: [Option<u32>; 4] = [None, Some(1), Some(2), Some(4)];

pub struct Setting {
    pub level: Level,
    pub abi: u32,
    pub sandbox: Sandbox,
}

impl Setting {
    pub fn is_full(&self) -> bool {
        self.level == Level::Full
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with Landlock {}", self.level, self.abi)
    }
}

/// On a machine without the full level, checks how that is refused and leaves it out.
pub async fn settings() -> Vec<Setting> {
    if cfg!(target_os = "macos") {
        let sandbox = Sandbox::new(SandboxOptions::default());
        let (support, level) = (sandbox.support().await, Level::Seatbelt);
        assert_eq!(support.level, Some(level), "{}", support.reason);
        return vec![Setting {
            level,
            abi: 0,
            sandbox,
        }];
    }
    let mut settings = Vec::new();
    for level in [Level::Full, Level::Reduced] {
        for forced in LANDLOCK {
            let mut options = SandboxOptions::default();
            (options.level, options.landlock_abi) = (Some(level), forced);
            let sandbox = Sandbox::new(options);
            let support = sandbox.support().await;
            if level == Level::Full && support.level.is_none() {
                check_refusal(&sandbox).await;
                continue;
            }
            assert_eq!(support.level, Some(level), "{}", support.reason);
            let abi = support.landlock_abi.unwrap();
            assert!(forced.is_none_or(|forced| abi <= forced));
            settings.push(Setting {
                level,
                abi,
                sandbox,
            });
        }
    }
    settings
}

async fn check_refusal(sandbox: &Sandbox) {
    let support = sandbox.support().await;
    let reason = &support.reason;
    assert!(
        env::var_os("SKILLHOST_TEST_FULL").is_none(),
        "SKILLHOST_TEST_FULL is set. {reason}"
    );
    assert!(
        reason.starts_with("The full level is not available ("),
        "{reason}"
    );
    assert!(support.fix.is_some());
    let started = sandbox.spawn(&Command::new("/bin/sh", "/")).await;
    assert_eq!(&started.err().unwrap().to_string(), reason);
    static SAID: Once = Once::new();
    SAID.call_once(|| say(&format!("Only the reduced level is covered. {reason}")));
}

/// Unlike `eprintln!`, this shows when the test passes.
pub fn say(text: &str) {
    writeln!(stderr().lock(), "note: {text}").unwrap();
}

#[tokio::test]
async fn the_best_level_that_works_is_the_default() {
    let best = settings().await[0].level;
    let sandbox = Sandbox::new(SandboxOptions::default());
    let support = sandbox.support().await;
    assert_eq!(support.level, Some(best));
    assert_eq!(support.gaps.is_empty(), best == Level::Full);
}
