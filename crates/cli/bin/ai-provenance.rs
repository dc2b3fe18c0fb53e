fn main() -> std::process::ExitCode {
    runecho_cli::provenance::main()
}
