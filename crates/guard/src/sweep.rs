//! Which files below a folder a search reads, as ripgrep and grep each decide it.

use std::path::{Path, PathBuf};

use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};
use ignore::{DirEntry, WalkBuilder};
use runecho_workspace::glob::NamePattern;

use crate::act::Invocation;
use crate::options::{Options, is_among};

/// The most entries that are walked. Few private files lie deep in a larger tree, and a guard has a second.
const MAX_WALKED: usize = 30_000;
const NOT_WALKED: &str = ".git node_modules target .venv";

/// The options of a search that take a value.
const WITH_VALUE: &str = "-e -f -A -B -C -m -g -t --regexp --file --glob --iglob --type --type-add --include --exclude --exclude-dir";

/// The choice of files that a search reads below a folder. By default it reads every file.
#[derive(Debug, Clone, Default)]
pub struct Sweep {
    skips_ignored: bool,
    skips_hidden: bool,
    follows_links: bool,
    /// The globs, as `rg -g` takes them. What one matches is read even if it is ignored or hidden.
    globs: Vec<String>,
    caseless_globs: Vec<String>,
    types: Vec<String>,
    /// The globs for a file's name, as grep takes them, each with whether it includes the file. The last
    /// wins.
    names: Vec<(String, bool)>,
    skipped_folders: Vec<String>,
}

impl Sweep {
    /// Returns the sweep of a host's search tool, which is ripgrep with hidden files included. `globs` may
    /// be a list.
    pub fn of_host(globs: &str) -> Self {
        let globs = globs
            .split_whitespace()
            .flat_map(|word| word.split(move |c| c == ',' && !word.contains('{')))
            .filter(|glob| !glob.is_empty());
        Self { skips_ignored: true, globs: globs.map(str::to_owned).collect(), ..Self::default() }
    }

    /// Returns the sweep of `run`, if it searches folders.
    pub(crate) fn of_search(run: &Invocation) -> Option<Self> {
        let options = run.options(WITH_VALUE);
        if run.program.ends_with("grep") {
            let is_recursive = options.has("-r -R --recursive --dereference-recursive");
            return is_recursive.then(|| Self::of_grep(&options));
        }
        let of_ripgrep = |names| {
            if run.program == "rg" {
                options.values(names).map(str::to_owned).collect()
            } else {
                Vec::new()
            }
        };
        is_among(&run.program, "rg ag").then(|| Self {
            skips_ignored: !options.has("-u --no-ignore --no-ignore-vcs --unrestricted"),
            skips_hidden: !options.has("-u -. --hidden --unrestricted"),
            follows_links: options.has("-L --follow"),
            globs: of_ripgrep("-g --glob"),
            caseless_globs: of_ripgrep("--iglob"),
            types: if options.has("--type-add") { Vec::new() } else { of_ripgrep("-t --type") },
            ..Self::default()
        })
    }

    /// What `scp` or `rsync` takes from a folder.
    pub(crate) fn of_upload(options: &Options<'_>) -> Self {
        // An earlier inclusion outranks an exclusion, and an anchor depends on how the folder is named.
        let is_plain = !options.has("-f --filter --include --include-from");
        let excluded = options
            .values("--exclude")
            .filter(|glob| is_plain && !glob.starts_with('/') && !glob.contains('{'));
        Self {
            follows_links: options.has("-L --copy-links"),
            globs: excluded.map(|glob| format!("!**/{glob}")).collect(),
            ..Self::default()
        }
    }

    /// What an archiver takes from a folder.
    pub(crate) fn of_archive(run: &Invocation, options: &Options<'_>) -> Self {
        let mut sweep = Self::of_upload(options);
        let mode = run.args.first().filter(|it| !it.starts_with("--")).map_or("", String::as_str);
        sweep.follows_links = if run.program == "zip" {
            !options.has("-y --symlinks")
        } else {
            options.has("-h -L --dereference") || mode.contains('h')
        };
        for glob in &mut sweep.globs {
            *glob = glob.replace("**/./", "**/");
        }
        let zips_exclusions = run.args.iter().skip_while(|it| run.program != "zip" || *it != "-x");
        sweep.globs.extend(zips_exclusions.skip(1).map(|glob| format!("!**/{glob}")));
        sweep
    }

