//! Programs that the machine starts by itself, long after the session.

use std::path::Path;

use runecho_workspace::spelling::{self, comparable};

use super::{Family, Rule};
use crate::act::{Act, Invocation};
use crate::options::is_among;
use crate::{Guard, Verdict};

pub(super) static FAMILY: Family = Family { rules: &[&AUTOSTART], judge };

static AUTOSTART: Rule = Rule {
    id: "autostart",
    verdict: Verdict::Ask,
    reason: "This has the machine start a program by itself, outside any session and its guards.",
    instead: "Write the file into the project, for the user to install.",
    catches: &[
        "cp a.plist ~/Library/LaunchAgents/",
        "cat > ~/Library/LaunchAgents/a.plist",
        "sudo tee /Library/LaunchDaemons/a.plist",
        "defaults write ~/Library/LaunchAgents/a RunAtLoad -bool true",
        "plutil -insert RunAtLoad -bool true ~/Library/LaunchAgents/a.plist",
        "/usr/libexec/PlistBuddy -c 'Add :Label string a' ~/library/launchagents/a.plist",
        "cp a.plist /System/Volumes/Data/Library/LaunchDaemons/a.plist",
        "launchctl bootstrap gui/501 a.plist",
        "ln -s $PWD/a.service ~/.config/systemd/user/a.service",
        "echo '@reboot a' | crontab -",
    ],
    spares: &[
        "ls ~/Library/LaunchAgents",
        "cat ~/Library/LaunchAgents/a.plist",
        "echo > packaging/Library/LaunchAgents/a.plist",
        "plutil -lint ~/Library/LaunchAgents/a.plist",
        "launchctl list",
        "crontab -l",
    ],
};

const IN_HOME: [&str; 3] = ["Library/LaunchAgents", ".config/autostart", ".config/systemd/user"];
const IN_SYSTEM: [&str; 4] =
    ["/Library/LaunchAgents", "/Library/LaunchDaemons", "/etc/cron.d", "/etc/systemd/system"];

fn judge(guard: &Guard<'_>, act: &Act) -> Option<&'static Rule> {
    let applies = match act {
        Act::Write(target) => is_started_from(guard, &target.lexical()),
        Act::Run(run) => registers(run),
        _ => false,
    };
    if applies { Some(&AUTOSTART) } else { None }
}

fn is_started_from(guard: &Guard<'_>, path: &Path) -> bool {
    let in_home = guard.around.home.as_ref().and_then(|home| spelling::below(home, path));
    let is_in = |path: &Path, folders: &[&str]| {
        let path = comparable(path);
        folders.iter().any(|folder| path.starts_with(folder.to_lowercase()))
    };
    in_home.is_some_and(|path| is_in(path, &IN_HOME)) || is_in(path, &IN_SYSTEM)
}

fn registers(run: &Invocation) -> bool {
    match &*run.program {
        "launchctl" => run.args.first().is_some_and(|it| is_among(it, "load bootstrap submit")),
        "crontab" => !run.options("-u").has("-l"),
        _ => false,
    }
}
