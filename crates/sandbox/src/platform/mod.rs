//! The seam between systems: each has a `Backend` with `new`, `support` and `spawn`.

#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod linux;
// All of it but the confining can be tested on any Unix.
#[cfg(any(target_os = "macos", all(unix, test)))]
mod seatbelt;
pub mod unconfined;

use std::time::Duration;

cfg_select! {
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")) => {
        pub use linux::Backend;
    }
    target_os = "macos" => {
        pub use seatbelt::Backend;
    }
    _ => {
        mod unsupported;
        pub use unsupported::Backend;
    }
}

/// How long what a program leaves running may take to end by itself, before it counts as left over.
const GRACE: Duration = Duration::from_millis(100);

/// Text that nobody can guess.
#[cfg(any(not(target_os = "linux"), test))]
fn random_word() -> std::io::Result<String> {
    let half = || getrandom::u64().map_err(|error| std::io::Error::other(error.to_string()));
    Ok(format!("{:016x}{:016x}", half()?, half()?))
}
