//! Where skills come from, as a person types it and as the lockfile keeps it.

mod imported;
mod pages;

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use percent_encoding::percent_decode_str;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use skillhost_system::RealPath;
use skillhost_system::paths::with_slashes;

pub use imported::{Imported, import};

use crate::error::Result;
use crate::{Front, InstallError};

const ARCHIVE_ENDINGS: [&str; 4] = [".zip", ".skill", ".tar.gz", ".tgz"];
/// Any other part of a query may be a signature or a token.
const HARMLESS_QUERY_KEYS: [&str; 5] = ["dl", "download", "raw", "ref", "version"];
/// Where a site keeps its index of skills, and where it did before.
pub(crate) const WELL_KNOWN: [&str; 2] = ["/.well-known/agent-skills", "/.well-known/skills"];
const CODE_HOSTS: [&str; 4] = ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];

/// A git repository, a folder, an archive, a `SKILL.md` on the web, or a site with an index.
#[derive(Clone)]
pub struct Source {
    pub(crate) kind: Kind,
    pub(crate) address: Address,
    pub(crate) reference: Option<String>,
    pub(crate) path: String,
    /// `path` is the `REF/PATH` of a page. Only the repository knows where the ref ends.
    pub(crate) path_starts_with_ref: bool,
    /// The skills that its text asks for: each one's name, and its folder if that is known.
    pub(crate) skills: Vec<(String, Option<String>)>,
    /// A pinned source keeps its kind, and a typed URL may turn out to be of another.
    is_typed: bool,
    pub(crate) front: Front,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Git,
    Folder,
    Archive,
    File,
    Site,
}

#[derive(Clone)]
pub(crate) enum Address {
    /// An absolute path, which git cannot take for an option.
    Local(PathBuf),
    /// Only `public`, which lacks the credentials, is ever shown or stored.
    Remote { full: String, public: String },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PinnedSource {
    pub kind: Kind,
    /// A URL, or a path that starts with `/` or, from the lockfile's folder, with `.`.
    pub location: String,
    #[serde(rename = "ref", default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
}

impl Source {
    /// Reads `owner/repo[/PATH][@SKILL]`, a git URL, a code host's page, a folder, an archive's path
    /// or URL, or the URL of a `SKILL.md` or of a site. A git source may end in `#REF`.
    /// A path that exists wins.
    pub fn parse(text: &str) -> Result<Self> {
        if Path::new(text).exists() {
            return Self::local(Path::new(text));
        }
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        let first = text.split('/').next().unwrap_or_default();
        let source = if text.contains("://") {
            Self::url(text)?
        } else if is_scp_address(text) {
            let (full, public) = (text.into(), text.into());
            Self::new(Kind::Git, Address::Remote { full, public })
        } else if CODE_HOSTS.contains(&first) {
            Self::url(&format!("https://{text}"))?
        } else if let Some((host @ ("github" | "gitlab"), rest)) = text.split_once(':') {
            Self::shorthand(&format!("{host}.com"), rest)?
        } else if is_github_shorthand(text) && !Path::new(first).is_dir() {
            Self::shorthand("github.com", text)?
        } else {
            Self::local(Path::new(text))?
        };
        // The fragment of a web page is no ref.
        match matches!(fragment, "" | "readme")
            || source.path_starts_with_ref
            || !matches!(source.kind, Kind::Git | Kind::Folder)
        {
            true => Ok(source),
            false => source.with_ref(fragment),
        }
    }

    /// Takes a branch, tag or commit. A folder is then read as a git repository.
    pub fn with_ref(mut self, reference: &str) -> Result<Self> {
        let is_odd = |c: char| c.is_control() || " ~^:?*[\\".contains(c);
        if reference.is_empty()
            || reference.starts_with(['-', '+'])
            || reference.contains(is_odd)
            || reference.contains("..")
            || reference.contains("@{")
        {
            return Err(invalid(format!(
                "{reference:?} is not a branch, tag or commit"
            )));
        }
        if !matches!(self.kind, Kind::Git | Kind::Folder) {
            return Err(invalid("only a git source has a ref".into()));
        }
        if self.path_starts_with_ref || self.reference.is_some() {
            return Err(invalid("the source names a ref already".into()));
        }
        (self.kind, self.reference) = (Kind::Git, Some(reference.into()));
        Ok(self)
    }

    /// Looks only in this subfolder.
    pub fn with_path(mut self, path: &str) -> Result<Self> {
        if path.starts_with('/') || path.split('/').any(|part| part == "..") {
            return Err(invalid(format!("the path {path:?} leaves the source")));
        }
        let parts = self.path.split('/').chain(path.split('/'));
        let parts: Vec<_> = parts.filter(|part| !matches!(*part, "" | ".")).collect();
        self.path = parts.join("/");
        Ok(self)
    }

    /// With a ref and a subfolder, where they are given.
    pub fn narrowed(self, reference: Option<&str>, path: Option<&str>) -> Result<Self> {
        let source = reference.into_iter().try_fold(self, Self::with_ref)?;
        path.into_iter().try_fold(source, Self::with_path)
    }

