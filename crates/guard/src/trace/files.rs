//! The files that ordinary programs write and remove.

use super::Tracer;
use crate::act::{Act, Invocation, Removal};
use crate::options::{Options, is_among};
use crate::rules::git::Git;
use crate::sweep::Sweep;
use crate::target::Target;
use crate::{Surroundings, mark};

impl Tracer<'_> {
    pub(super) fn touch_files(&mut self, run: &Invocation) {
        if run.is_rehearsal() {
            return;
        }
        let mut write = |paths: &[&str]| {
            self.acts.extend(paths.iter().map(|path| Act::Write(run.target(path))));
        };
        let after = |flags: &str| -> Vec<&str> {
            run.args
                .windows(2)
                .filter(|pair| is_among(&pair[0], flags))
                .map(|pair| &*pair[1])
                .collect()
        };
        match &*run.program {
            "rm" | "grm" | "unlink" | "rimraf" => {
                let options = run.options("");
                let is_tree = options.has("-r -R --recursive") || run.program == "rimraf";
                for path in options.operands {
                    self.remove(path, if is_tree { Removal::Tree } else { Removal::File });
                }
            }
            "cp" | "mv" | "ln" | "install" | "rsync" | "scp" | "ditto" => self.copy(run),
            "defaults"
                if run.args.first().is_some_and(|it| is_among(it, "write import delete")) =>
            {
                write(&Vec::from_iter(
                    run.args.get(1).map(String::as_str).filter(|it| it.contains('/')),
                ));
            }
            "plutil" | "plistbuddy" => {
                let is_change = |arg: &String| {
                    let verb = arg.split(' ').next().unwrap_or_default().to_lowercase();
                    is_among(
                        verb.trim_start_matches('-'),
                        "insert replace remove create add set delete merge",
                    )
                };
                if run.args.iter().any(is_change) {
                    write(&Vec::from_iter(run.args.last().map(String::as_str)));
                }
            }
            "tee" | "sponge" => {
                let options = run.options("");
                write(&options.operands);
                for path in &options.operands {
                    self.store(&run.target(path), &run.stdin, options.has("-a --append"));
                }
            }
            "truncate" | "shred" | "touch" => write(
                &run.options("-s -r -n -d -t --size --reference --iterations --date").operands,
            ),
            "dd" => write(
                &run.args.iter().filter_map(|arg| arg.strip_prefix("of=")).collect::<Vec<_>>(),
            ),
            "git" => self.acts.extend(Git::parse(run).iter().flat_map(Git::file_acts)),
            "tar"
                if run.args.iter().take(1).any(|mode| {
                    mode == "--extract" || !mode.starts_with("--") && mode.contains('x')
                }) =>
            {
                write(&after("-C --directory"));
            }
            "ssh-keygen" if !run.options("-t -b -C -N -f").has("-y -l -e -i -F -R -H -B -L -Y") => {
                write(&after("-f"));
            }
            "unzip" => write(&after("-d")),
            "sort" => write(&after("-o --output")),
            "openssl" => write(&after("-out -keyout")),
            "patch" => write(run.options("-i -p -d -o").operands.get(..1).unwrap_or_default()),
            "mkdir" => {
                let folders = run
                    .options("-m --mode")
                    .operands
                    .into_iter()
                    .map(|path| run.target(path).lexical());
                let new: Vec<_> = folders
                    .filter(|folder| !folder.exists() && mark::is_known(&folder.to_string_lossy()))
                    .collect();
                self.scratch
                    .extend(new.iter().filter(|folder| self.around.is_temporary(folder)).cloned());
                self.made_folders.extend(new);
            }
            _ => write(&edited_in_place(run).unwrap_or_default()),
        }
    }

    pub(super) fn remove(&mut self, path: &str, removal: Removal) {
        let is_everything_here = matches!(path.trim_start_matches("./"), "*" | ".*" | "." | "");
        let target = match self.target(path) {
            _ if path.is_empty() => return,
            _ if is_everything_here && self.scope.is_cwd_doubtful => {
                Target::new(&mark::unknown(), path)
            }
            // It did not exist before this command, so nothing of the user's is in it.
            target
                if self.has_made(&target)
                    && self
                        .around
                        .root()
                        .is_some_and(|root| target.lexical().starts_with(root)) =>
            {
                return;
            }
            target => target,
        };
        self.acts.push(Act::Remove(target, removal));
    }

    fn copy(&mut self, run: &Invocation) {
        let with_value = match &*run.program {
            "rsync" => "-e -f --exclude --include --filter --rsh --exclude-from --files-from",
            "scp" => "-i -P -o -F -J",
            "ditto" => "--arch --bom",
            _ => "-t -S -m -o -g --target-directory --suffix --mode --owner --group",
        };
        let options = run.options(with_value);
        let (destination, sources) =
            match (options.value("-t --target-directory"), options.operands.split_last()) {
                (Some(folder), _) => (folder, &options.operands[..]),
                (None, Some((last, sources))) if !sources.is_empty() => (*last, sources),
                _ => return,
            };
        let is_remote = destination.split('/').next().is_some_and(|first| first.contains(':'));
        if is_remote
            || run.program == "rsync" && options.has("-n")
            || run.program == "install" && options.has("-d")
        {
            return;
        }
        let place = run.target(destination);
        let is_folder = options.has("-t --target-directory") && run.program != "rsync"
            || !options.has("-T --no-target-directory")
                && (destination.ends_with('/')
                    || sources.len() > 1
                    || place.is_folder()
                    || self.has_made(&place));
        for source in sources {
            // A trailing slash makes rsync copy a folder's contents, as `/.` does for cp.
            let spills = run.program == "rsync" && source.ends_with('/')
                || source.ends_with("/.")
                || *source == "."
                || run.program == "ditto" && run.target(source).is_folder();
            let origin = if spills { run.target(source).join("*") } else { run.target(source) };
            if spills {
                self.acts.extend(
                    overwritten_below(self.around, &run.target(source), &place).map(Act::Write),
                );
            }
            let mut contents = self.read(&origin);
            if !is_among(&run.program, "mv ln") {
                let folder = run.target(source);
                contents += &self.read_below(&folder, &folder, &Sweep::of_upload(&options));
            }
            for origin in origin.with_matches() {
                let target =
                    if is_folder || spills { place.join(origin.name()) } else { place.clone() };
                self.store(&target, &contents, false);
                self.acts.extend(overwritten_below(self.around, &origin, &target).map(Act::Write));
                if run.program == "rsync" && run.args.iter().any(|arg| arg.starts_with("--delete"))
                {
                    self.acts.push(Act::Remove(target.clone(), Removal::Tree));
                }
                if !runecho_workspace::glob::is_pattern(target.name()) || !spills {
                    self.acts.push(Act::Write(target));
                }
            }
            if run.program == "mv" {
                self.remove(
                    source,
                    if destination == "/dev/null" { Removal::Tree } else { Removal::Move },
                );
            }
        }
    }

    /// Notes what a file now holds.
    pub(super) fn store(&mut self, target: &Target, text: &str, appends: bool) {
        if target.lexical().ends_with("dev/null") {
            return;
        }
        // In an ordinary file, the next command could read it freely.
        if self.around.sensitive.is_some() && !self.is_guarded(target) {
            self.disclose(text);
        }
        if !target.is_known() || self.is_spent(text.len()) {
            return;
        }
        let contents = self.written.entry(target.lexical()).or_default();
        if !appends {
            contents.clear();
        }
        contents.push_str(text);
    }
}