    fn of_grep(options: &Options<'_>) -> Self {
        // grep holds these against a bare name, and knows no braces.
        let can_match = |glob: &str| !glob.contains(['/', '{']);
        let names = options.named_values("--include --exclude").filter_map(|(option, glob)| {
            let is_included = option == "--include";
            let glob = if is_included && !crate::is_known(glob) { "*" } else { glob };
            let glob = if is_included { glob.rsplit('/').next()? } else { glob };
            (is_included || can_match(glob)).then(|| (glob.to_owned(), is_included))
        });
        let folders = options.values("--exclude-dir").map(|glob| glob.trim_end_matches('/'));
        let is_exclusive = options
            .named_values("--include --exclude")
            .next()
            .is_some_and(|(option, _)| option == "--include");
        Self {
            follows_links: options.has("-R --dereference-recursive"),
            names: is_exclusive.then(|| ("*".to_owned(), false)).into_iter().chain(names).collect(),
            skipped_folders: folders.filter(|it| can_match(it)).map(str::to_owned).collect(),
            ..Self::default()
        }
    }

    /// The files that it reads below `folder`. A glob with a slash is relative to `base`.
    pub(crate) fn files(&self, folder: &Path, base: &Path) -> impl Iterator<Item = PathBuf> {
        let mut walk = WalkBuilder::new(folder);
        walk.standard_filters(self.skips_ignored).follow_links(self.follows_links);
        walk.hidden(self.skips_hidden);
        // A filter that cannot be read is taken to let everything through.
        match (self.overrides(base), self.file_types()) {
            (Ok(overrides), Ok(types)) => walk.overrides(overrides).types(types),
            _ => walk.standard_filters(false),
        };
        let skipped = self.skipped_folders.clone();
        walk.filter_entry(move |entry| {
            let name = entry.file_name().to_string_lossy();
            let is_folder = entry.file_type().is_some_and(|it| it.is_dir());
            !(is_among(&name, NOT_WALKED) || is_folder && matches_any(&skipped, &name))
        });
        let takes = self.file_filter();
        let entries = walk.build().flatten().take(MAX_WALKED);
        entries
            .filter(|entry| entry.file_type().is_some_and(|it| it.is_file()))
            .filter(move |file| takes(&file.file_name().to_string_lossy()))
            .map(DirEntry::into_path)
    }

    /// Whether one of its globs names files of secrets, as `.env*` and `*.{key,pem}` do.
    pub(crate) fn asks_for_secrets(&self) -> bool {
        let is_telling = |word: &str| is_among(&word.to_lowercase(), "env key pem id credentials");
        self.globs.iter().filter(|glob| !glob.starts_with('!')).any(|glob| {
            glob.rsplit('/').next().is_some_and(|name| name.starts_with('.'))
                || glob.split(|c: char| !c.is_alphanumeric()).any(is_telling)
        })
    }

    /// Whether it leaves this out even when the command names it, as grep does.
    pub(crate) fn leaves_out(&self, name: &str, is_folder: bool) -> bool {
        if is_folder { matches_any(&self.skipped_folders, name) } else { !self.file_filter()(name) }
    }

    fn file_filter(&self) -> impl Fn(&str) -> bool {
        let names: Vec<_> =
            self.names.iter().map(|(glob, is_taken)| (NamePattern::new(glob), *is_taken)).collect();
        move |name| names.iter().rfind(|(glob, _)| glob.matches(name)).is_none_or(|it| it.1)
    }

    fn overrides(&self, base: &Path) -> Result<Override, ignore::Error> {
        let mut overrides = OverrideBuilder::new(base);
        for (globs, is_caseless) in [(&self.globs, false), (&self.caseless_globs, true)] {
            overrides.case_insensitive(is_caseless)?;
            for glob in globs {
                // One that is known only at run time may match anything.
                overrides.add(if crate::is_known(glob) { glob } else { "*" })?;
            }
        }
        overrides.build()
    }

    fn file_types(&self) -> Result<Types, ignore::Error> {
        if self.types.is_empty() {
            return Ok(Types::empty());
        }
        let mut types = TypesBuilder::new();
        types.add_defaults();
        for name in &self.types {
            types.select(name);
        }
        types.build()
    }
}

/// The files and folders that a search is given, after its pattern.
pub(crate) fn searched_paths(run: &Invocation) -> Vec<&str> {
    let options = run.options(WITH_VALUE);
    let has_pattern = !options.has("-e -f --regexp --file");
    options.operands.into_iter().skip(usize::from(has_pattern)).collect()
}

fn matches_any(globs: &[String], name: &str) -> bool {
    globs.iter().any(|glob| NamePattern::new(glob).matches(name))
}
