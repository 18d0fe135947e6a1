//! `help`

use crate::run;

#[test]
fn help_comes_in_each_of_the_jdks_spellings() {
    let listing = run(&["help"]).out;
    for name in ["print", "configure", "metadata", "scrub", "summary", "assemble", "disassemble", "version"] {
        assert!(listing.contains(&format!("\n  {name} ")), "{name}");
    }
    let on_scrub = run(&["scrub", "--help"]).out;
    assert!(on_scrub.contains("--exclude-events"));
    for (arguments, expected) in [
        (&[][..], &listing),
        (&["-?"], &listing),
        (&["-h"], &listing),
        (&["help", "scrub"], &on_scrub),
        (&["-?", "scrub"], &on_scrub),
    ] {
        let asked = run(arguments);
        assert_eq!((asked.status, &asked.out), (0, expected), "{arguments:?}");
    }
    assert_eq!([&["help", "scrb"][..], &["scrb"]].map(|arguments| run(arguments).status), [1, 2]);
}
