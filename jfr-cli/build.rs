//! Builds the agent's library, for `jfrtool` to embed. Where there is no agent, the rest builds without it.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

const SOURCES: [&str; 6] =
    ["profiler-agent", "jfr-core/src", "jfr-core/Cargo.toml", "schemas", "Cargo.toml", "Cargo.lock"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rustc-check-cfg=cfg(agent)");
    println!("cargo::rerun-if-changed=build.rs");
    let (target, workspace) = (env::var("TARGET")?, PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join(".."));
    let is_wanted = env::var_os("CARGO_FEATURE_AGENT").is_some() && target == "x86_64-unknown-linux-gnu";
    if !is_wanted || !workspace.join("profiler-agent").exists() {
        return Ok(());
    }
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={}", workspace.join(source).display()));

    // A folder of its own, since the outer build has locked the usual one. Checks and builds of one profile share it.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let folder = out.ancestors().nth(3).unwrap_or(&out).join("agent");
    let profile = if env::var("DEBUG")? == "false" { "agent" } else { "agent-dev" };
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(&workspace).args(["build", "--locked", "--lib", "--package", "profiler-agent"]);
    cargo.args(["--profile", profile, "--target", &target, "--target-dir"]).arg(&folder);
    // The outer build's flags, such as a sanitizer's or clippy's, are not for a library that runs in someone's JVM.
    for name in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_BUILD_DIR"] {
        cargo.env_remove(name);
    }
    if !cargo.status()?.success() {
        return Err("the agent could not be built".into());
    }

    let (library, mut hasher) =
        (std::fs::read(folder.join(target).join(profile).join("libprofiler_agent.so"))?, DefaultHasher::new());
    library.hash(&mut hasher);
    std::fs::write(out.join("agent.so"), library)?;
    std::fs::copy(workspace.join("profiler-agent/java/jfrtool.jar"), out.join("jfrtool.jar"))?;
    println!("cargo::rustc-env=AGENT_BUILD={:016x}", hasher.finish());
    println!("cargo::rustc-cfg=agent");
    Ok(())
}
