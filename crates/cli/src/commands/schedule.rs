//! `schedule`: prompts and calls that `serve` starts by the clock.

use clap::{ArgGroup, Args, Subcommand};
use serde_json::json;
use skillhost::session::RunStatus;
use skillhost_server::{DirectCall, Schedule, ScheduleState};

use super::choose::done;
use super::{call, runs, serve};
use crate::args::{AgentFlags, Global, pair};
use crate::exit::{self, Outcome, WrongUse, status};
use crate::terminal::{self, brief};

#[derive(Subcommand)]
pub enum ScheduleCommand {
    /// List the schedules with their next times
    List,
    /// Add a schedule; it fires while `skillhost serve` runs
    Add(Box<AddArgs>),
    /// Let a schedule's times pass unused
    Pause {
        /// The schedule's name
        name: String,
    },
    /// Resume a schedule from now
    Resume {
        /// The schedule's name
        name: String,
    },
    /// Remove a schedule; its runs stay
    Remove {
        /// The schedule's name
        name: String,
    },
    /// Run a schedule now, in this process
    Run {
        /// The schedule's name
        name: String,
        #[command(flatten)]
        agent: Box<AgentFlags>,
    },
}

#[derive(Args)]
#[command(group(ArgGroup::new("work").required(true).args(["prompt", "call", "exec"])))]
pub struct AddArgs {
    /// Letters, digits, - and _
    name: String,
    /// Minute, hour, day, month and weekday, such as "0 9 * * MON-FRI"
    #[arg(long, value_name = "EXPRESSION")]
    cron: String,
    /// Such as Europe/Paris [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// Ask the agent this
    #[arg(long, value_name = "TEXT", conflicts_with = "arguments")]
    prompt: Option<String>,
    /// A skill that the prompt may use; repeatable [default: all]
    #[arg(long = "skill", value_name = "SKILL", requires = "prompt")]
    only: Vec<String>,
    /// Call this handler skill
    #[arg(long, value_name = "SKILL")]
    call: Option<String>,
    /// Run this script
    #[arg(long, value_names = ["SKILL", "SCRIPT"], num_args = 2, action = clap::ArgAction::Set)]
    exec: Vec<String>,
    /// The handler's arguments as KEY=VALUE, or the script's after --
    #[arg(value_name = "ARG")]
    arguments: Vec<String>,
    /// How long one run may take [default: 600]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Tell a handler no when it asks whether to go ahead; otherwise it is told yes
    #[arg(long)]
    reject_approvals: bool,
}

impl AddArgs {
    fn schedule(self) -> Result<Schedule, WrongUse> {
        let (mut schedule, mut call) = (Schedule::default(), DirectCall::default());
        if let Some(skill) = self.call {
            let pairs = self
                .arguments
                .iter()
                .map(|it| pair(it).map_err(|how| WrongUse(format!("`{it}`: {how}"))));
            (call.skill, call.arguments) = (
                skill,
                call::with_pairs(Default::default(), pairs.collect::<Result<_, _>>()?)?,
            );
        } else if let [skill, script] = &self.exec[..] {
            (call.skill, call.script, call.args) =
                (skill.clone(), Some(script.clone()), self.arguments);
        }
        (schedule.name, schedule.cron) = (self.name, self.cron);
        schedule.time_zone = self.time_zone.unwrap_or(schedule.time_zone);
        schedule.call = self.prompt.is_none().then_some(call);
        schedule.prompt = self.prompt;
        schedule.skills = Some(self.only).filter(|ids| !ids.is_empty());
        schedule.timeout_seconds = self.timeout.unwrap_or(schedule.timeout_seconds);
        schedule.reject_approvals = self.reject_approvals;
        Ok(schedule)
    }
}

pub async fn schedule(global: &Global, command: Option<ScheduleCommand>) -> Outcome {
    let flags = match &command {
        Some(ScheduleCommand::Run { agent, .. }) => agent,
        _ => &AgentFlags::default(),
    };
    let (setup, server) = serve::configure(global, flags).await?;
    let schedules = server.build()?.schedules();
    let shown = match command.unwrap_or(ScheduleCommand::List) {
        ScheduleCommand::List => schedules.list()?,
        ScheduleCommand::Add(args) => {
            let added = schedules.add(&args.schedule()?)?;
            terminal::tell("note: schedules fire only while `skillhost serve` runs.");
            vec![added]
        }
        ScheduleCommand::Pause { name } => vec![schedules.set_paused(&name, true)?],
        ScheduleCommand::Resume { name } => vec![schedules.set_paused(&name, false)?],
        ScheduleCommand::Remove { name } => {
            schedules.remove(&name)?;
            return done(global, &format!("Removed {name}."));
        }
        ScheduleCommand::Run { name, .. } => {
            let run = schedules.run(&name, exit::interrupt()).await?;
            runs::show(global, &run, &setup.config.store()?.run_events(&run.id, 0)?)?;
            return status(run.status == RunStatus::Completed);
        }
    };
    match (global.json, shown.is_empty()) {
        (true, _) => terminal::print_json(&json!({"schedules": shown}))?,
        (false, true) => {
            terminal::tell("note: there are no schedules; `skillhost schedule add` makes one.")
        }
        (false, false) => {
            terminal::print_line(&shown.iter().map(entry).collect::<Vec<_>>().join("\n"))?
        }
    }
    status(true)
}

fn entry(state: &ScheduleState) -> String {
    let Schedule {
        name,
        cron,
        time_zone,
        prompt,
        call,
        ..
    } = &state.schedule;
    let work = match (prompt, call) {
        (_, Some(call)) => format!(
            "calls {} {}",
            call.skill,
            call.script.as_deref().unwrap_or_default()
        ),
        (prompt, None) => format!("asks: {}", prompt.as_deref().unwrap_or_default()),
    };
    let next = if state.paused {
        "paused".into()
    } else {
        format!("next: {}", state.next.join(", "))
    };
    let last =
        (state.last_run.as_ref()).map(|run| format!("\n  last: {}, run {}", run.status, run.id));
    let problem = (state.problem.as_ref()).map(|why| format!("\n  problem: {why}"));
    format!(
        "{name}  {cron}  {time_zone}\n  {}\n  {next}{}{}",
        brief(&work, 200),
        problem.unwrap_or_default(),
        last.unwrap_or_default()
    )
}
