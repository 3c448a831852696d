//! `mcp`: serves the skills to MCP clients.

use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use skillhost::session::Sessions;
use skillhost_mcp::{HttpOptions, Server, Token};
use skillhost_system::process::stop_signal;

use super::connect::{self, Client};
use crate::args::{CodeFlags, Global};
use crate::exit::Outcome;
use crate::listen::{self, address, given_token};
use crate::setup::Setup;
use crate::terminal;

#[derive(Args)]
pub struct McpArgs {
    /// Listen on PORT of 127.0.0.1, or on IP:PORT, instead of using stdio [default: 8750]
    #[arg(long, value_name = "ADDR", value_parser = address, num_args = 0..=1, default_missing_value = "8750")]
    pub http: Option<SocketAddr>,
    /// A name by which clients reach the server, such as a reverse proxy's; repeatable
    #[arg(long, value_name = "HOST[:PORT]", requires = "http", value_parser = host)]
    pub http_host: Vec<String>,
    /// Accept requests with this Origin header; repeatable
    #[arg(long, value_name = "SCHEME://HOST[:PORT]", requires = "http", value_parser = origin)]
    pub http_origin: Vec<String>,
    /// How many sessions, and how many stateless conversations, may be open [default: 256]
    #[arg(long, value_name = "N", requires = "http", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_sessions: Option<u32>,
    /// How long an unused session or stateless conversation lasts [default: 1800]
    #[arg(long, value_name = "SECONDS", requires = "http", value_parser = clap::value_parser!(u32).range(1..))]
    pub session_idle: Option<u32>,
    /// For a client that gives up on slow calls: after this time, tell the model to pick the call up again
    #[arg(long, value_name = "SECONDS", conflicts_with = "print_config", value_parser = clap::value_parser!(u32).range(1..))]
    pub reply_seconds: Option<u32>,
    /// Print the entry that makes a client start this server with the other flags given
    #[arg(long, value_name = "CLIENT", conflicts_with = "http")]
    pub print_config: Option<Client>,
    #[command(flatten)]
    pub code: CodeFlags,
}

pub async fn serve(global: &Global, args: McpArgs) -> Outcome {
    if let Some(client) = args.print_config {
        return connect::print_entry(global, &args.code, client).await;
    }
    let stop = stop_signal()?;
    let setup = Setup::for_code(global, &args.code).await?.for_model().await;
    setup.mention_faults();
    // A file that cannot be copied stops the server before a client meets it.
    setup.conversation()?;
    let _watcher = setup.config.watch(&setup.host).await;
    setup.host.index_in_background();

    let reporter = setup.reporter.clone();
    let sessions = Sessions::from(setup.host.clone()).conversations(setup.conversation_flags());
    let server = Server::new(sessions.record(setup.config.runs()?, "mcp"))
        .inbox(setup.config.inbox()?)
        .events(move |event| reporter.show(event));
    let patience = args.reply_seconds.map(|it| Duration::from_secs(it.into()));
    let server = patience.into_iter().fold(server, Server::reply_within);
    let serving = async {
        match args.http {
            Some(address) => serve_http(server, address, &args).await,
            None => Ok(server.serve_stdio().await?),
        }
    };
    tokio::select! {
        served = serving => served?,
        () = stop => {}
    }
    Ok(ExitCode::SUCCESS)
}

async fn serve_http(server: Server, address: SocketAddr, args: &McpArgs) -> Result<()> {
    let given = given_token()?;
    let listener = listen::bind(address, "--http").await?;
    let address = listener.local_addr()?;

    let mut options = HttpOptions::default();
    options.hosts.extend_from_slice(&args.http_host);
    options.hosts.push(address.to_string());
    options.origins.extend_from_slice(&args.http_origin);
    if let Some(sessions) = args.max_sessions {
        options.max_sessions = sessions as usize;
    }
    if let Some(seconds) = args.session_idle {
        options.idle = Duration::from_secs(seconds.into());
    }

    if !address.ip().is_loopback() {
        terminal::tell(
            "note: other machines can connect, and the token travels unencrypted. Put TLS in front, and name the server with --http-host.",
        );
    }
    let token = given.unwrap_or_else(|| {
        let token = Token::random();
        terminal::tell(&format!(
            "Bearer token (SKILLHOST_TOKEN sets a lasting one): {}",
            token.as_str()
        ));
        token
    });
    terminal::tell(&format!("Listening on http://{address}/mcp"));
    Ok(server.serve_http(listener, token, options).await?)
}

fn host(text: &str) -> Result<String, &'static str> {
    let is_host = !text.is_empty() && !text.contains(['/', '*', ' ', '@']);
    is_host
        .then(|| text.into())
        .ok_or("write one name, such as skills.example.com")
}

fn origin(text: &str) -> Result<String, &'static str> {
    let text = text.trim_end_matches('/');
    match text.split_once("://") {
        Some((_, rest)) if host(rest).is_ok() => Ok(text.into()),
        _ => Err("write one origin, such as https://app.example.com"),
    }
}
