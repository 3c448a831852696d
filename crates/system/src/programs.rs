//! What other programs are called, and where they are found.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::RealPath;

/// What parts the folders in a variable such as `PATH`.
pub const LIST_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

/// The folder with the programs of one of Python's virtual environments.
pub const VENV_PROGRAMS: &str = if cfg!(windows) { "Scripts" } else { "bin" };

/// What a program is called here. On Windows, `python3` mostly just opens the Microsoft Store.
pub fn name_here(name: &str) -> &str {
    match name {
        "python3" if cfg!(windows) => "python",
        _ => name,
    }
}

/// The folders in which to look for programs, given those on `PATH`.
pub fn search_folders(mut on_path: Vec<PathBuf>) -> Vec<PathBuf> {
    // Git for Windows keeps its `bash` off `PATH`, and the one that is on it starts WSL.
    let gits = (on_path.iter()).find(|it| cfg!(windows) && it.join("git.exe").is_file());
    let shells = gits.map(|folder| folder.with_file_name("bin"));
    if let Some(shells) = shells.filter(|folder| folder.join("bash.exe").is_file()) {
        on_path.insert(0, shells);
    }
    // Apple's `git` and `python3` in /usr/bin only look for the real ones, which takes seconds in a sandbox.
    if let Some(tools) = apple_tools()
        && let Some(at) = on_path.iter().position(|it| it == "/usr/bin")
    {
        on_path.insert(at, tools.join("usr/bin"));
    }
    on_path
}

/// The real folder of the developer tools that a Mac has chosen: Xcode's, or the command line's.
pub fn apple_tools() -> Option<PathBuf> {
    const CHOICES: [&str; 4] = [
        "/var/select/developer_dir",
        "/var/db/xcode_select_link",
        "/Applications/Xcode.app/Contents/Developer",
        "/Library/Developer/CommandLineTools",
    ];
    let mut choices = CHOICES.iter().filter(|_| cfg!(target_os = "macos"));
    choices.find_map(|it| Path::new(it).real().ok())
}

/// Runs a line that the user wrote for the system's shell.
pub fn shell(line: &str) -> Command {
    cfg_select! {
        unix => {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", line]);
            command
        }
        windows => {
            use std::os::windows::process::CommandExt;
            let mut command = Command::new("cmd.exe");
            command.raw_arg(format!("/d /s /c \"{line}\""));
            command
        }
    }
}
