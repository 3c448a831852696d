//! A console's own reading of a line cannot be abandoned, so this takes one key at a time.
#![allow(missing_docs, reason = "`unix.rs` has them")]

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossterm::event::{self, KeyCode};

pub struct Terminal {
    is_hidden: AtomicBool,
}

impl Terminal {
    pub fn of_streams() -> Option<Self> {
        io::stderr().is_terminal().then(|| Self {
            is_hidden: false.into(),
        })
    }

    /// A program that an app has started has a console too, which nobody sees.
    pub fn controlling() -> Option<Self> {
        None
    }

    pub fn write(&self, text: &str) -> io::Result<()> {
        io::stderr().write_all(text.as_bytes())
    }

    pub fn discard_input(&self) -> io::Result<()> {
        while event::poll(Duration::ZERO)? {
            event::read()?;
        }
        Ok(())
    }

    pub fn hide_input(&self) -> io::Result<impl Sized + '_> {
        self.is_hidden.store(true, Ordering::Relaxed);
        Ok(Hidden(&self.is_hidden))
    }

    pub async fn read_line(&self) -> io::Result<Option<String>> {
        let mut line = String::new();
        loop {
            let echo = match next_key().await? {
                KeyCode::Enter => return self.write("\n").map(|()| Some(line + "\n")),
                KeyCode::Esc => return Ok(None),
                KeyCode::Backspace if line.pop().is_some() => "\u{8} \u{8}".into(),
                KeyCode::Char(typed) => {
                    line.push(typed);
                    typed.to_string()
                }
                _ => continue,
            };
            if !self.is_hidden.load(Ordering::Relaxed) {
                self.write(&echo)?;
            }
        }
    }
}

async fn next_key() -> io::Result<KeyCode> {
    loop {
        if !event::poll(Duration::ZERO)? {
            tokio::time::sleep(Duration::from_millis(10)).await;
        } else if let Some(key) = event::read()?.as_key_press_event() {
            return Ok(key.code);
        }
    }
}

struct Hidden<'a>(&'a AtomicBool);

impl Drop for Hidden<'_> {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Relaxed);
    }
}
