//! The skills, the policy and the executor that conversations share.

mod builder;
mod origin;
mod readiness;
mod reload;
mod secrets;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use skillhost_exec::folders::real;
use skillhost_exec::{
    Executor, FolderError, Interpreter, Limits, Machine, PackageError, PackagePlan,
    STAND_IN_LOCATION, WorkerStatus,
};
use skillhost_sandbox::Support;
use skillhost_search::IndexOptions;
use skillhost_skills::Skill;
use skillhost_system::RealPath;
use tokio::runtime::Handle;
use tokio::sync::watch;

pub use builder::HostBuilder;
pub use origin::{Origin, Retired};
pub use readiness::Lack;
use reload::Generation;
pub use reload::SkillChanges;

use crate::catalog::Catalog;
use crate::error::HostError;
use crate::index::{Match, Query, Wait};
use crate::policy::{Choices, Given, Mask, Policy, SHARED_SCOPE, enabled_in};
use crate::skill_set::SkillSet;
use crate::workspace::Sweeper;

/// Runs skills for any number of conversations. Cloning is cheap.
#[derive(Clone)]
pub struct Host(Arc<Inner>);

struct Inner {
    generation: watch::Sender<Arc<Generation>>,
    policy: Policy,
    executor: Arc<dyn Executor>,
    machine: Arc<Machine>,
    sweeper: Sweeper,
    uses_workers: bool,
    stand_in: OnceLock<Skill>,
    index_options: IndexOptions,
    /// Searches do not wait for embeddings.
    indexes_in_background: AtomicBool,
}

impl Host {
    /// The scope of a conversation that names none.
    pub const DEFAULT_SCOPE: &str = "default";
    /// Its grants and values count in every scope. A scope's own value comes first, and a secret
    /// is shared only if it is [bound](Choices::bind), so that nobody can read it.
    pub const SHARED_SCOPE: &str = SHARED_SCOPE;

    /// Starts to configure a host for these skills.
    pub fn builder(skills: SkillSet) -> HostBuilder {
        HostBuilder::new(skills)
    }

    /// All its skills, enabled or not.
    pub fn skills(&self) -> SkillSet {
        self.0.generation.borrow().skills.clone()
    }

    /// The limits that it enforces.
    pub fn limits(&self) -> &Limits {
        &self.0.machine.limits
    }

    /// The skills that are enabled in a scope, ordered by id.
    pub fn enabled_skills(&self, scope: &str) -> Result<Vec<Skill>, HostError> {
        let is_enabled = enabled_in(&*self.0.policy.store, scope)?;
        Ok(self
            .skills()
            .skills()
            .iter()
            .filter(|skill| is_enabled(skill))
            .cloned()
            .collect())
    }

    /// All that a skill was granted in a scope, configured or stored.
    pub fn grants(&self, scope: &str, skill: &str) -> Result<Vec<Given>, HostError> {
        self.grants_of(scope, &self.find(skill)?)
    }

    /// What the sandbox enforces on this machine.
    pub async fn sandbox_support(&self) -> &Support {
        self.0.machine.support().await
    }

    /// Reads and changes what a scope has chosen for a skill.
    pub fn choices(&self, scope: &str, skill: &str) -> Result<Choices, HostError> {
        Ok(self.choices_of(scope, &self.find(skill)?))
    }

    /// Like [`Host::choices`], for a skill that need not be loaded.
    pub fn choices_of(&self, scope: &str, skill: &Skill) -> Choices {
        self.0.policy.choices(scope, skill)
    }

    /// Like [`Host::grants`], for a skill that need not be loaded.
    pub fn grants_of(&self, scope: &str, skill: &Skill) -> Result<Vec<Given>, HostError> {
        let configured = self.0.policy.grants.of(skill, &self.skills());
        Ok([
            configured,
            self.choices_of(scope, skill).snapshot()?.grants()?,
        ]
        .concat())
    }

    /// The loaded skill with this id. `run-command` means the commands that name no skill.
    pub fn find(&self, id: &str) -> Result<Skill, HostError> {
        match self.skills().find(id) {
            Err(_) if id == self.stand_in().id().as_str() => Ok(self.stand_in().clone()),
            found => found.cloned(),
        }
    }

    /// Hides the secret settings of all skills in a scope, and the keys in this process's
    /// environment. It is for text that is kept, such as a prompt into which a key was pasted.
    pub fn mask(&self, scope: &str) -> Result<Mask, HostError> {
        Ok(Mask(self.0.policy.secrets(scope, &self.skills())?.into()))
    }

