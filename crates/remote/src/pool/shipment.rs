//! Skills, as they are sent to workers.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use skillhost_exec::Handle;
use skillhost_skills::{LoadLimits, Skill, SkillId, SkillKind};
use skillhost_system::RealPath;
use tempfile::TempDir;

use super::job::Job;
use crate::fault::{Fault, blocking};
use crate::protocol::Label;
use crate::tree::{self, Changes, Folder, Node, Scanner, Tree};
use crate::worker::load;

/// A skill's files at one time.
pub(super) struct Shipment {
    pub skill: Skill,
    /// Of the skill as the host has it.
    pub digest: String,
    /// Of what is sent. It differs only for a [copy](Self::with_definition_copied).
    sent_digest: String,
    folder: PathBuf,
    /// From the folder above the skill's, which also holds its shared folders.
    tree: Tree,
    _copy: Option<TempDir>,
}

/// A shipment for one call. The user's choice of packages can change between calls.
pub(super) struct Labelled {
    pub shipment: Arc<Shipment>,
    pub label: Label,
}

#[derive(Default)]
pub(super) struct Shipments(Mutex<HashMap<SkillId, Arc<Mutex<Known>>>>);

#[derive(Default)]
struct Known {
    scanner: Scanner,
    last: Option<Arc<Shipment>>,
}

impl Shipments {
    /// Looks at the times of the skill's files, and computes its digest only if one has changed.
    pub async fn of(
        &self,
        job: &Job,
        skill: &Skill,
        limit_mb: u64,
    ) -> Result<Arc<Shipment>, Fault> {
        let known = self.all().entry(skill.id().clone()).or_default().clone();
        let (skill, state) = (skill.clone(), job.plan.state_dir.clone());
        blocking(move || {
            let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
            let folder = skill.code_folder()?.to_owned();
            let mut folders = skill.shared_folders();
            folders.push(folder.clone());
            let state = state.and_then(|state| state.real().ok());
            if state.is_some_and(|state| folders.iter().any(|it| state.starts_with(it))) {
                let why = "skillhost's state folder lies inside the skill, and must not be sent";
                return Err(Fault::lasting(why));
            }
            let tree = scan(&mut known.scanner, &folder, &folders, limit_mb)?;
            let is_same = |last: &&Arc<Shipment>| last.folder == folder && last.tree == tree;
            if let Some(last) = known.last.as_ref().filter(is_same) {
                return Ok(last.clone());
            }
            let digest = skill.digest()?;
            let shipment = Shipment {
                sent_digest: digest.clone(),
                digest,
                skill,
                folder,
                tree,
                _copy: None,
            };
            let shipment = Arc::new(shipment.with_definition_copied(limit_mb)?);
            Ok(known.last.insert(shipment).clone())
        })
        .await
    }

    pub fn keep_only(&self, is_kept: &dyn Fn(&SkillId) -> bool) {
        self.all().retain(|id, _| is_kept(id));
    }

    fn all(&self) -> MutexGuard<'_, HashMap<SkillId, Arc<Mutex<Known>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Like a digest, it leaves out `.git`.
fn scan(
    scanner: &mut Scanner,
    own: &Path,
    folders: &[PathBuf],
    limit_mb: u64,
) -> Result<Tree, Fault> {
    let wanted = |path: &Path| match path.iter().count() {
        1 => folders.iter().any(|folder| folder.ends_with(path)),
        _ => !path.ends_with(".git"),
    };
    scanner.scan(&above(own)?, Folder::Skill, wanted, limit_mb)
}

fn above(folder: &Path) -> std::io::Result<Handle> {
    Handle::new(folder.parent().unwrap_or(folder))
}

fn name(path: &Path) -> String {
    (path.file_name().unwrap_or_default().to_string_lossy()).into_owned()
}

impl Shipment {
    pub fn pack(&self) -> Result<(Changes, Option<File>), Fault> {
        let files = tree::difference(&Tree::new(), &self.tree);
        let pack = tree::pack(&above(&self.folder)?, &files, |_| true)?;
        Ok((files, pack))
    }

    /// A `SKILL.md` or `plugin.json` may be a link that leads out of the skill, and so nowhere on a
    /// worker. Such a skill is sent from a copy in which that is a file.
    fn with_definition_copied(self, limit_mb: u64) -> Result<Self, Fault> {
        let (folder, file) = (name(&self.folder), name(self.skill.definition_path()));
        let definition = format!("{folder}/{file}");
        if !matches!(self.tree.get(&definition), Some(Node::Link(_))) {
            return Ok(self);
        }
        let copy = tempfile::tempdir()?;
        let root = Handle::new(&copy.path().real()?)?;
        let (mut files, mut pack) = self.pack()?;
        files.remove(&definition);
        pack.as_mut().map(File::rewind).transpose()?;
        tree::apply(&root, files, pack, tree::in_place, limit_mb)?;
        fs::copy(self.folder.join(file), root.root().join(definition))?;

        let folder = root.root().join(folder);
        let is_handler = self.skill.kind() == SkillKind::Handler;
        let loading = load(&folder, is_handler, LoadLimits::default());
        let copied = tokio::runtime::Handle::current().block_on(loading)?;
        Ok(Self {
            sent_digest: copied.digest()?,
            tree: Scanner::default().scan(&root, Folder::Skill, |_| true, limit_mb)?,
            folder,
            _copy: Some(copy),
            ..self
        })
    }
}

impl Labelled {
    pub fn new(job: &Job, shipment: Arc<Shipment>) -> Result<Self, Fault> {
        let label = Label {
            digest: shipment.sent_digest.clone(),
            folder: name(&shipment.folder),
            is_handler: shipment.skill.kind() == SkillKind::Handler,
            packages: job.caller.package_choices(&shipment.skill)?,
        };
        Ok(Self { shipment, label })
    }
}
