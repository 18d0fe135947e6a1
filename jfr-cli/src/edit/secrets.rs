//! What `scrub --secrets` takes out.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use jfr_core::model::{Field, Metadata, Type};
use jfr_core::source::Source;
use jfr_core::{Chunk, Event};
use regex::{Regex, RegexBuilder};

use super::clues::clue_to;
use super::redact::Pattern;

/// By simple name, since the prefix of the JDK's types has changed.
const EVENTS: [&str; 6] = [
    "InitialEnvironmentVariable",
    "InitialSystemProperty",
    "InitialSecurityProperty",
    "SecurityPropertyModification",
    "SystemProcess",
    "ProcessStart",
];

/// async-profiler's list of the machine's processes, with their command lines.
const PROFILERS_PROCESSES: &str = "profiler.ProcessSample";

/// The fields that hold arguments or host names, in events that are of use without them.
const FIELDS: [(&str, &[&str]); 8] = [
    ("JVMInformation", &["jvmArguments", "jvmFlags", "javaArguments"]),
    ("JavaAgent", &["options"]),
    ("NativeAgent", &["options"]),
    ("StringFlag", &["value"]),
    ("StringFlagChanged", &["oldValue", "newValue"]),
    ("SocketRead", &["host", "address"]),
    ("SocketWrite", &["host", "address"]),
    ("TLSHandshake", &["peerHost"]),
];

/// The events that may give a name or a password away, with the field that says what their `value` is.
const KEYED: [(&str, &str); 5] = [
    ("InitialEnvironmentVariable", "key"),
    ("InitialSystemProperty", "key"),
    ("InitialSecurityProperty", "key"),
    ("SecurityPropertyModification", "key"),
    ("ProfilerSetting", "name"),
];

/// Names that tell nothing of anyone, and that other text is full of.
const COMMON: [&str; 12] =
    ["root", "admin", "app", "user", "java", "jvm", "main", "default", "nobody", "runner", "test", "localhost"];

/// A shorter password would match text that has nothing to do with it.
const PASSWORD_BYTES: usize = 6;

const HOME: &str =
    r#"(?:^|[^[:word:].-])(?:(?:/var|/export|/usr)?/home/|/Users/|[A-Za-z]:[/\\]+Users[/\\]+)([^/\\\s:;,'"()\[\]]+)"#;
const HOME_CLUES: [&str; 3] = ["/home/", "/Users", r"\Users"];

static RULES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        r"(?i)^(user|logname|username|sudo_user|user\.name|host|hostname|host name|computername|.*\.host_?name)$",
        r"(?ix)pass(word|wd|phrase) | (^|[._-]|store|key)(pass|pwd|key|auth)$
            | secret | token | credential | (api|access|private)[._-]?key",
        HOME,
        r"://[^/\s:@]*:([^/\s@]+(?:@[^/\s@,;?&]+)*)@",
        r#"(?:-D|--)?([[:word:].-]+)=("[^"]+"|'[^']+'|[^\s,;&"']+)|--([[:word:].-]+)\s+("[^"]+"|'[^']+'|[^\s-]\S*)"#,
    ]
    .map(|rule| rule.parse().expect("it is tested"))
});

pub fn removes(ty: &Type) -> bool {
    (EVENTS.contains(&ty.simple_name()) && is_jdks(ty)) || ty.name() == PROFILERS_PROCESSES
}

pub fn blanks(metadata: &Metadata, field: &Field) -> bool {
    let ty = &metadata[field.owner()];
    FIELDS.iter().any(|(name, fields)| *name == ty.simple_name() && fields.contains(&field.name())) && is_jdks(ty)
}

fn is_jdks(ty: &Type) -> bool {
    ty.is_event() && (ty.name().starts_with("jdk.") || ty.name().starts_with("com.oracle.jdk."))
}

/// What a recording's environment and arguments give away, and its other text may repeat.
#[derive(Default)]
pub struct Learned {
    /// Of users and hosts.
    names: BTreeSet<String>,
    passwords: BTreeSet<String>,
}

impl Learned {
    /// Damage is left for the rewrite to report.
    pub fn from_source(mut source: Source) -> Self {
        let mut all = Self::default();
        for own in source.map_decoded(|decoded| decoded.chunk.map(|chunk| Self::from_chunk(&chunk))).flatten() {
            all.names.extend(own.names);
            all.passwords.extend(own.passwords);
        }
        all
    }

    fn from_chunk(chunk: &Chunk) -> Self {
        let mut learned = Self::default();
        let key_of = |ty: &Type| KEYED.iter().find(|(name, _)| *name == ty.simple_name()).map(|(_, key)| *key);
        let has_arguments = |ty: &Type| {
            matches!(ty.simple_name(), "JVMInformation" | "ProcessStart") || ty.simple_name().ends_with("Agent")
        };
        for event in chunk.events().of_types(|ty| key_of(ty).is_some() || has_arguments(ty)).flatten() {
            let text = |event: &Event<'_>, field| Some(event.get(field)?.as_text()?.to_string());
            if let Some((key, value)) = key_of(event.ty()).and_then(|key| text(&event, key)).zip(text(&event, "value"))
            {
                learned.setting(&key, &value);
            }
            event.fields().filter_map(|(_, value)| value.as_text()).for_each(|text| learned.text(&text.to_str()));
        }
        learned
    }

