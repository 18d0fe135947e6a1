//! `diff`

use serde_json::json;

use crate::convert::fixture::{Chunk, Folder};
use crate::flame::described;
use crate::{Run, run};

/// Each stack with its number of samples.
fn profile(stacks: &[(&str, u32)]) -> Vec<u8> {
    let add = |chunk: Chunk, &(stack, count): &(&str, u32)| {
        (0..count).fold(chunk, |chunk, _| chunk.event("jdk.ExecutionSample", stack, json!({})))
    };
    stacks.iter().fold(Chunk::of_jvm(0), add).bytes()
}

fn diff(before: &[u8], after: &[u8], options: &[&str]) -> Run {
    let folder = Folder::new();
    run(&[&["diff", &folder.save("before.jfr", before), &folder.save("after.jfr", after)], options].concat())
}

fn failures(run: &Run) -> Vec<&str> {
    run.out.lines().filter_map(|line| line.strip_prefix("FAIL: ")?.split(' ').next()).collect()
}

const GATE: [&str; 2] = ["--fail-above", "5%"];

#[test]
fn a_longer_run_with_other_generated_names_passes() {
    let before = profile(&[("A.run A$$Lambda$1/0x0001.run A.lambda$run$0", 600), ("A.run A.rest", 400)]);
    let after = profile(&[("A.run A$$Lambda$7/0x00f2.run A.lambda$run$3", 1230), ("A.run A.rest", 770)]);
    let same = diff(&before, &after, &GATE);
    assert!(same.status == 0 && same.out.contains("No method changed") && same.out.contains("PASS"), "{}", same.out);
}

#[test]
fn the_method_that_regressed_is_named_and_not_its_callers() {
    let run_with = |extra: u32| {
        profile(&[("T.run A.serve A.old A.spin", 1000), ("T.run A.serve A.slow A.spin", 200 + extra), ("gc", 800)])
    };
    let (before, after) = (run_with(0), run_with(200));
    let slower = diff(&before, &after, &GATE);
    assert_eq!((slower.status, failures(&slower)), (1, vec!["A.slow"]), "{}", slower.out);
    assert!(slower.out.contains("  10.00   18.18   +8.18   3.24  A.slow\n"), "{}", slower.out);
    assert_eq!(diff(&before, &after, &[]).status, 0);
    assert_eq!(diff(&before, &after, &["--fail-above", "9"]).status, 0);

    let absolute = diff(&before, &after, &["--absolute", "--fail-above", "9%"]);
    assert_eq!(failures(&absolute), ["A.slow", "A.spin"], "{}", absolute.out);
    assert!(!absolute.out.contains("Lost"));
}

#[test]
fn a_few_samples_prove_nothing() {
    let few = diff(&profile(&[("A.a", 20)]), &profile(&[("A.a", 16), ("A.b", 4)]), &GATE);
    assert!(few.status == 0 && few.out.contains("Record longer"), "{}", few.out);

    // One heavy allocation among light ones.
    let allocate =
        |chunk: Chunk, stack, weight| chunk.event("jdk.ObjectAllocationSample", stack, json!({"weight": weight}));
    let light = || (0..500).fold(Chunk::of_jvm(0), |chunk, _| allocate(chunk, "A.a", 100));
    let heavy =
        diff(&light().bytes(), &allocate(light(), "A.b", 20_000).bytes(), &["--kind", "alloc", GATE[0], GATE[1]]);
    assert_eq!(heavy.status, 0, "{}", heavy.out);
}

#[test]
fn trouble_is_neither_a_pass_nor_a_failure() {
    let sound = profile(&[("A.a", 5)]);
    assert_eq!(diff(&sound, &[&sound[..], b"junk"].concat(), &GATE).status, 2);
    assert_eq!(diff(&sound, &Chunk::of_jvm(0).process(1, 0).bytes(), &GATE).status, 2);
    for limit in ["0.05", "five", "NaN%"] {
        assert_eq!(diff(&sound, &sound, &["--fail-above", limit]).status, 2, "{limit}");
    }
}

#[test]
fn the_page_holds_both_sides_under_stable_names() {
    let (before, after) = (profile(&[("A.lambda$f$1", 2), ("A.gone", 1)]), profile(&[("A.lambda$f$2", 1)]));
    let info = described(&diff(&before, &after, &["--output", "-"]).out);
    assert_eq!((&info["title"], &info["comparison"]), (&json!("before.jfr → after.jfr"), &json!("share")));
    assert_eq!(
        (&info["graphs"][0]["names"], &info["graphs"][0]["rows"]),
        (&json!(["A.gone", "A.lambda$f"]), &json!(3))
    );
}
