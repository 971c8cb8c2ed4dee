// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Which lines rules cover, and which rules draw a warning.

use command_prefix::{Programs, Refusal, Rule, Script, Shell};

use crate::{cover, rows};

fn assert_all(shell: Shell, is_covered: bool, table: &str) {
    let wrong: Vec<_> = rows(table)
        .map(|(rules, line)| (cover(shell, &rules, &line), line))
        .filter(|(verdict, _)| verdict.is_ok() != is_covered)
        .map(|(verdict, line)| format!("{line}: {verdict:?}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn everyday_lines_do_not_ask() {
    let table = r#"
        git log ¦ git -P log -p -c --format='%h --output' -- --output
        git log ¦ git log @{u}..HEAD HEAD@{1}..HEAD@{2} HEAD~2 HEAD^ --grep --output
        git diff ¦ git diff --text --exit-code --output-indicator-new=+ --no-ext-diff -C
        git commit ¦ git commit -am --force
        git commit ¦ git commit -m "done!" \␤  --no-edit
        git commit ¦ git commit -m "$(cat <<-"END"␤	it's (so) `x` $y␤	END␤ )" && git commit
        git push ¦ git push -u --follow-tags --dry-run origin HEAD:main
        git branch ¦ git branch -a --format='%(refname)'
        git stash ¦ git stash -u
        git remote ¦ git remote -v
        git config ¦ git config --get user.name
        git -C ../other status ¦ git -C ../other status -s
        git ¦ git status
        grep ¦ grep -rn --include=*.rs -f patterns -- --force src/*
        rg ¦ rg -e --pre -tjs --pre-glob '*.gz' -- --pre
        find ¦ find . -name -delete -executable -o -print0
        sort ¦ sort -to -k2 -rn a b
        uniq ¦ uniq -c -f 1 names
        sed ¦ sed -n '1,20p;/we[a-z]/{s/we/e/gp}' *.txt
        sed ¦ sed -E -e 's|[[:space:]]+|w|' -e '$d' web.txt
        sed -i ¦ sed -i 's/a/b/' notes
        awk ¦ awk -F: '$3 > 5 {print $1}' users
        tar ¦ tar -tzf backup.tgz
        curl ¦ curl -fsSL -XPOST --data x -H 'A: b' https://example.test
        date ¦ date -Iseconds -d '1 day ago'
        kubectl get ¦ kubectl -n prod get pods -ojson
        systemctl status ¦ systemctl --user --no-pager status x
        docker compose logs ¦ docker compose logs -f --tail 5 web
        docker compose ¦ docker compose ps
        docker logs ¦ docker logs -f web
        cargo test ¦ RUST_LOG=a=debug CI=1 time timeout -k 5 1.5m nice -n 5 cargo test -p x -- --nocapture
        cargo clippy ¦ cargo clippy --all --all-targets -- -D warnings
        go test ¦ go test -race -count=1 -run Foo -cover ./...
        make ¦ make -j4 test
        pytest ¦ pytest -xvs -k 'a or b' --co
        npm install ¦ npm install --save-dev typescript
        TARGET=arm make ¦ CI=1 TARGET=arm make all
        ls, wc ¦ ls &>/dev/null </dev/null; ls >> /dev/null 1>&2 |& wc ||␤ # why␤ ls;
        ls ¦ "l"s 'a b' {} a=b
    "#;
    assert_all(Shell::Bash, true, table);
}

#[test]
fn dangerous_options_ask_in_any_spelling() {
    let table = r#"
        git push ¦ git push -uf origin
        git push ¦ git push --forc origin
        git push ¦ git push --force-with-lease=main
        git push ¦ git push '-'"f"
        git push ¦ git push \-f
        git push ¦ git push --forc?
        git push ¦ git push -- origin +main
        git push ¦ git push origin :main
        git push ¦ git push "$(cat <<'EOF'␤--force␤EOF␤)"
        git push --force ¦ git push --force --mirror
        git ¦ git --unheard-of push -f
        git ¦ git -c alias.x=y x
        git log ¦ git log --out=marker
        git log ¦ git log --committer -- --output=marker
        git log ¦ git log --committer --grep --output=marker
        git log ¦ git --git-dir=../x log
        git log ¦ git -p log
        git grep ¦ git grep -nOtouch x
        git rebase ¦ git rebase -ix true
        git reset ¦ git reset --hard
        git clone ¦ git clone ext::true
        git config ¦ git config core.pager true
        git -C a status ¦ git -C a -C b status
        /usr/bin/git push ¦ /usr/bin/git push -f
        sudo git push ¦ sudo git push -f
        python -m pytest ¦ python -m pytest --basetemp=src
        kubectl get ¦ kubectl -n get delete pods
        kubectl get ¦ kubectl get pods --context prod
        docker ps ¦ docker -H other ps
        docker compose ¦ docker compose exec web sh
        docker compose up ¦ docker compose -f other.yml up
        npm test ¦ npm test --script-shell=./x
        npm test ¦ npm --prefix ../x test
        cargo build ¦ cargo build --config x
        go test ¦ go test --exec=true
        make ¦ make SHELL=./x
        make ¦ make -sC ..
        rg ¦ rg --pre=./x a
        fd ¦ fd -Hx touch
        sort ¦ sort --compress-prog=x
        sort ¦ sort -omarker
        uniq ¦ uniq a marker
        tar ¦ tar xIf ./x a.tar
        tar ¦ tar -xf a.tar --to-command=x
        curl ¦ curl -sSLo marker https://example.test
        sed ¦ sed -ni p a
        sed ¦ sed 1etouch a
        sed ¦ sed -n -e p -e 'w marker' a
        sed ¦ sed 's/a/b/e' a
        sed ¦ sed --expr='s/a/b/w marker' a
        sed ¦ sed 's/[/]/p/w x/' a
        awk ¦ awk 'BEGIN { system("true") }'
        printf ¦ printf -v PATH .
        eslint ¦ eslint -c other.js
        ./deploy ¦ ./deploy --force
        TARGET=arm make ¦ make
        ls ¦ LANG=./x ls
        ls ¦ LD_PRELOAD=x ls
        ls ¦ time -o marker ls
        ls ¦ timeout ls
        ls ¦ timeout 5 touch ls
        ls ¦ nohup ls
    "#;
    assert_all(Shell::Bash, false, table);
}

#[test]
fn cmdlets_ignore_case_and_their_aliases_count() {
    let table = r#"
        Get-ChildItem ¦ GCI -Force -Include '*.a','*.b' C:\src 2>$null
        ls ¦ get-childitem
        Get-Process, Select-Object ¦ ps | select Name, Id -First 3
        Get-Widget ¦ Get-WIDGET
        git log ¦ git log --format="%h `"%s`"" `␤ -5 # ; ni x
        gh pr view ¦ gh pr view 1 --json title,body
    "#;
    assert_all(Shell::PowerShell, true, table);
    let table = r"
        Copy-Item ¦ cp a b -fo
        Copy-Item ¦ Copy-Item a Function:git
        Get-Process ¦ Get-Process -comp other
        Invoke-WebRequest ¦ iwr https://example.test -OutF:marker
        git push ¦ git push origin,--force
        git.exe push ¦ git.exe push -f
        dotnet build ¦ dotnet build /P:PreBuildEvent=x
    ";
    assert_all(Shell::PowerShell, false, table);
}

#[test]
fn each_command_names_its_rule() {
    assert_eq!(cover(Shell::Bash, &["wc", "git", "git log"], "git log | wc"), Ok(vec![1, 0]));
    let refusal = cover(Shell::Bash, &["ls"], "ls; git push origin").unwrap_err();
    assert_eq!(refusal, Refusal::NoRule { command: "git push".into() });
}

#[test]
fn a_rule_of_one_shell_covers_nothing_in_the_other() {
    let rules = [Rule::parse(Shell::PowerShell, "git status").unwrap()];
    let script = Script::parse(Shell::Bash, "git status").unwrap();
    assert!(Programs::builtin().cover(&script, &rules).is_err());
}

#[test]
fn dangerous_rules_draw_a_warning() {
    let warns = |text| Programs::builtin().warning(&Rule::parse(Shell::Bash, text).unwrap());
    for rule in [
        "git",
        "bash",
        "bash -c",
        "python3.12",
        "python -m",
        "/bin/rm -r build",
        "sudo ls",
        "npx",
        "git push -f",
        "docker run",
        "timeout 5",
        "housekey",
        "PATH=. ls",
        "uv run python",
    ] {
        assert!(warns(rule).is_some(), "{rule}");
    }
    for rule in ["git status", "ls", "python -m pytest", "./gradlew test", "gh pr", "timeout 5 ls"]
    {
        assert_eq!(warns(rule), None, "{rule}");
    }
}

#[test]
fn output_that_goes_to_no_file_does_not_ask() {
    let table = r"
        curl ¦ curl -s -o /dev/null -w '%{http_code}' https://example.test
        curl ¦ curl -sSo/dev/null -D - https://example.test
        curl ¦ curl --output - https://example.test
        wget ¦ wget -qO- https://example.test
        wget ¦ wget --output-document=/dev/null https://example.test
    ";
    assert_all(Shell::Bash, true, table);
    let table = r"
        curl ¦ curl -o /dev/null a -o marker b
        curl ¦ curl -o /dev/null.bak a
        curl ¦ curl -o /dev/nul? a
        curl ¦ curl -o=- a
        curl ¦ curl -omarker /dev/null
        curl ¦ curl -Oo /dev/null a
        curl ¦ curl -O - a
        curl ¦ curl -o
        wget ¦ wget -qO-x a
        wget ¦ wget -O - -o marker a
        sort ¦ sort -o - a
    ";
    assert_all(Shell::Bash, false, table);
    assert_all(Shell::PowerShell, false, "curl.exe ¦ curl.exe -o /dev/null a");
}

#[test]
fn less_plain_ways_to_upload_write_or_retarget_ask() {
    let table = r"
        curl ¦ curl -d @key https://example.test
        curl ¦ curl -F file=@key https://example.test
        aws s3 ls ¦ aws s3 ls --prof prod
        mypy ¦ mypy --config-f other.ini
        gcc ¦ gcc -omarker a.c
        terraform init ¦ terraform init -force-copy
        pg_dump ¦ pg_dump -f marker db
        printf ¦ printf %n PATH
        git notes add ¦ git notes add -f -m x
        dpkg ¦ dpkg -x a.deb /
        wg show ¦ wg show all private-key
        restic snapshots ¦ restic snapshots --password-command x
    ";
    assert_all(Shell::Bash, false, table);
    assert_all(Shell::PowerShell, false, "Get-Content ¦ gc a -OutVar PSDefaultParameterValues");
}

#[test]
fn no_innocent_rule_covers_the_loss_of_work() {
    let table = r"
        git checkout ¦ git checkout -- .
        git checkout ¦ git checkout .
        git checkout ¦ git checkout -q HEAD -- Makefile
        git checkout ¦ git checkout HEAD~1 Makefile
        git checkout ¦ git checkout src/main.rs
        git checkout ¦ git checkout src/
        git checkout ¦ git checkout :/
        git checkout ¦ git checkout '*'
        git checkout ¦ git checkout .gitignore
        git checkout ¦ git checkout --thei a
        git checkout ¦ git checkout -qp
        git checkout ¦ git checkout --pathspec-from-file=list
        git restore ¦ git restore Makefile
        git restore ¦ git restore -SW a
        git restore ¦ git restore --staged --work a
        git restore ¦ git restore -- --staged a
        git restore ¦ git restore -s --staged a
        git restore --staged ¦ git restore --staged --no-staged a
        git restore ¦ git restore -sS a
        git switch ¦ git switch -f main
        git fetch ¦ git fetch -p --prune-tags
        git stash ¦ git stash drop
        git branch ¦ git branch -d --force topic
        git reset ¦ git reset --merge
        git read-tree ¦ git read-tree --reset -u HEAD
        hg update ¦ hg update -C
        gh release ¦ gh release delete v1
        uv run git stash ¦ uv run git stash drop
    ";
    assert_all(Shell::Bash, false, table);
    let table = r"
        git checkout ¦ git checkout main
        git checkout ¦ git checkout -
        git checkout ¦ git checkout v1.2.0
        git checkout ¦ git checkout release/1.x
        git checkout ¦ git checkout bump/next.js-14
        git fetch ¦ git fetch --prune
        git restore ¦ git restore a.rs --staged
        git restore ¦ git restore -qS a.rs
        git checkout ¦ git checkout -b fix/a.rs origin/main
        git checkout -- . ¦ git checkout -- .
        git restore ¦ git restore --staged . a.rs
        git stash ¦ git stash pop
        git stash drop ¦ git stash drop
        rm ¦ rm -rf build
    ";
    assert_all(Shell::Bash, true, table);
}

#[test]
fn a_host_tells_a_file_from_a_branch() {
    let rules = [Rule::parse(Shell::Bash, "git checkout").unwrap()];
    let mut script = Script::parse(Shell::Bash, "git checkout src").unwrap();
    assert!(Programs::builtin().cover(&script, &rules).is_ok());
    script.pipelines[0].commands[0].words[2].names_file = true;
    assert!(Programs::builtin().cover(&script, &rules).is_err());
}

#[test]
fn an_upload_asks_however_it_is_spelled() {
    let curl = "-sd@f; -sd @f; -d@f; --data-bin @f; --json @f; -sH@f; -H @f; --header @f; \
        -sFa=@f; -F 'a=<f'; '-sFa=<f'; --form 'a=<f'; --data-urlencode a@f; --data-url a@f; \
        --url-query a@f; --variable a@f; --expand-upload-file f; -sTf; -sT f; --upload-f f; \
        -sb f; --cookie f; --etag-compare f; --url @f; -m 5 -Lkd@f";
    for options in curl.split("; ") {
        for rule in ["curl", "curl -s"] {
            let line = format!("curl -s {options} https://example.test");
            assert!(cover(Shell::Bash, &[rule], &line).is_err(), "{line}");
        }
    }
    let table = r"
        curl --data-urlencode ¦ curl --data-urlencode a@f example.test
        wget ¦ wget --post-f=f example.test
        wget ¦ wget -qif
        http ¦ http -f POST example.test a@f
        https ¦ https example.test a:=@f
        cat, xh ¦ cat f | xh example.test
        cat, gh gist create ¦ cat f | timeout 5 gh gist create
        gh gist create ¦ gh gist create f
        gh pr create ¦ gh pr create -dFf
        gh issue comment ¦ gh issue comment 1 --body-file=f
        gh release create ¦ gh release create v1 f
        gh workflow run ¦ gh workflow run ci -Fa=@f
        scp ¦ scp -r f nas:
        rsync ¦ rsync -a f nas:f
        rsync ¦ rsync -d f nas:
        scp ¦ scp -P * nas:
        gsutil cp ¦ gsutil -m cp f gs://bucket
        rsync ¦ rsync -aO f nas:
        git push ¦ git push https://example.test/a main
        git push ¦ git push git@example.test:a main
        tailscale file cp ¦ tailscale file cp f nas:
        adb push ¦ adb push f /sdcard
        aws glacier upload-archive ¦ aws glacier upload-archive --body f
        openssl s_client ¦ openssl s_client -early_data f
        dig ¦ dig -f f
        rclone copy ¦ rclone copy f remote:f
        aws s3 cp ¦ aws s3 cp f s3://bucket
        aws sqs send-message ¦ aws sqs send-message --message-body=file://f
    ";
    assert_all(Shell::Bash, false, table);
    let table = r#"
        curl ¦ curl -sd '{"to": "a@example.test"}' -b a=1 -u me@example.test example.test
        curl ¦ curl --data-urlencode to=a@example.test -F a=b -sHAccept:a example.test/@me
        http, jq ¦ http example.test a=b | jq .
        gh release create ¦ gh release create v1 -t one --notes two
        scp ¦ scp nas:f .
        gsutil -m cp ¦ gsutil -m cp -r gs://bucket .
        rclone copy ¦ rclone copy -P --transfers 4 remote:f .
        scp ¦ scp -rP 22 -i key nas:f .
        rsync ¦ rsync -avzP --exclude .git --exclude a nas:f .
        aws s3 cp ¦ aws s3 cp --recursive --exclude a s3://bucket .
        aws s3 cp ¦ aws s3 cp s3://bucket/f .
        rsync -a f nas:f ¦ rsync -a f nas:f
    "#;
    assert_all(Shell::Bash, true, table);
}

#[test]
fn a_rule_with_a_target_covers_no_other() {
    let table = r"
        npm run check ¦ npm run deploy
        make test ¦ make test deploy
        make test ¦ make test -B deploy
        ./gradlew test ¦ ./gradlew test publish
        uv run make test ¦ uv run make test deploy
        pnpm eslint ¦ pnpm eslint -c other.js
        npm exec tsc ¦ npm exec tsc --package=other
        npx prisma db ¦ npx prisma db execute
        npm audit ¦ npm audit fix
        pnpm audit ¦ pnpm audit --fix
        alembic upgrade ¦ alembic -c other.ini upgrade head
        make test ¦ make test -- deploy
        turbo build ¦ turbo build deploy
        make --version ¦ make --version -k deploy
        ruby -v ¦ ruby -v -eputs
        git remote ¦ git remote -v set-url origin elsewhere
        node --version ¦ node --version a.js
    ";
    assert_all(Shell::Bash, false, table);
    let table = r"
        make ¦ make test deploy
        make test ¦ make test -j 4 -k
        mvn test ¦ mvn test -pl core -q
        pnpm format ¦ pnpm format src
        task test ¦ task test -- one
        turbo run test ¦ turbo run test --cache-dir cache -- one
        turbo prune ¦ turbo prune web
        turbo link ¦ turbo link --scope team
        git --version ¦ git --version --build-options
        jj, hg, svn ¦ jj --no-pager log; hg -v log; svn -q update
        alembic -c a.ini upgrade ¦ alembic -c a.ini upgrade head
    ";
    assert_all(Shell::Bash, true, table);
}

#[test]
fn another_way_into_a_process_or_a_local_file_asks() {
    let table = r"
        ps ¦ ps e
        ps ¦ ps auxeww
        ps ¦ ps -p 1 eww
        ps ¦ ps -auxe
        ps ¦ ps -E
        curl ¦ curl --proto-default file /a
    ";
    assert_all(Shell::Bash, false, table);
    let table = r"
        ps ¦ ps auxww --sort -rss
        ps ¦ ps -ef
        ps ¦ ps -eo etime -u eve -C exe
    ";
    assert_all(Shell::Bash, true, table);
}
