//! What has made other profilers crash or mislead. The rest of those failures have their tests beside their modes:
//!
//! | Failure | Test |
//! |---|---|
//! | A method is named after its class or its code has gone | `cpu::names_outlive_their_classes`, `chaos` |
//! | The handler reaches `malloc` or thread-local storage | `safety::the_handlers_do_not_allocate` |
//! | A bad read reaches another runtime's handler | the agent's `os::memory`, `chaos` |
//! | Stacks break in half-built frames | `cpu::stacks_are_whole_in_stubs_adapters_and_deoptimisation` |
//! | Allocations are traced on JDK 8 | `memory::jdk_8_says_that_it_cannot_sample_the_heap_and_samples_the_rest` |
//! | A signal wakes an idle event loop | `waits::a_thread_in_a_system_call_is_not_interrupted` |
//! | Timers are uneven, or slower than asked | `cpu::shares_lines_and_inlined_frames_are_right`, `cpu::timers_stand_in_where_perf_is_denied` |
//! | Virtual threads lose their waits or their callers | `waits::a_virtual_thread_keeps_its_wait_across_carriers`, `virtual_threads` |
//! | A newer JVM has other method ids | the agent's `an_unknown_jvm_is_refused_with_what_it_lacks` |

use jfr_testdata::jdk;

use crate::recording::{Recording, weight};
use crate::{Jvm, assert_near};

/// For a program that starts its own recording.
fn self_recorded(program: &str) -> Recording {
    let mut jvm = Jvm::newest().agent("");
    let printed = jvm.run(program);
    Recording::read(&jvm.file("out.jfr")).with_output(printed)
}

#[test]
fn the_largest_events_fit() {
    let options =
        "cpu=5ms,wall=5ms,memory=1k,lock,nativemem=1k,jstackdepth=16384,attributes=a0;a1;a2;a3;a4;a5;a6;a7;a8;a9";
    let recording = Jvm::newest().record(options, "Pitfalls largest");
    let deepest: Vec<_> = recording.under("Helper.burn");
    assert!(deepest.iter().all(|sample| sample.stack.frames.len() == 16384 && sample.stack.is_truncated));
    assert!(deepest.iter().all(|sample| sample.text("a9").starts_with('€') && sample.thread.starts_with('€')));
    assert_eq!(recording.counter("lost_refused"), 0.0);
}

#[test]
fn a_signal_that_a_library_has_taken_stays_with_it() {
    let recording = self_recorded("Pitfalls takenSignal");
    assert!(
        recording.printed.starts_with("signal 27 cannot be handled: the program has taken it"),
        "{}",
        recording.printed
    );
    assert_eq!(recording.figure("received"), 1.0);
    assert_near(weight(recording.under("Helper.burn")), 300.0, 0.15);
}

#[test]
fn a_runtime_with_tiny_stacks_is_signalled_on_its_other_stack() {
    assert!(weight(self_recorded("Pitfalls tinyStack").under("helper_inner")) > 200.0);
}

#[test]
fn a_fork_that_takes_many_intervals_ends() {
    let jvm = Jvm::newest().flags(&["-Xms512m", "-XX:+AlwaysPreTouch"]);
    assert!(weight(jvm.record("cpu=100us,wall=1ms", "Pitfalls slowForks").under("Helper.fork")) >= 20.0);
}

#[test]
fn time_in_the_kernel_counts_with_or_without_perf() {
    for jvm in [Jvm::newest(), Jvm::newest().preload("deny_perf")] {
        let recording = jvm.record("cpu=1ms", "Pitfalls inKernel");
        assert_near(weight(recording.under("Helper.workInKernel")), 2000.0, 0.1);
        assert_near(weight(recording.under("Helper.burn")), 500.0, 0.1);
    }
}

#[test]
fn no_sample_is_lost_to_a_copy() {
    let recording = Jvm::newest().record("cpu=1ms", "Pitfalls dumps");
    assert!(recording.figure("dumps") >= 10.0);
    assert_near(weight(recording.under("Helper.burn")), 1500.0, 0.1);
    assert_eq!(recording.counter("lost_buffers_full") + recording.counter("lost_file_slow"), 0.0);
}

#[test]
fn other_signals_do_not_hurry_the_wall_clock() {
    let recording = Jvm::newest().record("wall=10ms", "Pitfalls otherSignals");
    assert!(recording.figure("signals") > 1000.0);
    let ticks = weight(recording.of("MethodSample").filter(|sample| sample.has("Pitfalls.otherSignals")));
    assert_near(10.0 * ticks, recording.figure("ms"), 0.1);
}

#[test]
fn a_library_goes_when_the_program_closes_it() {
    assert_eq!(Jvm::newest().record("cpu=200us,nativemem=1k", "Pitfalls unloading").figure("kept"), 0.0);
}

#[test]
fn memory_stays_flat_when_no_stack_comes_twice() {
    let mut jvm = Jvm::newest().flags(&["-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch"]);
    jvm = jvm.agent("start,memory=1k:a,allocrate=1000000,file=out.jfr");
    let printed = jdk::succeed(jvm.output("Pitfalls endlessStacks"));
    let growth: f64 = printed.trim().strip_prefix("growth=").unwrap().parse().unwrap();
    let written = std::fs::metadata(jvm.file("out.jfr")).unwrap().len() as f64;
    // The second half's stacks take 50 MB in the file. The queue for a slow file may take 32 MB meanwhile.
    assert!(written > 20e6 && growth < 36e6, "{growth} for {written}");
    crate::recording::assert_valid(&jvm.file("out.jfr"));
}
