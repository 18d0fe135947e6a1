//! The wall clock and locks.

use jfr_testdata::jdk;

use crate::recording::{Sample, assert_share, weight};
use crate::{Jvm, assert_near, fixtures, since};

#[test]
fn sleeping_threads_gain_weight_in_their_state() {
    for jdk in [&jdk::all()[0], jdk::newest()] {
        let recording = Jvm::new(jdk).record("wall=10ms", "ManyThreads 1.5 50");
        let under = |method| recording.of("MethodSample").filter(move |sample| sample.has(method)).collect::<Vec<_>>();
        let (parked, waiting) = (under("ManyThreads.parked"), under("ManyThreads.waiting"));
        assert_near(weight(under("ManyThreads.sleeping")), 2.0 * weight(parked.clone()), 0.05);
        assert_near(weight(parked.clone()), 3.0 * weight(waiting.clone()), 0.05);
        assert!(weight(waiting.clone()) >= 5.0 * 140.0 && waiting.len() < 40);
        assert_share(&parked, 0.8, |sample| sample.text("state") == "PARKED");
        assert_share(&waiting, 0.8, |sample| sample.text("state") == "WAITING");
        assert_share(&parked, 0.99, |sample| {
            sample.stack.frames.iter().filter(|frame| *frame == "ManyThreads.descend").count() == 20
        });
    }
}

#[test]
fn a_thread_in_a_system_call_is_not_interrupted() {
    let recording = Jvm::newest().record("wall=5ms", "Cases poll");
    // A signal can still catch it on the way in. A sampler that signals every thread interrupts all five.
    assert!(recording.figure("interrupted") <= 2.0);
    let asleep: Vec<_> = recording
        .of("MethodSample")
        .filter(|sample| sample.has("Helper.poll") && sample.text("state") == "SYSCALL")
        .collect();
    assert_near(weight(asleep.clone()), 40.0 * (5.0 - recording.figure("interrupted")), 0.3);
    assert_share(&asleep, 1.0, |sample| sample.has("Java_Helper_poll") && sample.has("Cases.main"));
}

#[test]
fn a_sleeping_thread_is_walked_though_its_frame_pointer_is_not_known() {
    let helper = format!("-Dhelper={}", fixtures::native("helper-fp-rules").display());
    for mode in ["vm", "fp"] {
        let recording = Jvm::newest().flags(&[&helper]).record(&format!("wall=5ms,cstack={mode}"), "Cases poll");
        let is_asleep = |sample: &&Sample| sample.has("Helper.poll") && sample.text("state") == "SYSCALL";
        let asleep: Vec<_> = recording.of("MethodSample").filter(is_asleep).collect();
        assert_share(&asleep, 1.0, |sample| {
            sample.stack.frames.windows(2).any(|pair| pair == ["Java_Helper_poll", "Helper.poll"])
        });
    }
}

#[test]
fn waits_for_monitors_and_locks_have_their_time_and_class() {
    for jdk in jdk::all() {
        let recording = Jvm::new(jdk).record("lock=1ms", "Locks 0.7");
        for (kind, method, field, class, truth) in [
            ("JavaMonitorEnter", "Locks.enterMonitor", "monitorClass", "Locks$Monitor", "monitor_ms"),
            (
                "ThreadPark",
                "Locks.takeLock",
                "parkedClass",
                "java/util/concurrent/locks/ReentrantLock$NonfairSync",
                "lock_ms",
            ),
        ] {
            let waits: Vec<_> = recording.of(kind).filter(|sample| sample.has(method)).collect();
            assert_near(waits.iter().map(|wait| wait.nanos / 1e6).sum(), recording.figure(truth), 0.15);
            assert_share(&waits, 1.0, |wait| wait.text(field) == class && wait.thread == "waiter");
        }
    }
}

#[test]
fn a_virtual_thread_keeps_its_wait_across_carriers() {
    for jdk in since(21) {
        let recording = Jvm::new(jdk).record("lock=50ms", "Frozen 0 locks");
        for (kind, method) in [("ThreadPark", "Frozen.takeLock"), ("JavaMonitorEnter", "Frozen.enterMonitor")] {
            let waits: Vec<_> = recording.of(kind).filter(|wait| wait.has(method)).collect();
            assert_eq!(waits.len(), 3, "{kind} in JDK {}", jdk.version);
            assert_share(&waits, 1.0, |wait| {
                wait.nanos >= 90e6 && wait.thread == "waiter" && wait.carrier.is_some() && wait.text("spanId") == "9"
            });
        }
    }
}
