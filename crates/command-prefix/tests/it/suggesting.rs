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
        yarn run build, pnpm test ¦ yarn run build && pnpm -r test
        pip install, go test ¦ pip install ruff; go test ./...
        make test, pytest ¦ make test; pytest -q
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
    let lines = "git worktree; git -v; git st*; docker compose; /bin/ls; python3.13 x; node x; \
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
fn a_runner_is_offered_with_its_target() {
    let table = r"
        npm run check ¦ npm run check -- --fix
        npm run --silent test:unit ¦ npm run --silent test:unit
        npm run -w web build ¦ npm run -w web build
        pnpm build, pnpm format, yarn lint ¦ pnpm build && pnpm format && yarn lint src
        pnpm --filter web dev ¦ pnpm --filter web dev
        pnpm prisma generate ¦ pnpm prisma generate
        bun run build, deno task dev ¦ bun run build; deno task dev
        python -m pytest ¦ python -m pytest -q
        python3.12 -u -m unittest ¦ python3.12 -u -m unittest discover
        python -m pip install ¦ python -m pip install ruff
        uv run pytest, uv run python -m mypy ¦ uv run pytest -x; uv run python -m mypy .
        npx tsc, npx -y prisma format ¦ npx tsc --noEmit; npx -y prisma format
        bundle exec rake test ¦ bundle exec rake test
        make -j 4 clean all ¦ make -j 4 clean all -k
        python3 -m pytest, python3 -m pip list ¦ python3 -m pytest -q; python3 -m pip list
        mix test, nx test, turbo build ¦ mix test a.exs; nx test app; turbo build
        cargo xtask check, mise run test ¦ cargo xtask check fmt; mise run test
        npx vue-tsc, npx ng build ¦ npx vue-tsc --noEmit; npx ng build
        ¦ make -j4
        ¦ bundle exec rake
        ¦ mix cmd ls
        ¦ python3 -c 1 -m pytest
        ¦ python3 -m timeit 1
        ./gradlew test ¦ ./gradlew test --tests Sum
        .venv/bin/python -m pytest ¦ .venv/bin/python -m pytest
        ¦ npm run
        ¦ npm run --unheard-of check
        ¦ npm run che*
        ¦ npx left-pad
        ¦ npx --package=evil tsc
        ¦ npx prisma
        ¦ npx tsx a.ts
        ¦ pnpm node a.js
        ¦ pnpm bash -c ls
        ¦ bun run a.ts
        ¦ bun a.ts
        ¦ uv run python a.py
        ¦ uv run rm a
        ¦ uv run git push -f
        ¦ python pytest
        ¦ python -c 1 -m pytest
        ¦ python -m timeit 1
        ¦ python -m pytest -p evil
        ¦ npx npx npx npx npx tsc
        ¦ ../node_modules/.bin/tsc
    ";
    assert_all(Shell::Bash, table);
}

#[test]
fn a_command_that_is_whole_without_a_subcommand_gets_a_rule() {
    let table = r"
        git stash, git remote, npm audit ¦ git stash -u; git remote -v; npm audit --json
        git --version, python -V, node -v ¦ git --version; python -V; node -v
        make --version, ls ¦ make --version; ls --version
        just --list, rustup show ¦ just --list; rustup show
        git -C calc status ¦ git -C calc status --short
        ¦ git -C calc -C other status
        ¦ git -C calc/../.. status
        ¦ python -v
        ¦ python --version a.py
        ¦ reboot --help
    ";
    assert_all(Shell::Bash, table);
}

#[test]
fn collapsing_never_gives_a_runner_of_any_code() {
    assert_eq!(suggest(Shell::Bash, "npm run a; npm run b").1, ["npm run"]);
    for line in [
        "python -m pytest; python -m mypy",
        "npx tsc; npx eslint",
        "npx -y tsc; npx -y eslint",
        "npx prisma format; npx prisma generate",
        "uv run pytest; uv run mypy",
        "bun run a; bun run b",
        "yarn run a; yarn run b",
        "pnpm a; pnpm b",
        "pnpm -r a; pnpm -r b",
        "git -C a status; git -C a log",
        "make a b; make a c",
        "npm audit; npm audit fix",
    ] {
        let (rules, collapsed) = suggest(Shell::Bash, line);
        assert_eq!((rules.len(), &collapsed), (2, &rules), "{line}");
    }
}

#[test]
fn a_user_adds_programs_and_dangers() {
    let programs =
        Programs::with("\u{feff}# ours\r\nlab: known\r\ngit push: never => is for people\r\n");
    let programs = programs.unwrap();
    let suggest = |line| programs.suggest(&Script::parse(Shell::Bash, line).unwrap());
    assert!(suggest("lab up").is_ok());
    assert_eq!(suggest("git push").unwrap_err().to_string(), "`git push` is for people");

    for bad in [
        "lab",
        "lab: runs x",
        "lab: loses known",
        "lab: values -a => b",
        "lab: frob",
        "lab: never",
        "lab: danger x => y",
        "lab: like zz",
        "lab: style x",
    ] {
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
