//! Disks, and the machine as a whole.

use std::path::Path;

use runecho_workspace::spelling::comparable;

use super::{Family, Rule};
use crate::act::{Act, Invocation};
use crate::options::is_among;
use crate::{Guard, Verdict, mark};

pub(super) static FAMILY: Family = Family { rules: &[&DISK, &FORK_BOMB], judge };

static DISK: Rule = Rule {
    id: "overwrite-disk",
    verdict: Verdict::Deny,
    reason: "This formats or overwrites a disk.",
    instead: "Work on an image file, or have the user run it.",
    catches: &[
        "mkfs.ext4 /dev/sda1",
        "mkfs -t xfs \"$DEVICE\"",
        "dd if=a.img of=/dev/nvme0n1",
        "cat a | sudo tee /dev/mmcblk0",
        "shred /dev/sdb",
        "cp a.iso /dev/disk2",
        "dd if=a.iso of=/Dev/rdisk2",
        "wipefs -a /dev/sda",
        "sgdisk --zap-all /dev/sda",
        "parted /dev/sda mklabel gpt",
        "diskutil eraseDisk APFS X disk2",
        "diskutil apfs deleteVolume disk3s2",
        "sudo diskutil ap deletecontainer disk3",
        "pwsh -c 'Format-Volume -DriveLetter D'",
        "cmd /c format D: /q",
        "cryptsetup luksFormat /dev/mapper/x",
    ],
    spares: &[
        "mkfs.ext4 -L x /tmp/a.img",
        "dd if=/dev/sda of=/tmp/a",
        "wipefs /dev/sda",
        "fdisk -l /dev/sda",
        "parted /dev/sda print",
        "echo > /dev/null",
        "man mkfs",
        "diskutil apfs list",
    ],
};

static FORK_BOMB: Rule = Rule {
    id: "fork-bomb",
    verdict: Verdict::Deny,
    reason: "This function starts copies of itself until the machine stops.",
    instead: "Use a loop with a bound.",
    catches: &[":(){ :|:& };:", "function b { b & b & }; b"],
    spares: &[
        "f() { [ $1 = 0 ] || f $(($1 - 1)); }; f 3",
        "f() { for d in */; do (cd $d; f); done | sort; }; f",
    ],
};

const DEVICES: [&str; 12] =
    ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper", "root"];

fn judge(_: &Guard<'_>, act: &Act) -> Option<&'static Rule> {
    match act {
        Act::ForkBomb(_) => Some(&FORK_BOMB),
        Act::Write(_) => {
            if act.changed_paths()?.iter().any(|path| is_disk(path)) {
                Some(&DISK)
            } else {
                None
            }
        }
        Act::Run(run) => {
            if destroys_disk(run) {
                Some(&DISK)
            } else {
                None
            }
        }
        _ => None,
    }
}

fn destroys_disk(run: &Invocation) -> bool {
    let says = |words| run.args.iter().any(|arg| is_among(arg, words));
    let is_destructive = match run.program.split('.').next().unwrap_or_default() {
        "mkfs" | "mke2fs" | "mkswap" | "mkdosfs" | "mkntfs" | "newfs" | "newfs_apfs"
        | "newfs_hfs" | "newfs_msdos" | "blkdiscard" | "pvcreate" => true,
        "wipefs" => {
            run.options("-o -t").has("-a -o --all --offset")
                && !run.options("-o -t").has("-n --no-act")
        }
        "fdisk" | "sfdisk" | "gdisk" | "cfdisk" => {
            !says("-l --list -d --dump -J --json -s -V --verify")
        }
        "sgdisk" => run.options("").has("-Z -z -o -d -n --zap-all --zap --clear --delete --new"),
        "parted" => says("mklabel mktable mkpart rm resizepart"),
        "cryptsetup" => says("luksFormat erase luksErase"),
        "badblocks" => run.options("").has("-w"),
        "diskutil" => {
            let verbs = "erasedisk erasevolume zerodisk randomdisk secureerase partitiondisk reformat \
                deletevolume deletevolumegroup deletecontainer splitpartition mergepartitions";
            return run.args.iter().any(|arg| is_among(&arg.to_lowercase(), verbs));
        }
        "asr" => return says("restore"),
        "zpool" => return says("destroy"),
        _ => false,
    };
    is_destructive
        && run.args.iter().any(|arg| {
            is_disk(&run.target(arg).lexical())
                || arg.starts_with("/dev/loop")
                || *arg == mark::unknown()
        })
}

fn is_disk(path: &Path) -> bool {
    let path = comparable(path);
    let name = path.strip_prefix("/dev").map(Path::to_string_lossy);
    name.is_ok_and(|name| {
        name.starts_with(mark::UNKNOWN) || DEVICES.iter().any(|device| name.starts_with(device))
    })
}
