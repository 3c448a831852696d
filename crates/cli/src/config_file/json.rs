//! JSON with comments.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::Edit;

/// What the most lenient client reads. A file with more is broken, and must not pass for sound.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn parse(text: &str) -> Result<Value> {
    let root = CstRootNode::parse(text, &JSONC)?;
    Ok(root.to_serde_value().unwrap_or(json!({})))
}

pub fn edit(text: &str, edits: &[Edit]) -> Result<String> {
    let root = CstRootNode::parse(text, &JSONC)?;
    for edit in edits {
        apply(root.object_value_or_set(), edit).context("a key is there twice")?;
    }
    Ok(root.to_string())
}

fn apply(root: CstObject, edit: &Edit) -> Option<()> {
    let (key, above) = edit.path.split_last()?;
    let parent = (above.iter()).try_fold(root, |object, key| object.object_value(key))?;
    match (parent.get(key), &edit.new, edit.splice()) {
        (Some(property), _, Some((gone, come))) => {
            let list = property.array_value()?;
            for item in list.elements().get(gone.clone())? {
                item.clone().remove();
            }
            for (at, item) in (gone.start..).zip(come) {
                list.insert(at, input(item));
            }
        }
        (Some(property), Some(new), None) => property.set_value(input(new)),
        (None, Some(new), _) => drop(parent.append(key, input(new))),
        (property, None, _) => property?.remove(),
    }
    Some(())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(it) => CstInputValue::Bool(*it),
        Value::Number(it) => CstInputValue::Number(it.to_string()),
        Value::String(it) => CstInputValue::String(it.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(all) => CstInputValue::Object(
            all.iter()
                .map(|(key, it)| (key.clone(), input(it)))
                .collect(),
        ),
    }
}
