// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The commands known to destroy data, stop a machine or change who can get in.

/// A program, then words that must all follow it in some order. `a|b` is either.
const CRITICAL: &[&str] = &[
    // Files and disks
    "rm|rmdir|unlink|shred|truncate|dd|mkfs|mkswap|wipefs|blkdiscard",
    "fdisk|sfdisk|sgdisk|parted|lvremove|vgremove|pvremove",
    "find -delete",
    "rsync --delete|--delete-before|--delete-during|--delete-after|--remove-source-files",
    "zfs|zpool destroy|rollback|labelclear",
    "btrfs delete",
    "cryptsetup luksFormat|erase|luksErase",
    "restic|borg forget|prune|delete",
    "rclone delete|purge|sync",
    // The machine and its users
    "shutdown|reboot|poweroff|halt|userdel|groupdel|passwd|chpasswd",
    "systemctl poweroff|reboot|halt|kexec|rescue|emergency",
    "crontab -r",
    "iptables|ip6tables -F|--flush",
    "nft flush",
    "ufw disable|reset",
    "apt|apt-get|dnf|yum remove|purge|autoremove",
    // Containers, clusters and databases
    "docker|podman|nerdctl rm|rmi|remove|prune",
    "docker|podman|nerdctl|docker-compose down -v|--volumes",
    "kubectl delete|drain",
    "helm uninstall|delete",
    "terraform|tofu|pulumi destroy|-destroy",
    "qm|pct destroy",
    "virsh destroy|undefine",
    "lxc|incus delete",
    "dropdb|dropuser",
    // History
    "git push -f|--force|--force-with-lease|--mirror|--delete|-d",
    "git reset --hard",
    "git clean -f|--force",
    "git branch -D",
    // It would approve its own calls.
    "housekey apply|approve|token|secret|accept",
];

/// Programs that run a command given among their arguments.
const WRAPPERS: &[&str] = &[
    "sudo", "doas", "pkexec", "su", "env", "nice", "ionice", "nohup", "setsid", "timeout", "time",
    "stdbuf", "flock", "chroot", "busybox", "xargs", "ssh", "sh", "bash", "dash", "zsh",
];
/// Words after which another program's arguments hold a command.
const HANDOVERS: &[&str] = &["exec", "-exec", "-execdir"];

/// A word of a command, as far as it is known before a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    Fixed(String),
    /// The caller picks one of these.
    OneOf(Vec<String>),
    /// The caller supplies it. This is the text around the placeholders.
    Open(String),
}

impl Word {
    pub(super) fn as_fixed(&self) -> Option<&str> {
        match self {
            Self::Fixed(text) => Some(text),
            Self::OneOf(_) | Self::Open(_) => None,
        }
    }

    fn texts(&self) -> &[String] {
        match self {
            Self::Fixed(text) | Self::Open(text) => std::slice::from_ref(text),
            Self::OneOf(texts) => texts,
        }
    }
}

/// The program without its path.
pub(crate) fn program_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Errs on the high side: a word counts wherever it stands, and whatever follows a wrapper may be
/// a program. The tier informs the owner; what may run is decided by grants.
pub(super) fn is_critical(words: &[Word]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let program = program.as_fixed().unwrap_or_default();
    let texts: Vec<&str> = arguments.iter().flat_map(Word::texts).map(String::as_str).collect();
    let picks_subcommand = matches!(arguments.first(), Some(Word::Open(text)) if text.is_empty());
    let handover = if WRAPPERS.contains(&program_name(program)) {
        Some(0)
    } else {
        texts.iter().position(|text| HANDOVERS.contains(text))
    };
    let inner: Vec<&str> = (texts.iter().skip(handover.unwrap_or(texts.len())))
        .flat_map(|text| text.split(|c: char| c.is_whitespace() || ";&|()`'\"".contains(c)))
        .collect();

    CRITICAL.iter().any(|rule| {
        let mut parts = rule.split(' ');
        let programs = parts.next().unwrap_or_default();
        let has_all = |texts: &[&str], is_open: bool| {
            parts.clone().all(|wanted| {
                (is_open && !wanted.starts_with('-'))
                    || texts.iter().any(|text| is_word(wanted, text))
            })
        };
        (is_program(programs, program) && has_all(&texts, picks_subcommand))
            || (inner.iter().position(|text| is_program(programs, text)))
                .is_some_and(|start| has_all(inner.split_at(start).1, false))
    })
}

/// `mkfs.ext4` is `mkfs`, and `RM.exe` is `rm`.
fn is_program(choices: &str, path: &str) -> bool {
    let name = program_name(path.trim());
    let name = name.split_once('.').map_or(name, |(stem, _)| stem);
    choices.split('|').any(|choice| choice.eq_ignore_ascii_case(name))
}

fn is_word(choices: &str, text: &str) -> bool {
    let name =
        text.split_once('=').filter(|_| text.starts_with('-')).map_or(text, |(name, _)| name);
    let bundle = name.strip_prefix('-').filter(|letters| !letters.starts_with('-'));
    choices.split('|').any(|choice| {
        let letter = choice.strip_prefix('-').filter(|letter| letter.len() == 1);
        choice == name || letter.zip(bundle).is_some_and(|(letter, bundle)| bundle.contains(letter))
    })
}
