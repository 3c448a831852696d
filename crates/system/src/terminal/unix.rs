use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::getpgrp;
use rustix::termios::{
    LocalModes, OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcgetpgrp, tcsetattr,
};
use tokio::net::unix::pipe::Receiver;

/// A terminal to ask on.
pub struct Terminal {
    input: File,
    output: File,
}

impl Terminal {
    /// The one that standard input or standard error is.
    pub fn of_streams() -> Option<Self> {
        let (stdin, stderr) = (io::stdin(), io::stderr());
        let first_terminal = |streams: [BorrowedFd; 2]| {
            let terminal = streams.into_iter().find(IsTerminal::is_terminal)?;
            terminal.try_clone_to_owned().ok().map(File::from)
        };
        Some(Self {
            input: first_terminal([stdin.as_fd(), stderr.as_fd()])?,
            output: first_terminal([stderr.as_fd(), stdin.as_fd()])?,
        })
    }

    /// The one that redirections leave in place.
    pub fn controlling() -> Option<Self> {
        let input = File::options()
            .read(true)
            .write(true)
            .open("/dev/tty")
            .ok()?;
        let output = input.try_clone().ok()?;
        Some(Self { input, output })
    }

    /// Shows text.
    pub fn write(&self, text: &str) -> io::Result<()> {
        (&self.output).write_all(text.as_bytes())
    }

    /// Drops what has been typed so far.
    pub fn discard_input(&self) -> io::Result<()> {
        // The system would stop the whole process, and with it the clock of the question.
        if tcgetpgrp(&self.input).is_ok_and(|foreground| foreground != getpgrp()) {
            return Err(io::Error::other("a job in the background cannot ask"));
        }
        Ok(tcflush(&self.input, QueueSelector::IFlush)?)
    }

    /// Keeps what is typed off the screen, until the result is dropped.
    pub fn hide_input(&self) -> io::Result<impl Sized + '_> {
        let before = tcgetattr(&self.input)?;
        let mut silent = before.clone();
        silent.local_modes = (before.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
        tcsetattr(&self.input, OptionalActions::Now, &silent)?;
        Ok(Hidden(&self.input, before))
    }

    /// The next line with its end, or `None` at the end of input.
    pub async fn read_line(&self) -> io::Result<Option<String>> {
        self.readable().await?;
        // A terminal becomes readable with a whole line, and gives it in one read.
        let mut line = [0; 4096];
        let length = (&self.input).read(&mut line)?;
        Ok((length > 0).then(|| String::from_utf8_lossy(&line[..length]).into_owned()))
    }

    /// This looks again and again, since on macOS neither `kqueue` nor `poll` takes `/dev/tty`.
    async fn readable(&self) -> io::Result<()> {
        if cfg!(target_os = "linux") {
            let input = Receiver::from_file_unchecked(self.input.try_clone()?)?;
            return input.readable().await;
        }
        loop {
            let mut polled = [PollFd::new(&self.input, PollFlags::IN)];
            poll(&mut polled, Some(&Timespec::default()))?;
            let has_ended = (polled[0].revents()).intersects(PollFlags::IN | PollFlags::HUP);
            if has_ended || rustix::io::ioctl_fionread(&self.input)? > 0 {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

struct Hidden<'a>(&'a File, Termios);

impl Drop for Hidden<'_> {
    fn drop(&mut self) {
        let _ = tcsetattr(self.0, OptionalActions::Now, &self.1);
    }
}
