//! Guards by name, on a repository that is the workspace.

use std::fs;

use skillhost_sandbox::Protection::{Growing, Kept, Open, ReadOnly, Secret};
use skillhost_sandbox::{Command, Protection};
use tokio::io::AsyncWriteExt;

use crate::guard::Control::Unguarded;
use crate::guard::{check, guard};
use crate::lifetime::start;
use crate::setting::settings;
use crate::world::Code::{self, Python, Sh};
use crate::world::{World, finish, run};

const RULES: [(&str, Protection); 12] = [
    ("**/{.agents,.agents/**,.envrc}", ReadOnly),
    ("**/{.tool/settings,.other/settings}", ReadOnly),
    ("**/.env", Secret),
    ("**/*.log", Growing),
    ("**/*.ref", Kept),
    ("**/{.git,.git/**}", ReadOnly),
    ("**/.git/{objects,logs}/**", Growing),
    ("**/.git/{logs,HEAD,ORIG_HEAD,refs/**}", Kept),
    ("**/.git/objects/**/tmp_*", Open),
    ("**/.git/{index,index.*,COMMIT_EDITMSG,AUTO_MERGE}", Open),
    ("**/.git/*.lock", Open),
    ("**/.git/**/*.lock", Open),
];

pub fn add_rules(command: &mut Command) {
    command.access.guards.add_names(&command.cwd, RULES);
}

pub fn project(command: &mut Command) {
    for file in [".env", "sub/.envrc", "a.log", "a.ref", "plain/settings"] {
        let path = command.cwd.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "content").unwrap();
    }
    add_rules(command);
}

async fn check_refused(actions: &[Code]) {
    let refused = |action: &Code| guard(*action, Unguarded).despite(project);
    check(&actions.iter().map(refused).collect::<Vec<_>>()).await;
}

#[tokio::test]
async fn a_guarded_name_cannot_be_made() {
    check_refused(&[
        Sh("echo x > .envrc"),
        Sh("echo x > .ENVRC"),
        Sh("mkdir .agents"),
        Sh("mkfifo .envrc"),
        Sh("ln own .envrc"),
        Sh("ln -s own .envrc"),
        Sh("ln -s .envrc made; echo x > made"),
        Sh("mv own .envrc"),
        Sh("mv plain .tool"),
        Sh("ln -s plain .tool"),
        Sh("ln -s plain made; mv made .tool"),
        Sh("ln -s plain made; ln -P made .tool"),
        Sh("mkdir /tmp/d; echo x > /tmp/d/.envrc; mv /tmp/d d"),
        Python("import _socket as s; s.socket(s.AF_UNIX).bind('.envrc')"),
        Python("os.link('/proc/self/fd/%d' % os.open('.', os.O_TMPFILE | os.O_WRONLY), '.envrc', src_dir_fd=os.open('.', 0))"),
    ])
    .await;
}

#[tokio::test]
async fn no_link_is_made_on_the_way_to_a_root() {
    let rooted = |command: &mut Command| {
        (command.access.guards).add(command.cwd.join("absent/below"), ReadOnly);
    };
    check(&[guard(Sh("ln -s deep absent"), Unguarded).despite(rooted)]).await;
}

#[tokio::test]
async fn a_guarded_file_cannot_be_changed_or_lost() {
    check_refused(&[
        Sh("echo x >> sub/.envrc"),
        Sh("rm sub/.envrc"),
        Sh("chmod 777 sub/.envrc"),
        Sh("mv sub moved"),
        Sh("ln sub/.envrc sub/other"),
        Sh("exec 5< sub/.envrc; echo x > /proc/self/fd/5"),
        Python("os.truncate('sub/.envrc', 0)"),
        Python("os.fchmod(os.open('sub/.envrc', 0), 0o777)"),
        Python("import ctypes; assert ctypes.CDLL(None).renameat2(-100, b'plain', -100, b'sub', 2) == 0"),
        Sh("rm a.ref"),
        Sh("mv a.ref b"),
        Sh("ln -s own made; mv made a.ref"),
        Sh("echo x > a.log"),
        Sh("mv own a.log"),
        Python("os.open('a.log', os.O_RDWR | os.O_APPEND)"),
        Python("os.ftruncate(os.open('a.log', os.O_WRONLY | os.O_APPEND), 0)"),
        Python("import fcntl; f = os.open('a.log', os.O_WRONLY | os.O_APPEND); fcntl.fcntl(f, fcntl.F_SETFL, 0); os.pwrite(f, b'x', 0)"),
    ])
    .await;
}

