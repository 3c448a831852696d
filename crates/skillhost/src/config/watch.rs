//! Hot reload: keeps a host's skills as they are on disk.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use skillhost_system::RealPath;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::{oneshot, watch};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};

use super::Config;
use crate::{Diagnostic, Host, Severity, Skill, SkillSet, Status};

/// A save or a copy is many events. They count as one until there is this pause, or for this long.
const PAUSE: Duration = Duration::from_millis(50);
const LONGEST_BURST: Duration = Duration::from_millis(400);
/// For what no event tells: skill folders that appear, and skills that another process switches.
const LOOK_EVERY: Duration = Duration::from_millis(400);

type Event = notify::Result<notify::Event>;
/// The paths that changed, and who waits for them to be loaded.
type Demand = (Vec<PathBuf>, oneshot::Sender<()>);

/// Reloads skills until it is dropped.
#[must_use = "watching ends when this is dropped"]
pub struct SkillWatcher {
    diagnostics: watch::Receiver<Arc<[Diagnostic]>>,
    demands: UnboundedSender<Demand>,
    _task: JoinSet<()>,
}

impl SkillWatcher {
    /// What the latest load found wrong.
    pub fn diagnostics(&self) -> Arc<[Diagnostic]> {
        self.diagnostics.borrow().clone()
    }

    /// Loads the skills now, for a caller that has changed these real paths itself.
    pub async fn reload(&self, changed: Vec<PathBuf>) {
        let (done, loaded) = oneshot::channel();
        let _ = self.demands.send((changed, done));
        let _ = loaded.await;
    }
}

impl Config {
    /// Keeps the skills of a [`host`](Self::host) as they are on disk, within a second.
    ///
    /// Skills that break, and folders that cannot be watched, are reported as notices.
    pub async fn watch(&self, host: &Host) -> SkillWatcher {
        let (sender, events) = mpsc::unbounded_channel();
        let mut watch = Watch {
            config: self.clone(),
            host: host.clone(),
            sender,
            events,
            watcher: None,
            roots: BTreeSet::new(),
            folders: BTreeSet::new(),
            errors: None,
            diagnostics: watch::Sender::default(),
            enabled: enabled(host),
        };
        watch.reload(Vec::new()).await;
        let (diagnostics, mut task) = (watch.diagnostics.subscribe(), JoinSet::new());
        let (demands, demanded) = mpsc::unbounded_channel();
        task.spawn(watch.run(demanded));
        SkillWatcher {
            diagnostics,
            demands,
            _task: task,
        }
    }

    fn real_skill_folders(&self) -> BTreeSet<PathBuf> {
        let folders = self
            .skill_folders()
            .into_iter()
            .flat_map(|folder| folder.real());
        let of_file = |path: PathBuf| path.ancestors().find(|it| it.is_dir()).map(Path::to_owned);
        folders.filter_map(of_file).collect()
    }
}

struct Watch {
    config: Config,
    host: Host,
    sender: UnboundedSender<Event>,
    events: UnboundedReceiver<Event>,
    watcher: Option<RecommendedWatcher>,
    roots: BTreeSet<PathBuf>,
    /// The roots, and where links in them lead.
    folders: BTreeSet<PathBuf>,
    /// Those that are known. `None` before the first load, whose errors the front end has mentioned.
    errors: Option<HashSet<String>>,
    diagnostics: watch::Sender<Arc<[Diagnostic]>>,
    enabled: Vec<String>,
}

