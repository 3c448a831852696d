//! Our parts of a client's settings: the server's entry, the hooks, and the leave to call tools.

use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::{Map, Value, json};

use super::clients::{Client, Places, SERVER, Trust};
use super::launch::Launch;
use super::made::Made;
use crate::config_file::{ConfigFile, refusal};

const PROMPT_HOOK: &str = "suggest";

pub struct Settings {
    client: Client,
    /// The first has the servers, and the last the hooks. They may be one.
    pub files: Vec<ConfigFile>,
}

impl Settings {
    pub fn open(client: Client, places: &Places) -> Result<Self> {
        let other = places.hooks.iter().filter(|it| **it != places.servers);
        let paths = [&places.servers].into_iter().chain(other);
        let files = paths
            .map(|it| ConfigFile::open(it))
            .collect::<Result<_>>()?;
        Ok(Self { client, files })
    }

    pub fn is_connected(&self) -> bool {
        !self.entry().is_null()
    }

    pub fn is_trusted(&self) -> bool {
        match self.client.trust() {
            Some(Trust::InEntry(key, value)) => self.entry()[key] == value,
            Some(Trust::Rule(rule)) => {
                items(&self.hooks_file().value["permissions"]["allow"]).any(|it| it == rule)
            }
            None => false,
        }
    }

    pub fn confines_scripts(&self) -> bool {
        self.client.events().is_some_and(|events| {
            let groups = items(&self.hooks_file().value["hooks"][events.before_tool]);
            let mut hooks = groups.flat_map(|group| items(&group["hooks"]));
            hooks.any(|hook| is_ours(hook, &self.command_hook()))
        })
    }

    pub fn add_server(&mut self, launch: &Launch) -> Result<()> {
        let (client, file) = (self.client, &mut self.files[0]);
        if let Some((key, value)) = client
            .shared_tuning()
            .filter(|it| file.value[it.0].is_null())
        {
            file.value[key] = value;
        }
        let (path, keys) = (file.path.clone(), [client.servers_key(), SERVER]);
        let entry = reach(file, &keys, json!({}))?;
        if ["url", "httpUrl"]
            .iter()
            .any(|key| entry.get(key).is_some())
        {
            let why = anyhow!(
                "its entry `{SERVER}` reaches a server by URL. Rename that, or drop it with --remove"
            );
            return Err(refusal(&path, &why));
        }
        fill_entry(entry, client, launch);
        Ok(())
    }

    pub fn trust(&mut self) -> Result<()> {
        match self.client.trust().filter(|_| !self.is_trusted()) {
            Some(Trust::InEntry(key, value)) => {
                let keys = [self.client.servers_key(), SERVER];
                reach(&mut self.files[0], &keys, json!({}))?[key] = value;
            }
            Some(Trust::Rule(rule)) => {
                let rules = reach(self.hooks_file_mut(), &["permissions", "allow"], json!([]))?;
                push(rules, rule.into());
            }
            None => {}
        }
        Ok(())
    }

    pub fn add_hooks(&mut self, launch: &Launch, confine_scripts: bool) -> Result<()> {
        let Some(events) = self.client.events() else {
            return Ok(());
        };
        self.add_hook(events.prompt, json!({}), launch, PROMPT_HOOK)?;
        if confine_scripts {
            let group = json!({"matcher": events.shell_tool});
            self.add_hook(events.before_tool, group, launch, &self.command_hook())?;
        }
        Ok(())
    }

    pub fn remove_all(&mut self, made: &Made) {
        let file = &mut self.files[0];
        if let Some((key, ours)) = self.client.shared_tuning()
            && made.includes_key(&file.path, key)
            && let Value::Object(all) = &mut file.value
        {
            all.retain(|name, value| name != key || *value != ours);
        }
        let servers = self.files[0].value.get_mut(self.client.servers_key());
        servers
            .and_then(Value::as_object_mut)
            .map(|all| all.shift_remove(SERVER));
        let (client, command_hook) = (self.client, self.command_hook());
        let file = &mut self.hooks_file_mut().value;
        if let Some(Trust::Rule(rule)) = client.trust() {
            retain(file.pointer_mut("/permissions/allow"), |it| it != rule);
        }
        let Some(events) = client.events() else {
            return;
        };
        for (event, command) in [
            (events.prompt, PROMPT_HOOK),
            (events.before_tool, &command_hook),
        ] {
            retain(file.pointer_mut(&format!("/hooks/{event}")), |group| {
                let had_ours = items(&group["hooks"]).any(|hook| is_ours(hook, command));
                retain(group.get_mut("hooks"), |hook| !is_ours(hook, command));
                !had_ours || group["hooks"] != json!([])
            });
        }
    }

