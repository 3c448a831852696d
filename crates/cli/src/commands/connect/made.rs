//! The folders, files and keys that had to be made to hold our entries. Undoing removes those
//! that are empty again, and leaves what was empty before.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skillhost::Config;
use skillhost_system::modes::create_private_folder;

use super::clients::Client;
use crate::config_file::ConfigFile;

#[derive(Default, Serialize, Deserialize)]
pub struct Made {
    /// Folders and files.
    paths: BTreeSet<PathBuf>,
    /// Each with its file.
    keys: BTreeSet<(PathBuf, Vec<String>)>,
}

impl Made {
    /// Without a record, what is empty stays.
    pub fn recorded(client: Client) -> Self {
        let text = record(client).ok().and_then(|path| fs::read(path).ok());
        (text.and_then(|text| serde_json::from_slice(&text).ok())).unwrap_or_default()
    }

    /// Notes what is missing of a path that is about to be made.
    pub fn note_path(&mut self, path: &Path) {
        let missing = path.ancestors().take_while(|it| !it.exists());
        self.paths.extend(missing.map(PathBuf::from));
    }

    pub fn note_file(&mut self, file: &ConfigFile) {
        self.note_path(&file.path);
        for edit in file.edits().into_iter().filter(|it| it.old.is_none()) {
            let inside = edit.new.iter().filter_map(Value::as_object).flatten();
            let inside = inside.map(|(key, _)| edit.path.iter().chain([key]).cloned().collect());
            // Ours are never deeper in what others share, as in `hooks.EVENT`.
            let keys = inside
                .chain([edit.path.clone()])
                .filter(|it: &Vec<_>| it.len() <= 2);
            self.keys.extend(keys.map(|key| (file.path.clone(), key)));
        }
    }

    pub fn includes(&self, path: &Path) -> bool {
        self.paths.contains(path)
    }

    pub fn includes_key(&self, file: &Path, key: &str) -> bool {
        self.keys.contains(&(file.into(), vec![key.into()]))
    }

    pub fn remove_empty_keys(&self, file: &mut ConfigFile) {
        for (_, path) in self.keys.iter().rev().filter(|it| it.0 == file.path) {
            let Some((key, above)) = path.split_last() else {
                continue;
            };
            let parent = (above.iter()).try_fold(&mut file.value, |it, key| it.get_mut(key));
            if let Some(Value::Object(parent)) = parent
                && (parent.get(key)).is_some_and(|it| *it == json!({}) || *it == json!([]))
            {
                parent.shift_remove(key);
            }
        }
    }

    pub fn save(&self, client: Client) -> Result<()> {
        let path = record(client)?;
        let save = || -> io::Result<()> {
            path.parent().map(create_private_folder).transpose()?;
            fs::write(&path, serde_json::to_vec(self)?)
        };
        save().map_err(|why| anyhow!("cannot write {}: {why}", path.display()))
    }

    /// Removes the empty folders, and the record.
    pub fn forget(&self, client: Client) {
        // A folder that has anything in it refuses.
        (self.paths.iter().rev()).for_each(|folder| drop(fs::remove_dir(folder)));
        drop(record(client).map(fs::remove_file));
    }
}

fn record(client: Client) -> Result<PathBuf> {
    Ok(Config::state_dir()?.join(format!("connected/{client}.json")))
}
