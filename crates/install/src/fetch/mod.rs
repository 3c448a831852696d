//! Turns any source into a folder on this machine.

mod archive;
mod download;
mod git;
mod site;
mod submodules;

use std::fs;
use std::path::{Path, PathBuf};

use skillhost_skills::{LoadLimits, Skill};
use skillhost_system::RealPath;
use skillhost_system::paths::with_slashes;

pub(crate) use archive::{is_finder_litter, unpack};

use crate::InstallError;
use crate::error::{Result, refused};
use crate::key_files::is_secret;
use crate::plugins::MANIFESTS;
use crate::source::{Address, Kind, Source, remote};
use crate::tree::{Link, Tree};
use download::Downloader;
use git::Git;
use site::Site;

pub(crate) struct Fetched {
    /// With its ref and path told apart.
    pub source: Source,
    pub commit: Option<String>,
    /// A real path.
    pub root: PathBuf,
    /// The folder that a skill may borrow files from: `root`, or the repository that it lies in.
    pub top: PathBuf,
    pub gaps: Vec<Gap>,
    /// What the source holds, and did not come along.
    pub notes: Vec<String>,
}

/// An entry of a source that was not unpacked. It matters only to a skill that holds it.
pub(crate) struct Gap {
    pub path: String,
    pub reason: InstallError,
}

impl From<Link> for Gap {
    fn from(link: Link) -> Self {
        let reason = link.refusal();
        Self {
            path: link.name,
            reason,
        }
    }
}

/// What to take from a git repository or a site.
#[derive(Default)]
pub(crate) struct Wanted<'a> {
    /// In place of the source's ref.
    pub commit: Option<&'a str>,
    /// In place of the source's path.
    pub paths: Option<Vec<&'a str>>,
}

/// Fetches into the empty folder `scratch`. A folder source stays where it is.
pub(crate) async fn fetch(
    source: Source,
    wanted: Wanted<'_>,
    scratch: &Path,
    limits: &LoadLimits,
) -> Result<Fetched> {
    let mut fetched = Fetched {
        root: scratch.join("files").join(source.stem()),
        top: PathBuf::new(),
        source,
        commit: None,
        gaps: Vec::new(),
        notes: Vec::new(),
    };
    let mut submodules = Vec::new();
    match (fetched.source.kind, fetched.source.address.clone()) {
        (Kind::Git, address) => match (fetched.git(&wanted, scratch, limits), address) {
            (Err(error @ InstallError::Fetch(_)), Address::Remote { full, .. })
                if fetched.source.may_be_site() =>
            {
                let neither = |_| {
                    InstallError::Fetch(format!(
                        "{error}\nNor does it have a .well-known index of skills"
                    ))
                };
                let site = Site::open(&full, scratch, limits).await.map_err(neither)?;
                fetched.site(site, &wanted).await?;
            }
            (found, _) => submodules = found?,
        },
        (Kind::Site, Address::Remote { full, .. }) => {
            fetched
                .site(Site::open(&full, scratch, limits).await?, &wanted)
                .await?;
        }
        (Kind::File, Address::Remote { full, public }) => {
            fs::create_dir_all(&fetched.root).map_err(InstallError::io(scratch))?;
            (Downloader::new(&full, limits)?.save(&full, &public, &fetched.root.join("SKILL.md")))
                .await?;
            (fetched.notes).push(format!(
                "{public} is one file, so no script or reference comes with it."
            ));
        }
        (Kind::Folder, Address::Local(folder)) => {
            fetched.root = folder.real().map_err(InstallError::io(&folder))?;
        }
        (_, Address::Local(file)) => fetched.archive(&file, limits)?,
        (_, Address::Remote { full, public }) => {
            let file = scratch.join("download");
            Downloader::new(&full, limits)?
                .save(&full, &public, &file)
                .await?;
            fetched.archive(&file, limits)?;
        }
    }
    // The repository that the user works in is theirs, and no part of a folder that they put there.
    let is_apart = |folder: &Path| std::env::current_dir().is_ok_and(|it| !it.starts_with(folder));
    let is_top =
        |it: &&Path| (it.join(".git").exists() && is_apart(it)) || it.join(MANIFESTS).is_dir();
    let around = fetched
        .root
        .ancestors()
        .take_while(|it| !holds_home(it))
        .find(is_top);
    let around = around.filter(|_| fetched.source.kind == Kind::Folder);
    fetched.top = around.unwrap_or(&fetched.root).into();
    let path = Path::new(&fetched.source.path);
    (fetched.notes).extend(submodules::notes(
        &fetched.root,
        &submodules,
        path,
        fetched.source.front,
    ));
    Ok(fetched)
}

