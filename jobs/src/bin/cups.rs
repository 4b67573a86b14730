//! The `dreamlog-cups` command. It belongs to this package so that one install gives both, and links no DataFusion.

fn main() -> std::process::ExitCode {
    dreamlog_cup_pushing::main()
}