    /// Plans a skill's packages from its files and the user's earlier choices.
    pub async fn plan_packages(&self, skill: &str) -> Result<PackagePlan, PackageError> {
        let skill = self
            .find(skill)
            .map_err(|it| PackageError::Failed(it.to_string()))?;
        self.packages_of(&skill).await
    }

    /// Runs a program from `PATH` with no skill and no grant: in the sandbox, if there is one.
    /// `None` if it is not installed.
    pub async fn try_interpreter(&self, name: &str, args: &[&str]) -> Option<Interpreter> {
        self.0.machine.try_interpreter(name, args).await
    }

    /// Whether this real path is a workspace that a host with the same state folder made.
    pub fn is_fresh_workspace(&self, folder: &Path) -> bool {
        let all = (self.0.policy.state_dir.as_ref()).map(|state| state.join("workspaces"));
        all.and_then(|all| all.real().ok())
            .is_some_and(|all| folder.parent() == Some(&all))
    }

    /// Whether skill code runs on workers, and none on this machine.
    pub fn uses_workers(&self) -> bool {
        self.0.uses_workers
    }

    /// The workers that are alive, ordered by name, or `None` if calls run on this machine.
    ///
    /// It waits half a second for their answers.
    pub async fn workers(&self) -> Result<Option<Vec<WorkerStatus>>, HostError> {
        let workers = self.0.executor.workers().await;
        let workers = workers.map_err(|reason| HostError::Workers { reason })?;
        Ok(self.uses_workers().then_some(workers))
    }

    /// How its skills are indexed. Documents that are indexed with these share the embedding model.
    pub fn index_options(&self) -> &IndexOptions {
        &self.0.index_options
    }

    /// For servers: from now on a search never waits for embeddings. They are computed in a task,
    /// and searches use those that are there. It needs a Tokio runtime.
    ///
    /// While all skills fit the catalog, that task waits for the first search.
    pub fn index_in_background(&self) {
        self.0.indexes_in_background.store(true, Ordering::Relaxed);
        self.warm_index();
    }

    fn warm_index(&self) {
        let (true, Ok(runtime)) = (
            self.0.indexes_in_background.load(Ordering::Relaxed),
            Handle::try_current(),
        ) else {
            return;
        };
        let loaded = self.generation();
        let all = loaded.skills.skills().iter().collect();
        if !Catalog::new(&loaded.skills, all, self.0.policy.read_only, self.limits()).fits() {
            runtime.spawn(async move { loaded.index.words().await.embed_in_background() });
        }
    }

    /// The best of the skills that `keep` accepts.
    pub(crate) async fn rank(
        &self,
        mut query: Query,
        keep: impl Fn(&Skill) -> bool + Send + Sync,
    ) -> Vec<Match> {
        if self.0.indexes_in_background.load(Ordering::Relaxed) {
            query.wait = Wait::Never;
        }
        let loaded = self.generation();
        loaded.index.rank(&query, self.policy(), keep).await
    }

    /// Like [`Host::plan_packages`], for a skill that need not be loaded.
    pub async fn packages_of(&self, skill: &Skill) -> Result<PackagePlan, PackageError> {
        let choices = self.0.machine.package_choices(skill)?;
        (self
            .0
            .machine
            .plan_packages(skill.clone(), choices.as_deref()))
        .await
    }

    /// The skill that a command runs as when it names none.
    pub(crate) fn stand_in(&self) -> &Skill {
        self.0.stand_in.get_or_init(|| {
            let skill = Skill::builder("run-command", "Runs a command that the model wrote.");
            let skill = skill.instructions("Nothing.").build();
            skill
                .expect("a valid skill")
                .with_location(STAND_IN_LOCATION)
        })
    }

    pub(crate) fn fresh_workspace(&self) -> Result<PathBuf, FolderError> {
        if let Some(state) = &self.0.policy.state_dir {
            let all = real(&state.join("workspaces"));
            self.0.sweeper.sweep_if_due(&all, &*self.0.policy.store);
        }
        self.0.machine.folders.fresh_workspace()
    }

    pub(crate) fn policy(&self) -> &Policy {
        &self.0.policy
    }

    pub(crate) fn executor(&self) -> &dyn Executor {
        &*self.0.executor
    }

    pub(crate) fn machine(&self) -> &Machine {
        &self.0.machine
    }
}

impl From<SkillSet> for Host {
    fn from(skills: SkillSet) -> Self {
        Self::builder(skills).build()
    }
}
