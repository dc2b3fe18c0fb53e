fn main() -> std::process::ExitCode {
    runecho_cli::ir::main()
}
