fn main() -> std::process::ExitCode {
    runecho_cli::session::main()
}
