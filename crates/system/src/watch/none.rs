//! A system without inotify has no watches, so every look covers the whole folder.
#![allow(missing_docs, reason = "`inotify.rs` has them")]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

pub enum Watch {}

impl Watch {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn add(&mut self, _: Option<Dir>, _: &Path) -> bool {
        match *self {}
    }

    pub fn remove(&mut self, _: &Path) {}

    pub fn is_quiet(&self) -> bool {
        match *self {}
    }

    pub fn changes(&mut self) -> Option<BTreeMap<PathBuf, bool>> {
        match *self {}
    }
}
