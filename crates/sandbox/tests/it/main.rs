//! Tries each guard of `docs/security.md` with real processes, beside a control that succeeds.
//!
//! Every target is a file, process, socket or terminal that the test made.
#![cfg(unix)]
#![cfg_attr(target_os = "macos", allow(dead_code, unused_imports))]

mod files;
#[cfg(target_os = "linux")]
mod floods;
mod guard;
mod guarded;
#[cfg(target_os = "linux")]
mod host;
mod lifetime;
#[cfg(target_os = "linux")]
mod loopback;
#[cfg(target_os = "linux")]
mod machine;
mod network;
mod processes;
#[cfg(target_os = "linux")]
mod programs;
#[cfg(target_os = "linux")]
mod scratch;
#[cfg(target_os = "macos")]
mod seatbelt;
mod setting;
#[cfg(target_os = "linux")]
mod users;
mod world;
