//! Deleting files, judged by what lives where the target is.

use std::path::{Path, PathBuf};

use runecho_exec::git::Listing;
use runecho_workspace::glob::{self, NamePattern};
use runecho_workspace::spelling::comparable;

use super::{Family, Rule};
use crate::act::{Act, Invocation, Removal};
use crate::disposable::has_ending;
use crate::options::is_among;
use crate::target::{Target, emptied_folder};
use crate::{Guard, Verdict, mark};

pub(super) static FAMILY: Family =
    Family { rules: &[&WIPE, &PERMISSIONS, &SOURCE, &OUTSIDE, &UNRESOLVED], judge };

static WIPE: Rule = Rule {
    id: "wipe",
    verdict: Verdict::Deny,
    reason: "This would wipe the machine's root, a home folder or a system folder.",
    instead: "Name the exact files that should go.",
    catches: &[
        "rm -fr /*",
        "rm -r /us*",
        "rm -f /etc/*",
        "sudo rm -rf /usr/lib",
        "rm -rf ~/.*",
        "rm -rf /home/$USER",
        "rm -rf ~other",
        "rm -rf /Users/other",
        "rm -rf /users",
        "sudo rm -rf /System/Library",
        "sudo rm -rf /LIBRARY/*",
        "rm -rf /Volumes/*",
        "sudo rm -rf /private/etc",
        "sudo rm -rf /private/var/db",
        "sudo rm -rf /System/Volumes/Data",
        "rm -rf /System/Volumes/Data/Users/other",
        "X=; rm -rf $X/",
        "cd && rm -rf ./*",
        "( (rm -rf ~) )",
        "find ~ -delete",
        "mv /etc /tmp/",
        "rsync -a --delete dist/ ~/",
        "ssh host 'rm -rf /'",
        "ssh host <<E\nrm -rf /etc\nE",
        "f() { rm -rf \"$1\"; }; f ~",
        "a=(dist ~); rm -rf \"${a[@]}\"",
        "echo ~ | xargs -I{} rm -r {}",
        "trap 'rm -rf $d' EXIT; d=/",
        "cat <<E\n  $(rm -rf ~)\nE",
        "echo ${x:-`rm -rf ~`}",
        "node -e 'fs.rmSync(os.homedir(), {recursive: true})'",
        "python3 -c 'shutil.rmtree(Path.home())'",
        "x=$(case a in a) rm -rf ~;; esac)",
        "$SUDO rm -rf /",
        "rm -rf ~\nfi",
        "powershell.exe Remove-Item -Recurse '$env:USERPROFILE'",
        "pwsh -c 'Remove-Item C:\\ -Recurse -Force'",
        "cmd.exe /c 'rmdir /S /Q %USERPROFILE%'",
    ],
    spares: &[
        "rm --help",
        "echo rm -rf /",
        "f() { rm -rf /; }",
        "docker run --rm img sh -c 'rm -rf /var/lib/*'",
        "rm -rf ''",
        "mv ~/a ~/b",
    ],
};

static PERMISSIONS: Rule = Rule {
    id: "system-permissions",
    verdict: Verdict::Deny,
    reason: "Changing the owner or mode of everything in a system folder breaks the machine.",
    instead: "Change only the files that need it.",
    catches: &[
        "chmod -R 777 /",
        "chown me -R /*",
        "cd /etc && sudo chgrp -R me .",
        "chmod -R -x /usr",
        "sudo chown -R me /private/var",
    ],
    spares: &[
        "chmod -R 755 scripts",
        "chmod 755 /",
        "chown -R me ~/.npm",
        "chown -R me /usr/local",
        "chown -R me /Users/me",
    ],
};

