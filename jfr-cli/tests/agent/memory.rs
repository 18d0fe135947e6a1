//! The Java heap and native memory.

use std::collections::HashMap;

use jfr_testdata::jdk;

use crate::recording::{Recording, Sample};
use crate::{Jvm, assert_near, since};

fn bytes_under(recording: &Recording, kind: &str, method: &str) -> f64 {
    recording.of(kind).filter(|sample| sample.has(method)).map(Sample::bytes).sum()
}

#[test]
fn allocations_of_any_size_are_estimated_without_bias_at_a_limited_rate() {
    for jdk in [since(11)[0], jdk::newest()] {
        let recording = Jvm::new(jdk).record("memory=64k:a,allocrate=5000", "Allocs 2");
        for site in ["small", "medium", "large"] {
            // JDK 11 itself shortens the way to the next sample by what the last one overshot; see docs/agent.md.
            let own_bias = if (jdk.version, site) == (11, "large") { 1.17 } else { 1.0 };
            let estimate = bytes_under(&recording, "ObjectSample", &format!("Allocs.{site}"));
            assert_near(estimate, own_bias * recording.figure(site), 0.25);
        }
        assert!(recording.of("ObjectSample").count() < 15_000);
        assert!(
            recording
                .of("ObjectSample")
                .any(|sample| sample.has("Allocs.medium") && sample.text("objectClass") == "[I")
        );
    }
}

#[test]
fn only_the_leaking_site_stays_alive() {
    for collector in ["-XX:+UseG1GC", "-XX:+UseZGC"] {
        let recording = Jvm::newest().flags(&[collector]).record("memory=16k:l,allocrate=100000", "Allocs 1.5");
        assert_near(bytes_under(&recording, "HeapLiveObject", "Allocs.leak"), recording.figure("leak"), 0.4);
        assert_eq!(bytes_under(&recording, "HeapLiveObject", "Allocs.medium"), 0.0);
        assert!(recording.of("HeapLiveObject").all(|object| object.number("age") >= 1.0));
        assert!(recording.of("HeapUsage").any(|usage| usage.number("size") > recording.figure("leak")));
        assert_eq!(recording.of("ObjectSample").count(), 0);
    }
}

#[test]
fn a_full_table_of_live_objects_keeps_the_total() {
    let recording = Jvm::newest().record("memory=2k:l,allocrate=10000000", "Cases largeLeak");
    assert_near(bytes_under(&recording, "HeapLiveObject", "Cases.keep"), recording.figure("kept"), 0.15);
    assert!(recording.counter("samples_allocation") > 1.2 * recording.of("HeapLiveObject").count() as f64);
    assert!(recording.counter("memory_live_heap_bytes") <= f64::from(8 << 20));
}

#[test]
fn jdk_8_says_that_it_cannot_sample_the_heap_and_samples_the_rest() {
    let eight = jdk::all().iter().find(|jdk| jdk.version == 8).expect("this test needs JDK 8");
    let mut jvm = Jvm::new(eight).agent("start,cpu=1ms,memory,file=out.jfr");
    let output = jvm.output("Cases burn 100");
    assert_eq!(
        String::from_utf8_lossy(&output.stderr),
        "jfrtool agent: `memory` needs JDK 11 or later, and this is JDK 8\n"
    );
    Recording::read(&jvm.file("out.jfr")).under("Helper.burn");
}

#[test]
fn a_native_leak_in_a_library_loaded_later_is_found() {
    for jdk in [&jdk::all()[0], jdk::newest()] {
        let recording = Jvm::new(jdk).record("nativemem=64k", "Cases nativeLeak");
        let mut blocks = HashMap::new();
        for sample in &recording.samples {
            match sample.kind.as_str() {
                "NativeMemoryAllocation" => assert!(blocks.insert(sample.text("address"), sample).is_none()),
                "NativeMemoryFree" => assert!(blocks.remove(sample.text("address")).is_some()),
                _ => {}
            }
        }
        let leaked: Vec<_> = blocks
            .values()
            .filter(|block| block.has("Cases.leak") && block.stack.frames[0] == "Java_Helper_allocate")
            .collect();
        assert_near(leaked.iter().map(|block| block.bytes()).sum(), recording.figure("leaked"), 0.1);
        assert!(!blocks.values().any(|block| block.has("Cases.temporary") && block.has("Java_Helper_allocate")));
    }
}
