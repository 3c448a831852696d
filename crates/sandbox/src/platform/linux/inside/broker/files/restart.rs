//! Calls that only the caller itself can make. If their path leads into a private folder, the
//! broker has the caller repeat them with the real one. No guard depends on that.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::Mode;
use rustix::io::Errno;

use super::super::sys;
use super::{Caller, Files, Last, Place, Verdict, open};
use crate::platform::linux::Level;

const HERE: u64 = libc::AT_FDCWD as u64;
/// The kernel's own code for a call that is to be made again.
const ERESTARTNOINTR: i32 = 513;
const MOST_ARGUMENTS: u64 = 4096;

/// The unused end of a stopped thread's stack.
struct Stack {
    thread: i32,
    top: u64,
}

impl Stack {
    fn push(&mut self, bytes: &[u8]) -> io::Result<u64> {
        self.top = self.top.wrapping_sub(bytes.len() as u64) & !7;
        sys::write_memory(self.thread, self.top, bytes).map(|()| self.top)
    }

    fn push_text(&mut self, text: impl AsRef<OsStr>) -> io::Result<u64> {
        self.push(&[text.as_ref().as_bytes(), b"\0"].concat())
    }
}

impl Files {
    pub(super) fn change_folder(&self, caller: &Caller, path: u64) -> io::Result<Verdict> {
        self.if_redirected(caller, (HERE, path), false, |place| with_real(place, 0))
    }

    /// The kernel cannot pass an `O_PATH` descriptor on.
    pub(super) fn hold(
        &self,
        caller: &Caller,
        folder: u64,
        path: u64,
        flags: i32,
    ) -> io::Result<Verdict> {
        let position = usize::from(caller.number == libc::SYS_openat);
        self.if_redirected(
            caller,
            (folder, path),
            flags & libc::O_NOFOLLOW != 0,
            |place| with_real(place, position),
        )
    }

    pub(super) fn execute(&self, caller: &Caller, path: u64, args: u64) -> io::Result<Verdict> {
        let mut redirected = false;
        let found = (caller.path(path)).and_then(|path| {
            self.view
                .trace(caller, HERE, &path, Last::Follow, &mut redirected)
        });
        let place = match found {
            Ok(place) if place.kind.is_some() => place,
            Ok(_) if redirected => return Err(Errno::NOENT.into()),
            Err(error) if redirected => return Err(error),
            _ => return Ok(Verdict::GoAhead),
        };
        self.rules.check_read(&place.path)?;
        if self.level == Level::Full {
            return Ok(Verdict::GoAhead);
        }
        // The kernel would look for a script's interpreter in the machine's `/tmp`.
        let line = interpreter_line(&place).unwrap_or_default();
        let interpreter = line.first().map(Path::new);
        match interpreter.and_then(|it| self.detour(caller, HERE, it, Last::Follow)) {
            Some(interpreter) => interpret(caller, interpreter?, line, args),
            None if redirected => with_real(place, 0),
            None => Ok(Verdict::GoAhead),
        }
    }
}

/// The program, and perhaps one argument, that the first line of an executable script names.
fn interpreter_line(script: &Place) -> Option<Vec<String>> {
    script.kind.filter(|kind| kind.is_file())?;
    rustix::fs::access(&script.path, rustix::fs::Access::EXEC_OK).ok()?;
    let mut head = [0; 256];
    let mut file = File::from(open::open(script, libc::O_RDONLY, Mode::empty()).ok()?);
    let count = file.read(&mut head).ok()?;
    let text = String::from_utf8_lossy(head[..count].strip_prefix(b"#!")?);
    let words = text.lines().next()?.trim().splitn(2, [' ', '\t']);
    Some(words.map(|word| word.trim().to_owned()).collect())
}

fn interpret(
    caller: &Caller,
    interpreter: Place,
    line: Vec<String>,
    args: u64,
) -> io::Result<Verdict> {
    interpreter.existing()?;
    let mut rest = vec![caller.args[0]];
    while rest.last() != Some(&0) {
        let index = rest.len() as u64;
        if index > MOST_ARGUMENTS {
            return Err(Errno::TOOBIG.into());
        }
        rest.push(u64::from_ne_bytes(
            caller.bytes(args.wrapping_add(8 * index))?,
        ));
    }
    restart(move |stack, [program, args]| {
        let mut all: Vec<_> =
            (line.iter().map(|word| stack.push_text(word))).collect::<Result<_, _>>()?;
        all.extend(rest);
        *program = stack.push_text(&interpreter.path)?;
        *args = stack.push(
            &all.into_iter()
                .flat_map(u64::to_ne_bytes)
                .collect::<Vec<_>>(),
        )?;
        Ok(())
    })
}

fn with_real(place: Place, position: usize) -> io::Result<Verdict> {
    place.existing()?;
    restart(move |stack, args| {
        *args[position] = stack.push_text(&place.path)?;
        Ok(())
    })
}

fn restart(
    change: impl FnOnce(&mut Stack, [&mut u64; 2]) -> io::Result<()> + Send + 'static,
) -> io::Result<Verdict> {
    Verdict::later(|caller| {
        caller.check_waiting()?;
        let thread = caller.thread;
        let traced = sys::Traced::interrupt(thread)?;
        caller.finish(Err(io::Error::from_raw_os_error(ERESTARTNOINTR)));
        let mut registers = traced.registers_once_stopped()?;
        let top = registers.free_stack();
        // Before Linux 5.19, a signal may have taken the thread elsewhere.
        if registers.first_arguments().map(|it| *it) == caller.args[..2] {
            if change(&mut Stack { thread, top }, registers.first_arguments()).is_err() {
                // It then fails with `EFAULT`, rather than come back here for ever.
                registers
                    .first_arguments()
                    .into_iter()
                    .for_each(|it| *it = 0);
            }
            traced.set(registers)?;
        }
        // The call has its answer already, so nobody gets this one.
        Ok(Verdict::GoAhead)
    })
}