    fn add_hook(
        &mut self,
        event: &str,
        mut group: Value,
        launch: &Launch,
        command: &str,
    ) -> Result<()> {
        let line = launch.shell_line(command);
        let groups = reach(self.hooks_file_mut(), &["hooks", event], json!([]))?;
        let lists = groups.as_array_mut().into_iter().flatten();
        let mut hooks = lists
            .filter_map(|it| it.get_mut("hooks")?.as_array_mut())
            .flatten();
        if let Some(hook) = hooks.find(|hook| is_ours(hook, command)) {
            hook["command"] = line.into();
            return Ok(());
        }
        group["hooks"] = json!([{"type": "command", "command": line}]);
        push(groups, group);
        Ok(())
    }

    fn command_hook(&self) -> String {
        format!("shell --hook {}", self.client)
    }

    fn entry(&self) -> &Value {
        &self.files[0].value[self.client.servers_key()][SERVER]
    }

    fn hooks_file(&self) -> &ConfigFile {
        &self.files[self.files.len() - 1]
    }

    fn hooks_file_mut(&mut self) -> &mut ConfigFile {
        let last = self.files.len() - 1;
        &mut self.files[last]
    }
}

/// Keeps the keys and variables that the user has added to the entry, which is an object.
pub fn fill_entry(entry: &mut Value, client: Client, launch: &Launch) {
    let fields = |value: Value| match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    };
    let mut all = fields(entry.take());
    all.extend(fields(client.start(launch)));
    let variables = all.entry(client.environment_key()).or_insert(Value::Null);
    let mut kept = fields(variables.take());
    kept.retain(|name, _| !Launch::sets(name) || launch.environment.contains_key(name));
    kept.extend(fields(json!(launch.environment)));
    *variables = kept.into();
    for (key, value) in fields(client.tuning()) {
        all.entry(key).or_insert(value);
    }
    *entry = all.into();
}

/// The value under these keys, which is of the kind of `empty`. What is missing is made.
fn reach<'a>(file: &'a mut ConfigFile, keys: &[&str], empty: Value) -> Result<&'a mut Value> {
    let mut value = &mut file.value;
    for (depth, key) in (1..).zip(keys) {
        let wanted = if depth == keys.len() {
            empty.clone()
        } else {
            json!({})
        };
        value = &mut value[key];
        if value.is_null() {
            *value = wanted;
        } else if std::mem::discriminant(value) != std::mem::discriminant(&wanted) {
            let kind = if wanted.is_array() {
                "a list"
            } else {
                "an object"
            };
            let why = anyhow!("`{}` is not {kind}", keys[..depth].join("."));
            return Err(refusal(&file.path, &why));
        }
    }
    Ok(value)
}

/// Whether the hook is this command of ours, wherever the program was when it was written.
fn is_ours(hook: &Value, command: &str) -> bool {
    let line = hook["command"].as_str().unwrap_or_default();
    let start = line.strip_suffix(command).filter(|it| it.ends_with(' '));
    let words = start.and_then(shlex::split).unwrap_or_default();
    let program = words
        .iter()
        .find(|word| word.starts_with('/') || !word.contains('='));
    program.map(Path::new).is_some_and(|program| {
        program.ends_with("skillhost") || std::env::current_exe().is_ok_and(|it| it == program)
    })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn push(list: &mut Value, item: Value) {
    if let Value::Array(items) = list {
        items.push(item);
    }
}

fn retain(list: Option<&mut Value>, keep: impl FnMut(&mut Value) -> bool) {
    if let Some(Value::Array(items)) = list {
        items.retain_mut(keep);
    }
}
