//! A quick first look at a reply, which settles the names that plainly exist.

use std::path::Path;

use anyhow::Result;
use runecho_ir::Sources;
use runecho_workspace::Project;

use crate::claims::prose::Prose;
use crate::claims::reference::Reference;
use crate::claims::stance::Stance;

/// What a reply leaves for the full check.
#[derive(Debug, Default)]
pub(crate) struct Doubts {
    /// The names and paths that it uses as real, and that were not seen in the project.
    pub(crate) unseen: Vec<String>,
    /// What it proposes or denies, as it was written.
    pub(crate) disowned: Vec<String>,
}

impl Doubts {
    pub(crate) fn about(reply: &str, project: &Project, sources: &Sources) -> Result<Self> {
        let (prose, root) = (Prose::read(reply), project.root());
        let (mut doubts, mut names) = (Self::default(), Vec::new());
        for mention in &prose.mentions {
            let stance = Stance::of(mention);
            if stance <= Stance::Unmade {
                doubts.disowned.push(mention.written.clone());
            }
            match &mention.reference {
                // Nothing weaker is ever reported to the agent.
                _ if stance < Stance::Plain => {}
                Reference::Symbol(parts) => names.extend(parts.iter().map(String::as_str)),
                Reference::File(written) => {
                    let path = Path::new(written).strip_prefix(root).ok().and_then(Path::to_str);
                    let path = path.unwrap_or(written);
                    if !root.join(path).exists() && !sources.has_path_ending_in(path) {
                        doubts.unseen.push(path.to_owned());
                    }
                }
            }
        }
        names.sort_unstable();
        names.dedup();
        let seen = sources.seen_among(project.ai_dir(), &names)?;
        doubts.unseen.extend(names.into_iter().filter(|it| !seen.contains(it)).map(str::to_owned));
        Ok(doubts)
    }
}