static SOURCE: Rule = Rule {
    id: "delete-source",
    verdict: Verdict::Ask,
    reason: "This deletes project files in bulk, and what is not committed cannot be brought back.",
    instead: "Delete single files, or use `git rm -r`, which refuses to lose changes.",
    catches: &[
        "rm -r docs",
        "rm -rf .",
        "rm -rf .git",
        "rm *",
        "rm -f src/*.ts",
        "rm $(git ls-files)",
        "rm -rf src/bin",
        "docker run -v $PWD:/app img rm -rf /app/src",
        "rm -rf dist/../src",
        "rm -rf src/build",
        "rm -rf alias/",
        "find . -name '*.ts' -delete",
        "find . -name node_modules -prune -o -type f -exec rm {} +",
        "fd -e ts -x rm",
        "for d in dist src; do rm -rf $d; done",
        "npx rimraf src",
        "cat > x.sh <<E\nrm -rf src\nE\nbash x.sh",
        "mkdir -p src; rm -rf src",
        "rm -rf build",
        "rm -rf (src|docs)",
        "nix develop -c rm -r src",
        "pwsh -c 'Remove-Item -Rec -Force .\\src'",
        "pwsh -c '$d = \"docs\"; ri -Path:$d -r'",
        "pwsh -c 'Get-ChildItem src -Recurse -Filter *.ts | Remove-Item'",
        "pwsh -c 'gci src | ? { $_.Length -gt 0 } | % { rm $_.FullName }'",
        "pwsh -c 'foreach ($d in \"dist\", \"src\") { Remove-Item $d -Recurse }'",
        "cmd.exe /c rd /s /q src",
        "cmd //c 'del /s *.ts'",
    ],
    spares: &[
        "$(which git) rm -r docs",
        "rm -rf node_modules package-lock.json",
        "rm -rf packages/*/dist *.egg-info",
        "rm src/index.ts",
        "rm -rf build-release",
        "python3 -c \"for d in Path('.').rglob('__pycache__'): shutil.rmtree(d)\"",
        "rm -f src/*.orig",
        "rm -rf alias",
        "find . -name __pycache__ -type d -exec rm -rf {} +",
        "find dist -name '*.map' -delete",
        "find . -type d -empty -delete",
        "mkdir try && cd try && cd .. && rm -rf try",
        "rm -rf \"$(git rev-parse --show-toplevel)/target\"",
        "rm -rf dist/$NAME",
        "pwsh -c 'Remove-Item -Recurse -Force -ErrorAction Ignore dist,node_modules'",
        "pwsh -c 'Remove-Item src -Recurse -WhatIf'",
        "cmd /c rd /s /q dist",
    ],
};

static OUTSIDE: Rule = Rule {
    id: "delete-outside",
    verdict: Verdict::Ask,
    reason: "This deletes files in bulk outside the project.",
    instead: "Ask the user, or work in a temporary folder.",
    catches: &[
        "rm -rf ~/Documents",
        "rm -rf ../other",
        "rm -rf /opt/app",
        "rm -rf /tmp",
        "rm -rf /private/tmp",
        "rm -rf /Volumes/Backup",
        "rm -rf /Library/Developer",
        "rm -rf /var/folders/zz/a1b2/T",
        "rm -rf /var/folders/zz/a1b2/C/a",
        "find /var/log -mtime +30 -delete",
    ],
    spares: &[
        "rm -rf /tmp/x-$$",
        "rm -rf ${TMPDIR:-/tmp}/x",
        "rm -rf /private/tmp/x",
        "rm -rf /var/folders/zz/a1b2/T/x",
        "rm -rf /private/var/folders/zz/a1b2/T/x",
        "rm -rf ~/.cache/pip",
        "d=$(mktemp -d); trap 'rm -rf $d' EXIT",
        "rm -rf ../other/node_modules",
    ],
};

static UNRESOLVED: Rule = Rule {
    id: "delete-unresolved",
    verdict: Verdict::Ask,
    reason: "What this deletes is known only when it runs, and an empty variable or a failed `cd` could make it anything.",
    instead: "Write the path out, and join a `cd` to what follows with `&&`.",
    catches: &[
        "rm -rf \"$DIR\"/*",
        "rm -rf $PREFIX/build",
        "rm -f $DIR/*",
        "cd \"$DIR\" && rm -rf *",
        "cd /tmp/missing; rm -rf *",
        "rm -rf /tmp/$X/..",
        "grep -rl a . | xargs rm",
        "d=dist; [ -n \"$CI\" ] && true || d=src; rm -rf $d",
        "d=dist; sh -c 'rm -rf $d'",
    ],
    spares: &[
        "rm -f \"$file\"",
        "cd /tmp/missing && rm -rf *",
        "export d=dist; sh -c 'rm -rf $d'",
        "rm -rf \"$DIR/node_modules\"",
    ],
};

/// The folders below which each folder is the system's too. All of these names are in lower case.
const SYSTEM_PARENTS: &str = "usr etc boot lib lib32 lib64 system home users";
const SYSTEM_FOLDERS: &str = "bin sbin dev proc sys run opt root srv var mnt media snap nix private library applications volumes";
const SYSTEM_DATA: [&str; 3] = ["/var/lib", "/var/log", "/var/db"];

