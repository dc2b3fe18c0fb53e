fn main() -> std::process::ExitCode {
    runecho_cli::mcp_server::main()
}