    /// Whether its URL has parts that the lockfile leaves out, as they may be credentials.
    pub fn has_credentials(&self) -> bool {
        matches!(&self.address, Address::Remote { full, public } if full != public)
    }

    /// Whether its URL could be that of a site, if no repository is there.
    pub(crate) fn may_be_site(&self) -> bool {
        let is_page = |url: Url| {
            url.scheme().starts_with("http")
                && !url.path().trim_end_matches('/').ends_with(".git")
                && !CODE_HOSTS.contains(&url.host_str().unwrap_or_default())
        };
        self.is_typed
            && self.reference.is_none()
            && !self.path_starts_with_ref
            && Url::parse(&self.shown()).is_ok_and(is_page)
    }

    /// The source of a lockfile in `base`. It passes the checks that a typed one does.
    pub(crate) fn pinned(pinned: &PinnedSource, base: &Path) -> Result<Self> {
        let text = &pinned.location;
        let is_path = text.starts_with(['.', '/']) || Path::new(text).is_absolute();
        let address = if is_path && pinned.kind <= Kind::Archive {
            Address::Local(base.join(text))
        } else if pinned.kind == Kind::Git && is_scp_address(text) {
            let (full, public) = (text.clone(), text.clone());
            Address::Remote { full, public }
        } else if pinned.kind == Kind::Folder {
            return Err(invalid(
                "a folder's location must start with `.` or `/`".into(),
            ));
        } else {
            remote(parse_url(text)?, pinned.kind)?
        };
        let source = Self {
            is_typed: false,
            ..Self::new(pinned.kind, address)
        };
        match &pinned.reference {
            _ if source.has_credentials() => {
                Err(invalid("its URL holds credentials; take them out".into()))
            }
            Some(_) if pinned.kind != Kind::Git => Err(invalid("only git has refs".into())),
            Some(reference) => source.with_ref(reference),
            None => Ok(source),
        }
    }

    pub(crate) fn pin(&self, base: &Path) -> PinnedSource {
        let location = match &self.address {
            Address::Local(path) => relative(path, base),
            Address::Remote { public, .. } => public.clone(),
        };
        let (kind, reference) = (self.kind, self.reference.clone());
        PinnedSource {
            kind,
            location,
            reference,
        }
    }

    /// Its address, without what may be credentials.
    pub fn shown(&self) -> String {
        match &self.address {
            Address::Local(path) => path.display().to_string(),
            Address::Remote { public, .. } => public.clone(),
        }
    }

    /// The folder's name for a skill at the top. It is the id of one that declares none.
    pub(crate) fn stem(&self) -> String {
        let shown = self.shown();
        let path = shown.split('?').next().unwrap_or_default();
        let name = path
            .trim_end_matches('/')
            .rsplit(['/', ':', MAIN_SEPARATOR])
            .nth(usize::from(self.kind == Kind::File))
            .unwrap_or_default();
        let mut endings = ARCHIVE_ENDINGS.iter().chain(&[".git"]);
        let stem = endings.find_map(|it| name.strip_suffix(it)).unwrap_or(name);
        if crate::names::is_name(stem) {
            stem
        } else {
            "skill"
        }
        .into()
    }

    fn new(kind: Kind, address: Address) -> Self {
        Self {
            kind,
            address,
            reference: None,
            path: String::new(),
            path_starts_with_ref: false,
            skills: Vec::new(),
            is_typed: true,
            front: Front::default(),
        }
    }

    fn shorthand(host: &str, text: &str) -> Result<Self> {
        let (path, skill) = split_skill(text);
        Ok(Self {
            skills: Vec::from_iter(skill.map(|name| (name.into(), None))),
            ..Self::url(&format!("https://{host}/{path}"))?
        })
    }

    fn local(path: &Path) -> Result<Self> {
        let real = path.real().map_err(|error| {
            invalid(format!(
                "cannot open {}: {error}. A source is owner/repo, a URL, a folder, or a .zip, .skill or .tar.gz",
                path.display()
            ))
        })?;
        let defines_skill = real.ends_with("SKILL.md") || real.ends_with("plugin.json");
        let (kind, real) = match real.parent() {
            Some(folder) if defines_skill => (Kind::Folder, folder.into()),
            _ if !real.is_dir() => (Kind::Archive, real),
            _ if real.join("HEAD").is_file() && real.join("objects").is_dir() => (Kind::Git, real),
            _ => (Kind::Folder, real),
        };
        Ok(Self::new(kind, Address::Local(real)))
    }

