//! The variables that skill code gets.

use std::env;
use std::ffi::OsStr;
use std::path::Path;

use skillhost_sandbox::Command;
use skillhost_system::programs::{LIST_SEPARATOR, name_here};

use super::installs::python_user_base;
use crate::folders::holds_home;

/// Certificates for Node to trust beside its own. `network.cjs` reads it.
pub const NODE_CERTIFICATES: &str = "SKILLHOST_CA_CERTS";
/// The user's variable, and its name in the sandbox. Node would read its own at every start, which is slow.
const CERTIFICATES: &[(&str, &str)] = &[
    ("NODE_EXTRA_CA_CERTS", NODE_CERTIFICATES),
    ("SSL_CERT_FILE", "SSL_CERT_FILE"),
    ("SSL_CERT_DIR", "SSL_CERT_DIR"),
    ("REQUESTS_CA_BUNDLE", "REQUESTS_CA_BUNDLE"),
    ("CURL_CA_BUNDLE", "CURL_CA_BUNDLE"),
    ("GIT_SSL_CAINFO", "GIT_SSL_CAINFO"),
];
const PROXIES: &[&str] = &["http_proxy", "https_proxy", "all_proxy", "no_proxy"];
const NODE_OPTIONS: &str = "NODE_OPTIONS";

pub(super) fn add_common(command: &mut Command, search_path: &OsStr, support: &Path) {
    let unconfined = command.unconfined;
    let inherited = |name: &str| is_locale(name) || (unconfined && is_proxy(name));
    let variables = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(inherited));
    command.env.extend(variables);
    command.set("PATH", search_path);
    match name_here("python3") {
        "python3" => command.append("PATH", support.join("bin"), LIST_SEPARATOR),
        // What has that name here is no Python.
        _ => command.prepend("PATH", support.join("bin"), LIST_SEPARATOR),
    }
    // Cache files would change the skill's digest.
    command.set("PYTHONDONTWRITEBYTECODE", "1");
    // A script that is stopped should show how far it got.
    command.set("PYTHONUNBUFFERED", "1");
    // In an empty home these look for updates at every start, and the user would be asked about a host.
    command.set("npm_config_update_notifier", "false");
    command.set("PIP_DISABLE_PIP_VERSION_CHECK", "1");
    if let Some(base) = python_user_base() {
        // Packages from `pip install --user`, which Python would look for in the private home.
        command.set("PYTHONUSERBASE", base);
    }
    for (name, inside) in CERTIFICATES {
        let Some(value) = env::var_os(name) else {
            continue;
        };
        let paths = env::split_paths(&value).filter(|path| path.is_absolute() && !holds_home(path));
        command.access.read.extend(paths);
        command.set(if unconfined { name } else { inside }, value);
    }
    if !unconfined {
        let preload = node_option("--require", &support.join("network.cjs"));
        command.add_node_option(preload);
    }
}

/// A flag and its file, as `NODE_OPTIONS` takes them.
pub(crate) fn node_option(flag: &str, file: &Path) -> String {
    let file = file.display().to_string();
    let quoted = file.replace('\\', "\\\\").replace('"', "\\\"");
    format!("{flag} \"{quoted}\"")
}

pub(crate) trait Variables {
    fn set(&mut self, name: &str, value: impl AsRef<OsStr>);
    fn set_default(&mut self, name: &str, value: impl AsRef<OsStr>);
    fn prepend(&mut self, name: &str, value: impl AsRef<OsStr>, separator: &str);
    fn append(&mut self, name: &str, value: impl AsRef<OsStr>, separator: &str);
    /// Adds it, unless it is there.
    fn add_node_option(&mut self, option: String);
}

impl Variables for Command {
    fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.into(), value.as_ref().into());
    }

    fn set_default(&mut self, name: &str, value: impl AsRef<OsStr>) {
        (self.env.entry(name.into())).or_insert_with(|| value.as_ref().into());
    }

    fn prepend(&mut self, name: &str, value: impl AsRef<OsStr>, separator: &str) {
        if let Some(rest) = self.env.insert(name.into(), value.as_ref().into()) {
            self.append(name, rest, separator);
        }
    }

    fn append(&mut self, name: &str, value: impl AsRef<OsStr>, separator: &str) {
        (self.env.entry(name.into()))
            .and_modify(|first| first.push(separator))
            .or_default()
            .push(value);
    }

    fn add_node_option(&mut self, option: String) {
        let present = self.env.get(OsStr::new(NODE_OPTIONS));
        if present.is_none_or(|options| !options.to_string_lossy().contains(&option)) {
            self.append(NODE_OPTIONS, option, " ");
        }
    }
}

fn is_locale(name: &str) -> bool {
    matches!(name, "LANG" | "LANGUAGE" | "TZ") || name.starts_with("LC_")
}

fn is_proxy(name: &str) -> bool {
    PROXIES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    const THROUGH_PROXY: &str = r#"
const proxy = require("http").createServer().on("connect", (request, socket) => {
  const login = atob(request.headers["proxy-authorization"].split(" ")[1]);
  if (request.url !== "site.invalid:80") return socket.end("HTTP/1.1 403 No\r\nContent-Length: 3\r\n\r\nNo.");
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  socket.once("data", () => socket.end(`HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n${login}`));
});
proxy.listen(0, "127.0.0.1", async () => {
  const url = `http://skill:word@127.0.0.1:${proxy.address().port}`;
  process.env.SKILLHOST_PROXY = process.env.HTTP_PROXY = url;
  require("./js/network.cjs");
  console.log(await (await fetch("http://site.invalid")).text());
  console.log(await fetch("http://other.invalid").catch(({ cause }) => `${cause.code} ${cause.message}`));
  console.log(process.env.HTTP_PROXY, `${require("child_process").execSync("echo $HTTP_PROXY")}`.trim() === url);
  process.exit();
});"#;

    #[test]
    fn node_tunnels_where_the_sandbox_cannot_connect_for_it() {
        let ran = std::process::Command::new("node")
            .args(["-e", THROUGH_PROXY])
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&ran.stdout);
        assert_eq!(
            printed, "skill:word\nEACCES No.\nundefined true\n",
            "{ran:?}"
        );
    }
}
