fn main() -> std::process::ExitCode {
    runecho_cli::governor::main()
}
