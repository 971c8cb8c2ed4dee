// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which rules a line gets.

use command_prefix::{Programs, Script, Shell};

use crate::{rows, suggest};

fn assert_all(shell: Shell, table: &str) {
    let wrong: Vec<_> = rows(table)
        .map(|(rules, line)| (suggest(shell, &line).0, rules, line))
        .filter(|(got, rules, _)| got != rules)
        .map(|(got, _, line)| format!("{line}: {got:?}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_rule_is_the_program_and_the_subcommands_that_were_typed() {
    let table = r"
        npm i ¦ npm i left-pad
        git log ¦ CI=1 timeout 9 git --no-pager log
        git remote add ¦ git remote add origin url
        kubectl logs ¦ kubectl -n get logs web
        kubectl rollout status ¦ kubectl rollout status deploy/web
        aws s3 ls ¦ aws --region eu-west-1 s3 ls
        az vm list ¦ az vm list -o table
        gcloud compute instances list ¦ gcloud compute instances list
        kubectl apply ¦ kubectl apply -f web.yaml
        helm list ¦ helm list -o json
        terraform plan ¦ terraform plan
        uv pip install ¦ uv pip install ruff
        yarn run, pnpm test ¦ yarn run build && pnpm -r test
        pip install, go test ¦ pip install ruff; go test ./...
        make, pytest ¦ make test; pytest -q
        sed, tar ¦ sed -n p a; tar tf a.tar
        journalctl ¦ journalctl -u nginx -n 50
        docker ps, cat ¦ docker ps -a | cat
    ";
    assert_all(Shell::Bash, table);
    let table = r"
        Get-ChildItem, Select-String ¦ gci | SLS x; dir
        Get-Process, Where-Object ¦ ps | ? Name -eq a
        Test-NetConnection ¦ Test-NetConnection -ComputerName nas
        Get-AzVM ¦ Get-AzVM
        git status ¦ git status
    ";
    assert_all(Shell::PowerShell, table);
}

#[test]
fn master_keys_are_never_offered() {
    let lines = "git stash; git --version; git st*; docker compose; /bin/ls; python3.13 x; node x; \
        bash x; sudo ls; ssh a; awk 1; npx x; npm exec x; pnpm dlx x; bundle exec x; go run x; \
        docker exec a b; docker container run a; docker compose run a; podman run a; watch ls; \
        kubectl exec a; git bisect run x; git submodule foreach x; rm a; dd; mkfs.ext4 a; \
        housekey rules; git push -f; timeout 5 sh; A=1 ls; eval ls; . x; git -C status push";
    for line in lines.split("; ") {
        assert_eq!(suggest(Shell::Bash, line).0, [""; 0], "{line}");
    }
    for line in
        ["Invoke-Foo", "ri a", "saps a", "icm a", "cmd /c a", "pwsh.exe", "Frob-It", "sal a b"]
    {
        assert_eq!(suggest(Shell::PowerShell, line).0, [""; 0], "{line}");
    }
}

#[test]
fn collapsing_is_per_program_and_stops_above_the_bare_program() {
    let collapsed = |line| suggest(Shell::Bash, line).1;
    assert_eq!(collapsed("git add .; git commit"), ["git add", "git commit"]);
    assert_eq!(collapsed("gh pr view; ls; gh pr diff"), ["gh pr", "ls"]);
    assert_eq!(collapsed("gh pr view; gh pr diff; gh run list").len(), 3);
}

#[test]
fn a_user_adds_programs_and_dangers() {
    let programs =
        Programs::with("\u{feff}# ours\r\nlab: known\r\ngit push: never => is for people\r\n");
    let programs = programs.unwrap();
    let suggest = |line| programs.suggest(&Script::parse(Shell::Bash, line).unwrap());
    assert!(suggest("lab up").is_ok());
    assert_eq!(suggest("git push").unwrap_err().to_string(), "`git push` is for people");

    for bad in
        ["lab", "lab: frob", "lab: never", "lab: danger x => y", "lab: like zz", "lab: style x"]
    {
        assert_eq!(Programs::with(&format!("\n{bad}")).unwrap_err().line, 2, "{bad}");
    }
}

#[test]
fn homelab_tools_get_rules_and_their_runners_do_not() {
    let table = r"
        smartctl, nvidia-smi, dpkg ¦ smartctl -a /dev/sda; nvidia-smi; dpkg -l
        dig, who ¦ dig +short example.test MX; who
        wg show, ufw status ¦ wg show; ufw status verbose
        virsh list, qm list, pct list ¦ virsh list --all; qm list; pct list
        restic snapshots, shellcheck ¦ restic snapshots; shellcheck a.sh
        ¦ pct exec 100 ls
        ¦ okteto exec ls
        ¦ symfony run ls
        ¦ gum spin -- ls
        ¦ drush php-eval x
        ¦ heroku apps:destroy web
    ";
    assert_all(Shell::Bash, table);
}
