//! Chooses what runs a script: its `#!` line, else its extension. Few scripts have a run bit.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::caller::{Audience, Need};
use crate::error::Failure;
use crate::machine::Programs;
use crate::packages::Environment;
use crate::run::Run;

/// How much of a script is read. Linux takes no longer argument, so a longer shell script cannot be passed as one.
pub(super) const HEAD_BYTES: usize = 128 * 1024 - 1;

const ELF: &[u8] = b"\x7fELF";
const TYPESCRIPT: &[&str] = &["node", "tsx", "bun", "deno run --allow-all"];

/// Whether a file says what runs it, by its extension or its first bytes.
pub fn is_script(path: &Path, content: impl Read) -> bool {
    let starts_as_one = || {
        let mut head = Vec::new();
        let _ = content.take(256).read_to_end(&mut head);
        let text = String::from_utf8_lossy(&head);
        head.starts_with(ELF) || shebang(text.trim_start_matches('\u{feff}')).is_some()
    };
    !by_extension(path).is_empty() || starts_as_one()
}

/// The program, and the arguments that go before the script's own.
pub(super) fn choose(
    run: &Run,
    packages: Option<&Environment>,
    script: &Path,
    content: impl Read,
) -> Result<(PathBuf, Vec<OsString>), Failure> {
    let mut head = Vec::new();
    content.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    if head.starts_with(ELF) {
        return Ok((script.into(), Vec::new()));
    }
    let name = script.file_name().unwrap_or_default().display();
    let saved = String::from_utf8_lossy(&head);
    let source = saved.trim_start_matches('\u{feff}');
    let mut choices = Vec::from_iter(shebang(source));
    choices.extend(
        by_extension(script)
            .iter()
            .map(|line| line.split(' ').collect()),
    );
    let Some(preferred) = choices.first().map(|words| words[0]) else {
        return Err(Failure(format!(
            "{name} cannot be run: it has no `#!` line, and its extension is not a known script's."
        )));
    };
    let programs = &run.machine.programs;
    let is_typescript = by_extension(script) == TYPESCRIPT;
    let found = choices.iter().find_map(|words| match is_typescript {
        true => for_typescript(programs, packages, words),
        false => resolve(programs, packages, words),
    });
    let (program, options) = found.ok_or_else(|| {
        if !is_typescript || programs.find("node").is_none() {
            return Failure(format!(
                "{name} needs `{preferred}`, which is not installed. Install it, and put it on PATH."
            ));
        }
        let what = "The npm package `tsx` is missing.";
        run.lacks(Need::Packages(None), what, Audience::Both);
        Failure(format!("{name} is TypeScript, which this Node cannot run without `tsx`."))
    })?;

    let mut args: Vec<OsString> = options.iter().map(Into::into).collect();
    let saved_on_windows = source.len() < saved.len()
        || source
            .split_inclusive('\n')
            .next()
            .is_some_and(|line| line.ends_with("\r\n"));
    if saved_on_windows && is_shell(&program) && head.len() < HEAD_BYTES {
        // A shell takes a carriage return for part of a word. The path after the text becomes `$0`.
        args.extend([
            "-c".into(),
            source
                .replace("\r\n", "\n")
                .replace("${BASH_SOURCE[0]}", "${BASH_SOURCE[0]:-$0}")
                .into(),
        ]);
    }
    args.push(script.into());
    Ok((program, args))
}

fn shebang(source: &str) -> Option<Vec<&str>> {
    let mut words: Vec<_> = source
        .lines()
        .next()?
        .strip_prefix("#!")?
        .split_whitespace()
        .collect();
    if Path::new(words.first()?).ends_with("env") {
        let program = 1 + words[1..]
            .iter()
            .position(|word| !word.starts_with('-') && !word.contains('='))?;
        words.drain(..program);
    }
    Some(words)
}

fn by_extension(script: &Path) -> &'static [&'static str] {
    match script
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
        .as_str()
    {
        "py" => &["python3", "python"],
        "js" | "cjs" | "mjs" => &["node"],
        "ts" | "mts" | "cts" => TYPESCRIPT,
        "sh" => &["bash", "sh"],
        "bash" => &["bash"],
        "zsh" => &["zsh"],
        "rb" => &["ruby"],
        "pl" => &["perl"],
        "php" => &["php"],
        "lua" => &["lua"],
        "r" => &["Rscript"],
        "ps1" => &["pwsh -File"],
        _ => &[],
    }
}

/// The program and options for a `#!` line's words. The skill's own packages come first.
fn resolve<'a>(
    programs: &Programs,
    packages: Option<&Environment>,
    words: &[&'a str],
) -> Option<(PathBuf, Vec<&'a str>)> {
    let (name, options) = (Path::new(words[0]).file_name()?.to_str()?, &words[1..]);
    let own = |name| packages?.program(name);
    // `uv run` would download what the environment already has.
    if let ("uv" | "pipx", Some(python)) = (name, own("python3")) {
        return Some((python, Vec::new()));
    }
    let own = own(if name.starts_with("python") {
        "python3"
    } else {
        name
    });
    Some((own.or_else(|| locate(programs, words[0]))?, options.into()))
}

fn for_typescript<'a>(
    programs: &Programs,
    packages: Option<&Environment>,
    words: &[&'a str],
) -> Option<(PathBuf, Vec<&'a str>)> {
    let name = Path::new(words[0]).file_name()?.to_str()?;
    match (name, packages.and_then(Environment::tsx_flag)) {
        ("node" | "tsx" | "ts-node", Some(flag)) => Some((programs.find("node")?, vec![flag])),
        ("node", None) if !programs.node_strips_types() => None,
        // It would download its runner at every start.
        ("npx", _) => None,
        _ => resolve(programs, packages, words),
    }
}

/// A path from the author's machine that is missing here is looked up by its last part.
fn locate(programs: &Programs, word: &str) -> Option<PathBuf> {
    let path = Path::new(word);
    if path.is_absolute() && path.is_file() {
        return Some(path.into());
    }
    let name = path.file_name()?.to_str()?;
    programs.find(name).or_else(|| {
        name.starts_with("python")
            .then(|| programs.find("python3"))?
    })
}

fn is_shell(program: &Path) -> bool {
    ["sh", "bash", "dash", "zsh", "ksh"]
        .iter()
        .any(|shell| program.file_stem().is_some_and(|it| it == *shell))
}
