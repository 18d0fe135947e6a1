//! The test programs, built once for each state of their sources.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use jfr_testdata::jdk::{self, Jdk, succeed};

pub fn agent() -> &'static Path {
    static AGENT: LazyLock<PathBuf> = LazyLock::new(|| embedded(&[]));
    &AGENT
}

pub fn jar() -> &'static Path {
    static JAR: LazyLock<PathBuf> = LazyLock::new(|| embedded(&["--jar"]));
    &JAR
}

fn embedded(flags: &[&str]) -> PathBuf {
    succeed(crate::jfrtool().arg("agent").args(flags).output().unwrap()).trim_end().into()
}

/// `helper`, `helper-fp`, `helper-fp-rules`, `helper-sframe`, `plugin`, `stepper`, `deny_perf`, `slow_disk` or `watch_handlers`.
pub fn native(name: &str) -> PathBuf {
    BUILT.join(format!("lib{name}.so"))
}

pub fn java_options(jdk: &Jdk) -> Vec<String> {
    let property = |name| format!("-D{name}={}", native(name).display());
    let mut options = vec!["-cp".into(), format!("{}:{}", BUILT.display(), jar().display())];
    options.extend(["helper", "plugin", "stepper"].map(property));
    if jdk.version >= 21 {
        options.extend(["--enable-native-access=ALL-UNNAMED", EXPORTS].map(Into::into));
    }
    options
}

const EXPORTS: &str = "--add-exports=java.base/jdk.internal.vm=ALL-UNNAMED";

fn sources(folder: &str) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        std::fs::read_dir(jfr_testdata::path(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.is_file());
    files.sort();
    files
}

static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    // How they are built counts too.
    include_str!("fixtures.rs").hash(&mut hasher);
    for file in ["java/agent", "java/agent/jdk21", "native"].into_iter().flat_map(sources) {
        std::fs::read(file).unwrap().hash(&mut hasher);
    }
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("programs-{:x}", hasher.finish()));
    if !built.exists() {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        build(folder.path());
        // Another process may have been quicker.
        let _ = std::fs::rename(folder.path(), &built);
    }
    built
});

fn build(out: &Path) {
    let classes = format!("{}:{}", out.display(), jar().display());
    let javac = |jdk: &Jdk, flags: &[&str], folder| {
        succeed(
            jdk.command("javac")
                .args(flags)
                .args(["-nowarn", "-cp", &classes, "-d"])
                .arg(out)
                .args(sources(folder))
                .output()
                .unwrap(),
        )
    };
    javac(&jdk::all()[0], &[], "java/agent");
    if let Some(jdk) = jdk::all().iter().find(|jdk| jdk.version >= 21) {
        javac(jdk, &[EXPORTS], "java/agent/jdk21");
    }
    let include = jdk::newest().home.join("include");
    for (name, source, flags) in [
        ("helper", "helper", &["-fomit-frame-pointer"][..]),
        // Without optimisation, a leaf function keeps a frame pointer too.
        ("helper-fp", "helper", &["-O0", "-fno-asynchronous-unwind-tables"]),
        ("helper-fp-rules", "helper", &["-fno-omit-frame-pointer"]),
        ("helper-sframe", "helper", &["-fomit-frame-pointer", "-Wa,--gsframe", "-Wl,--no-eh-frame-hdr"]),
        ("plugin", "plugin", &[]),
        ("stepper", "stepper", &[]),
        ("deny_perf", "deny_perf", &[]),
        ("slow_disk", "slow_disk", &[]),
        ("watch_handlers", "watch_handlers", &["-fno-builtin"]),
    ] {
        let mut cc = Command::new("cc");
        cc.args(["-O2", "-shared", "-fPIC", "-pthread"])
            .args(flags)
            .arg("-I")
            .arg(&include)
            .arg("-I")
            .arg(include.join("linux"));
        cc.arg(jfr_testdata::path(&format!("native/{source}.c"))).arg("-o").arg(out.join(format!("lib{name}.so")));
        succeed(cc.arg("-ldl").output().unwrap());
    }
}

pub fn jemalloc() -> PathBuf {
    succeed(Command::new(jfr_testdata::path("../scripts/jemalloc")).output().unwrap()).trim_end().into()
}
