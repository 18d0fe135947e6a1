//! `flame`. `scripts/page/check` tries the page in a browser.

use serde_json::{Value, json};

use crate::convert::fixture::{Chunk, Folder};
use crate::{output_for, run};

/// What the page's script is told.
pub fn described(page: &str) -> Value {
    let json = page.split_once("id=\"page\">").unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str(json).unwrap()
}

#[test]
fn the_page_has_each_kind_and_names_no_folder() {
    let chunk = Chunk::of_jvm(0).setting("period", "10 ms").samples(3, "A.run A.hot").samples(1, "A.run");
    let chunk = chunk.event("jdk.ObjectAllocationSample", "A.make", json!({"weight": 2048}));
    let folder = Folder::new();
    let (input, output) = (folder.save("secret/app.jfr", &chunk.bytes()), folder.path("out.html"));
    let written = run(&["flame", &input, "--output", &output]);
    assert_eq!(
        written.out,
        format!(
            "Wrote {output}\n  CPU: 4 samples, 40.0 ms; 75.0% in A.hot\n  Allocation: 1 sample, 2.0 kB; 100.0% in A.make\n"
        )
    );
    let page = std::fs::read_to_string(&output).unwrap();
    let info = described(&page);
    let graph =
        |at: usize| json!([info["graphs"][at]["kind"], info["graphs"][at]["unit"], info["graphs"][at]["names"]]);
    assert_eq!(
        [graph(0), graph(1)],
        [json!(["cpu", "nanoseconds", ["A.hot", "A.run"]]), json!(["alloc", "bytes", ["A.make"]])]
    );
    assert_eq!(info["title"], "app.jfr");
    for outside in ["secret", "http:", "https:", " src=", "\nimport ", "\nexport "] {
        assert!(!page.contains(outside), "{outside}");
    }

    run(&["flame", &input, "--output", &output, "--kind", "alloc,cpu,alloc", "--to", "1s"]);
    let graphs = described(&std::fs::read_to_string(&output).unwrap())["graphs"].take();
    assert_eq!(Vec::from_iter(graphs.as_array().unwrap().iter().map(|graph| &graph["kind"])), ["alloc", "cpu"]);
}

#[test]
fn names_stay_text() {
    let name = "</script><!--<script>alert(1)";
    let recording = Chunk::of_jvm(0).thread(name).samples(1, name).bytes();
    let page = output_for(&["flame", "--output", "-", "--title", name], &recording);
    assert!(!page.contains("<script>alert") && !page.contains("<!--"));
    let info = described(&page);
    assert_eq!([&info["title"], &info["graphs"][0]["names"][0], &info["graphs"][0]["threads"][0]], [name; 3]);
}

#[test]
fn a_recording_without_samples_gives_no_page() {
    let output = Folder::new();
    let refused = run(&["flame", "contexts.jfr", "--output", &output.path("out.html")]);
    assert!(refused.status == 1 && refused.err.contains("contexts.jfr: no samples of any kind"), "{}", refused.err);
    assert_eq!(std::fs::read_dir(output.path("")).unwrap().count(), 0);
}
