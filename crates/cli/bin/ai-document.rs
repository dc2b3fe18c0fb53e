fn main() -> std::process::ExitCode {
    runecho_cli::document::main()
}
