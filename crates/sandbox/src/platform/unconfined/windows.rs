//! A job object. No member can leave it, and the system ends them all if this process dies.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::ExitStatus;
use std::{env, io, ptr};

use tokio::io::AsyncReadExt;
use tokio::net::windows::named_pipe::ServerOptions;
use tokio::process::{Child, Command};
use tokio::task::JoinSet;
use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use super::Scratch;
use crate::{Channel, Exit};

/// Without these, programs find neither sockets, nor other programs, nor the user's packages.
const INHERITED: [&str; 11] = [
    "APPDATA",
    "LOCALAPPDATA",
    "ComSpec",
    "OS",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "ProgramData",
    "ProgramFiles",
    "SystemDrive",
    "SystemRoot",
    "windir",
];
const BUFFER_BYTES: usize = 64 * 1024;

#[link(name = "ntdll")]
unsafe extern "system" {
    /// The documented way needs the handle of the first thread, which `std` keeps to itself.
    fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
}

/// Dropping it ends its members.
pub struct Group {
    job: OwnedHandle,
    _carriers: JoinSet<()>,
}

impl Group {
    pub fn start(
        mut command: Command,
        wants_channel: bool,
    ) -> io::Result<(Child, Self, Option<Channel>)> {
        let (job, mut carriers) = (new_job()?, JoinSet::new());
        let channel = wants_channel.then(|| channel(&mut command, &mut carriers));
        let channel = channel.transpose()?;
        // Suspended, so that it starts nothing before it is in the job.
        command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW);
        let child = command.kill_on_drop(true).spawn()?;
        let process = child.raw_handle().expect("not waited for");
        // SAFETY: both handles are open.
        check(unsafe { AssignProcessToJobObject(job.as_raw_handle(), process) })?;
        // SAFETY: the handle is open.
        if let status @ ..0 = unsafe { NtResumeProcess(process) } {
            return Err(io::Error::other(format!(
                "it cannot be resumed: {status:#x}"
            )));
        }
        Ok((
            child,
            Self {
                job,
                _carriers: carriers,
            },
            channel,
        ))
    }

    pub fn has_members(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        // SAFETY: the handle is open, and the structure is the one for this class.
        let found = unsafe {
            QueryInformationJobObject(
                self.job.as_raw_handle(),
                JobObjectBasicAccountingInformation,
                (&raw mut counts).cast(),
                size_of_val(&counts) as u32,
                ptr::null_mut(),
            )
        };
        found != 0 && counts.ActiveProcesses > 0
    }

    pub fn kill(&mut self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), 1) };
    }
}

fn new_job() -> io::Result<OwnedHandle> {
    // SAFETY: both arguments are optional.
    let job = unsafe { CreateJobObjectW(ptr::null(), ptr::null()) };
    check((!job.is_null()).into())?;
    // SAFETY: the handle is new, and nothing else owns it.
    let job = unsafe { OwnedHandle::from_raw_handle(job) };
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    // SAFETY: the handle is open, and the structure is the one for this class.
    check(unsafe {
        SetInformationJobObject(
            job.as_raw_handle(),
            JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            size_of_val(&limits) as u32,
        )
    })?;
    Ok(job)
}

fn check(succeeded: i32) -> io::Result<()> {
    match succeeded {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// A pipe for each way, so that the program can write without waiting for its own read.
fn channel(command: &mut Command, carriers: &mut JoinSet<()>) -> io::Result<Channel> {
    let name = format!(r"\\.\pipe\skillhost-{}", crate::platform::random_word()?);
    let listen = |way| {
        let mut options = ServerOptions::new();
        options
            .first_pipe_instance(true)
            .create(format!("{name}-{way}"))
    };
    let (mut input, mut output) = (listen("in")?, listen("out")?);
    let (to_process, mut unsent) = tokio::io::duplex(BUFFER_BYTES);
    let (mut received, from_process) = tokio::io::duplex(BUFFER_BYTES);
    carriers.spawn(async move {
        // Any user may read a pipe, so the program first shows that it may write to this one.
        if input.connect().await.is_ok() && input.read_u8().await.is_ok() {
            let _ = tokio::io::copy(&mut unsent, &mut input).await;
        }
    });
    carriers.spawn(async move {
        if output.connect().await.is_ok() {
            let _ = tokio::io::copy(&mut output, &mut received).await;
        }
    });
    command.env("SKILLHOST_CHANNEL", name);
    Ok(Channel {
        from_process: Box::new(from_process),
        to_process: Box::new(to_process),
    })
}

/// What programs need here beside `HOME` and `TMPDIR`.
pub fn variables(scratch: &Scratch) -> Vec<(&'static str, OsString)> {
    let own = [
        ("USERPROFILE", scratch.home.clone().into()),
        ("TEMP", scratch.tmp.clone().into()),
        ("TMP", scratch.tmp.clone().into()),
        // Else Python reads and prints in a legacy code page.
        ("PYTHONUTF8", "1".into()),
    ];
    let inherited = INHERITED.map(|name| Some((name, env::var_os(name)?)));
    inherited.into_iter().flatten().chain(own).collect()
}

pub fn exit(status: ExitStatus) -> Exit {
    Exit::Status(status.code().unwrap_or(1))
}
