//! Runs one confined process, and proxies its network.
//!
//! A [`Command`] says what to run and what it may use, and [`Sandbox::spawn`] gives a [`Process`].
//! Each connection that the process tries to make arrives as an [`Attempt`], to be allowed or
//! refused. Dropping the process ends it together with the programs that it started.

// Linux's back end uses parts that no other needs.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod command;
mod guards;
mod loopback;
mod platform;
mod process;
mod proxy;
mod sandbox;
mod support;

pub use command::{Access, Command, Resource, Resources};
pub use guards::{Guards, Protection};
pub use loopback::{Loopback, Servers};
pub use process::{Channel, Denial, Denials, Exit, Input, Output, Process, Running};
#[cfg(fuzzing)]
pub use proxy::fuzz;
pub use proxy::{Attempt, InvalidRule, NetRule, PrivateAddress, Stream, Target};
pub use sandbox::Sandbox;
pub use support::{Level, SandboxOptions, Support};
