//! What the user has chosen for a skill. A secret can be written here, and never read.

mod change;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use serde::Serialize;
use serde_json::Value;
use skillhost::internal::{Given, Setting};
use skillhost::{Grant, Host, Manifest, NetRule, Skill, ValueName};
use utoipa::ToSchema;

use self::change::{ChoicesChange, ValueKind};
use super::Shared;
use crate::app::App;
use crate::error::Result;

#[derive(Serialize, ToSchema)]
pub(super) struct SkillChoices {
    enabled: bool,
    /// The manifest's `setup_args`.
    settings: Vec<SettingState>,
    /// Environment variables that are stored for it. A secret one's value is null.
    env: BTreeMap<String, Option<String>>,
    /// The stored values that are secrets.
    secrets: Vec<SecretState>,
    /// The values that an admin shares with everyone. One of your own comes first.
    shared: Vec<SharedValue>,
    /// The hosts in its code, to offer for binding a secret. None if its code runs unconfined.
    #[schema(value_type = Vec<String>)]
    likely_hosts: Vec<NetRule>,
    /// Each has `grant` and `source`, as `allow SKILL --json` gives them.
    grants: Vec<Given>,
    /// Those of them that are limited by method or path in vain, since a wider one has their hosts.
    #[schema(value_type = Vec<String>)]
    lifted: Vec<NetRule>,
    /// Whatever its present code asks is approved.
    always_approves: bool,
    /// The other lasting answers, in words: each "never", and each folder that may always be the workspace.
    answers: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct SharedValue {
    kind: ValueKind,
    key: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct SecretState {
    kind: ValueKind,
    key: String,
    /// The only hosts that get it. With none, the skill's code gets the value itself.
    #[schema(value_type = Vec<String>)]
    hosts: Vec<NetRule>,
    /// Whether a command prints it, which only `skillhost set` can arrange.
    from_command: bool,
}

#[derive(Serialize, ToSchema)]
pub(super) struct SettingState {
    key: String,
    /// The declared type.
    r#type: Option<String>,
    required: bool,
    secret: bool,
    hint: Option<String>,
    placeholder: Option<String>,
    /// Whether the manifest has a value.
    has_default: bool,
    /// That value, unless it is secret.
    default: Option<Value>,
    /// Its `input.default`, unless it is secret. That fills a form, and is not used until it is stored.
    suggested: Option<Value>,
    /// Whether a value is stored.
    stored: bool,
    /// That value, unless it is secret.
    value: Option<Value>,
}

fn state(host: &Host, scope: &str, skill: &Skill, can_bind: bool) -> Result<Json<SkillChoices>> {
    let choices = host.choices_of(scope, skill);
    let (manifest, stored) = (skill.manifest(), choices.settings()?);
    let declared = manifest.map_or(&[][..], Manifest::settings);
    let suggestion = |key: &str| manifest?.raw()["setup_args"][key]["input"].get("default");
    let setting = |it: &Setting| {
        let secret = choices.is_secret(&ValueName::Setting(it.key.clone()))?;
        let hides_own = secret || it.secret;
        Ok(SettingState {
            key: it.key.clone(),
            r#type: it.kind.clone(),
            required: it.required,
            secret,
            hint: it.hint.clone(),
            placeholder: it.placeholder.clone(),
            has_default: it.value.is_some(),
            default: it.value.clone().filter(|_| !hides_own),
            suggested: (suggestion(&it.key).filter(|value| !hides_own && *value != "")).cloned(),
            stored: stored.contains_key(&it.key),
            value: stored.get(&it.key).filter(|_| !secret).cloned(),
        })
    };
    let (mut env, mut secrets) = (BTreeMap::new(), Vec::new());
    for (name, value) in choices.values()? {
        let (key, is_secret) = (name.as_str().to_owned(), choices.is_secret(&name)?);
        if let ValueName::Variable(_) = name {
            let shown = value.as_str().filter(|_| !is_secret).map(String::from);
            env.insert(key.clone(), shown);
        }
        let secrecy = choices.secrecy(&name)?;
        secrets.extend(is_secret.then(|| SecretState {
            kind: ValueKind::of(&name),
            key,
            from_command: secrecy.command.is_some(),
            hosts: secrecy.hosts,
        }));
    }
    let likely_hosts = can_bind.then(|| choices.likely_hosts("").ok());
    let grants = host.grants_of(scope, skill)?;
    let lifted = grants.iter().filter_map(|given| match &given.grant {
        Grant::Net(rule) if grants.iter().any(|it| it.lifts(rule)) => Some(rule.clone()),
        _ => None,
    });
    let shared = choices
        .shared_values()?
        .into_iter()
        .map(|name| SharedValue {
            kind: ValueKind::of(&name),
            key: name.as_str().into(),
        });
    Ok(Json(SkillChoices {
        shared: shared.collect(),
        lifted: lifted.collect(),
        enabled: choices.is_enabled()?,
        settings: declared.iter().map(setting).collect::<Result<_>>()?,
        likely_hosts: likely_hosts.flatten().unwrap_or_default(),
        always_approves: choices.always_approves()?,
        answers: choices.answers()?,
        env,
        secrets,
        grants,
    }))
}

/// Makes the change, if there is one, and gives the choices after it.
async fn serve(
    app: Arc<App>,
    scope: String,
    id: String,
    change: Option<ChoicesChange>,
) -> Result<Json<SkillChoices>> {
    let skill = app.host.find(&id)?;
    let can_bind = app.host.can_bind(&scope, &skill).await?;
    app.blocking(move |app| {
        change.map_or(Ok(()), |it| it.make(app, &scope, &skill))?;
        state(&app.host, &scope, &skill, can_bind)
    })
    .await
}

/// A skill's switch, settings, grants and remembered answers.
#[utoipa::path(get, path = "/api/skills/{id}/choices", tag = "choices", responses((status = OK, body = SkillChoices)))]
pub(super) async fn read(State(app): Shared, Path(id): Path<String>) -> Result<Json<SkillChoices>> {
    serve(app.clone(), app.scope().into(), id, None).await
}

/// Changes what is named, and leaves the rest. With one bad value, nothing changes.
#[utoipa::path(patch, path = "/api/skills/{id}/choices", tag = "choices", responses((status = OK, body = SkillChoices)))]
pub(super) async fn change(
    State(app): Shared,
    Path(id): Path<String>,
    Json(change): Json<ChoicesChange>,
) -> Result<Json<SkillChoices>> {
    serve(app.clone(), app.scope().into(), id, Some(change)).await
}

/// The values and grants that count for every user.
#[utoipa::path(get, path = "/api/skills/{id}/shared", tag = "choices", responses((status = OK, body = SkillChoices)))]
pub(super) async fn read_shared(
    State(app): Shared,
    Path(id): Path<String>,
) -> Result<Json<SkillChoices>> {
    serve(app, Host::SHARED_SCOPE.into(), id, None).await
}

/// Changes the values and grants that count for every user. A secret must be bound to hosts. The switch and answers are each user's own.
#[utoipa::path(patch, path = "/api/skills/{id}/shared", tag = "choices", responses((status = OK, body = SkillChoices)))]
pub(super) async fn change_shared(
    State(app): Shared,
    Path(id): Path<String>,
    Json(change): Json<ChoicesChange>,
) -> Result<Json<SkillChoices>> {
    serve(app, Host::SHARED_SCOPE.into(), id, Some(change)).await
}
