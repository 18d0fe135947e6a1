//! The Java API.

use std::process::Command;

use jfr_testdata::jdk;

use crate::recording::{Recording, assert_share};
use crate::{Jvm, assert_near, since};

#[test]
fn scopes_mark_samples_and_have_their_cpu_time() {
    for jdk in [&jdk::all()[0], jdk::newest()] {
        let recording = Jvm::new(jdk)
            .flags(&["-Xcheck:jni"])
            .record("cpu=1ms,scope=2ms,attributes=tenant;http.route", "Cases scopes");
        for (method, context) in [
            ("Cases.inOuter", ["10", "10", "/pay"]),
            ("Cases.inInner", ["11", "10", "/pay"]),
            ("Cases.inNone", ["0", "0", ""]),
        ] {
            assert_share(&recording.under(method), 1.0, |sample| {
                ["spanId", "localRootSpanId", "http_route"].map(|field| sample.text(field)) == context
            });
        }
        let scopes: Vec<_> = recording.of("Scope").collect();
        let facts: Vec<_> =
            scopes.iter().map(|scope| ["operationName", "spanId", "parentId"].map(|field| scope.text(field))).collect();
        assert_eq!(facts, [["query", "11", "10"], ["checkout", "10", "0"], ["handed over", "13", "0"]]);
        assert_eq!(scopes[0].text("traceId"), "0123456789abcdeffffffffffffffffe");
        assert_near(scopes[0].number("cpuTime"), 100e6, 0.05);
        assert_near(scopes[1].number("cpuTime"), recording.figure("cpu_ns"), 0.05);
        assert!(scopes[0].nanos >= 250e6);
        assert_eq!(scopes[2].text("cpuTime"), i64::MIN.to_string());

        let (endpoint, queue) = (recording.of("Endpoint").next().unwrap(), recording.of("QueueTime").next().unwrap());
        assert_eq!(
            ["endpoint", "operation", "localRootSpanId"].map(|field| endpoint.text(field)),
            ["POST /pay", "checkout", "10"]
        );
        let fields = ["origin", "task", "scheduler", "queueType", "queueLength", "spanId"];
        assert_eq!(fields.map(|field| queue.text(field)), ["main", "Cases", "", "java/util/ArrayList", "3", "10"]);
        assert!(queue.nanos >= 5e6);
        assert!(!recording.printed.contains("SIGSEGV handler"), "{}", recording.printed);
    }
}

#[test]
fn no_sample_among_ten_thousand_virtual_threads_has_the_span_of_another() {
    let cases = since(21).into_iter().map(|jdk| (jdk, "-XX:+UseG1GC")).chain([(jdk::newest(), "-XX:+UseZGC")]);
    for (jdk, collector) in cases {
        let recording = Jvm::new(jdk).flags(&[collector]).record("cpu=200us,wall=5ms", "Frozen 0 many");
        // A compiler describes a few instructions as belonging to an inlined method near them.
        assert_share(&recording.under("Frozen.inScope"), 0.995, |sample| {
            sample.number("localRootSpanId") == sample.number("spanId") + 1.0
                && (sample.carrier.is_none() || sample.text("spanId") == sample.thread)
        });
        assert_share(&recording.under("Frozen.inScope"), 0.99, |sample| sample.carrier.is_some());
        assert_share(&recording.under("Frozen.outside"), 0.995, |sample| sample.text("spanId") == "0");
        let named: Vec<_> = recording.samples.iter().filter(|sample| sample.carrier.is_some()).collect();
        assert_share(&named, 1.0, |sample| ["0", &sample.thread].contains(&sample.text("spanId")));

        // The CPU time is the thread's own, not that of all that ran on its carriers while it was parked.
        let scopes: Vec<_> = recording.of("Scope").collect();
        assert_eq!(scopes.len(), 10_000);
        assert_share(&scopes, 0.95, |scope| (10e3..5e6).contains(&scope.number("cpuTime")) && scope.nanos > 15e6);
    }
}

#[test]
fn a_program_starts_copies_and_stops_its_recording() {
    let mut jvm = Jvm::newest().agent("");
    let printed = jvm.run("Cases control all.jfr so,far%.jfr");
    let lines: Vec<_> = printed.lines().collect();
    assert_eq!([lines[0], lines[4]], ["not recording; true", "true; not recording"]);
    assert!(lines[1].starts_with("recording for ") && lines[1].ends_with("; true"));
    assert_eq!(lines[2], "java.lang.IllegalStateException: a recording is running already");
    let cause = "expected a number, with one of ns, us, ms, s, m, h, d as the unit";
    assert_eq!(lines[3], format!("java.lang.IllegalArgumentException: bad option `cpu=often`: {cause}"));
    let [all, so_far] =
        ["all.jfr", "so,far%.jfr"].map(|name| Recording::read(&jvm.file(name)).under("Helper.burn").len());
    assert!(so_far < all);
}

#[test]
fn without_the_agent_the_api_does_nothing_and_loads_nothing_else() {
    let printed = Jvm::newest().flags(&["-Xlog:class+load"]).run("Cases withoutAgent");
    let (loaded, said): (Vec<_>, Vec<_>) = printed.lines().partition(|line| line.starts_with('['));
    assert_eq!(said, ["false", "the agent is not loaded"]);
    let names = loaded.iter().filter_map(|line| line.split("] ").last()?.split(' ').next());
    assert_eq!(
        names.filter(|name| name.starts_with("jfrtool") || name.contains("management")).collect::<Vec<_>>(),
        ["jfrtool.Profiler", "jfrtool.Scope", "jfrtool.Agent"]
    );
}

#[test]
fn the_committed_jar_is_what_its_sources_give() {
    jdk::succeed(Command::new(jfr_testdata::path("../scripts/agent-java")).arg("--check").output().unwrap());
}
