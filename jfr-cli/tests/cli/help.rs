//! `help` and `completions`

use std::process::Command;

use jfr_testdata::jdk::succeed;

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

#[test]
fn bash_completes_commands_flags_and_choices() {
    let script = run(&["completions", "bash"]).out;
    for (typed, expected) in
        [("vali", "validate"), ("print --stack", "--stack-depth"), ("validate --format sa", "sarif")]
    {
        let ask = format!(
            "{script}\nCOMP_WORDS=(jfrtool {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _jfrtool jfrtool ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[*]}}"
        );
        let answer = succeed(Command::new("bash").args(["-c", &ask]).output().unwrap());
        assert_eq!(answer.trim(), expected);
    }
}
