//! Standard output and standard error. Text from a recording must not command a terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use jfr_validate::render::printable;

/// Context for a failed write.
pub const CANNOT_WRITE: &str = "cannot write the output";

/// Standard output. On a terminal, control characters other than line feeds and tabs become `\u001b` and the like;
/// elsewhere the bytes are exact. Each write must hold whole characters.
pub struct Stdout {
    sink: Box<dyn Write>,
    is_terminal: bool,
}

impl Stdout {
    pub fn open() -> io::Result<Self> {
        // `io::Stdout` would search each block for its last line end, and write it in two parts.
        #[cfg(unix)]
        let sink = Box::new(std::fs::File::from(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?));
        #[cfg(not(unix))]
        let sink = Box::new(io::stdout());
        Ok(Self { sink, is_terminal: io::stdout().is_terminal() })
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return self.sink.write(bytes);
        }
        let shown = escape(&String::from_utf8_lossy(bytes));
        self.sink.write_all(shown.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

/// One line on standard error, which is often a log that is shown on a terminal later.
pub fn complain(message: impl Display) {
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(io::stderr(), "jfrtool: {}", printable(&message.to_string()));
}

fn escape(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && c != '\n' && c != '\t' {
            shown.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            shown.push(c);
        }
    }
    shown
}
