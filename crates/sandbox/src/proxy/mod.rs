//! The only way out of a sandbox: an HTTP proxy that asks before it connects.
//!
//! `serve` turns each request into an [`Attempt`]. Allowing it picks a `Route`, which `connect`
//! follows.

mod address;
mod attempt;
mod connect;
mod forward;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod login;
mod requests;
mod route;
mod rule;
mod serve;
mod target;
#[cfg(test)]
mod tests;

pub use attempt::{Attempt, PrivateAddress};
pub use connect::Stream;
#[cfg(any(not(target_os = "linux"), test))]
pub(crate) use login::Login;
pub use rule::{InvalidRule, NetRule};
pub(crate) use serve::{open, serve};
pub use target::Target;

/// What tells programs the proxy's address.
pub(crate) const VARIABLES: [&str; 6] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
];
/// Open at once, for one process. Each costs the host two descriptors, so further ones are closed.
pub(crate) const CONNECTIONS: usize = 256;
