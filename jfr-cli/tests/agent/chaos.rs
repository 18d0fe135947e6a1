//! Every mode at high rates, in programs that do their worst. `scripts/chaos` runs it for as long as you like.
//!
//! A round is one JVM. Its number chooses the JDK, the collector, the surroundings and the activities of `Chaos.java`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use jfr_testdata::jdk::{self, Jdk};

use crate::recording::assert_valid;
use crate::{Jvm, fixtures, jfrtool};

const MODES: &str = "cpu=200us,wall=1ms,lock=0,nativemem=8k,attributes=tenant,chunksize=256k";
const ACTIVITIES: [&str; 14] = [
    "threads",
    "unload",
    "redefine",
    "deoptimise",
    "overflow",
    "dlopen",
    "spawn",
    "deaf",
    "upcall",
    "select",
    "contend",
    "scopes",
    "virtual",
    "restart",
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Surroundings {
    SmallCodeCache,
    OwnRecorder,
    CheckedJni,
    Jemalloc,
    PerfDenied,
    FewDescriptors,
    FullDisk,
    NoMemory,
    Attaching,
    LaterFaultHandler,
    ChainedSignals,
}

use Surroundings::*;

/// Eleven, so that with five JDKs each pair comes up.
const SURROUNDINGS: [Surroundings; 11] = [
    SmallCodeCache,
    OwnRecorder,
    CheckedJni,
    Jemalloc,
    PerfDenied,
    FewDescriptors,
    FullDisk,
    NoMemory,
    Attaching,
    LaterFaultHandler,
    ChainedSignals,
];

fn collectors(jdk: &Jdk) -> &'static [&'static str] {
    match jdk.version {
        ..17 => &["G1", "Parallel", "Serial", "ConcMarkSweep"],
        _ => &["G1", "Parallel", "Serial", "Z", "Shenandoah"],
    }
}

fn round(number: u64, seconds: f64) {
    let (mut random, jdk) = (fastrand::Rng::with_seed(number), &jdk::all()[number as usize % jdk::all().len()]);
    let (surroundings, collector) =
        (SURROUNDINGS[number as usize % SURROUNDINGS.len()], random.choice(collectors(jdk)).unwrap());
    // ZGC keeps its heap in a file, which the limit on files' size would refuse.
    let collector = if surroundings == FullDisk && *collector == "Z" { "G1" } else { collector };
    let mut activities = random.choose_multiple(ACTIVITIES, 6);
    match surroundings {
        SmallCodeCache => activities.extend(["unload", "deoptimise"]),
        NoMemory => activities.push("exhaust"),
        Attaching | FullDisk => activities.retain(|activity| *activity != "restart"),
        _ => {}
    }
    let memory = if jdk.version > 8 { "memory=4k,allocrate=20000," } else { "" };
    let extra =
        random.choice(["cstack=vm", "cstack=fp", "cstack=no", "schema=jdk", "carrier", "jstackdepth=7"]).unwrap();
    let options = format!("{MODES},{memory}{extra},keep,file=out.jfr");
    let about =
        format!("round {number}: JDK {} {collector} {surroundings:?} {extra} {}", jdk.version, activities.join(" "));
    println!("{about}");

    let mut jvm = surround(Jvm::new(jdk), jdk, surroundings).flags(&["-Xmx160m", &format!("-XX:+Use{collector}GC")]);
    if surroundings != Attaching {
        jvm = jvm.agent(&format!("start,{options}"));
    }
    let [out, err] = ["out.txt", "err.txt"].map(|name| std::fs::File::create(jvm.file(name)).unwrap());
    // The exit comes at any point of a flush.
    let seconds = seconds + random.f64();
    jvm.command.args(["Chaos", &seconds.to_string(), &options]).args(&activities).stdout(out).stderr(err);
    let (mut child, start) = (jvm.command.spawn().unwrap(), Instant::now());
    let status = loop {
        if let Some(status) = child.try_wait().unwrap() {
            break status;
        }
        if start.elapsed().as_secs_f64() > seconds + 120.0 {
            panic!("{about} hangs: process {} in {}", child.id(), jvm.folder.keep().display());
        }
        if surroundings == Attaching && start.elapsed() > Duration::from_millis(500) {
            let agent_options = format!("{MODES},{memory}keep");
            let mut attach = jfrtool();
            attach.args([
                "record",
                "--duration",
                "20ms",
                "--agent-options",
                &agent_options,
                "--pid",
                &child.id().to_string(),
            ]);
            attach.current_dir(&jvm.folder).stderr(Stdio::null()).status().unwrap();
        }
        std::thread::sleep(Duration::from_millis(20));
    };

    let [out, err] = ["out.txt", "err.txt"].map(|name| std::fs::read_to_string(jvm.file(name)).unwrap());
    let complains =
        err.lines().any(|line| line.contains("panicked") || line.starts_with("jfrtool") && surroundings != FullDisk);
    // The JDKs' own libraries draw warnings about unchecked exceptions too, so only those under the agent's methods count.
    let is_disturbed =
        out.contains("SIGSEGV handler") || out.contains("\tat jfrtool.") || out.contains("Re-registering");
    if !status.success() || !out.lines().any(|line| line == "done") || complains || is_disturbed {
        panic!("{about}: {status}, in {}\n{out}{err}", jvm.folder.keep().display());
    }
    let files = std::fs::read_dir(&jvm.folder).unwrap().map(|entry| entry.unwrap().path());
    let recordings: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|extension| extension == "jfr")).collect();
    assert!(!recordings.is_empty() || surroundings == FullDisk, "{about}");
    // If one is invalid, it stays.
    let folder = jvm.folder.keep();
    recordings.iter().for_each(|file| assert_valid(file));
    println!("  {seconds:.1} s, {} recordings", recordings.len());
    std::fs::remove_dir_all(folder).unwrap();
}

