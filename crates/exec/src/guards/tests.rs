use std::os::unix::fs::symlink;

use super::Protection::{Growing, Kept, Open, ReadOnly, Secret};
use super::*;

fn project(grants: &[Grant]) -> impl Fn(&str) -> Protection + use<> {
    let protected = Protected {
        in_workspace: true,
        paths: vec![("/p/tools/hooks".into(), ReadOnly)],
        hidden: Some("/p/state".into()),
    };
    let guarded = Guarded::new("/p".as_ref(), &protected, grants);
    move |path| guarded.of(&Path::new("/p").join(path))
}

#[test]
fn names_are_guarded_at_any_depth_and_in_any_case() {
    let of = project(&[]);
    for (protection, paths) in [
        (
            ReadOnly,
            ".agents .agents/skills/a/SKILL.md sub/.claude/settings.json .mcp.json AGENTS.md \
             a/b/claude.MD .github/workflows/ci.yml .vscode/tasks.json skillhost.lock skills/a \
             .opencode/node_modules/a/index.js .claude/skills/node_modules tools/hooks/pre-push \
             .git sub/.git/hooks/pre-commit .git/config .git/commondir .git/hooks/head \
             .git/objects/info/alternates .git/modules/refs/config .git/modules/a/hooks/x \
             .git/worktrees/a/commondir node_modules/a/.git/config sub/HEAD \
             .mcp.jſon .gitconﬁg toolſ/hooks/a",
        ),
        (
            Secret,
            ".env api/.env.local .envrc tls/server.key .ssh/config .ẞh/config state/skillhost.db ſtate/a",
        ),
        (
            Growing,
            ".git/objects/ab/cd .git/logs/HEAD .git/modules/a/b/objects/pack/p.pack",
        ),
        (Kept, ".git/HEAD .git/refs/heads/config .git/packed-refs"),
        (
            Open,
            "src/main.rs src/skills/a.rs head .env.example node_modules/a/CLAUDE.md .gitignore \
             .venv/lib/site-packages/certifi/cacert.pem .git/index .git/index.lock .git/ORIG_HEAD \
             .git/COMMIT_EDITMSG .git/objects/ab/tmp_obj_1 .git/refs/heads/main.lock /elsewhere/.env",
        ),
    ] {
        for path in paths.split(' ') {
            assert_eq!(of(path), protection, "{path}");
        }
    }
}

#[test]
fn only_a_grant_that_names_a_guarded_path_opens_it() {
    let write = |path: &str| Grant::Write(path.into());
    let of = project(&[
        write("/p"),
        write("/p/sub"),
        write("/p/.github/workflows"),
        write("/p/tools/hooks/pre-push"),
        write("/other"),
        write("/main/.git"),
        Grant::Read("/p".into()),
        Grant::Read("/p/.env".into()),
    ]);
    for (path, protection) in [
        (".github/workflows/ci.yml", Open),
        ("tools/hooks/pre-push", Open),
        (".env", ReadOnly),
        (".github/actions", ReadOnly),
        ("tools/hooks/pre-commit", ReadOnly),
        ("sub/.env", Secret),
        ("sub/AGENTS.md", ReadOnly),
        ("/other/.envrc", Secret),
        ("/main/.git/hooks/pre-commit", ReadOnly),
        ("/main/.git/worktrees/a/index", Open),
    ] {
        assert_eq!(of(path), protection, "{path}");
    }
}

#[test]
fn what_a_guarded_name_leads_to_is_guarded_too() {
    let temporary = tempfile::tempdir().unwrap();
    let root = &temporary.path().canonicalize().unwrap();
    fs::create_dir_all(root.join(".git/hooks")).unwrap();
    let config = "[core]\nhooksPath = tools/hooks\n[include]\npath = ../shared.conf";
    fs::write(root.join(".git/config"), config).unwrap();
    fs::create_dir(root.join("bin")).unwrap();
    symlink("../../bin/check", root.join(".git/hooks/pre-commit")).unwrap();
    symlink("docs/agent.md", root.join("CLAUDE.md")).unwrap();
    symlink("dev.conf", root.join(".env")).unwrap();

    let found = behind_names(root);
    for (path, protection) in [
        ("tools/hooks", ReadOnly),
        ("shared.conf", ReadOnly),
        ("bin/check", ReadOnly),
        ("docs/agent.md", ReadOnly),
        ("dev.conf", Secret),
    ] {
        assert!(found.contains(&(root.join(path), protection)), "{path}");
    }
}
