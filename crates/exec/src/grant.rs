//! What the user lets a skill reach through the sandbox.

use std::path::{Component, Path, PathBuf};
use std::{fmt, io};

use serde::{Deserialize, Serialize, Serializer};
use skillhost_sandbox::NetRule;
use skillhost_system::RealPath;

use crate::folders::real;
use crate::text::shell_word;

/// Something beyond its own files that a skill's code may use.
///
/// It displays as the options of `skillhost allow` that give it, quoted for a shell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "kind", content = "value", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Grant {
    /// Connect to these hosts.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    Net(NetRule),
    /// Read this file or folder.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    Read(#[serde(serialize_with = "as_text")] PathBuf),
    /// Read and change this file or folder.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    Write(#[serde(serialize_with = "as_text")] PathBuf),
    /// Get this variable of the host's environment.
    Env(String),
    /// Run outside the sandbox, with the user's full rights.
    Unconfined,
}

/// A grant names a path or a variable that cannot be granted.
#[derive(Debug, thiserror::Error)]
#[error("cannot grant {grant}: {reason}")]
#[non_exhaustive]
pub struct InvalidGrant {
    /// The grant.
    pub grant: Grant,
    /// What is wrong with it.
    pub reason: String,
}

/// A grant as a call has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowed {
    /// A path in it was real when it was granted.
    pub grant: Grant,
    /// The path as the user named it, if there is a link in it.
    pub written: Option<String>,
    /// Every host resolves its path anew, so an earlier run could have redirected it.
    pub is_configured: bool,
    /// What to make at its path, which did not exist when it was granted.
    pub making: Option<Making>,
    /// It holds only for the code with this digest.
    pub digest: Option<String>,
    /// An answer that does not switch off a sandbox that works.
    pub for_want_of_sandbox: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Making {
    File,
    Folder,
}

impl Allowed {
    pub fn new(grant: Grant) -> Self {
        Self {
            grant,
            written: None,
            is_configured: false,
            making: None,
            digest: None,
            for_want_of_sandbox: false,
        }
    }

    /// Says so if a link in one of these folders, which skills can change, decides where it leads.
    pub fn redirection(&self, writable: &[PathBuf]) -> Option<String> {
        let (path, written) = (self.grant.path()?.display(), self.written.as_ref()?);
        (self.is_configured && has_link_in(written.as_ref(), writable))
            .then(|| format!("it leads to {path} through a link that skills can change"))
    }

    pub fn not_usable(&self, skill: &str, problem: &str) -> String {
        let real = self.grant.path().map(Path::to_string_lossy);
        let path = self
            .written
            .as_deref()
            .or(real.as_deref())
            .unwrap_or_default();
        format!("{skill} does not get its grant for {path}: {problem}.")
    }

    /// The grant as the user or a model wrote it, made real.
    pub fn checked(grant: &Grant) -> Result<Self, InvalidGrant> {
        let missing = grant.path().filter(|path| !path.exists());
        let making = missing.map(|path| match path.to_string_lossy().ends_with('/') {
            true => Making::Folder,
            false => Making::File,
        });
        Ok(Self {
            written: grant.linked_path(),
            making,
            ..Self::new(grant.checked()?)
        })
    }
}

impl Grant {
    /// The grant with its path made real, or why it cannot be given.
    ///
    /// A path to write need not exist yet. It then means a file, or a folder if it ends in `/`.
    pub fn checked(&self) -> Result<Self, InvalidGrant> {
        self.resolved(matches!(self, Self::Write(_)))
    }

    /// Like [`checked`](Self::checked), for a grant that makes nothing.
    #[doc(hidden)]
    pub fn existing(&self) -> Result<Self, InvalidGrant> {
        self.resolved(false)
    }

