//! Pipes, disks and terminals.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::{Read, Write};
use std::process::Stdio;
use std::time::Duration;

use jfr_testdata::assemble::Chunk;
use rustix::pty::{self, OpenptFlags};

use crate::{command, run};

fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}

/// What a program writes to, and what then stands on the screen.
fn terminal() -> (File, impl FnOnce() -> String) {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::unlockpt(&screen).unwrap();
    let device = File::options().write(true).open(pty::ptsname(&screen, []).unwrap().to_str().unwrap()).unwrap();
    let reader = std::thread::spawn(move || {
        let mut shown = Vec::new();
        // Reading ends with an error once the other side is closed.
        let _ = File::from(screen).read_to_end(&mut shown);
        String::from_utf8(shown).unwrap()
    });
    (device, || reader.join().unwrap())
}

#[test]
fn a_closed_pipe_ends_quietly_and_keeps_a_verdict() {
    for (arguments, status) in
        [(["print", "jdk25.jfr"], 0), (["summary", "jdk25.jfr"], 0), (["validate", "Cargo.toml"], 1)]
    {
        let output = command(&arguments).stdout(closed_pipe()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(status), &b""[..]), "{arguments:?}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    for (name, status) in [("print", 1), ("summary", 1), ("validate", 2)] {
        let output = command(&[name, "jdk25.jfr"]).stdout(File::create("/dev/full").unwrap()).output().unwrap();
        assert_eq!(output.status.code(), Some(status));
        assert!(output.stderr.starts_with(b"jfrtool: cannot write the output: No space left"), "{name}");
    }
}

#[test]
fn control_characters_do_not_reach_a_terminal() {
    for format in ["--exact", "--xml", "--json"] {
        let arguments = ["print", format, "--events", "Text", "jdk25.jfr"];
        let (device, screen) = terminal();
        assert!(command(&arguments).stdout(device).status().unwrap().success());
        let shown = screen().replace("\r\n", "\n");
        assert!(shown.contains(r"\u001b[31mcolour\u007f"), "{shown}");
        assert_eq!(shown.chars().find(|c| c.is_control() && !"\n\t".contains(*c)), None);
    }
    assert!(run(&["print", "jdk25.jfr"]).out.contains("\x1b[31mcolour"));
}

#[test]
fn long_work_shows_progress_on_a_terminal_and_short_work_none() {
    for (pause, expected) in [(Duration::ZERO, false), (Duration::from_millis(1500), true)] {
        let (device, screen) = terminal();
        let (input, mut feed) = std::io::pipe().unwrap();
        feed.write_all(&Chunk::at(0).bytes()).unwrap();
        let feed = (!pause.is_zero()).then_some(feed);
        let mut child = command(&["validate", "-"])
            .env("TERM", "xterm")
            .stdin(input)
            .stdout(Stdio::null())
            .stderr(device)
            .spawn()
            .unwrap();
        std::thread::sleep(pause);
        drop(feed);
        assert!(child.wait().unwrap().success());
        assert_eq!(screen().contains("iB read"), expected);
    }
}
