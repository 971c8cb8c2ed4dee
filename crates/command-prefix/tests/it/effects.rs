// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a command does to files: whether it loses work, only reads, or reads whole folders.

use command_prefix::{Command, Programs, Script, Shell};

fn loses(line: &str) -> bool {
    Command::sketch(line).iter().any(|command| Programs::builtin().loss(command).is_some())
}

fn command(line: &str) -> Command {
    Script::parse(Shell::Bash, line).unwrap().commands().next().unwrap().clone()
}

#[test]
fn a_loss_is_found_in_a_line_that_does_not_parse() {
    for line in [
        "rm -rf build",
        "/bin/rm build --recurs",
        "A=$x \\rm -fR \"$dir\" 2>log",
        "git -C calc reset --hard > log",
        "git checkout -- $file",
        "git restore $file",
        "git clean -fd &",
        "git stash drop",
        "for d in *; do rm -r $d; done",
        "if true; then git reset --hard; fi",
        "(cd a && git clean -f)",
        "f() { rm -r a; }",
        "echo \"a $(git clean -f) b\"",
        "echo `rm -r a`",
        "ls | xargs -n 1 rm -r",
        "sudo -u me env A=1 timeout 5 rm -r a",
        "find . -name a -exec rm -r {} +",
        "find . -delete",
        "bash -lc 'cd a; git reset --hard'",
        "cat >a <<'EOF'\nit's\nEOF\nrm -r a",
        "> log rm -r a",
        "function f { rm -r a; }",
        "git clean -fd -enode_modules",
        "git clean -f -e -n",
        "git clean -f -- -n",
        "git clean -fn --no-dry-run",
        "pnpm rimraf a",
    ] {
        assert!(loses(line), "{line}");
    }
}

#[test]
fn talk_of_a_loss_is_none() {
    for line in [
        "rm -f a.o *.tmp",
        "echo rm -rf a > notes",
        "git commit -m \"stop git reset --hard; rm -r $x\"",
        "cat >Makefile <<-EOF\n\trm -r build\n\tEOF\nmake",
        "ls # ; rm -r a",
        "git clean -nd",
        "git checkout -b topic >log.txt 2>&1",
        "git checkout $branch",
        "git restore --staged .",
        "git restore . --staged",
        "git push --force",
        "grep -r rm .",
        "python -c 'print(\"rm -r\")'",
    ] {
        assert!(!loses(line), "{line}");
    }
}

#[test]
fn deep_and_long_lines_are_sketched() {
    for piece in ["$(", "sudo ", "eval ", "sh -c ", "\"`", "<<a "] {
        assert!(loses(&format!("rm -r a; {}", piece.repeat(20_000))));
        assert!(!loses(&piece.repeat(20_000)));
    }
}

#[test]
fn a_reader_is_one_only_without_its_dangers() {
    let only_reads = |line| Programs::builtin().only_reads(Shell::Bash, &command(line));
    for line in ["cat a", "sed -n 1p a", "timeout 5 git --no-pager log", "find . -name rm"] {
        assert!(only_reads(line), "{line}");
    }
    for line in ["sed -i s/a/b/ a", "find . -delete", "git stash", "./cat", "PAGER=x git log"] {
        assert!(!only_reads(line), "{line}");
    }
}

#[test]
fn recursive_readers_are_known() {
    let reads_folders = |line| Programs::builtin().reads_folders(Shell::Bash, &command(line));
    for line in ["grep -nr a", "grep --recur a", "rg a", "cp -a a b", "sudo tar c a"] {
        assert!(reads_folders(line), "{line}");
    }
    for line in ["grep -n a b", "ls -R", "cp a b", "git diff"] {
        assert!(!reads_folders(line), "{line}");
    }
}

#[test]
fn so_are_those_that_follow_links() {
    let follows = |line| Programs::builtin().follows_links(Shell::Bash, &command(line));
    for line in ["grep -nR a", "rg --follow a", "tar chf a.tar .", "cp -rL a b", "zip -r a ."] {
        assert!(follows(line), "{line}");
    }
    for line in ["grep -r a", "rg a", "tar cf a.tar here", "cp -L a b"] {
        assert!(!follows(line), "{line}");
    }
}