fn surround(mut jvm: Jvm, jdk: &Jdk, surroundings: Surroundings) -> Jvm {
    let limited = |jvm: Jvm, limit: &str| {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", &format!("ulimit {limit} && exec \"$@\""), "sh"])
            .arg(jvm.command.get_program())
            .args(jvm.command.get_args());
        command.current_dir(&jvm.folder);
        Jvm { command, ..jvm }
    };
    let beside_jvm = |name| {
        [format!("lib/{name}"), format!("jre/lib/amd64/{name}")]
            .map(|path| jdk.home.join(path))
            .into_iter()
            .find(|path| path.exists())
    };
    match surroundings {
        SmallCodeCache => {
            jvm.flags(&["-XX:ReservedCodeCacheSize=4m", "-XX:CompileThreshold=100", "-XX:-TieredCompilation"])
        }
        OwnRecorder => jvm.flags(&["-XX:StartFlightRecording=settings=profile"]),
        CheckedJni => jvm.flags(&["-Xcheck:jni"]),
        PerfDenied => jvm.preload("deny_perf"),
        FewDescriptors => limited(jvm, "-n 64"),
        FullDisk => limited(jvm, "-f 1000"),
        LaterFaultHandler => jvm.flags(&["-DhandleFaults=true"]),
        Jemalloc | ChainedSignals => {
            jvm.command.env(
                "LD_PRELOAD",
                if surroundings == Jemalloc { fixtures::jemalloc() } else { beside_jvm("libjsig.so").unwrap() },
            );
            jvm
        }
        NoMemory | Attaching => jvm,
    }
}

#[test]
fn one_short_round_in_each_surroundings() {
    (0..).take(SURROUNDINGS.len()).for_each(|number| round(number, 1.5));
}

#[test]
#[ignore = "scripts/chaos runs it"]
fn rounds() {
    let number = |name| std::env::var(name).unwrap().parse::<u64>().unwrap();
    (number("CHAOS_FIRST")..).take(number("CHAOS_ROUNDS") as usize).for_each(|number| round(number, 9.5));
}
