//! Command lines that a model wrote.

mod npx;
mod skill_files;
mod words;

use skillhost_sandbox::Command;
use skillhost_skills::Skill;
use skillhost_system::programs::LIST_SEPARATOR;

pub use words::{Word, commands, rewritten};

use super::interpreter::HEAD_BYTES;
use super::launch::{Footing, bytecode};
use crate::error::Failure;
use crate::machine::Variables;
use crate::packages::Environment;
use crate::run::Run;

pub(super) fn command(
    run: &Run,
    footing: &Footing,
    others: &[Skill],
    line: &str,
) -> Result<Command, Failure> {
    if line.len() > HEAD_BYTES || line.contains('\0') {
        return Err(Failure(format!(
            "A command has at most {HEAD_BYTES} bytes, and no NUL. Save a longer one with `write_file`, and run that file."
        )));
    }
    let machine = &run.machine;
    let program = (machine.programs.find("bash")).or_else(|| machine.programs.find("sh"));
    let program = program.ok_or(Failure(
        "Commands need `bash` or `sh`, and neither is on PATH.".into(),
    ))?;
    let mut command = footing.command(run, &program)?;
    bytecode::hide(&mut command, others.iter().filter_map(Skill::folder));
    let line = skill_files::located(run, footing, others, line);
    let theirs = others.iter().rev().map(|it| Environment::of(machine, it));
    let theirs: Vec<_> = theirs.flatten().collect();
    let all: Vec<_> = footing.packages.iter().chain(&theirs).collect();
    let line = npx::without_downloads(run, &all, &line);
    command.args = vec!["-c".into(), "--".into(), line.into()];

    // Instructions often have the model import the skill's modules. Another skill's could take the
    // place of Python's own, and so get this one's grants: only a command of no skill has those.
    command.set_default("PYTHONPATH", &footing.code);
    for skill in others.iter().rev().filter(|_| run.is_stand_in()) {
        if let Ok(folder) = skill.code_folder() {
            command.append("PYTHONPATH", folder, LIST_SEPARATOR);
        }
    }
    let mut is_first = run.is_stand_in() && footing.packages.is_none();
    for packages in theirs {
        match std::mem::take(&mut is_first) {
            true => packages.put_first(&mut command, machine.support_folder()?),
            false => packages.put_last(&mut command, machine.support_folder()?),
        }
    }
    Ok(command)
}
