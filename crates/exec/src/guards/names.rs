//! The names that are guarded in every folder of the user's that skills can write.

use std::sync::LazyLock;

use skillhost_sandbox::Protection::{self, Growing, Kept, Open, ReadOnly, Secret};
use skillhost_system::paths::IGNORES_CASE;

/// Agents, editors, CI services and git run or obey what is in these.
pub(super) const TOOL_FOLDERS: &str = "\
    .agents .amazonq .buildkite .cargo .circleci .claude .clinerules .codex .continue .cursor \
    .devcontainer .direnv .gemini .githooks .github .gitlab .hg .husky .idea .kiro .opencode .roo \
    .skillhost .vscode .windsurf .zed";
/// The same at the top only, where skillhost and a home folder's programs look.
pub(super) const TOP_FOLDERS: &str = "skills .config .local";
pub(super) const TOOL_FILES: &str = "\
    AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md .aider.conf.yml .cursorrules \
    .mcp.json .windsurfrules opencode.json opencode.jsonc skillhost.lock \
    *.code-workspace .dir-locals.el .exrc .nvim.lua .vimrc \
    .gitconfig .gitlab-ci.yml .gitmodules .pre-commit-config.yaml Jenkinsfile lefthook.yml \
    .mise.toml mise.toml .pnpmfile.cjs .yarnrc .yarnrc.yml \
    .bash_login .bash_logout .bash_profile .bashrc .profile .zlogin .zprofile .zshenv .zshrc";
pub(super) const KEY_FOLDERS: &str = ".aws .azure .gnupg .kube .ssh";
pub(super) const KEY_FILES: &str = "\
    .env .env.* .envrc .dev.vars .claude.json .credentials.json .git-credentials .netrc .npmrc \
    .pgpass .pypirc credentials.json service-account*.json secrets.json secrets.toml secrets.yaml \
    secrets.yml id_dsa id_ecdsa id_ed25519 id_rsa *.key *.p12 *.pem *.pfx *.tfstate";
const NO_KEY_FILES: &str = ".env.dist .env.example .env.sample .env.template";
/// Packages bring such names along, and are code that the user runs anyway.
const PACKAGE_FOLDERS: &str = "node_modules site-packages";

/// Of a repository, its submodules and its linked worktrees.
const GIT_FOLDERS: [&str; 3] = ["**/.git", "**/.git/modules/**", "**/.git/worktrees/*"];
/// What git writes in everyday work. All else in its folder is read-only.
const IN_GIT_FOLDER: [(&str, Protection); 7] = [
    ("{refs,refs/**,reftable/**}", Kept),
    ("{head,packed-refs}", Kept),
    (
        "{logs,lfs,lfs/objects,{objects,logs,lfs/objects}/**}",
        Growing,
    ),
    ("objects/info/**", ReadOnly),
    ("objects/**/tmp_*", Open),
    (
        "{index,index.*,sharedindex.*,*_head,*_msg,*_editmsg,merge_mode,merge_rr,auto_merge,\
         packed-refs.new,sequencer,sequencer/*,logs/refs/stash,refs/stash,lfs/tmp,lfs/tmp/*}",
        Open,
    ),
    ("**/*.lock", Open),
];
/// A submodule may have any name, such as `refs`.
const IN_ANY_SUBMODULE: &str = "**/.git/modules/**/{config,config.worktree,commondir,hooks}";

/// The last that matches decides.
pub(super) static GLOBS: LazyLock<Vec<(String, Protection)>> = LazyLock::new(|| {
    let any = |names: &str| format!("{{{}}}", names.to_lowercase().replace(' ', ","));
    let tree = |glob: String, protection| [(format!("{glob}/**"), protection), (glob, protection)];
    let anywhere = |names| format!("**/{}", any(names));

    let mut globs = vec![(anywhere(TOOL_FILES), ReadOnly)];
    globs.extend(tree(anywhere(TOOL_FOLDERS), ReadOnly));
    globs.extend(tree(any(TOP_FOLDERS), ReadOnly));
    globs.push((anywhere(KEY_FILES), Secret));
    globs.push((anywhere(NO_KEY_FILES), Open));
    globs.extend(tree(anywhere(KEY_FOLDERS), Secret));
    globs.push((anywhere(PACKAGE_FOLDERS) + "/**", Open));
    let in_tools = format!("{TOOL_FOLDERS} {TOP_FOLDERS}");
    let at_top = format!("{}/**/{}/**", any(&in_tools), any(PACKAGE_FOLDERS));
    globs.push((at_top, ReadOnly));

    // With this name, any folder can pass for a repository and have its `config` obeyed.
    globs.push((
        if IGNORES_CASE { "**/head" } else { "**/HEAD" }.into(),
        ReadOnly,
    ));
    globs.extend(tree("**/.git".into(), ReadOnly));
    for folder in GIT_FOLDERS {
        globs.extend(IN_GIT_FOLDER.map(|(glob, it)| (format!("{folder}/{glob}"), it)));
    }
    globs.extend(tree(IN_ANY_SUBMODULE.into(), ReadOnly));
    globs
});
