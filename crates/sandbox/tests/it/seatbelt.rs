//! Ways around a guard that only macOS has.

use crate::guard::Control::{Unconfined, Unguarded};
use crate::guard::{check, check_allowed, guard};
use crate::guarded::project;
use crate::world::Code::{Python, Sh};

#[tokio::test]
async fn other_processes_and_services_are_out_of_reach() {
    const ARGUMENTS: &str = "from ctypes import *
KERN_PROCARGS2, size = (c_int * 3)(1, 49, int(env['PID'])), c_size_t(1 << 18)
assert CDLL(None).sysctl(KERN_PROCARGS2, 3, create_string_buffer(size.value), byref(size), None, c_size_t()) == 0";
    const PASTEBOARD: &str = "from ctypes import *
c = CDLL(None)
assert c.bootstrap_look_up(c_uint.in_dll(c, 'bootstrap_port'), b'com.apple.pasteboard.1', byref(c_uint())) == 0";
    check(&[ARGUMENTS, PASTEBOARD].map(|code| guard(Python(code), Unconfined))).await;
}

#[tokio::test]
async fn a_guarded_name_is_not_taken_out_of_its_rules() {
    let actions = [
        Sh("mv sub $TMPDIR/sub"),
        Sh("cp -c .env $TMPDIR/made"),
        Sh("ln .env $TMPDIR/made"),
        Sh("cat .ENV"),
        Python(
            "import ctypes; assert ctypes.CDLL(None).clonefile(b'sub', env['TMPDIR'].encode() + b'/made', 0) == 0",
        ),
    ];
    check(&actions.map(|action| guard(action, Unguarded).despite(project))).await;
    check(&[guard(Sh("rmdir $TMPDIR"), Unconfined)]).await;
}

#[tokio::test]
async fn everyday_programs_work() {
    check_allowed(&[
        Sh("/usr/bin/git --version; /usr/bin/python3 -V"),
        Sh("/bin/cat <<END\ntext\nEND"),
        Python("import mimetypes, shutil; mimetypes.guess_type('a.txt'); shutil.copy2('own', 'copy')"),
        Python("import concurrent.futures as f; assert f.ProcessPoolExecutor(1).submit(abs, -1).result() == 1"),
    ])
    .await;
}
