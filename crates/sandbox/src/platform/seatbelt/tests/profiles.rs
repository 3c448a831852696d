use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use skillhost_system::RealPath;

use super::model::Model;
use crate::Access;
use crate::Protection::{self, Growing, Kept, Open, ReadOnly, Secret};
use crate::platform::seatbelt::profile;

const FILE: &str = "REGULAR-FILE";
const FOLDER: &str = "DIRECTORY";
const RULES: [(&str, Protection); 10] = [
    ("**/{agents.md,*.code-workspace,.tool/settings}", ReadOnly),
    ("{skills,skills/**}", ReadOnly),
    ("**/{.env,.env.*,.ssh,.ssh/**}", Secret),
    ("**/.env.example", Open),
    ("**/node_modules/**", Open),
    ("**/HEAD", ReadOnly),
    ("**/{.git,.git/**}", ReadOnly),
    ("**/.git/{logs,{objects,logs}/**}", Growing),
    ("**/.git/{head,refs/**}", Kept),
    ("**/.git/{index,**/*.lock,objects/**/tmp_*}", Open),
];

/// `work` is writable and has guards, `skill` is readable, and `outside` is neither.
struct World {
    top: PathBuf,
    access: Access,
    _folder: tempfile::TempDir,
}

impl World {
    fn named(name: impl AsRef<Path>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().real().unwrap().join(name);
        for path in ["work/deep/state/data", "skill", "outside"] {
            fs::create_dir_all(top.join(path)).unwrap();
        }
        let mut access = Access {
            read: vec![top.join("skill"), top.join("absent")],
            write: vec![top.join("work"), top.join("work/deep/state/data")],
            hidden: vec![top.join("work/deep/state")],
            ..Access::default()
        };
        access.guards.add_names(top.join("work"), RULES);
        Self {
            top,
            access,
            _folder: folder,
        }
    }

    fn text(&self) -> io::Result<String> {
        profile::text(
            &self.access,
            [&self.top.join("home"), &self.top.join("tmp")],
            4242,
        )
    }

    fn model(&self) -> Model {
        Model::new(&self.text().unwrap())
    }

    /// Whether a file can be read, and whether it can be changed in any way.
    #[track_caller]
    fn rights(&self, model: &Model, path: &str) -> (bool, bool) {
        let allows = |operation| model.allows(operation, &self.top.join(path), FILE);
        let changes = [
            "file-write-data",
            "file-write-create",
            "file-write-unlink",
            "file-link",
        ]
        .map(allows);
        assert_eq!(changes, [changes[0]; 4], "{path}");
        (allows("file-read-data"), changes[0])
    }

    #[track_caller]
    fn check_rights(&self) {
        let model = self.model();
        for (path, rights) in [
            ("work/a", (true, true)),
            ("tmp/a", (true, true)),
            ("skill/a", (true, false)),
            ("outside/a", (false, false)),
            ("absent/a", (false, false)),
            ("work-too/a", (false, false)),
            ("work/deep/state/db", (false, false)),
            ("work/deep/state/node_modules/a", (false, false)),
            ("work/deep/state/data/a", (true, true)),
            ("work/deep/.env", (false, false)),
            ("work/skills/a", (true, false)),
            ("outside/node_modules/a", (false, false)),
        ] {
            assert_eq!(
                self.rights(&model, path),
                rights,
                "{path} in {:?}",
                self.top
            );
        }
    }
}

#[test]
fn a_hostile_path_stays_one_path() {
    let plain = World::named("plain").model();
    let long = ["é".repeat(100), "\\".repeat(199), "\"".repeat(201)].join("/");
    for name in [
        r#"a") (allow default) (subpath "/"#,
        r#"a\") (allow default) ; "#,
        r"ends in \",
        "; not a comment",
        "#|(.*)|#[a-z]+$^{1}",
        "größe 名前 \u{202e}",
        ".ssh/node_modules/.git",
        &long,
    ] {
        let world = World::named(name);
        assert_eq!(world.model().outline(), plain.outline(), "{name}");
        world.check_rights();
    }
}

