//! Turns flags and the config file into a host.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use skillhost::internal::{AgentSettings, LevelChoice};
use skillhost::session::Sessions;
use skillhost::{
    Agent, Approvals, Config, Conversation, ConversationBuilder, Diagnostic, Host, Severity,
    ToolMode,
};
use skillhost_system::RealPath;

use crate::args::{AgentFlags, ApprovalsFlag, CodeFlags, Global, GrantFlags, ToolModeFlag};
use crate::exit::WrongUse;
use crate::terminal::{self, Reporter};

pub struct Setup {
    pub config: Config,
    pub host: Host,
    pub diagnostics: Vec<Diagnostic>,
    pub reporter: Arc<Reporter>,
    /// Whether a model gets the workspace tools. Without a word, it does if a folder or file is named.
    workspace_tools: Option<bool>,
    files: Vec<PathBuf>,
}

pub fn config(global: &Global) -> Result<Config> {
    let mut config = global
        .config
        .as_ref()
        .map_or_else(Config::user, Config::read)?;
    if !global.skills.is_empty() {
        config.skills = Some(global.skills.clone());
    }
    config.read_only |= global.read_only;
    config.status = terminal::status_sink();
    config.command = own_command(global);
    Ok(config)
}

/// Whether npx or uvx started this program. It is then not on the user's `PATH`, and may not last.
pub fn is_passing_install() -> bool {
    let is_in_uv_cache =
        env::current_exe().is_ok_and(|it| it.iter().any(|name| name == "archive-v0"));
    is_in_uv_cache || env::var_os("npm_command").is_some_and(|it| it == "exec")
}

/// Shell text that starts this program with this state and configuration, from any folder.
fn own_command(global: &Global) -> Option<String> {
    let quoted = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        Some(shlex::try_quote(path.to_str()?).ok()?.into_owned())
    };
    let mut words = Vec::new();
    // An MCP client's entry can set these where the user's shell does not.
    for name in ["SKILLHOST_HOME", "XDG_DATA_HOME"] {
        if let Some(folder) = env::var_os(name).filter(|it| !it.is_empty()) {
            words.push(format!("{name}={}", quoted(folder.as_ref())?));
            break;
        }
    }
    let program = env::current_exe().ok()?;
    let on_path = which::which("skillhost").ok().and_then(|it| it.real().ok());
    words.push(
        match on_path == Some(program.clone()) && !is_passing_install() {
            true => "skillhost".into(),
            false => quoted(&program)?,
        },
    );
    if let Some(file) = &global.config {
        words.push(format!("--config {}", quoted(file)?));
    }
    Some(words.join(" "))
}

/// What `check` and `test` work on: inside a skill's folder, that skill; else the loaded ones.
pub fn default_paths(global: &Global, config: &Config) -> Vec<PathBuf> {
    let is_skill = ["SKILL.md", "plugin.json"]
        .map(Path::new)
        .iter()
        .any(|it| it.is_file());
    match is_skill && global.skills.is_empty() {
        true => vec![".".into()],
        false => config.skill_folders(),
    }
}

pub fn agent_settings(flags: &AgentFlags) -> AgentSettings {
    let mut given = AgentSettings::default();
    (given.model, given.base_url) = (flags.model.clone(), flags.base_url.clone());
    (given.max_tool_calls, given.max_turns) = (flags.max_tool_calls, flags.max_turns);
    given
}

pub fn agent_config(global: &Global, flags: &AgentFlags) -> Result<Config> {
    let mut config = agent_settings(flags).applied_to(config(global)?);
    config.api_key_env = flags.api_key_env.clone().or(config.api_key_env);
    config.tool_mode = match flags.tool_mode {
        Some(ToolModeFlag::Auto) => ToolMode::Auto,
        Some(ToolModeFlag::Native) => ToolMode::Native,
        Some(ToolModeFlag::Prompted) => ToolMode::Prompted,
        Some(ToolModeFlag::Guided) => ToolMode::Guided,
        None => config.tool_mode,
    };
    if !flags.context.is_empty() {
        config.context.clone_from(&flags.context);
    }
    Ok(config)
}