impl Fetched {
    /// Where a skill that was found under `root` lies within the source.
    pub fn path_of(&self, skill: &Skill) -> String {
        let reached_as = skill.definition_path().parent();
        let mut folders = [skill.folder(), reached_as].into_iter().flatten();
        let inside = folders.find_map(|it| it.strip_prefix(&self.root).ok());
        with_slashes(inside.unwrap_or(Path::new("")))
    }

    pub fn check_whole(&self, folder: &Path) -> Result<()> {
        let gap = (self.gaps.iter()).find(|gap| self.root.join(&gap.path).starts_with(folder));
        gap.map_or(Ok(()), |gap| Err(refused!("{}", gap.reason)))
    }

    /// Whether a skill may have a copy of this path. A folder on this machine also holds the
    /// user's own files, so there nothing that is hidden or secret is lent.
    pub fn lends(&self, path: &Path) -> bool {
        let is_hidden =
            |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".") && name != MANIFESTS;
        path.strip_prefix(&self.top).is_ok_and(|inside| {
            self.source.kind != Kind::Folder
                || !(holds_home(&self.top) || inside.iter().any(is_hidden) || is_secret(path))
        })
    }

    /// Returns the paths of the submodules.
    fn git(&mut self, wanted: &Wanted, scratch: &Path, limits: &LoadLimits) -> Result<Vec<String>> {
        let git = Git::init(scratch, &self.source)?;
        if self.source.path_starts_with_ref {
            let (reference, path) = git.split_ref(&self.source.path)?;
            (self.source.path, self.source.path_starts_with_ref) = (path, false);
            self.source = self.source.clone().with_ref(&reference)?;
        }
        let reference = wanted.commit.or(self.source.reference.as_deref());
        let commit = git.fetch(reference.unwrap_or("HEAD"))?;
        let paths = wanted.paths.clone().unwrap_or(vec![&self.source.path]);
        let (gaps, submodules) = git.unpack(&commit, &paths, Tree::new(&self.root, limits)?)?;
        (self.gaps, self.commit) = (gaps, Some(commit));
        Ok(submodules)
    }

    async fn site(&mut self, site: Site<'_>, wanted: &Wanted<'_>) -> Result<()> {
        (self.source.kind, self.source.address) =
            (Kind::Site, remote(site.index.clone(), Kind::Site)?);
        let names = wanted.paths.clone().unwrap_or(vec![&self.source.path]);
        self.gaps = site.unpack(&names, &self.root).await?;
        self.notes
            .extend(self.gaps.iter().map(|gap| gap.reason.to_string()));
        Ok(())
    }

    fn archive(&mut self, file: &Path, limits: &LoadLimits) -> Result<()> {
        self.gaps = unpack(file, &self.root, limits)?;
        // Paths leave out a wrapping folder, whose name often holds a version.
        if let Some(wrapper) = only_folder(&self.root) {
            if let Ok(inside) = Path::new(&self.source.path).strip_prefix(&wrapper)
                && !self.root.join(&wrapper).join(&self.source.path).exists()
            {
                self.source.path = with_slashes(inside);
            }
            self.root.push(wrapper);
            self.gaps
                .iter_mut()
                .for_each(|gap| gap.path = gap.path.split_once('/').unwrap_or_default().1.into());
        }
        Ok(())
    }
}

fn holds_home(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|it| it.real().ok());
    home.is_some_and(|home| home.starts_with(folder))
}

fn only_folder(root: &Path) -> Option<PathBuf> {
    let mut entries = fs::read_dir(root).ok()?;
    let first = entries.next()?.ok()?;
    (entries.next().is_none() && first.file_type().ok()?.is_dir()).then(|| first.file_name().into())
}
