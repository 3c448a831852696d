//! Installs npm packages: first the downloads, with credentials; then install scripts, without.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use serde_json::{Map, Value, json};
use skillhost_skills::Package;
use skillhost_system::paths::NULL_DEVICE;

use super::PackageError;
use super::registries::Registries;
use super::staging::Staging;
use crate::folders::expand_home;
use crate::machine::ask;

const CREDENTIALS: [&str; 6] = [
    "_auth",
    "_authToken",
    "_password",
    "username",
    "key",
    "cert",
];
const FILES: [&str; 3] = ["cafile", "certfile", "keyfile"];
const OTHERS: [&str; 8] = [
    "ca",
    "ca[]",
    "strict-ssl",
    "fetch-retries",
    "fetch-timeout",
    "before",
    "min-release-age",
    "legacy-peer-deps",
];

pub(super) async fn install(
    staging: &Staging<'_>,
    packages: &[&Package],
) -> Result<(), PackageError> {
    let (node, npm) = (staging.program("node")?, staging.program("npm")?);
    let (global, hooks) = tokio::join!(
        ask(&npm, &["config", "get", "globalconfig"]),
        ask(&node, &["-p", "typeof require('module').register"])
    );
    let global = global.ok_or_else(|| {
        PackageError::Failed("`npm config get globalconfig` fails. Correct npm's settings.".into())
    })?;
    let settings = settings(Path::new(&global));
    let last = |key: &str| Some(&settings.iter().rfind(|(known, _)| known == key)?.1);

    let environment = staging.environment();
    let (folder, npmrc) = (environment.npm(), environment.0.join("npmrc"));
    if hooks.as_deref() == Some("undefined") {
        fs::write(environment.old_node_mark(), "")?;
    }
    fs::create_dir(&folder)?;
    fs::write(folder.join("package.json"), manifest(packages).to_string())?;
    let common = || {
        let mut registries = Registries::default();
        registries.set("npm_config_globalconfig", NULL_DEVICE);
        registries.set("npm_config_prefix", folder.to_string_lossy());
        let proxy = last("https-proxy").or(last("proxy"));
        let proxy = proxy.filter(|it| it.contains("://")).cloned();
        registries.proxy = proxy.map(|it| (it, last("noproxy").cloned().unwrap_or_default()));
        registries
    };

    let mut registries = common();
    let downloads = staging.downloads("npm")?;
    registries.set("npm_config_cache", downloads.to_string_lossy());
    registries.downloads = Some(downloads);
    registries.set("npm_config_userconfig", npmrc.to_string_lossy());
    fs::write(&npmrc, user_config(&settings, &mut registries))?;
    let install = [
        "install",
        "--prefix=.",
        "--ignore-scripts",
        // A dependency from git would run its own code even so.
        "--git=false",
        "--no-audit",
        "--no-fund",
    ];
    staging
        .run("npm", &npm, &install, &folder, &registries)
        .await?;
    fs::remove_file(npmrc)?;

    if last("ignore-scripts").is_some_and(|value| value == "true") {
        return Ok(());
    }
    let mut offline = common();
    if let Some(headers) = last("nodedir") {
        offline.set("npm_config_nodedir", headers);
    }
    let rebuild = ["rebuild", "--prefix=."];
    (staging.run("an npm install script", &npm, &rebuild, &folder, &offline)).await
}

fn manifest(packages: &[&Package]) -> Value {
    let mut dependencies = Map::new();
    for package in packages {
        let range = package.spec().get(package.name().len() + 1..);
        (dependencies.entry(package.name())).or_insert(range.unwrap_or("*").into());
    }
    json!({"private": true, "dependencies": dependencies})
}

/// The user's settings, the strongest last. `npm config` does not show those with credentials.
fn settings(global: &Path) -> Vec<(String, String)> {
    let variables = env::vars_os().filter_map(|(name, value)| {
        let (prefix, key) = name.to_str()?.split_at_checked("npm_config_".len())?;
        let key = match key.starts_with(['/', '_']) {
            true => key.to_owned(),
            false => key.to_lowercase().replace('_', "-"),
        };
        let is_set = prefix.eq_ignore_ascii_case("npm_config_") && !value.is_empty();
        is_set.then_some((key, value.into_string().ok()?))
    });
    let variables: BTreeMap<_, _> = variables.collect();
    let user = expand_home(variables.get("userconfig").map_or("~/.npmrc", |it| it));
    let mut settings = vec![("registry".into(), "https://registry.npmjs.org/".into())];
    for file in [global, Path::new(&user)]
        .into_iter()
        .filter(|it| it.is_absolute())
    {
        let text = fs::read_to_string(file).unwrap_or_default();
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let pairs = lines.filter(|it| !it.starts_with([';', '#']));
        let pairs = pairs.filter_map(|line| line.split_once('='));
        settings.extend(pairs.map(|(key, value)| (ini_value(key), ini_value(value))));
    }
    settings.extend(variables);
    settings
}

/// Without quotes or a comment, and with each `${NAME}` filled in.
fn ini_value(text: &str) -> String {
    let text = text.trim();
    let plain = serde_json::from_str::<String>(text).unwrap_or_else(|_| {
        let bare = text.split([';', '#']).next().unwrap_or_default();
        bare.trim().trim_matches('\'').into()
    });
    let mut pieces = plain.split("${");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').unwrap_or(("", piece));
        filled += &(env::var(name.trim_end_matches('?')).unwrap_or_default() + rest);
    }
    filled
}

/// An `.npmrc` with only the registry settings. Credentials stay in variables, off the disk.
fn user_config(settings: &[(String, String)], registries: &mut Registries) -> String {
    let mut text = String::new();
    for (index, (key, value)) in settings.iter().enumerate() {
        if !key.ends_with("[]") && settings[index + 1..].iter().any(|(later, _)| later == key) {
            continue;
        }
        let kind = key.rsplit(':').next().unwrap_or_default();
        let value = expand_home(value);
        if CREDENTIALS.contains(&kind) {
            registries.secrets.push(value.clone());
        } else if OTHERS.contains(&kind) {
            text += &format!("{key}={}\n", Value::from(value));
            continue;
        } else if !((kind == "registry" || FILES.contains(&kind)) && registries.open(&value)) {
            continue;
        }
        text += &format!("{key}=${{SKILLHOST_NPM_{index}}}\n");
        registries.set(format!("SKILLHOST_NPM_{index}"), value);
    }
    text
}
