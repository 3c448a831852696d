//! What a user may not expect of a skill that was just added.

use std::path::PathBuf;

use skillhost_host::{SkillOptions, SkillSet};
use skillhost_skills::POINTER_MARK;
use skillhost_system::RealPath;

use crate::{Front, Place, Report, Shelf, Status};

impl Report {
    /// Notes why an added skill may not work, or may reach more than the user thinks.
    /// `skills` are those that load now, and `options` gives a skill's table in the config file.
    pub fn note_surprises<'a>(
        &mut self,
        front: Front,
        place: &Place,
        skills: &SkillSet,
        options: impl Fn(&str) -> Option<&'a SkillOptions>,
    ) {
        for added in (self.skills.iter()).filter(|it| it.status == Status::Installed) {
            let id = &added.id;
            self.notes.extend(match skills.find(id) {
                Err(_) => Some(format!(
                    "{id} is not in your configured skill folders, so skillhost does not load it. Add {} to them.",
                    added.path.parent().unwrap_or(&added.path).display()
                )),
                Ok(other) if other.folder() != Some(&added.path) => {
                    Some(format!("{id} is shadowed by the one in {}.", other.location()))
                }
                Ok(skill) if skill.manifest().is_some_and(|it| !it.active()) => Some(format!(
                    "{id} is not active. To offer it to models: {}",
                    front.pick(format!("skillhost enable {id}"), "switch it on, on its page".into())
                )),
                Ok(_) => None,
            });
            let shared = place.skills(Shelf::Shared).join(id);
            if shared != added.path
                && shared.join("SKILL.md").exists()
                && !shared.join(POINTER_MARK).exists()
            {
                self.notes.push(format!(
                    "Other agents still run the copy in {} themselves.",
                    shared.display()
                ));
            }
            let names_folder = |path: &PathBuf| path.real().is_ok_and(|it| it == added.path);
            if options(id)
                .is_some_and(|it| !it.grants().is_empty() && it.path.iter().any(names_folder))
            {
                self.notes.push(format!(
                    "{id} gets the grants of [skill.{id}] in your config file."
                ));
            }
        }
    }
}