    fn resolved(&self, may_be_missing: bool) -> Result<Self, InvalidGrant> {
        let invalid = |reason: String| InvalidGrant {
            grant: self.clone(),
            reason,
        };
        let real = self.path().map(|path| match path.real() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let real = real(path);
                let climbs = real.components().any(|part| part == Component::ParentDir);
                let is_link = real.ancestors().any(Path::is_symlink);
                match may_be_missing && !climbs && !is_link {
                    true => Ok(real),
                    false => Err("it does not exist".into()),
                }
            }
            resolved => resolved.map_err(|error| error.to_string()),
        });
        match (self, real.transpose().map_err(invalid)?) {
            (_, Some(real)) if real.to_str().is_some() => Ok(self.with_path(real)),
            (_, Some(_)) => Err(invalid("its real path is not UTF-8".into())),
            (Self::Env(name), _) if !is_variable_name(name) => Err(InvalidGrant {
                // What follows `=` may be a secret.
                grant: Self::Env(name.split('=').next().unwrap_or_default().into()),
                reason: "give one variable's name alone, such as GITHUB_TOKEN".into(),
            }),
            _ => Ok(self.clone()),
        }
    }

    /// Whether it opens something of this machine: all but a public host does.
    #[doc(hidden)]
    pub fn needs_admin(&self) -> bool {
        !matches!(self, Self::Net(rule) if !rule.is_private())
    }

    #[doc(hidden)]
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Read(path) | Self::Write(path) => Some(path),
            _ => None,
        }
    }

    /// Its path made absolute, if there is a link in it.
    #[doc(hidden)]
    pub fn linked_path(&self) -> Option<String> {
        // Collecting drops a last slash, which would hide a link.
        let path: PathBuf = std::path::absolute(self.path()?)
            .ok()?
            .components()
            .collect();
        path.ancestors()
            .any(Path::is_symlink)
            .then(|| path.to_string_lossy().into())
    }

    #[doc(hidden)]
    pub fn with_path(&self, path: PathBuf) -> Self {
        match self {
            Self::Read(_) => Self::Read(path),
            Self::Write(_) => Self::Write(path),
            other => other.clone(),
        }
    }

    /// The flag that gives it to every skill.
    #[doc(hidden)]
    pub fn flag(&self) -> String {
        match self {
            Self::Unconfined => "--no-sandbox".into(),
            _ => format!("--allow{}", &self.to_string()[1..]),
        }
    }

    /// Its key in a store. These are in users' databases.
    #[doc(hidden)]
    pub fn key(&self) -> String {
        let (kind, value) = self.parts();
        format!("{kind}:{}", value.unwrap_or_default())
    }

    /// `None` for a kind that a later release stored.
    #[doc(hidden)]
    pub fn from_key(key: &str) -> Option<Self> {
        Some(match key.split_once(':')? {
            ("net", rule) => Self::Net(rule.parse().ok()?),
            ("read", path) => Self::Read(path.into()),
            ("write", path) => Self::Write(path.into()),
            ("env", name) => Self::Env(name.into()),
            ("unconfined", "") => Self::Unconfined,
            _ => return None,
        })
    }

    fn parts(&self) -> (&'static str, Option<String>) {
        match self {
            Self::Net(rule) => ("net", Some(rule.to_string())),
            Self::Read(path) => ("read", Some(path.display().to_string())),
            Self::Write(path) => ("write", Some(path.display().to_string())),
            Self::Env(name) => ("env", Some(name.clone())),
            Self::Unconfined => ("unconfined", None),
        }
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts() {
            (kind, Some(value)) => write!(f, "--{kind} {}", shell_word(&value)),
            (kind, None) => write!(f, "--{kind}"),
        }
    }
}

pub(crate) fn has_link_in(path: &Path, folders: &[PathBuf]) -> bool {
    let mut links = path.ancestors().filter(|part| part.is_symlink());
    links.any(|link| lies_in(link, folders))
}

/// Whether its name is in or below one of these folders.
pub(crate) fn lies_in(path: &Path, folders: &[PathBuf]) -> bool {
    let folder = path.parent().map(real);
    folder.is_some_and(|folder| folders.iter().any(|root| folder.starts_with(root)))
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