    fn url(text: &str) -> Result<Self> {
        let mut url = parse_url(text)?;
        let path = percent_decode_str(url.path())
            .decode_utf8_lossy()
            .into_owned();
        if url.scheme() == "file" {
            let mut source = Self::local(Path::new(&path))?;
            if source.kind == Kind::Folder {
                source.kind = Kind::Git;
            }
            return Ok(source);
        }
        let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
        let on_github = url.scheme() == "https"
            && matches!(url.host_str(), Some("github.com" | "www.github.com"));
        // A repository may be called `notes.skill`.
        if is_archive_name(&path) && !(on_github && parts.len() == 2) {
            return Ok(Self::new(Kind::Archive, remote(url, Kind::Archive)?));
        }
        if let Some(page) = pages::read(&url, &parts) {
            let mut source = Self::new(Kind::Git, remote(page.repository, Kind::Git)?);
            source = page
                .reference
                .iter()
                .try_fold(source, |it, name| it.with_ref(name))?;
            source.path_starts_with_ref = page.starts_with_ref;
            return source.with_path(&page.inside);
        }
        let index = WELL_KNOWN
            .iter()
            .find_map(|it| Some((it, path.split_once(it)?)));
        if let Some((folder, (base, rest))) = index {
            url.set_path(&format!("{base}{folder}/index.json"));
            let name = rest.split('/').nth(1).filter(|it| *it != "index.json");
            return Self::new(Kind::Site, remote(url, Kind::Site)?)
                .with_path(name.unwrap_or_default());
        }
        let is_file = parts
            .last()
            .is_some_and(|it| it.eq_ignore_ascii_case("SKILL.md"));
        let kind = if is_file { Kind::File } else { Kind::Git };
        Ok(Self::new(kind, remote(url, kind)?))
    }
}

impl PinnedSource {
    /// What two pins from one source have in common, whatever their refs.
    pub fn identity(&self) -> &str {
        self.location.trim_end_matches('/').trim_end_matches(".git")
    }
}

fn parse_url(text: &str) -> Result<Url> {
    // The text is not quoted, as it may hold a password.
    Url::parse(text).map_err(|error| invalid(format!("the source is not a valid URL: {error}")))
}

pub(crate) fn remote(mut url: Url, kind: Kind) -> Result<Address> {
    let is_ssh = url.scheme() == "ssh" && kind == Kind::Git;
    if !is_ssh && !matches!(url.scheme(), "https" | "http") {
        return Err(invalid(format!(
            "`{}:` is not a supported transport; use https, or ssh for git",
            url.scheme()
        )));
    }
    if url.host_str().is_none_or(|host| host.starts_with('-'))
        || (is_ssh && url.username().starts_with('-'))
    {
        return Err(invalid("the URL has no valid host".into()));
    }
    url.set_fragment(None);
    let full = url.to_string();
    // These fail only for a URL without a host.
    let _ = url.set_password(None);
    if !is_ssh {
        let _ = url.set_username("");
    }
    let is_harmless =
        |pair: &&str| HARMLESS_QUERY_KEYS.contains(&pair.split('=').next().unwrap_or_default());
    let query: Vec<_> = url
        .query()
        .unwrap_or_default()
        .split('&')
        .filter(is_harmless)
        .collect();
    let query = query.join("&");
    url.set_query(Some(query.as_str()).filter(|it| !it.is_empty()));
    Ok(Address::Remote {
        full,
        public: url.into(),
    })
}

/// `user@host:path`.
fn is_scp_address(text: &str) -> bool {
    let Some((login, path)) = text.split_once(':') else {
        return false;
    };
    login
        .split_once('@')
        .is_some_and(|(user, host)| is_word(user) && is_word(host))
        && !path.is_empty()
        && !path.starts_with([':', '-'])
        && !path.contains(char::is_control)
}

/// `owner/repo@skill`. A folder further down may have an `@` in its name.
fn split_skill(text: &str) -> (&str, Option<&str>) {
    match text.split_once('@') {
        Some((path, skill)) if path.split('/').count() == 2 => (path, Some(skill)),
        _ => (text, None),
    }
}

fn is_github_shorthand(text: &str) -> bool {
    let parts: Vec<_> = split_skill(text).0.split('/').collect();
    matches!(parts[..], [owner, repository, ..] if is_word(owner) && !owner.contains('.') && is_word(repository))
        && !is_archive_name(text)
}

fn is_word(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    !text.is_empty() && !text.starts_with('-') && text.chars().all(is_plain)
}

fn is_archive_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ARCHIVE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub(crate) fn is_commit(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The way from `base` to `path`, which works in another checkout; unless they share only the root.
fn relative(path: &Path, base: &Path) -> String {
    let common = path.iter().zip(base).take_while(|(a, b)| a == b).count();
    let up = base.iter().count() - common;
    if PathBuf::from_iter(base.iter().take(common))
        .parent()
        .is_none()
        && up > 0
    {
        return with_slashes(path);
    }
    let start = if up == 0 { vec!["."] } else { vec![".."; up] };
    let mut way = PathBuf::from_iter(start);
    way.extend(path.iter().skip(common));
    with_slashes(&way)
}

fn invalid(message: String) -> InstallError {
    InstallError::Invalid(message)
}

#[cfg(test)]
mod tests;