    fn setting(&mut self, key: &str, value: &str) {
        let ([names_someone, names_password, ..], value) = (&*RULES, value.trim());
        // In a shell this is the working directory, and in a database's address the password.
        let is_folder = key == "PWD" && value.contains(['/', '\\']);
        if names_someone.is_match(key) {
            // Of `web7.example.com` also `web7`, but not the `10` of an address.
            let first = value.split('.').next().filter(|first| first.contains(char::is_alphabetic));
            self.names.extend([Some(value), first].into_iter().flatten().map(str::to_lowercase));
        } else if names_password.is_match(key) && !is_folder {
            self.passwords.insert(value.into());
        }
    }

    /// Arguments, or a value that may hold some.
    fn text(&mut self, text: &str) {
        let [_, _, home, in_address, settings] = &*RULES;
        self.names.extend(home.captures_iter(text).map(|found| found[1].to_lowercase()));
        self.passwords.extend(in_address.captures_iter(text).map(|found| found[1].into()));
        // A setting can stand inside another's value, as in `-Durl=jdbc:db?password=x`.
        let mut at = 0;
        while let Some(found) = settings.captures_at(text, at) {
            let Some((key, value)) = found.get(1).zip(found.get(2)).or(found.get(3).zip(found.get(4))) else { break };
            let unquoted =
                ['"', '\''].iter().find_map(|&quote| value.as_str().strip_prefix(quote)?.strip_suffix(quote));
            self.setting(key.as_str(), unquoted.unwrap_or(value.as_str()));
            at = if value.len() < 1024 || unquoted.is_some() { value.start() } else { value.end() };
        }
    }

    pub fn patterns(self) -> Result<Vec<Pattern>, regex::Error> {
        let names = self.names.iter().filter(|name| name.len() > 1 && !COMMON.contains(&name.as_str()));
        let passwords = self.passwords.iter().filter(|password| password.len() >= PASSWORD_BYTES);
        // A name, or a password that is a plain word, may be part of any other word.
        let (words, others): (Vec<_>, Vec<_>) =
            passwords.partition(|password| password.chars().all(char::is_alphabetic));
        let any_of = |mut texts: Vec<&String>, before: &str, after: &str| {
            texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
            let escaped: Vec<String> = texts.iter().map(|text| regex::escape(text)).collect();
            let pattern = format!("{before}({}){after}", escaped.join("|"));
            let regex = (!texts.is_empty()).then(|| RegexBuilder::new(&pattern).size_limit(64 << 20).build())?;
            Some(regex.map(|regex| Pattern::first_group(regex, texts.iter().map(|text| clue_to(text)).collect())))
        };
        let [_, _, home, in_address, _] = &*RULES;
        let patterns = [
            any_of(names.chain(words).collect(), "(?i)(?:^|[^[:alnum:]])", "(?:[^[:alnum:]]|$)"),
            any_of(others, "", ""),
            Some(Ok(Pattern::first_group(home.clone(), HOME_CLUES.map(String::from).into()))),
            Some(Ok(Pattern::first_group(in_address.clone(), vec!["://".into()]))),
        ];
        patterns.into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::redact::{Kind, Redactor};

    #[test]
    fn what_is_learned_is_found_elsewhere() {
        let mut learned = Learned::default();
        for (key, value) in
            [("USER", "zoe"), ("HOSTNAME", "web7.example.com"), ("PWD", "/srv/shop"), ("LOGNAME", "root")]
        {
            learned.setting(key, value);
        }
        learned.text("-Durl=jdbc:db?password=hunter-2&ssl=true --api-key k3y-k3y -Dtoken.on=true -cp /home/ann/lib");
        let redactor = Redactor(learned.patterns().unwrap());
        for (text, expected) in [
            ("/tmp/hsperfdata_zoe/Zoe zoetrope", "/tmp/hsperfdata_[REDACTED]/[REDACTED] zoetrope"),
            ("web7.example.com, or web7:80", "[REDACTED], or [REDACTED]:80"),
            ("xhunter-2x k3y-k3y ann", "x[REDACTED]x [REDACTED] [REDACTED]"),
            (r"file:/Users/bo/a C:\Users\cy\a", r"file:/Users/[REDACTED]/a C:\Users\[REDACTED]\a"),
            ("amqp://guest:pw@mq", "amqp://guest:[REDACTED]@mq"),
            ("true GC root in /srv/shop, com/acme/home/Page", "true GC root in /srv/shop, com/acme/home/Page"),
        ] {
            let redacted = redactor.redact(text, Kind::Plain).unwrap_or(text.into());
            assert_eq!((redacted.as_str(), redactor.left_in(&redacted, Kind::Plain).len()), (expected, 0));
        }
    }
}