#[test]
fn a_path_that_a_profile_cannot_hold_is_refused() {
    for name in [&b"a\nb"[..], b"a\0b", b"a\x1bb", b"\xff"] {
        let mut world = World::named("plain");
        let path = world.top.join("work").join(OsStr::from_bytes(name));
        world.access.guards.add(path, ReadOnly);
        let error = world.text().unwrap_err().to_string();
        assert!(
            error.starts_with("Seatbelt cannot take the path"),
            "{error}"
        );
    }
}

#[test]
fn guards_hold_for_the_same_names_as_on_linux() {
    const NAMES: [&str; 22] = [
        "a",
        "a\nb",
        "AGENTS.md",
        "agentsxmd",
        "agentſ.md",
        ".ßh",
        "x.code-workspace",
        "skills",
        ".ENV",
        ".env.local",
        ".env.example",
        ".ssh",
        "node_modules",
        "HEAD",
        "head",
        ".git",
        "objects",
        "tmp_1",
        "index",
        "a.lock",
        ".tool",
        "settings",
    ];
    let world = World::named("plain");
    let (model, mut paths) = (world.model(), vec![String::from("work")]);
    for _ in 0..3 {
        paths = (paths
            .iter()
            .flat_map(|path| NAMES.map(|name| format!("{path}/{name}"))))
        .collect();
        for path in &paths {
            let protection = world.access.guards.of(&world.top.join(path));
            let allows = |operation| model.allows(operation, &world.top.join(path), FILE);
            let rights = (allows("file-read-data"), allows("file-write-data"));
            assert_eq!(rights, (protection != Secret, protection == Open), "{path}");
        }
    }
}

#[test]
fn nothing_is_moved_or_linked_out_of_its_rules() {
    let mut world = World::named("plain");
    world.access.write.push(world.top.join("outside"));
    (world.access.guards).add(world.top.join("outside/above/kept"), ReadOnly);
    let model = world.model();
    for (operation, path, kind, is_allowed) in [
        ("file-write-unlink", "work/sub", FOLDER, false),
        ("file-write-unlink", "work/node_modules/sub", FOLDER, true),
        ("file-write-unlink", "tmp/sub", FOLDER, true),
        ("file-write-unlink", "tmp", FOLDER, false),
        ("file-write-unlink", "outside/above", FOLDER, false),
        ("file-write-create", "outside/above", "SYMLINK", false),
        ("file-write-create", "outside/beside", "SYMLINK", true),
        ("file-write-create", "work/.tool", "SYMLINK", false),
        ("file-write-create", "work/.tool", FOLDER, true),
        ("file-clone", "work/sub", FOLDER, false),
        ("file-clone", "work/.env", FILE, false),
        ("file-clone", "work/a", FILE, true),
        ("file-write-setugid", "work/a", FILE, false),
    ] {
        assert_eq!(
            model.allows(operation, &world.top.join(path), kind),
            is_allowed,
            "{operation} {path}"
        );
    }
}

#[test]
fn a_grant_of_everything_leaves_out_devices() {
    let mut world = World::named("plain");
    world.access.write.push("/".into());
    let model = world.model();
    assert_eq!(world.rights(&model, "outside/a"), (true, true));
    assert_eq!(world.rights(&model, "/dev/ttys001"), (false, false));
    assert!(model.allows("file-write-data", "/dev/null".as_ref(), FILE));
}

#[test]
fn the_proxy_is_the_only_address() {
    let text = World::named("plain").text().unwrap();
    let network = text
        .lines()
        .filter(|it| it.contains("(allow network") && !it.contains("unix-socket"));
    assert_eq!(
        Vec::from_iter(network),
        [r#"(allow network-outbound (remote tcp "localhost:4242"))"#]
    );
}
