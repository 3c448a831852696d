//! TOML, in which a comment belongs to what follows it.

use anyhow::{Context, Result};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::Edit;

/// An object this deep gets a `[header]`. Those inside it are inline.
const HEADER_DEPTH: usize = 2;

pub fn parse(text: &str) -> Result<Value> {
    Ok(toml::from_str(text)?)
}

pub fn edit(text: &str, edits: &[Edit]) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    // A new table goes below the comments at the end, and an old one leaves there those above it.
    let mut end = document.trailing().as_str().unwrap_or_default().to_owned();
    for edit in edits {
        let gap = if document.is_empty() && end.is_empty() {
            ""
        } else {
            "\n"
        };
        apply(document.as_table_mut(), edit, &mut end, gap).context("a value does not fit TOML")?;
    }
    document.set_trailing(end);
    let edited = document.to_string();
    Ok(
        match text
            .lines()
            .next()
            .is_some_and(|line| text[line.len()..].starts_with("\r\n"))
        {
            true => edited.replace("\r\n", "\n").replace('\n', "\r\n"),
            false => edited,
        },
    )
}

fn apply(root: &mut dyn TableLike, edit: &Edit, end: &mut String, gap: &str) -> Option<()> {
    let (key, above) = edit.path.split_last()?;
    let mut parent = root;
    let mut depth = edit.path.len();
    for key in above {
        let item = parent.get_mut(key)?;
        if item.is_inline_table() {
            depth = HEADER_DEPTH + 1;
        }
        parent = item.as_table_like_mut()?;
    }
    match (parent.get_mut(key).and_then(Item::as_value_mut), &edit.new) {
        (Some(old), Some(new)) => {
            let comments = old.decor().clone();
            *old = inline(new)?;
            *old.decor_mut() = comments;
        }
        (None, Some(new)) => drop(parent.insert(key, item(new, depth, end, gap)?)),
        (_, None) => {
            let above_key = parent
                .key(key)?
                .leaf_decor()
                .prefix()
                .and_then(|it| it.as_str());
            let above_key = above_key
                .filter(|it| it.contains('#'))
                .unwrap_or_default()
                .to_owned();
            *end = above_key + &above_headers(&parent.remove(key)?) + end;
        }
    }
    Some(())
}

fn item(value: &Value, depth: usize, end: &mut String, gap: &str) -> Option<Item> {
    let Some(all) = value.as_object().filter(|_| depth <= HEADER_DEPTH) else {
        return inline(value).map(Item::Value);
    };
    let mut table = Table::new();
    table.set_implicit(depth < HEADER_DEPTH);
    if depth == HEADER_DEPTH {
        table.set_position(Some(isize::MAX));
        table.decor_mut().set_prefix(std::mem::take(end) + gap);
    }
    for (key, value) in all {
        table.insert(key, item(value, depth + 1, end, gap)?);
    }
    Some(Item::Table(table))
}

fn inline(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::Null => None,
        Value::Bool(it) => Some((*it).into()),
        Value::Number(it) => it.as_i64().map(Into::into),
        Value::String(it) => Some(it.into()),
        Value::Array(items) => items.iter().map(inline).collect(),
        Value::Object(all) => all
            .iter()
            .map(|(key, it)| Some((key, inline(it)?)))
            .collect(),
    }
}

fn above_headers(item: &Item) -> String {
    let Some(table) = item.as_table() else {
        return String::new();
    };
    let own = table.decor().prefix().and_then(|it| it.as_str());
    let own = own.unwrap_or_default().replace("\r\n", "\n");
    let below = table.iter().map(|(_, item)| above_headers(item));
    // Without the blank line that sets the table off.
    let own = match own.strip_suffix('\n') {
        Some(rest) if rest.is_empty() || rest.ends_with('\n') => rest,
        _ => &own,
    };
    own.to_owned() + &below.collect::<String>()
}