impl Watch {
    async fn run(mut self, mut demands: UnboundedReceiver<Demand>) {
        let mut looks = interval(LOOK_EVERY);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                Some(first) = self.events.recv() => {
                    let changed = self.burst(first).await;
                    if !changed.is_empty() {
                        self.reload(changed).await;
                    }
                }
                Some((changed, done)) = demands.recv() => {
                    self.reload(changed).await;
                    let _ = done.send(());
                }
                _ = looks.tick() => self.look().await,
            }
        }
    }

    async fn burst(&mut self, first: Event) -> Vec<PathBuf> {
        let (started, mut changed) = (Instant::now(), Vec::new());
        let mut next = Some(first);
        while let Some(event) = next.take() {
            match event {
                Ok(event) if !event.need_rescan() => changed.extend(event.paths),
                _ => changed.extend(self.folders.iter().cloned()),
            }
            if started.elapsed() < LONGEST_BURST {
                next = timeout(PAUSE, self.events.recv()).await.ok().flatten();
            }
        }
        changed.retain(|path| {
            path.iter()
                .all(|part| part != ".git" && part != "__pycache__")
        });
        // A folder that was replaced has lost its watch.
        if changed.iter().any(|path| self.folders.contains(path)) {
            self.folders.clear();
        }
        changed
    }

    async fn look(&mut self) {
        if self.config.real_skill_folders() != self.roots {
            self.reload(Vec::new()).await;
        }
        let now = enabled(&self.host);
        if now != self.enabled {
            self.enabled = now;
            self.host.announce_change();
        }
    }

    async fn reload(&mut self, changed: Vec<PathBuf>) {
        self.roots = self.config.real_skill_folders();
        // Loading comes after watching has begun, or an edit between the two would be missed.
        let (mut skills, mut diagnostics) = (self.host.skills(), None);
        while self.cover(&skills).await || diagnostics.is_none() {
            let loaded = self.config.load_existing_skills().await;
            (skills, diagnostics) = (loaded.0, Some(loaded.1));
        }
        self.host.replace_skills(skills, &changed);
        self.enabled = enabled(&self.host);
        let diagnostics = diagnostics.unwrap_or_default();
        self.tell_new_errors(&diagnostics);
        self.diagnostics.send_replace(diagnostics.into());
    }

    /// Watches all that the skills are made of. True if that is other than before.
    async fn cover(&mut self, skills: &SkillSet) -> bool {
        let folders = &self.roots | &linked_folders(skills, &self.roots);
        if folders == self.folders {
            return false;
        }
        self.folders.clone_from(&folders);
        let (sender, status) = (self.sender.clone(), self.config.status.clone());
        let start = move || {
            let tell = |error| {
                status.report(Status::Notice(format!(
                    "edits to skills may need a restart: {error}"
                )))
            };
            // Loading opens files, which must not count. A link could lead to the whole disk.
            let options = notify::Config::default().with_event_kinds(EventKindMask::CORE);
            let forward = move |event| drop(sender.send(event));
            let watcher = RecommendedWatcher::new(forward, options.with_follow_symlinks(false));
            let mut watcher = watcher.map_err(tell).ok()?;
            let watch = |folder: &PathBuf| watcher.watch(folder, RecursiveMode::Recursive).err();
            let errors: Vec<_> = folders.iter().filter_map(watch).collect();
            errors.into_iter().take(1).for_each(tell);
            Some(watcher)
        };
        self.watcher = spawn_blocking(start).await.ok().flatten();
        true
    }

    fn tell_new_errors(&mut self, diagnostics: &[Diagnostic]) {
        let errors = diagnostics
            .iter()
            .filter(|it| it.severity == Severity::Error);
        let errors: HashSet<_> = errors
            .map(|it| format!("{}: {}", it.path.display(), it.message))
            .collect();
        for new in errors.difference(self.errors.as_ref().unwrap_or(&errors)) {
            self.config.status.report(Status::Notice(new.clone()));
        }
        self.errors = Some(errors);
    }
}

/// The folders outside `roots` of skills that are reached by a link, and the `_` folders beside any skill there.
fn linked_folders(skills: &SkillSet, roots: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    let is_covered = |folder: &Path| folder.ancestors().any(|above| roots.contains(above));
    let (mut folders, mut parents) = (BTreeSet::new(), HashSet::new());
    for skill in skills.skills() {
        folders.extend(
            skill
                .folder()
                .filter(|it| !is_covered(it))
                .map(Path::to_owned),
        );
        let parent = skill.folder().and_then(Path::parent);
        if parent.is_some_and(|parent| !is_covered(parent) && parents.insert(parent)) {
            folders.extend(skill.shared_folders());
        }
    }
    folders
}

fn enabled(host: &Host) -> Vec<String> {
    let skills = host.enabled_skills(Host::DEFAULT_SCOPE).unwrap_or_default();
    skills
        .iter()
        .map(Skill::id)
        .map(ToString::to_string)
        .collect()
}
