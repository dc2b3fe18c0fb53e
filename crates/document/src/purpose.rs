//! What a doc is for, as far as its name tells.

use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Overview,
    Technical,
    Usage,
    Changelog,
    /// The model goes by the name, and by what the doc says already.
    Other,
}

impl Purpose {
    pub(crate) fn of(path: &str) -> Self {
        match &*stem(path).to_lowercase() {
            "readme" | "index" | "overview" => Self::Overview,
            "technical" | "architecture" | "design" | "internals" => Self::Technical,
            "usage" | "guide" | "api" => Self::Usage,
            "changelog" | "changes" | "history" | "news" => Self::Changelog,
            _ => Self::Other,
        }
    }

    /// Returns the title of a new doc. The project's folder has no part in it, since clones name that as
    /// they like.
    pub(crate) fn title(self, path: &str) -> &str {
        match self {
            _ if stem(path).contains(char::is_lowercase) => stem(path),
            Self::Overview => "Overview",
            Self::Technical => "Technical notes",
            Self::Usage => "Usage",
            Self::Changelog => "Changelog",
            Self::Other => stem(path),
        }
    }

    /// What the model is to write.
    pub(crate) fn assignment(self) -> &'static str {
        match self {
            Self::Overview => {
                "Tell a newcomer what the project does, how to install, run and test it, and where \
                 its main parts are. At most 300 words."
            }
            Self::Technical => {
                "Tell a maintainer how the code is organised: its components, what each is \
                 responsible for, and the main types and entry points. Lists of the modules and \
                 commands follow your text, so give none. At most 700 words."
            }
            Self::Usage => {
                "Show a user how to do the main tasks with the public interface, each with a short \
                 example. At most 600 words."
            }
            Self::Changelog => {
                "Write the changelog entry for the listed changes alone: up to ten list items, with \
                 no heading, each starting with Added, Changed or Removed. Leave out what users \
                 cannot notice."
            }
            Self::Other => {
                "Cover what the file's name and the rest of its text suggest. At most 600 words."
            }
        }
    }
}

pub(crate) fn stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}
