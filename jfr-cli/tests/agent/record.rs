//! `jfrtool record` and `jfrtool agent`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};

use jfr_testdata::jdk::{self, Jdk};
use rustix::process::{Pid, Signal, kill_process};

use crate::recording::Recording;
use crate::{Jvm, fixtures, jfrtool};

fn record(folder: &Path, flags: &[&str]) -> Command {
    let mut command = jfrtool();
    command.current_dir(folder).arg("record").args(flags);
    command
}

fn java(jdk: &Jdk, program: &str) -> Vec<String> {
    let java = jdk.home.join("bin/java").display().to_string();
    ["--".into(), java]
        .into_iter()
        .chain(fixtures::java_options(jdk))
        .chain(program.split(' ').map(Into::into))
        .collect()
}

fn said(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// Starts `Cases serve`, and gives the lines that it prints after its first.
fn serving(command: &mut Command) -> (Child, impl Iterator<Item = String> + use<>) {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().starts_with("ready"));
    (child, lines)
}

#[test]
fn a_command_is_profiled_and_accounted_for() {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("a 'b', 100%p");
    std::fs::create_dir(&folder).unwrap();
    for jdk in [&jdk::all()[0], jdk::newest()] {
        let output = record(&folder, &["--output", "app.jfr", "--flame", "app.html"])
            .args(java(jdk, "CpuSplit 0.5"))
            .output()
            .unwrap();
        let account = said(&output);
        assert!(jdk::succeed(output).starts_with("sixty="));
        assert!(
            account.contains("%  CpuSplit.")
                && account.contains("Lost: none\n")
                && account.ends_with("Wrote app.jfr\nWrote app.html\n"),
            "{account}"
        );
        Recording::read(&folder.join("app.jfr")).under("CpuSplit.run");
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2);
    }
}

#[test]
fn each_jvm_of_a_command_has_its_own_file() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"shift; "$@" & "$@"; wait; "$@""#;
    let output = record(folder.path(), &["--cpu=1ms", "sh", "-c", script, "sh"])
        .args(java(jdk::newest(), "Cases burn 100"))
        .output()
        .unwrap();
    assert_eq!(said(&output).matches("Wrote profile").count(), 3, "{}", said(&output));
    for file in std::fs::read_dir(&folder).unwrap() {
        Recording::read(&file.unwrap().path()).under("Helper.burn");
    }
}

#[test]
fn the_exit_status_and_signals_are_passed_on() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        record(folder.path(), &[]).args(java(jdk::newest(), "Cases exit 7")).output().unwrap().status.code(),
        Some(7)
    );
    assert_eq!(
        record(folder.path(), &["sh", "-c", "kill -TERM $$"]).output().unwrap().status.signal(),
        Some(libc::SIGTERM)
    );

    let (mut tool, _lines) =
        serving(record(folder.path(), &["-o", "ended.jfr"]).args(java(jdk::newest(), "Cases serve")));
    let _open = tool.stdin.take();
    kill_process(Pid::from_child(&tool), Signal::TERM).unwrap();
    assert_eq!(tool.wait().unwrap().code(), Some(143));
    assert!(Recording::read(&folder.path().join("ended.jfr")).counter("process_cpu_nanos") > 0.0);
}

#[test]
fn an_earlier_recording_stays_if_no_new_one_is_made() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("profile.jfr"), "earlier").unwrap();
    for (command, cause) in [("true", "no JVM wrote a recording"), ("no-such-program", "cannot run no-such-program")] {
        let output = record(folder.path(), &[command]).output().unwrap();
        assert!(output.status.code() == Some(1) && said(&output).contains(cause), "{}", said(&output));
        assert_eq!(std::fs::read(folder.path().join("profile.jfr")).unwrap(), b"earlier");
    }
}

