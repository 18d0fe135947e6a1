//! Names without the counters and addresses that change from run to run, or from build to build.

use std::sync::LazyLock;

use regex::Regex;

/// A text that the name must contain, which is much cheaper to look for; a pattern; and what replaces it.
const RULES: [(&str, &str, &str); 10] = [
    // Hidden classes, as each JDK and profiler spells them.
    ("0x", r"[.+]0x[0-9a-f]+(\.\d+)?", ""),
    ("$$Lambda", r"(\$\$Lambda)(\$\d+)?(\.\d+)?", "$1"),
    ("LambdaForm$", r"(LambdaForm\$\w+?)\d*\.\d+\b", "$1"),
    // javac, Kotlin and Scala number the lambdas of a class.
    ("lambda", r"(lambda\$[\w$]*?|\$lambda)[$-](?:[0-9a-f]{6,8}\$)?\d+\b", "$1"),
    ("$anonfun$", r"(\$anonfun\$[\w$]*?)\$\d+", "$1"),
    ("$Proxy", r"(?:(jdk\.proxy)\d+(\.))?(\$Proxy)\d+", "$1$2$3"),
    ("Accessor", r"(Generated\w*Accessor)\d+", "$1"),
    ("$", r"(\$\$\w*(?:CGLIB|Guice)|\$ByteBuddy|\$HibernateProxy|\$MockitoMock|\$auxiliary|\$\$_jvst)[\w$]*", "$1"),
    // Clojure.
    ("$", r"(\$eval|__)\d+\b", "$1"),
    // Copies that GCC and LLVM make of a function.
    (".", r"( \[clone [^\]]*\]|\.(isra|constprop|part|cold|llvm)\.\d+)+$", ""),
];

/// `name` has dots between its packages.
pub fn stable_name(mut name: String) -> String {
    static PATTERNS: LazyLock<[Regex; RULES.len()]> =
        LazyLock::new(|| RULES.map(|(_, pattern, _)| Regex::new(pattern).expect("the rules are well formed")));
    if name.bytes().any(|byte| byte.is_ascii_digit() || byte == b'$' || byte == b'[') {
        for ((needle, _, replacement), pattern) in RULES.iter().zip(&*PATTERNS) {
            if name.contains(needle) {
                name = pattern.replace_all(&name, *replacement).into();
            }
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_parts_go() {
        for (name, expected) in [
            ("a.App$$Lambda$12.1234567.run", "a.App$$Lambda.run"),
            ("a.App$$Lambda$12.0x0000000800c03000.run", "a.App$$Lambda.run"),
            ("a.App$$Lambda$3+0x0000000800c03000.543846639.run", "a.App$$Lambda.run"),
            ("a.App$$Lambda.0x00007f8177090218.run", "a.App$$Lambda.run"),
            ("a.App$$Lambda.0x00007f8177090218", "a.App$$Lambda"),
            ("java.lang.invoke.LambdaForm$MH.1831932724.invoke", "java.lang.invoke.LambdaForm$MH.invoke"),
            ("a.App.lambda$main$12", "a.App.lambda$main"),
            ("a.App.lambda$main$9f3a1c2e$1", "a.App.lambda$main"),
            ("a.AppKt.main$lambda$3", "a.AppKt.main$lambda"),
            ("a.App$.$anonfun$main$2", "a.App$.$anonfun$main"),
            ("jdk.proxy2.$Proxy41.find", "jdk.proxy.$Proxy.find"),
            ("com.sun.proxy.$Proxy7.find", "com.sun.proxy.$Proxy.find"),
            ("sun.reflect.GeneratedMethodAccessor31.invoke", "sun.reflect.GeneratedMethodAccessor.invoke"),
            ("a.Shop$$EnhancerBySpringCGLIB$$8c1f3e7a.buy", "a.Shop$$EnhancerBySpringCGLIB.buy"),
            ("a.User$HibernateProxy$kZqXwTbc.name", "a.User$HibernateProxy.name"),
            ("app.core$eval12$fn__345.invoke", "app.core$eval$fn__.invoke"),
            ("Matcher::match() [clone .part.0] [clone .cold]", "Matcher::match()"),
            ("tcp_push.constprop.0.isra.0", "tcp_push"),
        ] {
            assert_eq!(stable_name(name.into()), expected);
        }
    }

    #[test]
    fn written_names_stay() {
        for name in ["a.Sha256.round2", "a.App$1.run", "a.v2.Base64$Decoder.decode0", "scala.Tuple2._1", "byte[]"] {
            assert_eq!(stable_name(name.into()), name);
        }
    }
}
