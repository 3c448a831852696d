//! Installs Python packages into a virtual environment.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use serde::Deserialize;
use skillhost_skills::Package;
use skillhost_system::links;
use skillhost_system::paths::NULL_DEVICE;
use skillhost_system::programs::{VENV_PROGRAMS, name_here};
use url::Url;

use super::PackageError;
use super::registries::Registries;
use super::staging::Staging;
use crate::folders::expand_home;
use crate::machine::ask;

const PROBE: &str = r#"
import json, netrc, os, pip
try:
    logins = netrc.netrc(os.environ.get("NETRC") or os.path.expanduser("~/.netrc")).hosts
except (OSError, netrc.NetrcParseError):
    logins = {}
asks_system = [int(part) for part in pip.__version__.split(".")[:2] if part.isdigit()] >= [24, 2]
print(json.dumps({"pip": pip.__path__[0], "asks_system": asks_system, "logins": logins}))
"#;
const PLACES: [&str; 5] = [
    "index-url",
    "extra-index-url",
    "find-links",
    "cert",
    "client-cert",
];
const OTHERS: [&str; 8] = [
    "no-index",
    "trusted-host",
    "timeout",
    "default-timeout",
    "retries",
    "only-binary",
    "no-binary",
    "prefer-binary",
];
const HASH: &str = " --hash=";

#[derive(Deserialize)]
struct Probed {
    pip: String,
    /// Whether it has the system check certificates, unless it is told not to.
    asks_system: bool,
    /// Per host: login, account and password.
    logins: HashMap<String, [Option<String>; 3]>,
}

pub(super) async fn install(
    staging: &Staging<'_>,
    packages: &[&Package],
) -> Result<(), PackageError> {
    let python = staging.program("python3")?;
    let (probed, listed) = tokio::join!(
        ask(&python, &["-c", PROBE]),
        ask(&python, &["-m", "pip", "config", "list"])
    );
    let probed = probed.and_then(|text| serde_json::from_str::<Probed>(&text).ok());
    let (Some(probed), Some(listed)) = (probed, listed) else {
        return Err(PackageError::Failed(format!(
            "`{} -m pip config list` fails. Correct pip's settings, or install pip: \
             `python3 -m ensurepip`, or your system's python3-pip package.",
            python.display()
        )));
    };
    let settings = settings(&listed);
    let wants_source = settings.contains_key("no-binary");
    let mut registries = registries(settings, &probed);
    if probed.asks_system && !staging.has_system_trust().await {
        registries.set("PIP_USE_DEPRECATED", "legacy-certs");
    }

    let environment = staging.environment();
    let (folder, list) = (environment.python(), environment.0.join("requirements.txt"));
    fs::create_dir(&folder)?;
    fs::write(list, requirements(packages))?;
    links::point(&environment.interpreter(), &python)?;
    // The user's own pip fills it, since Debian's Python may have no `ensurepip`.
    let venv = ["-m", "venv", "--without-pip", "--system-site-packages", "."];
    (staging.run("venv", &python, &venv, &folder, &Registries::default())).await?;
    let pip = async |more: &str, registries| {
        let flags = "install --ignore-installed --no-input --no-compile --no-warn-conflicts \
                     --no-warn-script-location --progress-bar=off -r ../requirements.txt";
        let flags = flags.split(' ').chain([more]);
        let args: Vec<_> = [&*probed.pip].into_iter().chain(flags).collect();
        (staging.run(
            "pip",
            &folder.join(VENV_PROGRAMS).join(name_here("python3")),
            &args,
            &folder,
            registries,
        ))
        .await
    };
    // Installing a wheel runs none of its code, so it cannot change what other skills will get.
    let (mut sharing, downloads) = (registries.clone(), staging.downloads("pip")?);
    sharing.set("PIP_CACHE_DIR", downloads.to_string_lossy());
    sharing.downloads = Some(downloads);
    if wants_source || pip("--only-binary=:all:", &sharing).await.is_err() {
        staging.log("Trying again with packages that are built from source.");
        pip("--no-cache-dir", &registries).await?;
    }
    // Without a time or a folder in it, bytecode is the same for every skill, and so is shared too.
    let compile = "-ISm compileall -qq --invalidation-mode=unchecked-hash lib";
    let compile: Vec<_> = compile.split(' ').collect();
    // Packages hold files for other versions of Python, and work without bytecode.
    let _ = (staging.run("python", &python, &compile, &folder, &Registries::default())).await;
    Ok(())
}

/// pip wants hashes for all requirements or for none.
fn requirements(packages: &[&Package]) -> String {
    let all_hashed = packages.iter().all(|it| it.spec().contains(HASH));
    let lines = packages.iter().map(|it| match it.spec().split_once(HASH) {
        Some((spec, _)) if !all_hashed => spec,
        _ => it.spec(),
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Reads lines such as `global.index-url='URL'`. A later section wins.
fn settings(listed: &str) -> BTreeMap<&str, String> {
    let mut settings = BTreeMap::from([("index-url", "https://pypi.org/simple".to_owned())]);
    for section in ["global.", "install.", ":env:."] {
        let lines = listed.lines().filter_map(|it| it.strip_prefix(section));
        for (key, quoted) in lines.filter_map(|line| line.split_once('=')) {
            let value = quoted.trim_matches(['\'', '"']).replace("\\n", " ");
            if !value.is_empty() {
                settings.insert(key, value);
            }
        }
    }
    settings
}

fn registries(settings: BTreeMap<&str, String>, probed: &Probed) -> Registries {
    let mut registries = Registries::default();
    registries.files.push(probed.pip.clone().into());
    registries.set("PIP_CONFIG_FILE", NULL_DEVICE);
    for (key, value) in &settings {
        let name = format!("PIP_{}", key.to_uppercase().replace('-', "_"));
        if PLACES.contains(key) {
            let places = match key.ends_with("cert") {
                true => vec![value.as_str()],
                false => value.split_whitespace().collect(),
            };
            let mut places: Vec<_> = places.iter().map(|it| with_login(it, probed)).collect();
            places.retain(|place| registries.open(place));
            registries.set(name, places.join(" "));
        } else if OTHERS.contains(key) {
            registries.set(name, value);
        }
    }
    // Building from source runs the package's code, which could read the credentials.
    let has_credentials = !registries.secrets.is_empty() || settings.contains_key("client-cert");
    if has_credentials && !settings.contains_key("only-binary") {
        registries.set("PIP_ONLY_BINARY", ":all:");
    }
    registries.proxy = settings.get("proxy").map(|it| (it.clone(), String::new()));
    registries
}

/// The sandbox has no `.netrc`, which holds other hosts' passwords too.
fn with_login(place: &str, probed: &Probed) -> String {
    if let Ok(mut url) = Url::parse(place)
        && url.username().is_empty()
        && let Some([Some(login), _, Some(password)]) =
            url.host_str().and_then(|host| probed.logins.get(host))
        && url.set_username(&login.replace('%', "%25")).is_ok()
        && url
            .set_password(Some(&password.replace('%', "%25")))
            .is_ok()
    {
        return url.into();
    }
    expand_home(place)
}
