//! The `jfrtool` binary.

fn main() -> std::process::ExitCode {
    jfr_cli::main()
}
