//! A running JVM, and HotSpot's protocol for loading an agent into it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, fchown};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use rustix::process::{Gid, Pid, Signal, Uid};

/// A JVM that is starting, or in a long pause, answers late.
const PATIENCE: Duration = Duration::from_secs(30);
/// The most that the protocol allows in an argument.
const ARGUMENT_BYTES: usize = 1024;

pub struct Jvm {
    pid: Pid,
    /// Its id in its own container.
    own_pid: String,
    pub user: (u32, u32),
    /// Tells it from a later process with the same id.
    started: Option<String>,
}

impl Jvm {
    pub fn find(pid: i32) -> anyhow::Result<Self> {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok().context("there is no such process")?;
        let effective =
            |name| column(&status, name).nth(1).and_then(|id| id.parse().ok()).context("its user is not known");
        ensure!(column(&status, "Tgid").eq([pid.to_string()]), "that is a thread; give the id of its process");
        let own_pid = column(&status, "NSpid").last().map_or(pid.to_string(), Into::into);
        let (user, pid) =
            ((effective("Uid")?, effective("Gid")?), Pid::from_raw(pid).context("there is no such process")?);
        let mut jvm = Self { pid, own_pid, user, started: None };
        jvm.started = jvm.start_time();
        jvm.mapped("libjvm.so")
            .context("cannot look into it; run as its user or as root")?
            .context("it is not a JVM")?;
        Ok(jvm)
    }

    fn proc(&self, name: &str) -> PathBuf {
        Path::new("/proc").join(self.pid.as_raw_nonzero().to_string()).join(name)
    }

    /// Its `/tmp`, as a path from here.
    pub fn tmp(&self) -> PathBuf {
        self.proc("root/tmp")
    }

    /// The path, as it sees it, of a file with this name that it has mapped.
    pub fn mapped(&self, name: &str) -> std::io::Result<Option<PathBuf>> {
        let maps = fs::read(self.proc("maps"))?;
        let maps = String::from_utf8_lossy(&maps);
        let mut paths =
            maps.lines().filter_map(|line| Some(Path::new(line[line.find('/')?..].trim_end_matches(" (deleted)"))));
        Ok(paths.find(|path| path.ends_with(name)).map(Into::into))
    }

    /// Whether it has this process's user and files.
    pub fn is_neighbour(&self) -> bool {
        let place = |path: &Path| fs::metadata(path).ok().map(|status| (status.dev(), status.ino()));
        let is_shared = |name: &str| place(&self.proc(name)) == place(&Path::new("/proc/self").join(name));
        self.user.0 == rustix::process::geteuid().as_raw() && is_shared("root") && is_shared("ns/mnt")
    }

    pub fn is_alive(&self) -> bool {
        self.start_time().is_some_and(|started| Some(started) == self.started)
    }

    fn start_time(&self) -> Option<String> {
        let stat = fs::read_to_string(self.proc("stat")).ok()?;
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        fields.get(19).filter(|_| fields[0] != "Z").map(|time| (*time).into())
    }

    /// Creates a file that it can write.
    pub fn create(&self, path: &Path) -> std::io::Result<File> {
        let file = File::options().read(true).write(true).create_new(true).open(path)?;
        if self.user.0 != rustix::process::geteuid().as_raw() {
            fchown(&file, Some(self.user.0), Some(self.user.1))?;
        }
        Ok(file)
    }

    /// Loads a library, or calls one again that it has, and gives its answer.
    pub fn load(&self, library: &Path, options: &str) -> anyhow::Result<String> {
        ensure!(
            options.len() <= ARGUMENT_BYTES,
            "the options and paths take more than the JVM's {ARGUMENT_BYTES} bytes"
        );
        let socket = self.tmp().join(format!(".java_pid{}", self.own_pid));
        let mut stream = self.connect(&socket).or_else(|_| self.wake(&socket))?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all(format!("1\0load\0{}\0true\0{options}\0", library.display()).as_bytes())?;
        let mut answer = Vec::new();
        stream.take(1 << 16).read_to_end(&mut answer).context("it does not answer")?;
        Ok(String::from_utf8_lossy(&answer).lines().skip(1).collect::<Vec<_>>().join(" "))
    }

    fn connect(&self, socket: &Path) -> anyhow::Result<UnixStream> {
        // It is found as this user, since its own may not look into a process that has capabilities.
        let found = File::options().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(socket)?;
        let status = found.metadata()?;
        ensure!(
            status.file_type().is_socket() && status.uid() == self.user.0,
            "{} is not its socket",
            socket.display()
        );
        // JDK 8 talks only to its own user, not to root. On Linux, one thread can take another user.
        let connect = || {
            if rustix::process::geteuid().is_root() {
                rustix::thread::set_thread_res_gid(None, Gid::from_raw(self.user.1), None)?;
                rustix::thread::set_thread_res_uid(None, Uid::from_raw(self.user.0), None)?;
            }
            UnixStream::connect(format!("/proc/self/fd/{}", found.as_raw_fd()))
        };
        Ok(std::thread::scope(|scope| scope.spawn(connect).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
    }

    /// A JVM begins to listen when it gets SIGQUIT and finds a certain file.
    fn wake(&self, socket: &Path) -> anyhow::Result<UnixStream> {
        let (start, trigger) = (Instant::now(), self.tmp().join(format!(".attach_pid{}", self.own_pid)));
        // Without its handler, the signal would kill it.
        while !self.catches_quit() {
            ensure!(
                start.elapsed() < Duration::from_secs(3),
                "it does not handle SIGQUIT, as with -Xrs, so it cannot be asked"
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        ensure!(!self.refuses_attach(), "it was started with -XX:+DisableAttachMechanism");
        let _ = fs::remove_file(&trigger);
        self.create(&trigger).with_context(|| format!("cannot create {}", trigger.display()))?;
        let _trigger = tempfile::TempPath::try_from_path(trigger)?;
        rustix::process::kill_process(self.pid, Signal::QUIT)?;
        loop {
            std::thread::sleep(Duration::from_millis(10));
            match self.connect(socket) {
                Ok(stream) => return Ok(stream),
                Err(_) if !self.is_alive() => bail!("it has ended"),
                Err(error) if start.elapsed() > PATIENCE / 3 => return Err(error.context("it does not listen")),
                Err(_) => {}
            }
        }
    }

    fn catches_quit(&self) -> bool {
        let status = fs::read_to_string(self.proc("status")).unwrap_or_default();
        column(&status, "SigCgt")
            .any(|mask| u64::from_str_radix(mask, 16).is_ok_and(|mask| mask >> (libc::SIGQUIT - 1) & 1 != 0))
    }

    /// Then the signal would only print its threads on its output.
    fn refuses_attach(&self) -> bool {
        let has = |file: PathBuf, text: &[u8]| {
            fs::read(file).is_ok_and(|bytes| bytes.windows(text.len()).any(|part| part == text))
        };
        // Its counters know wherever the flag was given, but it may keep none. The first digit is the one for attaching.
        match self.mapped(&self.own_pid).ok().flatten() {
            Some(counters) => has(self.proc(&format!("root{}", counters.display())), b"sun.rt.jvmCapabilities\x000"),
            None => ["cmdline", "environ"].iter().any(|file| has(self.proc(file), b"-XX:+DisableAttachMechanism")),
        }
    }
}

fn column<'a>(status: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    status.lines().filter_map(move |line| line.strip_prefix(name)?.strip_prefix(':')).flat_map(str::split_whitespace)
}
