//! Indexes the current folder as `ai-ir` does, without the wait for building every crate.

use runecho_workspace::Project;
use runecho_workspace::config::IndexSettings;

fn main() -> anyhow::Result<()> {
    let project = Project::at(&std::env::current_dir()?)?;
    runecho_ir::update(&project, &IndexSettings::default(), &runecho_syntax::TreeSitter, &|_| {})
        .map(drop)
}
