fn main() -> std::process::ExitCode {
    runecho_cli::ir::main(&runecho_syntax::TreeSitter)
}