/// Returns the sensitive files that copying the folder `origin` onto `target` would replace.
fn overwritten_below<'a>(
    around: &'a Surroundings,
    origin: &'a Target,
    target: &'a Target,
) -> impl Iterator<Item = Target> + 'a {
    let hosts_rules = around.hosts.iter().flat_map(|host| host.profile.project_rules).copied();
    let paths = hosts_rules.chain([".env", ".ai/config.yaml", ".ai/scope-lock.json"]);
    // The folder that is copied may be the one that holds such a file.
    let names = paths.flat_map(|path| [Some(path), path.split_once('/').map(|(_, name)| name)]);
    let is_in = |folder: &Target, name| folder.join(name).lexical().exists();
    names
        .flatten()
        .filter(move |name| is_in(origin, name) && is_in(target, name))
        .map(|name| target.join(name))
}

/// The files of an editor such as `sed`, if it is told to change them where they are.
pub(super) fn edited_in_place(run: &Invocation) -> Option<Vec<&str>> {
    let script_options = "-e -f --expression --file";
    let (options, is_in_place): (Options<'_>, _) = match &*run.program {
        "sed" | "gsed" | "perl" | "ruby" => {
            // `-i` takes its suffix attached, so what follows it in a cluster is no option.
            let is_flag = |arg: &String| {
                let letters =
                    arg.strip_prefix('-').unwrap_or_default().split(['.', 'e', 'M', 'I']).next();
                arg.starts_with("--in-place")
                    || !arg.starts_with("--") && letters.is_some_and(|it| it.contains('i'))
            };
            (run.options(script_options), run.args.iter().any(is_flag))
        }
        "awk" | "gawk" => (run.options("-f -i -v -F"), run.args.iter().any(|arg| arg == "inplace")),
        "yq" => (run.options(""), run.options("").has("-i --inplace")),
        _ => return None,
    };
    // BSD sed takes an empty suffix as an argument of its own.
    let operands = options.operands.iter().copied().filter(|operand| !operand.is_empty());
    is_in_place.then(|| operands.skip(usize::from(!options.has(script_options))).collect())
}
