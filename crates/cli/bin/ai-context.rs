fn main() -> std::process::ExitCode {
    runecho_cli::context::main()
}
