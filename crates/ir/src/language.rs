//! The languages that are indexed.

use std::path::Path;

/// The language of a source file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Astro,
    C,
    Cpp,
    CSharp,
    Go,
    Java,
    JavaScript,
    Kotlin,
    Php,
    Python,
    Ruby,
    Rust,
    Svelte,
    Swift,
    Tsx,
    TypeScript,
    Vue,
}

impl Language {
    /// Returns the language that the extension of `path` stands for.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "astro" => Some(Self::Astro),
            "c" => Some(Self::C),
            // A `.h` may be either language, and the grammar of C++ reads the declarations of both.
            "cc" | "cpp" | "cxx" | "c++" | "h" | "hh" | "hpp" | "hxx" | "h++" | "inl" | "ipp"
            | "tpp" => Some(Self::Cpp),
            "cs" => Some(Self::CSharp),
            "go" => Some(Self::Go),
            "java" => Some(Self::Java),
            "js" | "jsx" | "mjs" | "cjs" | "gs" => Some(Self::JavaScript),
            "kt" | "kts" => Some(Self::Kotlin),
            // Laravel's templates are HTML with directives of their own.
            "php" if path.to_str()?.ends_with(".blade.php") => None,
            "php" => Some(Self::Php),
            "py" | "pyi" => Some(Self::Python),
            "rb" | "rake" | "gemspec" => Some(Self::Ruby),
            "rs" => Some(Self::Rust),
            "svelte" => Some(Self::Svelte),
            "swift" => Some(Self::Swift),
            "tsx" => Some(Self::Tsx),
            "ts" | "mts" | "cts" => Some(Self::TypeScript),
            "vue" => Some(Self::Vue),
            _ => None,
        }
    }

    /// Returns the name that the index gives the language.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Astro => "astro",
            Self::C => "c",
            Self::Cpp => "cpp",
            Self::CSharp => "csharp",
            Self::Go => "go",
            Self::Java => "java",
            Self::JavaScript => "javascript",
            Self::Kotlin => "kotlin",
            Self::Php => "php",
            Self::Python => "python",
            Self::Ruby => "ruby",
            Self::Rust => "rust",
            Self::Svelte => "svelte",
            Self::Swift => "swift",
            Self::Tsx | Self::TypeScript => "typescript",
            Self::Vue => "vue",
        }
    }
}
