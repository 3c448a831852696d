//! The terminal that a person sits at, with reads that can be abandoned.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::Terminal;
