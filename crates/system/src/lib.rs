//! All that differs between Linux, macOS and Windows, apart from the sandbox's back ends.
//!
//! No other crate asks which system it runs on. Each item here means the same everywhere, and says
//! so where a system falls short of that.

pub mod files;
pub mod links;
pub mod modes;
pub mod paths;
pub mod process;
pub mod programs;
mod terminal;
mod watch;

pub use modes::Mode;
pub use paths::RealPath;
pub use terminal::Terminal;
pub use watch::Watch;
