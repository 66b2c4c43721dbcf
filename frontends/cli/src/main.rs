//! The `pozzolan` command.

fn main() -> std::process::ExitCode {
    pozzolan_cli::run(std::env::args_os()).into()
}
