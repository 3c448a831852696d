//! Files that go into a workspace, and those that come out.

use std::io;
use std::path::{Path as FilePath, PathBuf};

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use skillhost_system::RealPath;
use tokio::fs::File;
use tokio::io::AsyncReadExt;
use tokio_util::io::{ReaderStream, StreamReader};
use utoipa::{IntoParams, ToSchema};

use super::Shared;
use crate::ServerError;
use crate::error::Result;

#[derive(Deserialize, IntoParams, Serialize, ToSchema)]
pub(super) struct Attachment {
    /// The file's name. In the answer it is numbered, if another file had it.
    name: String,
}

/// Puts a file into a conversation's workspace, and gives its model the workspace tools.
///
/// Name the file in the next prompt.
#[utoipa::path(
    post, path = "/api/conversations/{id}/files", tag = "files", params(Attachment),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = CREATED, body = Attachment))
)]
pub(super) async fn attach(
    State(app): Shared,
    Path(id): Path<String>,
    Query(Attachment { name }): Query<Attachment>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Attachment>)> {
    let is_plain = FilePath::new(&name)
        .file_name()
        .is_some_and(|last| *last == *name);
    if !is_plain || name.len() > 240 || name.contains(char::is_control) {
        return Err(ServerError::Invalid(
            "a file's name has 1 to 240 bytes, and no `/` or control character".into(),
        ));
    }
    let open = app.blocking(move |app| app.open_conversation(&id)).await?;
    let mib = app.host.limits().file_mb;
    let (limit, too_large) = (mib.saturating_mul(1 << 20), || {
        Err(ServerError::TooLarge(format!(
            "the file is over the limit of {mib} MiB (file_mb)"
        )))
    });
    let announced = headers
        .get(header::CONTENT_LENGTH)
        .and_then(|it| it.to_str().ok()?.parse::<u64>().ok());
    if announced.is_some_and(|bytes| bytes > limit) {
        return too_large();
    }
    let broken = |error| io::Error::new(io::ErrorKind::ConnectionAborted, error);
    let unsaved = |error: io::Error| {
        let why = format!("cannot receive the file: {error}");
        match error.kind() {
            io::ErrorKind::ConnectionAborted => ServerError::Invalid(why),
            _ => ServerError::Failed(why),
        }
    };
    let folder = tempfile::tempdir().map_err(unsaved)?;
    let path = folder.path().join(name);
    let mut arriving =
        StreamReader::new(body.into_data_stream().map_err(broken)).take(limit.saturating_add(1));
    let mut file = File::create(&path).await.map_err(unsaved)?;
    if tokio::io::copy(&mut arriving, &mut file)
        .await
        .map_err(unsaved)?
        > limit
    {
        return too_large();
    }
    let name = open
        .conversation()
        .attach(path)
        .await?
        .to_string_lossy()
        .into();
    open.save();
    app.runs.flush().await?;
    Ok((StatusCode::CREATED, Json(Attachment { name })))
}

#[derive(Deserialize, IntoParams)]
pub(super) struct Version {
    /// Give the file as it is now, even if it has changed since the run.
    #[serde(default)]
    current: bool,
}

/// One of the files that a run produced, by its place in the run's `files`. The status is 409 if it has changed since.
#[utoipa::path(
    get, path = "/api/runs/{id}/files/{index}", tag = "files", params(Version),
    responses((status = OK, body = String, content_type = "application/octet-stream"))
)]
pub(super) async fn download(
    State(app): Shared,
    Path((id, index)): Path<(String, usize)>,
    Query(version): Query<Version>,
) -> Result<Response> {
    let opened = app.blocking(move |app| {
        let run = app
            .store()
            .run(&id)?
            .ok_or_else(|| ServerError::no_such("run", &id))?;
        let name = run
            .files
            .get(index)
            .ok_or_else(|| ServerError::no_such("file", &index.to_string()))?;
        let gone =
            || ServerError::NotFound(format!("`{name}` is no longer in the run's workspace"));
        // Its path was real then. If it leads elsewhere now, a link was put in its way.
        let folder = run
            .workspace
            .as_ref()
            .map(PathBuf::from)
            .filter(|it| it.real().is_ok_and(|real| real == *it));
        let conversation = app
            .host
            .conversation()
            .scope(app.scope())
            .workspace(folder.ok_or_else(gone)?)
            .start();
        let file = conversation.open_file(name).map_err(|_| gone())?;
        let now = file.metadata().map_err(ServerError::failed)?;
        if !version.current && run.has_file_changed(index, &now) {
            return Err(ServerError::Conflict(format!(
                "`{name}` has changed since this run produced it"
            )));
        }
        Ok((PathBuf::from(name), file))
    });
    let (path, file) = opened.await?;
    // Only a picture that cannot hold a script has its type, so that the console can show it.
    let media_type = mime_guess::from_path(&path).first_raw();
    let picture =
        media_type.filter(|it| ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(it));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let disposition = format!(
        "attachment; filename*=UTF-8''{}",
        utf8_percent_encode(&name, NON_ALPHANUMERIC)
    );
    let headers = [
        (
            header::CONTENT_TYPE,
            picture.unwrap_or("application/octet-stream"),
        ),
        (header::CONTENT_DISPOSITION, &disposition),
        (
            header::CONTENT_SECURITY_POLICY,
            "sandbox; default-src 'none'",
        ),
    ];
    Ok((
        headers,
        Body::from_stream(ReaderStream::new(File::from_std(file))),
    )
        .into_response())
}
