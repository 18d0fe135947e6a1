use crate::run;

#[test]
fn a_rule_is_explained() {
    insta::assert_snapshot!(run(&["explain", "pool-empty"]).out, @r"
    error[pool-empty]: A pool has no entries.
      readers: rejected by JDK 17, 21, 25
      fix: Leave an empty pool out, and do not count it in the checkpoint's pool count.
    ");
}

#[test]
fn every_rule_is_listed() {
    let list = run(&["explain"]).out;
    jfr_validate::rules::all().for_each(|rule| assert!(list.contains(&format!("\n  {} ", rule.name)), "{}", rule.name));
}

#[test]
fn a_misspelt_rule_gets_a_suggestion() {
    let run = run(&["explain", "chunk-trunctaed"]);
    assert!(run.status == 2 && run.err.contains("did you mean 'chunk-truncated'?"), "{}", run.err);
}
