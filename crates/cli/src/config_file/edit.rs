//! The difference between two configurations.

use std::fmt;
use std::ops::Range;

use serde_json::Value;

/// A key that is added, changed or removed. All keys above it exist before and after.
pub struct Edit {
    pub path: Vec<String>,
    pub old: Option<Value>,
    pub new: Option<Value>,
}

impl Edit {
    pub fn between(old: &Value, new: &Value) -> Vec<Self> {
        let mut edits = Vec::new();
        compare(Vec::new(), Some(old), Some(new), &mut edits);
        edits
    }

    /// Where both are lists: the places of the old items that go, and the items that come there.
    pub(super) fn splice(&self) -> Option<(Range<usize>, &[Value])> {
        let (old, new) = (
            self.old.as_ref()?.as_array()?,
            self.new.as_ref()?.as_array()?,
        );
        let is_same = |(a, b): &(&Value, &Value)| a == b;
        let start = old.iter().zip(new).take_while(is_same).count();
        let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
        let end = ends.take_while(is_same).count();
        Some((start..old.len() - end, &new[start..new.len() - end]))
    }
}

fn compare(path: Vec<String>, old: Option<&Value>, new: Option<&Value>, edits: &mut Vec<Edit>) {
    match (old, new) {
        _ if old == new => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            let added = new.keys().filter(|key| !old.contains_key(*key));
            for key in old.keys().chain(added) {
                let path = path.iter().chain([key]).cloned().collect();
                compare(path, old.get(key), new.get(key), edits);
            }
        }
        _ => edits.push(Edit {
            path,
            old: old.cloned(),
            new: new.cloned(),
        }),
    }
}

/// A line for each value, after `-` or `+`.
impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.path.join(".");
        match (&self.old, &self.new, self.splice()) {
            (Some(old), _, Some((mut gone, come))) => {
                gone.try_for_each(|at| writeln!(f, "- {key}[] = {}", old[at]))?;
                (come.iter()).try_for_each(|item| writeln!(f, "+ {key}[] = {item}"))
            }
            // Its values are not shown, since the user may have put a secret among them.
            (_, None, _) => writeln!(f, "- {key}"),
            (old, Some(new), _) => {
                (old.iter()).try_for_each(|old| writeln!(f, "- {key} = {old}"))?;
                added(f, &key, new)
            }
        }
    }
}

fn added(f: &mut fmt::Formatter<'_>, key: &str, value: &Value) -> fmt::Result {
    match value.as_object().filter(|it| !it.is_empty()) {
        Some(all) => (all.iter()).try_for_each(|(name, it)| added(f, &format!("{key}.{name}"), it)),
        None => writeln!(f, "+ {key} = {value}"),
    }
}