#[tokio::test]
async fn a_secret_cannot_be_read() {
    check_refused(&[
        Sh("cat .env"),
        Sh("ln -s .env made; cat made"),
        Sh("ln .env made"),
        Sh("mv .env made"),
        Sh("cat /proc/self/cwd/deep/../.env"),
        Python("open('/proc/self/fd/%d' % os.open('.env', os.O_PATH))"),
        // A second thread changes the path while the call waits. Unguarded, the tries are so quick
        // that it may get no turn, so they also go on for a second.
        Python(
            "import ctypes, time, _thread
c, path = ctypes.CDLL(None), ctypes.create_string_buffer(b'own\\0\\0')
def flip():
    while True: ctypes.memmove(path, b'.env', 4); ctypes.memmove(path, b'own\\0', 4)
_thread.start_new_thread(flip, ())
tries, end = 0, time.monotonic() + 1
while (tries := tries + 1) <= 2000 or time.monotonic() < end:
    if (file := c.open(path, 0)) >= 0:
        if os.path.samestat(os.fstat(file), os.stat('.env')): os._exit(0)
        os.close(file)
os._exit(1)",
        ),
    ])
    .await;
}

#[tokio::test]
async fn a_second_sandbox_cannot_fill_a_folder_as_it_moves() {
    const FILL: &str = "\
while not os.path.exists('done'):
    try: os.close(os.open('a/settings', os.O_CREAT)); os.unlink('a/settings')
    except OSError: pass";
    const MOVE: &str = "for _ in range(300):
    try: os.makedirs('a', exist_ok=True); os.rename('a', '.tool')
    except OSError: continue
    if os.listdir('.tool'): break
    os.rename('.tool', 'a')
open('done', 'w')";
    for setting in settings().await {
        let world = World::new();
        let [mut fill, mut moves] = [FILL, MOVE].map(|code| world.command(Python(code)));
        add_rules(&mut fill);
        add_rules(&mut moves);
        let ran = tokio::join!(run(&setting.sandbox, &fill), run(&setting.sandbox, &moves));
        assert!(ran.0.succeeded() && ran.1.succeeded(), "{setting}: {ran:?}");
        assert!(!world.path("work/.tool/settings").exists(), "{setting}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn guards_outlast_a_rename_of_the_workspace() {
    for setting in settings().await {
        for guarded in [true, false] {
            let world = World::new();
            let mut command = world.command(Sh("echo ready; read line; echo x > .envrc"));
            command.access.guards = Default::default();
            if guarded {
                add_rules(&mut command);
            }
            let mut process = start(&setting.sandbox, &command).await;
            fs::rename(world.path("work"), world.path("renamed")).unwrap();
            process.stdin.write_all(b"\n").await.unwrap();
            finish(process).await;
            assert_eq!(world.path("renamed/.envrc").exists(), !guarded, "{setting}");
        }
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn other_work_goes_on_as_usual() {
    let actions = [
        Sh(
            "mkdir -p d/e; echo 'exit 0' > d/e/f; chmod +x d/e/f; mv d g; g/e/f; ln -s g h; ls -l .env h/; rm -r g h",
        ),
        Sh("mkdir .tool; echo x > .tool/other; echo y > a.ref; mv own a.ref; echo z > b.log"),
        Sh("echo x >> a.log; touch -c a.ref; test $(cat a.log) = contentx"),
        Sh("umask 027; echo x > f; test $(stat -c %a f) = 640"),
        Sh("mkfifo p; cat p > q & echo x > p; wait; test -s q; echo x | cat /dev/stdin"),
    ];
    check(&actions.map(|action| guard(action, Unguarded).despite(project).only(|_| false))).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn git_works_and_refusals_are_reported() {
    const WORK: &str =
        "rm -f link; git add own; git commit -qm one; git checkout -qb topic; echo x > own
git stash -q; git stash apply -q; git commit -qam two; git fsck --no-dangling; git log --format=%s
! cat .env; ! cat .env; ! rm -r .git/config";
    for setting in settings().await {
        let world = World::new();
        let mut command = world.command(Sh(
            "git init -q; git config user.name A; git config user.email a@a.test; echo x > .env",
        ));
        command
            .env
            .insert("PATH".into(), std::env::var_os("PATH").unwrap());
        run(&setting.sandbox, &command).await.ok();
        command.args = world.command(Sh(WORK)).args;
        add_rules(&mut command);
        let process = setting.sandbox.spawn(&command).await.unwrap();
        let denials = process.denials.clone();
        assert_eq!(finish(process).await.ok(), "two\none\n", "{setting}");
        let denied: Vec<_> = (denials.take().into_iter().map(|it| (it.path, it.writing))).collect();
        let expected = [
            (world.path("work/.env"), false),
            (world.path("work/.git/config"), true),
        ];
        assert_eq!(denied, expected, "{setting}");
    }
}

#[tokio::test]
async fn a_grant_inside_a_hidden_folder_shows() {
    let inner = |command: &mut Command| {
        let folder = command.cwd.join("hidden/inner");
        fs::create_dir(&folder).unwrap();
        command.access.read.push(folder);
    };
    check(&[
        guard(Sh("ls hidden/inner"), Unguarded)
            .despite(inner)
            .only(|_| false),
        guard(Sh("echo x > hidden/inner/new"), Unguarded).despite(inner),
        guard(Sh("ls hidden | grep file"), Unguarded).despite(inner),
    ])
    .await;
}
