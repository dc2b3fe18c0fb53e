fn main() -> std::process::ExitCode {
    runecho_cli::task::main()
}