impl Setup {
    pub async fn open(global: &Global) -> Result<Self> {
        Self::for_code(global, &CodeFlags::default()).await
    }

    pub async fn for_code(global: &Global, flags: &CodeFlags) -> Result<Self> {
        Self::new(config(global)?, flags).await
    }

    pub async fn for_agent(global: &Global, flags: &AgentFlags) -> Result<Self> {
        let config = agent_config(global, flags)?;
        let setup = Self::new(config, &flags.code).await?.for_model().await;
        if let Some(id) = &flags.forced_skill {
            setup.find(id)?;
        }
        Ok(setup)
    }

    /// A model gets the workspace tools wherever its commands would be confined.
    pub async fn for_model(mut self) -> Self {
        let is_confined = self.config.sandbox.level != LevelChoice::Off
            && (self.host.uses_workers() || self.host.sandbox_support().await.level.is_some());
        self.workspace_tools = self.workspace_tools.or(is_confined.then_some(true));
        self
    }

    /// For a user who runs a command of their own.
    pub fn with_commands(mut self) -> Self {
        self.workspace_tools = Some(true);
        self
    }

    pub async fn new(mut config: Config, flags: &CodeFlags) -> Result<Self> {
        if let Some(seconds) = flags.timeout {
            config.limits.script_seconds = seconds;
            config.limits.script_max_seconds = seconds;
            config.limits.handler_seconds = seconds;
        }
        config.approvals = match flags.approvals {
            Some(ApprovalsFlag::Ask) => Approvals::Ask,
            Some(ApprovalsFlag::Approve) => Approvals::Approve,
            Some(ApprovalsFlag::Reject) => Approvals::Reject,
            None => config.approvals,
        };
        config.workspace = flags.workspace.clone().or(config.workspace);
        choose_nats(&mut config, flags.nats.as_deref())?;
        // With workers, a path is one on their machines.
        flags.grants.check(config.nats.url.is_none())?;
        add_grants(&mut config, &flags.grants);
        let (skills, diagnostics) = config.load_skills().await?;
        let host = config.host(skills)?;
        Ok(Self {
            config,
            host,
            diagnostics,
            reporter: Arc::new(Reporter::default()),
            workspace_tools: flags.no_workspace_tools.then_some(false),
            files: flags.files.clone(),
        })
    }

    /// Applies the flags to a conversation.
    pub fn conversation_flags(
        &self,
    ) -> impl Fn(ConversationBuilder) -> ConversationBuilder + use<> {
        let (approvals, workspace, tools, files) = (
            self.config.approvals,
            self.config.workspace.clone(),
            self.workspace_tools,
            self.files.clone(),
        );
        move |mut conversation| {
            if let Some(folder) = &workspace {
                conversation = conversation.workspace(folder);
            }
            if let Some(on) = tools {
                conversation = conversation.workspace_tools(on);
            }
            for file in &files {
                conversation = conversation.file(file);
            }
            conversation.approvals(approvals)
        }
    }

    pub fn with_remembered_model(&self) -> Result<Config> {
        let remembered = match self.config.leaves_model_open() {
            true => Config::remembered_model(&self.config.store()?)?,
            false => None,
        };
        Ok(self.config.clone().or_model(remembered.as_deref()))
    }

    /// The agent, with a word on whatever the user may not expect of it.
    pub fn agent(&self) -> Result<Agent> {
        let config = self.with_remembered_model()?;
        let agent = config.agent(self.host.clone())?;
        if config.model.is_none() {
            terminal::tell(&format!(
                "note: using {}, a small model that can only call one skill; for a stronger one, \
                 pass --model PROVIDER:NAME or choose one in `skillhost chat`.",
                config.model_name()?
            ));
        }
        self.mention_faults();
        Ok(agent)
    }

    pub fn conversation(&self) -> Result<Conversation> {
        Ok(self
            .ready(self.at_terminal().start())?
            .conversation()
            .clone())
    }

