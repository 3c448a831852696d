//! Flags, and the arguments of some commands. Doc comments here are the `--help` text.

mod grants;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::{Map, Value};

pub use grants::{AllowArgs, GrantFlags};

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// A skill or a folder of skills, in place of the usual folders; repeatable, later wins
    #[arg(
        id = "skill_folders",
        long = "skills",
        global = true,
        value_name = "DIR"
    )]
    pub skills: Vec<PathBuf>,
    /// Read this file in place of your config.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Let skills be read, but run none of their code
    #[arg(long, global = true)]
    pub read_only: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Args)]
pub struct CallArgs {
    /// The skill's id
    pub skill: String,
    /// Its arguments; each value is read as the parameter's type
    #[arg(value_name = "KEY=VALUE", value_parser = pair)]
    pub pairs: Vec<(String, String)>,
    /// Its arguments as one JSON object
    #[arg(long, value_name = "JSON", conflicts_with = "pairs", value_parser = object)]
    pub args: Option<Map<String, Value>>,
    #[command(flatten)]
    pub code: CodeFlags,
}

#[derive(Args)]
pub struct ExecArgs {
    /// The skill's id
    pub skill: String,
    /// The script's path, from the skill or from its scripts folder
    pub script: String,
    /// The script's arguments, after --
    #[arg(value_name = "ARG")]
    pub args: Vec<String>,
    /// Where the script runs
    #[arg(long, value_parser = ["workspace", "skill"], default_value = "workspace")]
    pub cwd: String,
    #[command(flatten)]
    pub code: CodeFlags,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Running skill code")]
pub struct CodeFlags {
    /// The folder that skills work in [default: a fresh one, or your own if you agree]
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// Give the model only the skill tools: no files, commands or requests for access
    #[arg(long)]
    pub no_workspace_tools: bool,
    /// Copy a file into the workspace; repeatable
    #[arg(long = "file", value_name = "PATH")]
    pub files: Vec<PathBuf>,
    /// How long a script or handler may run
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<f64>,
    /// What happens when a handler asks for approval [default: ask]
    #[arg(long)]
    pub approvals: Option<ApprovalsFlag>,
    /// Run all skill code on the workers at this NATS server
    #[arg(long, value_name = "URL")]
    pub nats: Option<String>,
    #[command(flatten, next_help_heading = "Grants, for every skill in this command")]
    pub grants: GrantFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ApprovalsFlag {
    Ask,
    Approve,
    Reject,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ToolModeFlag {
    /// Native, or prompted once the server refuses tools
    Auto,
    /// Through the API's tool calling
    Native,
    /// In the prompt, for a model without tool calling
    Prompted,
    /// For a very small model: search picks one skill, and its result is the answer
    Guided,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Agent")]
pub struct AgentFlags {
    /// The model; providers are openai, anthropic, gemini, openrouter, groq, mistral, deepseek,
    /// ollama and lmstudio, and local:REPO_OR_FOLDER runs here [default: the one that you chose in
    /// `chat`, or a small local one]
    #[arg(long, value_name = "PROVIDER:NAME")]
    pub model: Option<String>,
    /// The model server, if it is not the provider's own
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The environment variable whose key goes to that server
    #[arg(long, value_name = "NAME")]
    pub api_key_env: Option<String>,
    /// How the model is told of tools [default: auto]
    #[arg(long, value_name = "MODE")]
    pub tool_mode: Option<ToolModeFlag>,
    /// Make the model use this skill; only in `run` and `chat`
    #[arg(long = "use", value_name = "SKILL")]
    pub forced_skill: Option<String>,
    /// A Markdown or text file, or a folder of them, whose best passages go with each prompt; repeatable
    #[arg(long, value_name = "DIR")]
    pub context: Vec<PathBuf>,
    /// Tool calls in one response [default: 25]
    #[arg(long, value_name = "N")]
    pub max_tool_calls: Option<usize>,
    /// Replies of one response in which the model may call tools
    #[arg(long, value_name = "N")]
    pub max_turns: Option<usize>,
    #[command(flatten)]
    pub code: CodeFlags,
}

// For commands that use a model only with `--model`.
#[derive(Args)]
pub struct ModelServerFlags {
    /// The model server, if it is not the provider's own
    #[arg(long, value_name = "URL", requires = "model")]
    base_url: Option<String>,
    /// The environment variable whose key goes to that server
    #[arg(long, value_name = "NAME", requires = "model")]
    api_key_env: Option<String>,
    /// How the model is told of tools [default: auto]
    #[arg(long, value_name = "MODE", requires = "model")]
    tool_mode: Option<ToolModeFlag>,
}

impl ModelServerFlags {
    pub fn for_model(&self, model: Option<String>) -> AgentFlags {
        AgentFlags {
            model,
            base_url: self.base_url.clone(),
            api_key_env: self.api_key_env.clone(),
            tool_mode: self.tool_mode,
            ..AgentFlags::default()
        }
    }
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

fn object(text: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str(text)
}

pub fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds| *seconds > 0.0)
        .ok_or("give a number of seconds above 0")
}
