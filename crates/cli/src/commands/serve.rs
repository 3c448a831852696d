//! `serve`: the console, the HTTP API, MCP and the scheduler.

use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use skillhost_server::{PublicUrl, ServeOptions, Server, ServerBuilder, SignInProxy, Token};
use skillhost_system::process::stop_signal;

use crate::args::{AgentFlags, Global};
use crate::exit::{Outcome, WrongUse};
use crate::listen::{self, address, given_token};
use crate::setup::{Setup, agent_settings};
use crate::terminal;

#[derive(Args)]
pub struct ServeArgs {
    /// PORT of 127.0.0.1, or IP:PORT
    #[arg(long, value_name = "ADDR", value_parser = address, default_value = "8740")]
    listen: SocketAddr,
    /// An address by which people reach the server, such as a reverse proxy's; repeatable
    #[arg(long, value_name = "SCHEME://HOST[:PORT]")]
    public_url: Vec<PublicUrl>,
    /// How many runs may be under way [default: 128]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_runs: Option<u32>,
    /// How many of them may be one user's [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_user_runs: Option<u32>,
    /// How many scripts, commands and handler calls one user may have running [default: 32]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_user_processes: Option<u32>,
    /// The header in which a sign-in proxy names the user, such as X-Forwarded-Email
    #[arg(long, value_name = "NAME", requires = "trusted_proxy")]
    user_header: Option<String>,
    /// That proxy's address or range; repeatable
    #[arg(long, value_name = "IP[/BITS]", requires = "user_header")]
    trusted_proxy: Vec<String>,
    #[command(flatten)]
    agent: AgentFlags,
}

pub async fn serve(global: &Global, args: ServeArgs) -> Outcome {
    let (stop, given) = (stop_signal()?, given_token()?);
    let mut options = ServeOptions::default();
    let proxy = (args.user_header).map(|name| SignInProxy::new(&name, &args.trusted_proxy));
    options.proxy = proxy.transpose().map_err(|it| WrongUse(it.to_string()))?;
    let (setup, mut server) = configure(global, &args.agent).await?;
    setup.mention_faults();
    if let Some(runs) = args.max_runs {
        server = server.max_runs(runs as usize);
    }
    if let Some(runs) = args.max_user_runs {
        server = server.max_user_runs(runs as usize);
    }
    if let Some(processes) = args.max_user_processes {
        server = server.max_user_processes(processes as usize);
    }
    let (server, listener) = (
        server.build()?,
        listen::bind(args.listen, "--listen").await?,
    );

    let mut address = listener.local_addr()?;
    if !address.ip().is_loopback()
        && !args
            .public_url
            .iter()
            .any(|url| url.as_str().starts_with("https:"))
    {
        terminal::tell(
            "note: other machines can connect, and the token travels unencrypted. Put TLS in front, and name it with --public-url.",
        );
    }
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let local = format!("http://{address}");
    let base = args.public_url.first().map_or(&*local, PublicUrl::as_str);
    let code = options.sign_in_code.insert(Token::random());
    let link = format!("{base}/?once={}", code.as_str());
    let (is_new, token) = (given.is_none(), given.unwrap_or_else(Token::random));
    match global.json {
        true => terminal::print_json(
            &serde_json::json!({"url": local, "link": link, "token": token.as_str()}),
        )?,
        false => {
            terminal::tell(&format!("Listening on {local}, with MCP at /mcp."));
            if is_new {
                let token = token.as_str();
                terminal::tell(&format!("Your token, until it stops: {token}"));
            }
            terminal::tell("This link signs you in, once:");
            terminal::print_line(&link)?;
        }
    }
    options.public_urls = args.public_url;
    server.serve(listener, token, options, stop).await?;
    Ok(ExitCode::SUCCESS)
}

/// A server as the flags want it.
pub async fn configure(global: &Global, flags: &AgentFlags) -> Result<(Setup, ServerBuilder)> {
    if flags.forced_skill.is_some() {
        return Err(WrongUse(
            "--use is for `run` and `chat`. Here, start a prompt with /SKILL.".into(),
        )
        .into());
    }
    let setup = Setup::for_agent(global, flags).await?;
    // A wrong model name, or a file that cannot be copied, stops the command before anybody meets it.
    if flags.model.is_some() {
        setup.config.chat_model()?;
    }
    setup.conversation()?;
    let server = Server::builder(setup.config.clone(), setup.host.clone());
    let server = server
        .conversations(setup.conversation_flags())
        .agent(agent_settings(flags));
    Ok((setup, server))
}