    /// Their questions are asked on the terminal.
    fn at_terminal(&self) -> Sessions {
        let (sessions, reporter) = (Sessions::from(self.host.clone()), self.reporter.clone());
        let sessions = sessions.conversations(self.conversation_flags());
        sessions.conversations(move |conversation| {
            (terminal::approver(&reporter).into_iter())
                .fold(conversation, ConversationBuilder::approver)
        })
    }

    /// Those whose runs are recorded as runs of the command `source`.
    pub fn recorded(&self, source: &str) -> Result<Sessions> {
        Ok(self.at_terminal().record(self.config.runs()?, source))
    }

    /// A file that cannot be copied is reported before anything runs.
    pub fn ready(
        &self,
        session: skillhost::session::Session,
    ) -> Result<skillhost::session::Session> {
        if !self.files.is_empty() {
            session.conversation().workspace()?;
        }
        Ok(session)
    }

    /// The id of a loaded skill. If there is none, a broken skill may be why.
    pub fn find(&self, id: &str) -> Result<skillhost::Skill> {
        self.host.find(id).map_err(|unknown| {
            let in_its_folder = |fault: &&Diagnostic| {
                fault
                    .path
                    .parent()
                    .is_some_and(|folder| folder.ends_with(id))
            };
            for fault in self.diagnostics.iter().filter(in_its_folder) {
                terminal::tell(&format!("{fault}\n"));
            }
            self.mention_faults();
            unknown.into()
        })
    }

    /// Like `find`, but `name` may be a skill's folder, or the current one's name. That skill
    /// then joins the loaded ones.
    pub async fn find_or_load(&mut self, name: &str) -> Result<skillhost::Skill> {
        let is_here = env::current_dir().is_ok_and(|it| it.ends_with(name));
        let name = match (self.host.find(name).is_ok(), Path::new(name).exists()) {
            (false, true) => name,
            (false, false) if is_here => ".",
            _ => return self.find(name),
        };
        let config = &mut self.config;
        let loader = skillhost::skill::local_with(name, config.load_limits.clone());
        let (found, _) = skillhost::load_skills_lenient([loader]).await;
        let [skill] = found.skills() else {
            anyhow::bail!(
                "{name} does not hold exactly one usable skill; see `skillhost check {name}`"
            );
        };
        config.skills = Some([config.skill_folders(), vec![name.into()]].concat());
        self.host = config.host(config.load_skills().await?.0)?;
        Ok(skill.clone())
    }

    /// One line on what the user may not expect: errors in skills, or no skill at all.
    pub fn mention_faults(&self) {
        let errors = self
            .diagnostics
            .iter()
            .filter(|fault| fault.severity == Severity::Error)
            .count();
        if errors > 0 {
            terminal::tell(&format!(
                "note: your skills have {}; `skillhost check` explains.",
                terminal::count(errors, "error")
            ));
        } else if self.host.skills().skills().is_empty() && !self.diagnostics.is_empty() {
            terminal::tell(
                "note: no skills were found; `skillhost check` has a warning that may explain it.",
            );
        } else if self.host.skills().skills().is_empty() {
            terminal::tell(
                "note: no skills were found. Put them in ./skills or ~/.agents/skills, or pass --skills DIR.",
            );
        }
    }
}

/// The URL is checked here, since clap's error would repeat a password in it.
pub fn choose_nats(config: &mut Config, url: Option<&str>) -> Result<(), WrongUse> {
    if let Some(url) = url {
        config.nats.url = Some(url.into());
    }
    config.nats.check().map_err(WrongUse)
}

pub fn add_grants(config: &mut Config, flags: &GrantFlags) {
    let sandbox = &mut config.sandbox;
    sandbox.allow_net.extend_from_slice(&flags.allow_net);
    sandbox.allow_read.extend_from_slice(&flags.allow_read);
    sandbox.allow_write.extend_from_slice(&flags.allow_write);
    sandbox.allow_env.extend_from_slice(&flags.allow_env);
    if flags.no_sandbox {
        sandbox.level = LevelChoice::Off;
    }
}
