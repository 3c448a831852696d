//! Learns from the system which paths have changed, so that the others need no second look.

#[cfg_attr(target_os = "linux", path = "inotify.rs")]
#[cfg_attr(not(target_os = "linux"), path = "none.rs")]
mod system;

pub use system::Watch;