#[test]
fn a_running_jvm_is_recorded_again_and_again() {
    for jdk in jdk::all() {
        let mut jvm = Jvm::new(jdk).flags(&["Cases", "serve"]);
        let (mut child, mut lines) = serving(&mut jvm.command);
        let attach = |flags: &[&str]| {
            record(jvm.folder.path(), &["--pid", &child.id().to_string(), "--duration", "500ms"])
                .args(flags)
                .output()
                .unwrap()
        };
        for flags in [&["--cpu=1ms"][..], &["--cpu=1ms", "--wall", "--lock", "--nativemem"]] {
            let output = attach(flags);
            assert!(output.status.success() && said(&output).contains("Helper.compute"), "{}", said(&output));
            assert!(
                Recording::read(&jvm.file("profile.jfr"))
                    .under("Helper.burn")
                    .iter()
                    .all(|sample| sample.thread == "worker")
            );
        }
        let refused = said(&attach(&["--agent-options", "jstackdepth=0"]));
        assert!(refused.contains("bad option `jstackdepth=0`"), "{refused}");
        child.stdin.take().unwrap().write_all(b"?").unwrap();
        assert_eq!(lines.next().unwrap(), "api=true");
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_process_that_would_die_of_the_request_is_not_asked() {
    let (folder, mut jvm) =
        (tempfile::tempdir().unwrap(), Jvm::newest().flags(&["-XX:+DisableAttachMechanism", "-Xrs", "Cases", "serve"]));
    let sleeper = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    for (mut child, cause) in
        [(sleeper, "it is not a JVM"), (serving(&mut jvm.command).0, "it does not handle SIGQUIT")]
    {
        let output = record(folder.path(), &["--pid", &child.id().to_string()]).output().unwrap();
        assert!(output.status.code() == Some(1) && said(&output).contains(cause), "{}", said(&output));
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_jvm_that_refuses_to_be_attached_to_is_not_made_to_print_its_threads() {
    for counters in ["-XX:+UsePerfData", "-XX:-UsePerfData"] {
        let mut jvm = Jvm::newest().flags(&[counters, "Cases", "serve"]);
        let (mut child, lines) = serving(jvm.command.env("JAVA_TOOL_OPTIONS", "-XX:+DisableAttachMechanism"));
        let refusal = said(&record(jvm.folder.path(), &["--pid", &child.id().to_string()]).output().unwrap());
        assert!(refusal.contains("started with -XX:+DisableAttachMechanism"), "{refusal}");
        assert!(child.wait().unwrap().success() && lines.count() == 0);
    }
}

#[test]
#[ignore = "it needs root; scripts/chaos container runs it"]
fn a_jvm_of_another_user_in_a_container_is_recorded() {
    for jdk in jdk::all() {
        let (folder, mut container) = (tempfile::tempdir().unwrap(), Command::new("unshare"));
        // It has its own /tmp and process ids, and may read this user's JDK.
        let enter = "mount -t tmpfs none /tmp && cd /tmp && exec setpriv --reuid 4242 --regid 4242 --clear-groups \
                     --securebits +no_setuid_fixup --inh-caps +dac_override --ambient-caps +dac_override \"$@\"";
        container.args(["--mount-proc", "--pid", "--fork", "sh", "-c", enter]).args(java(jdk, "Cases serve"));
        let (mut child, _lines) = serving(&mut container);
        let pid = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", child.id())).unwrap();
        for _ in 0..2 {
            let output =
                record(folder.path(), &["--pid", pid.trim(), "--cpu=1ms", "--duration", "500ms"]).output().unwrap();
            assert!(output.status.success(), "{}", said(&output));
            Recording::read(&folder.path().join("profile.jfr")).under("Helper.burn");
        }
        let left = std::fs::read_dir(format!("/proc/{}/root/tmp", pid.trim())).unwrap();
        assert!(
            !left.map(|entry| entry.unwrap().file_name()).any(|name| name.to_str().unwrap().starts_with("jfrtool"))
        );
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn the_library_is_never_taken_from_a_folder_that_others_can_write() {
    let (cache, temporary) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let path = || {
        jdk::succeed(
            jfrtool()
                .arg("agent")
                .env("XDG_CACHE_HOME", cache.path())
                .env("TMPDIR", temporary.path())
                .output()
                .unwrap(),
        )
    };
    let set_mode = |folder: &Path, mode| std::fs::set_permissions(folder, PermissionsExt::from_mode(mode)).unwrap();
    [&cache, &temporary].iter().for_each(|folder| set_mode(folder.path(), 0o700));
    let private = path();
    assert!(Path::new(&private).starts_with(cache.path()));
    std::fs::write(private.trim_end(), "tampered").unwrap();
    assert_eq!(std::fs::read(path().trim_end()).unwrap(), std::fs::read(fixtures::agent()).unwrap());
    set_mode(cache.path(), 0o777);
    assert!(Path::new(&path()).starts_with(temporary.path()));
}