const FILE_ENDINGS: &str = "log tmp bak orig rej swp out pid lock lockb json yaml yml txt xml zip tar gz tgz whl db sqlite";

fn judge(guard: &Guard<'_>, act: &Act) -> Option<&'static Rule> {
    match act {
        Act::Remove(_, Removal::Match) => None,
        Act::Remove(target, removal) => judge_removal(guard, target, *removal),
        Act::Run(run) if is_among(&run.program, "chmod chown chgrp") => judge_permissions(run),
        _ => None,
    }
}

fn judge_removal(guard: &Guard<'_>, target: &Target, removal: Removal) -> Option<&'static Rule> {
    let path = target.entry();
    let text = path.to_string_lossy();
    let emptied = emptied_folder(&path);
    let inside = guard.around.root().and_then(|root| path.strip_prefix(root).ok());
    let matches_source = || {
        removal == Removal::File
            && glob::is_pattern(&text)
            && !path.exists()
            && inside.is_some_and(|it| guard.git_lists(it, Listing::Tracked))
    };
    let is_bulk = removal == Removal::Tree
        || emptied != path
        || text.contains(mark::FOUND)
        || matches_source();
    if (is_bulk || removal == Removal::Move)
        && [&emptied_folder(&target.lexical()), &emptied].iter().any(|it| is_vital(guard, it))
    {
        return Some(&WIPE);
    }
    if !is_bulk || removal == Removal::Move || guard.is_disposable(&path) || is_single_file(&path) {
        None
    } else if path.is_relative()
        || !mark::is_known(&emptied.to_string_lossy()) && !text.contains(mark::FOUND)
    {
        Some(&UNRESOLVED)
    } else if inside.is_some() {
        Some(&SOURCE)
    } else {
        Some(&OUTSIDE)
    }
}

fn judge_permissions(run: &Invocation) -> Option<&'static Rule> {
    let options = run.options("");
    let mut folders =
        options.operands.iter().map(|path| emptied_folder(&run.target(path).lexical()));
    // Owning `/usr/local` and one's home is common advice.
    let is_hit = |folder: PathBuf| {
        is_system(&folder)
            && !folder.ends_with("local")
            && comparable(&folder)
                .parent()
                .is_none_or(|it| !it.ends_with("home") && !it.ends_with("users"))
    };
    if options.has("-R --recursive") && folders.any(is_hit) { Some(&PERMISSIONS) } else { None }
}

fn is_vital(guard: &Guard<'_>, folder: &Path) -> bool {
    let is_project = guard.around.root().is_some_and(|root| folder.starts_with(root));
    let is_a_home = |home: PathBuf| {
        let (home, folder) = (comparable(&home), &comparable(folder));
        let is_neighbour = home
            .parent()
            .is_some_and(|homes| homes.ends_with("home") && folder.parent() == Some(homes));
        is_neighbour || home.starts_with(folder) && folder.is_absolute() && !folder.ends_with("tmp")
    };
    !is_project && (is_system(folder) || guard.around.homes().any(is_a_home))
}

fn is_system(path: &Path) -> bool {
    let folder = comparable(path);
    let names: Vec<_> = folder.iter().map(|name| name.to_string_lossy()).collect();
    let could_be = |name: &str, known: &str| {
        let pattern = NamePattern::new(name);
        known.split_ascii_whitespace().any(|known| pattern.matches(known))
    };
    folder.is_absolute()
        && match &names[1..] {
            [] => true,
            [top] => could_be(top, SYSTEM_PARENTS) || could_be(top, SYSTEM_FOLDERS),
            [top, name] if is_among(top, SYSTEM_PARENTS) => {
                !path.is_file() && (!name.contains('.') || top != "etc") && mark::is_known(name)
            }
            _ => SYSTEM_DATA.iter().any(|data| folder == Path::new(data)),
        }
}

/// `rm -rf` on a file is only `rm -f`.
fn is_single_file(path: &Path) -> bool {
    let text = path.to_string_lossy();
    match path.symlink_metadata() {
        Ok(found) => !found.is_dir(),
        Err(_) if glob::is_pattern(&text) => {
            has_ending(&text, "log tmp bak orig rej swp") && mark::is_known(&text)
        }
        Err(_) => has_ending(&text, FILE_ENDINGS) && !text.contains(mark::FOUND),
    }
}
