//! All that connecting or disconnecting one client changes. Making a plan changes nothing.

use std::env;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use skillhost::{Config, Skill};
use skillhost_exec::folders::holds_home;

use super::clients::Client;
use super::launch::{self, Launch};
use super::made::Made;
use super::pointers::{self, Pointers};
use super::settings::Settings;
use crate::args::{CodeFlags, Global};
use crate::config_file::{self, ConfigFile, Staged};
use crate::setup::Setup;
use crate::terminal;

pub const HOOK_LIMITS: &str = "The hook sees only shell commands that name a skill's folder or run in it. It cannot catch a script that\n\
    is copied out or reached through another program, code that the model writes, or a skill's own hooks.";

pub struct Choices {
    pub trust: bool,
    pub confine_scripts: bool,
    pub pointers: bool,
}

pub struct Plan {
    client: Client,
    is_removal: bool,
    /// Those that change.
    files: Vec<ConfigFile>,
    staged: Vec<Staged>,
    pointers: Pointers,
    made: Made,
    notes: Vec<String>,
}

impl Plan {
    pub async fn connection(
        client: Client,
        global: &Global,
        flags: &CodeFlags,
        choices: Choices,
    ) -> Result<Self> {
        // What would stop the server is easier to see here than in a client's log.
        let setup = Setup::for_code(global, flags).await?;
        setup.mention_faults();
        let (mut config, mut notes) = (setup.config, Vec::new());
        let named = match client.terminal_program() {
            Some(_) => global.skills.clone(),
            None => launch::fixed_skill_folders(global, &config)?,
        };
        if named.is_empty() && config.skills.is_none() {
            let usual = config.skill_folders().into_iter();
            let (projects, users): (Vec<_>, _) = usual.partition(|it| is_projects(it));
            config.skills = Some(users);
            notes.extend(projects.iter().map(|folder| {
                let folder = folder.display();
                format!("{client} gets the skills in {folder} when you start it in this project. To have them everywhere, pass --skills.")
            }));
        }
        let launch = Launch::new(client, global, flags, &named)?;
        let pointed_to = match choices.pointers {
            true => offered(&config).await?,
            false => Vec::new(),
        };

        let places = client.places()?;
        let mut settings = Settings::open(client, &places)?;
        settings.add_server(&launch)?;
        settings.add_hooks(&launch, choices.confine_scripts)?;
        if choices.trust {
            settings.trust()?;
        }
        notes.extend(launch::passing_install());
        notes.extend(launch::unnamed_secrets(flags).chain(advice(client, &choices)));
        let mut plan = Self::new(
            client,
            settings,
            Pointers::plan(&places.skills, &pointed_to),
            false,
        )?;
        plan.notes.extend(notes);
        Ok(plan)
    }

    pub fn removal(client: Client) -> Result<Self> {
        let places = client.places()?;
        let mut settings = Settings::open(client, &places)?;
        settings.remove_all(&Made::recorded(client));
        Self::new(client, settings, Pointers::plan(&places.skills, &[]), true)
    }

    fn new(
        client: Client,
        settings: Settings,
        pointers: Pointers,
        is_removal: bool,
    ) -> Result<Self> {
        let (mut files, mut made) = (settings.files, Made::recorded(client));
        files.retain(|file| file.value != file.read);
        for file in &mut files {
            match is_removal {
                true => made.remove_empty_keys(file),
                false => made.note_file(file),
            }
        }
        if !pointers.to_write.is_empty() {
            made.note_path(&pointers.folder);
        }
        let staged = files
            .iter()
            .map(|file| file.stage(made.includes(&file.path)));
        let edited = pointers.edited.iter().map(|folder| {
            format!(
                "the pointer {} has been edited, and stays as it is. Delete it, or delete its file {} to keep it as a skill.",
                folder.display(),
                skillhost::internal::POINTER_MARK
            )
        });
        let too_many = pointers.too_many.then(|| {
            let most = pointers::MOST;
            format!("over {most} skills get no pointers. The model learns of them from the server.")
        });
        Ok(Self {
            staged: staged.collect::<Result<_>>()?,
            notes: edited.chain(too_many).collect(),
            client,
            is_removal,
            files,
            pointers,
            made,
        })
    }

    pub fn carry_out(&self) -> Result<()> {
        if !self.is_removal {
            self.made.save(self.client)?;
        }
        config_file::commit(&self.staged)?;
        self.pointers.apply()?;
        if self.is_removal {
            self.made.forget(self.client);
        }
        Ok(())
    }

    pub fn show(&self, is_dry_run: bool) -> Result<()> {
        for file in &self.files {
            let edits: String = file.edits().iter().map(ToString::to_string).collect();
            let edits = terminal::prefixed("  ", &edits);
            terminal::print_line(&format!("{}\n{edits}", file.path.display()))?;
        }
        let pointers = &self.pointers;
        if !pointers.is_empty() {
            terminal::print_line(&pointers.folder.display().to_string())?;
        }
        let written: Vec<_> = pointers.to_write.keys().cloned().collect();
        for (sign, names) in [('+', &written), ('-', &pointers.to_remove)] {
            if !names.is_empty() {
                terminal::print_line(&format!("  {sign} pointers to {}", names.join(", ")))?;
            }
        }
        let client = self.client;
        let state = if self.is_removal {
            "disconnected"
        } else {
            "connected"
        };
        terminal::print_line(&match self.files.is_empty() && pointers.is_empty() {
            true => format!("{client} is {state} already. Nothing changes."),
            false if is_dry_run => {
                format!("These changes would have {client} {state}. None was made.")
            }
            false => format!("{client} is {state}. Restart it if it is running."),
        })?;
        (self.notes.iter()).for_each(|note| terminal::tell(&format!("note: {note}")));
        Ok(())
    }

    pub fn json(&self) -> Value {
        let file = |file: &ConfigFile| {
            let keys: Vec<_> = file.edits().iter().map(|it| it.path.join(".")).collect();
            json!({"path": file.path.to_string_lossy(), "keys": keys})
        };
        json!({
            "client": self.client.to_string(),
            "files": self.files.iter().map(file).collect::<Vec<_>>(),
            "pointers": {"written": self.pointers.to_write.keys().collect::<Vec<_>>(), "removed": self.pointers.to_remove},
            "notes": self.notes,
        })
    }
}

/// Whether one of the usual folders is usual only here.
fn is_projects(folder: &Path) -> bool {
    let here = env::current_dir().unwrap_or_default();
    let mut projects = here.ancestors().take_while(|it| !holds_home(it));
    folder.is_relative() || projects.any(|project| folder.starts_with(project))
}

async fn offered(config: &Config) -> Result<Vec<Skill>> {
    let host = config.host(config.load_skills().await?.0)?;
    Ok(host.conversation().start().model_invocable()?)
}

fn advice(client: Client, choices: &Choices) -> Vec<String> {
    let mut notes = Vec::new();
    if client.trust().is_some() && !choices.trust {
        notes.push(format!(
            "{client} asks before it runs a skill, and refuses where it cannot ask. To allow that for good, add --trust."
        ));
    }
    match (client.events(), choices.confine_scripts) {
        (None, _) => {}
        (_, true) => notes.push(HOOK_LIMITS.replace('\n', " ").replacen("The", "the", 1)),
        (_, false) => notes.push(format!(
            "{client} runs the skills in its own folders by itself. To have skillhost confine their scripts, add --confine-scripts."
        )),
    }
    if client == Client::Codex {
        notes
            .push("codex runs a new or changed hook only after you accept it under /hooks.".into());
    }
    notes
}
