//! Offers the user's own folder as the workspace, when a call first needs one.

use std::io::Read;

use skillhost_exec::folders::{holds_home, real};
use skillhost_exec::{Failure, blocking};
use skillhost_skills::Skill;
use skillhost_system::RealPath;

use super::ask::Verdict;
use super::context::Context;
use crate::question::Subject;
use crate::workspace::file_name;

/// A handler whose code has none of these has no use for the user's folder.
const FILE_WORDS: [&str; 7] = [
    "fs\"",
    "fs'",
    "fs/promises",
    "fs-extra",
    "child_process",
    "readFile",
    "writeFile",
];
const SEARCHED_BYTES: u64 = 1 << 20;

/// Returns what to tell the model, if this call settled the matter. `handler` is the one called, if any.
pub(super) async fn offer(
    context: &Context,
    handler: Option<&Skill>,
) -> Result<Option<String>, Failure> {
    let conversation = &context.conversation;
    let Some(approver) = context
        .approver
        .as_ref()
        .filter(|_| conversation.may_move())
    else {
        return Ok(None);
    };
    // Calls that come meanwhile wait, since they are to run in the same folder.
    let mut is_settled = conversation.settling().await;
    if *is_settled {
        return Ok(None);
    }
    if let Some(skill) = handler
        && !uses_files(context, skill).await
    {
        return Ok(None);
    }
    let state = context.policy().state_dir.as_deref().map(real);
    let folder = approver.folder().await.and_then(|it| it.real().ok());
    // A whole home is too much to offer in passing.
    let folder = folder.filter(|it| it.is_dir() && it.to_str().is_some() && !holds_home(it));
    let Some(path) = folder.filter(|it| state.is_none_or(|state| !it.starts_with(state))) else {
        *is_settled = true;
        return Ok(None);
    };

    let (stand_in, subject) = (
        context.host().stand_in(),
        Subject::Workspace { path: path.clone() },
    );
    let key = subject.key().unwrap_or_default();
    let verdict = match context.choices(stand_in)?.workspaces()?.contains(&key) {
        true => Verdict::Once,
        false => context.consent(stand_in, subject).await,
    };
    if verdict == Verdict::Always {
        context.remember(stand_in, |choices| choices.agree_to_workspace(&key));
    }
    *is_settled = true;
    let name = file_name(&path);
    if !verdict.is_yes() {
        return Ok(Some(format!(
            "The workspace is an empty folder, not {name}. {} Files come and go by `import_file` and `export_file`.",
            verdict.sentence()
        )));
    }
    conversation.move_to(&path).await?;
    Ok(Some(format!("The workspace is the user's folder {name}.")))
}

async fn uses_files(context: &Context, skill: &Skill) -> bool {
    if context.conversation.state().agreed(skill).needs_no_folder {
        return false;
    }
    let searched = skill.clone();
    let uses = blocking(move || {
        let files = searched.files().unwrap_or_default().into_iter();
        files
            .filter(|path| path.as_str().ends_with("js"))
            .any(|path| {
                let mut code = Vec::new();
                let _ =
                    (searched.open(&path)).map(|it| it.take(SEARCHED_BYTES).read_to_end(&mut code));
                let code = String::from_utf8_lossy(&code);
                FILE_WORDS.iter().any(|word| code.contains(word))
            })
    });
    let uses = uses.await;
    context.conversation.state().agreed(skill).needs_no_folder = !uses;
    uses
}
