fn main() -> std::process::ExitCode {
    runecho_cli::pipeline::main()
}
