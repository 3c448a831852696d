//! Paths and globs in the profile's language, which is Scheme.

use std::io;
use std::path::Path;

/// A condition on a path, or why it cannot be written.
pub type Filter = io::Result<String>;

/// The profile's reader takes a string of about 1,000 bytes, and a character can take four.
const STRING_CHARS: usize = 200;

pub fn subpath(path: &Path) -> Filter {
    Ok(format!("(subpath {})", path_string(path)?))
}

pub fn literal(path: &Path) -> Filter {
    Ok(format!("(literal {})", path_string(path)?))
}

pub fn not(filter: Filter) -> Filter {
    Ok(format!("(require-not {})", filter?))
}

pub fn all(filters: impl IntoIterator<Item = Filter>) -> Filter {
    join("require-all", filters)
}

pub fn any(filters: impl IntoIterator<Item = Filter>) -> Filter {
    join("require-any", filters)
}

fn join(how: &str, filters: impl IntoIterator<Item = Filter>) -> Filter {
    match &filters.into_iter().collect::<io::Result<Vec<_>>>()?[..] {
        // That would match every path.
        [] => Err(io::Error::other("a rule names no path")),
        [only] => Ok(only.clone()),
        several => Ok(format!("({how} {})", several.join(" "))),
    }
}

/// The paths that match a guard's glob from `root` on. The root is skipped by its depth, so that
/// no path is ever part of a regular expression.
pub fn glob(root: &Path, glob: &str) -> Filter {
    match glob {
        "" => literal(root),
        "**" => all([subpath(root), not(literal(root))]),
        _ => {
            let skipped = "/[^/]+".repeat(root.iter().count().saturating_sub(1));
            let regex = string(&format!("^{skipped}/{}$", expression(glob)?));
            all([subpath(root), Ok(format!("(regex {regex})"))])
        }
    }
}

/// Seatbelt has plain groups and classes, but no flags. `.` is avoided, since a name can hold a line end.
fn expression(glob: &str) -> io::Result<String> {
    let ignores_case = !glob.contains(char::is_uppercase);
    let (mut regex, mut rest, mut depth) = (String::new(), glob, 0);
    while let Some(next) = rest.chars().next() {
        let (length, meaning) = match next {
            '*' if rest.starts_with("**/") => (3, "([^/]+/)*".into()),
            '*' if rest.starts_with("**") => (2, "[^/]+(/[^/]+)*".into()),
            '*' => (1, "[^/]*".into()),
            '{' => (1, "(".into()),
            ',' if depth > 0 => (1, "|".into()),
            '}' if depth > 0 => (1, ")".into()),
            '.' => (1, r"\.".into()),
            'a'..='z' if ignores_case => in_any_case(rest),
            'a'..='z' | 'A'..='Z' | '0'..='9' | '/' | '-' | '_' => (1, next.into()),
            _ => {
                return Err(io::Error::other(format!(
                    "Seatbelt cannot match {next:?} in {glob:?}"
                )));
            }
        };
        depth += i32::from(next == '{') - i32::from(next == '}');
        regex += &meaning;
        rest = &rest[length..];
    }
    Ok(regex)
}

/// How many letters it takes from the start of `text`, and what matches them. APFS also reads `ſ`
/// as `s`, `ﬁ` as `fi` and so on. Whatever is not ASCII stands for those, so the expression stays ASCII.
fn in_any_case(text: &str) -> (usize, String) {
    const HAVE_OTHER_FORMS: [&str; 7] = ["ff", "fi", "fl", "ss", "st", "k", "s"];
    let either_case = |letter: &str| format!("[{letter}{}]", letter.to_uppercase());
    let Some(letters) = HAVE_OTHER_FORMS.into_iter().find(|it| text.starts_with(it)) else {
        return (1, either_case(&text[..1]));
    };
    let spelt = match letters.split_at(1) {
        (only, "") => either_case(only),
        (first, second) => in_any_case(first).1 + &in_any_case(second).1,
    };
    (letters.len(), format!("({spelt}|[^ -~]+)"))
}

fn path_string(path: &Path) -> io::Result<String> {
    match path.to_str() {
        Some(text) if path.is_absolute() && !text.contains(char::is_control) => Ok(string(text)),
        _ => Err(io::Error::other(format!(
            "Seatbelt cannot take the path {path:?}; rename it"
        ))),
    }
}

fn string(text: &str) -> String {
    let quoted = |piece: &[char]| {
        let escaped = String::from_iter(piece)
            .replace('\\', r"\\")
            .replace('"', "\\\"");
        format!("\"{escaped}\"")
    };
    let pieces: Vec<_> = Vec::from_iter(text.chars())
        .chunks(STRING_CHARS)
        .map(quoted)
        .collect();
    match &pieces[..] {
        [whole] => whole.clone(),
        _ => format!("(string-append {})", pieces.join(" ")),
    }
}
