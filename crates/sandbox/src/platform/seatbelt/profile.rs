//! The profile for one command.
//!
//! Of the rules for one operation, the last that matches decides. But a rule for one operation
//! beats a later one for its family, so every layer names the same operations.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use skillhost_system::RealPath;
use skillhost_system::programs::apple_tools;

use super::filter::{Filter, all, any, glob, literal, not, subpath};
use crate::{Access, Guards, Protection};

const READ: &str = "file-read* file-clone process-exec";
const WRITE: &str = "file-write* file-write-unlink file-link";
const FOLDERS: &str = "(vnode-type DIRECTORY)";

/// Programs, libraries, and settings that hold no secret.
const SYSTEM: [&str; 34] = [
    "/Library/Apple",
    "/Library/Fonts",
    "/Library/Frameworks",
    "/Library/Java/JavaVirtualMachines",
    "/System/Library",
    "/System/Volumes/Preboot/Cryptexes",
    "/bin",
    "/private/etc/apache2/mime.types",
    "/private/etc/hosts",
    "/private/etc/passwd",
    "/private/etc/protocols",
    "/private/etc/services",
    "/private/etc/ssl/cert.pem",
    "/private/etc/ssl/certs",
    "/private/etc/ssl/openssl.cnf",
    "/private/var/db/dyld",
    "/private/var/db/timezone",
    "/private/var/select",
    "/sbin",
    "/usr/bin",
    "/usr/lib",
    "/usr/libexec",
    "/usr/local/Cellar",
    "/usr/local/bin",
    "/usr/local/etc/ca-certificates",
    "/usr/local/etc/openssl@3/cert.pem",
    "/usr/local/etc/openssl@3/openssl.cnf",
    "/usr/local/include",
    "/usr/local/lib",
    "/usr/local/libexec",
    "/usr/local/opt",
    "/usr/local/share",
    "/usr/sbin",
    "/usr/share",
];

/// `scratch` are its private folders, and `proxy` is the only port that it reaches.
pub fn text(access: &Access, scratch: [&PathBuf; 2], proxy: u16) -> io::Result<String> {
    let real = |paths: &[PathBuf]| Vec::from_iter(paths.iter().flat_map(|it| it.real()));
    let (mut read, mut write, hidden) = (
        real(&access.read),
        real(&access.write),
        real(&access.hidden),
    );
    write.extend(scratch.map(PathBuf::clone));
    read.extend(SYSTEM.map(PathBuf::from));
    if let Some(mut tools) = apple_tools() {
        // Xcode's tools use the rest of its app.
        if tools.ends_with("Contents/Developer") {
            tools.pop();
        }
        read.push(tools);
    }
    read.extend(write.clone());

    let mut profile = Profile(include_str!("base.sb").into());
    let (readable, writable) = (reach(&read, &hidden)?, reach(&write, &hidden)?);
    profile.rule("allow", READ, &readable);
    profile.rule("allow", WRITE, &writable);
    profile.guard(&access.guards, &readable, &writable)?;
    profile.pin(
        &write,
        (access.guards.strict_roots()).chain(hidden.iter().map(PathBuf::as_path)),
    )?;
    // A clone of a folder has all its files, whether or not they could be read.
    profile.rule("deny", "file-clone", FOLDERS);
    profile.0 += "(deny file-write-setugid)\n";

    let own = any(scratch.map(|it| subpath(it)))?;
    profile.rule(
        "allow",
        "network-bind network-inbound",
        &format!("(local unix-socket {own})"),
    );
    profile.rule(
        "allow",
        "network-outbound",
        &format!("(remote unix-socket {own})"),
    );
    profile.rule(
        "allow",
        "network-outbound",
        &format!("(remote tcp \"localhost:{proxy}\")"),
    );
    Ok(profile.0)
}

/// All in these folders but what is hidden below them. Devices are no part of `/`.
fn reach(folders: &[PathBuf], hidden: &[PathBuf]) -> Filter {
    let without_hidden = |folder: &PathBuf| {
        let below = hidden
            .iter()
            .map(PathBuf::as_path)
            .chain([Path::new("/dev")]);
        let below = below.filter(|it| it.starts_with(folder));
        all([subpath(folder)]
            .into_iter()
            .chain(below.map(|it| not(subpath(it)))))
    };
    any(BTreeSet::from_iter(folders).into_iter().map(without_hidden))
}

struct Profile(String);

impl Profile {
    fn rule(&mut self, verdict: &str, operations: &str, filter: &str) {
        self.0 += &format!("({verdict} {operations} {filter})\n");
    }

    /// Seatbelt cannot tell appending from overwriting, so every guard makes a path read-only at least.
    fn guard(&mut self, guards: &Guards, readable: &str, writable: &str) -> io::Result<()> {
        self.0 += &format!("(define (readable) {readable})\n(define (writable) {writable})\n");
        for (root, globs) in guards.as_written() {
            if globs.iter().any(|it| it.1 != Protection::Open) {
                // It checks only the folder's own path, so a move would take names out of their rules.
                let folders = all([subpath(root), Ok(FOLDERS.into())])?;
                self.rule("deny", "file-write-unlink", &folders);
            }
            for layer in globs.chunk_by(|a, b| a.1 == b.1) {
                let names = any(layer.iter().map(|it| glob(root, &it.0)))?;
                let within = |limit: &str| all([Ok(names.clone()), Ok(limit.into())]);
                match layer[0].1 {
                    Protection::Secret => self.rule("deny", READ, &names),
                    _ => self.rule("allow", READ, &within("(readable)")?),
                }
                match layer[0].1 {
                    Protection::Open => self.rule("allow", WRITE, &within("(writable)")?),
                    _ => self.rule("deny", WRITE, &names),
                }
            }
        }
        for (root, way) in guards.open_ways() {
            let links = all([glob(root, way), Ok("(vnode-type SYMLINK)".into())])?;
            self.rule("deny", "file-write-create", &links);
        }
        Ok(())
    }

    /// Rules go by path, so the folders that lead to one stay where they are. A writable folder
    /// that became a link would give the next command whatever it led to.
    fn pin<'a>(
        &mut self,
        write: &'a [PathBuf],
        guarded: impl Iterator<Item = &'a Path>,
    ) -> io::Result<()> {
        let write = write.iter().map(PathBuf::as_path);
        let is_writable = |path: &&Path| write.clone().any(|folder| path.starts_with(folder));
        let above = guarded
            .chain(write.clone())
            .flat_map(|it| it.ancestors().skip(1));
        let pinned: BTreeSet<_> = above.filter(is_writable).chain(write.clone()).collect();
        let pinned = any(pinned.into_iter().map(literal))?;
        self.rule("deny", "file-write-create file-write-unlink", &pinned);
        Ok(())
    }
}
