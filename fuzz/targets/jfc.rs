//! A `.jfc` file that is accepted takes any change without a panic, and what is written reads back as itself.
#![no_main]

#[path = "../../jfr-cli/src/jfc/settings/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the command line uses the rest")]
mod settings;

use settings::Configuration;

/// A start from which the fuzzer reaches every kind of element; its own bytes replace a part of it.
const SOUND: &str = r#"<?xml version="1.0"?><configuration version="2.0"><event name="e"><setting name="s" control="c">&lt;
</setting><setting name="t" control="t"><![CDATA[1]]></setting></event><control><flag name="f">true</flag>
<text name="t" contentType="timespan">1 s</text><selection name="o" default="a"><option name="a">&#65;</option></selection>
<condition name="c" true="1" false="0"><or><not><test name="f" operator="equal" value="true"/></not>
<and><test name="o" operator="equal" value="A"/></and></or></condition></control></configuration>"#;

libfuzzer_sys::fuzz_target!(|input: (u16, u16, &str)| {
    let start = usize::from(input.0).min(SOUND.len());
    let text = [&SOUND[..start], input.2, &SOUND[(start + usize::from(input.1)).min(SOUND.len())..]].concat();
    let mut configuration = Configuration::default();
    if configuration.add(&text).is_err() {
        return;
    }
    for name in configuration.options().map(|option| option.name().to_owned()).collect::<Vec<_>>() {
        ["false", "2ms", "a", input.2].into_iter().for_each(|value| _ = configuration.set_option(&name, value));
    }
    let _ = configuration.set_setting("e", "other", input.2, true);
    let (written, mut again) = (configuration.to_xml(), Configuration::default());
    again.add(&written).unwrap();
    assert_eq!(again.to_xml(), written);
});
