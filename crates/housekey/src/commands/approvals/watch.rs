// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! `housekey approvals --watch`

use std::collections::HashSet;
use std::io::{self, Write};
use std::thread;
use std::time::Duration;

use hub::{Approval, Decided};
use hub_api::request::{Approve, ListApprovals, Reject, Request};
use tokio::sync::mpsc;
use tokio::time::sleep;
use wording::terminal::approval::render;
use wording::{Standing, parse, rule_seconds, rule_with_end, wider_rules};

use crate::app::App;
use crate::failure::Result;
use crate::output::{self, style};
use crate::prompt;

const POLL: Duration = Duration::from_millis(250);

/// How long typing is ignored after an approval was decided elsewhere, so that a late answer to it
/// is not taken for the next one.
const LATE_ANSWER: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Approve,
    Always,
    Wide,
    Reject,
    Skip,
    Quit,
}

/// A choice, its key, and the words that may be typed for it. The first word is shown.
type Entry = (Choice, &'static str, &'static [&'static str]);

const CHOICES: &[Entry] = &[
    (Choice::Approve, "y", &["approve", "yes"]),
    (Choice::Always, "a", &["always"]),
    (Choice::Wide, "w", &["wide"]),
    (Choice::Reject, "n", &["reject", "no", "r"]),
    (Choice::Skip, "s", &["skip"]),
    (Choice::Quit, "q", &["quit"]),
];

/// Shows each approval once as it arrives, and asks about it if somebody can answer.
pub(super) async fn run(app: &App) -> Result {
    let mut keyboard = (prompt::has_terminal() && !app.options.json).then(Keyboard::open);
    let mut shown = HashSet::new();
    let mut has_said_watching = false;
    loop {
        let pending = pending(app).await?;
        shown.retain(|id| pending.iter().any(|approval| approval.id == *id));
        let mut arrived = pending.iter().filter(|approval| !shown.contains(&approval.id));
        if let Some(keyboard) = &mut keyboard {
            // One at a time: the others may be gone by the time that this one is answered.
            if let Some(approval) = arrived.next() {
                shown.insert(approval.id.clone());
                has_said_watching = false;
                if ask(app, approval, keyboard).await? == Choice::Quit {
                    return Ok(());
                }
                continue;
            }
        } else {
            arrived.try_for_each(|approval| print(app, approval))?;
            shown.extend(pending.into_iter().map(|approval| approval.id));
        }
        if !has_said_watching {
            has_said_watching = true;
            output::note(style::dim("Watching for calls that need you. Ctrl-C stops."));
        }
        match &mut keyboard {
            Some(keyboard) => tokio::select! {
                () = sleep(POLL) => {}
                line = keyboard.line() => if line.is_none_or(|line| line.eq_ignore_ascii_case("q")) { return Ok(()) },
            },
            None => sleep(POLL).await,
        }
    }
}

async fn pending(app: &App) -> Result<Vec<Approval>> {
    app.admin(ListApprovals { all: false }).await
}

fn print(app: &App, approval: &Approval) -> Result {
    if app.options.json {
        output::json_line(approval)
    } else {
        output::print(&format!("{}\n\n", render(approval)))
    }
}

/// Asks until the answer is clear, and carries it out.
async fn ask(app: &App, approval: &Approval, keyboard: &mut Keyboard) -> Result<Choice> {
    let offered = CHOICES.iter().filter(|(choice, ..)| match choice {
        Choice::Always => !approval.suggest.is_empty(),
        Choice::Wide => wider_rules(approval).is_some(),
        _ => true,
    });
    let label = |(_, key, words): &Entry| {
        format!("[{}] {}", style::accent(key), words.first().unwrap_or(key))
    };
    let question = Vec::from_iter(offered.clone().map(label)).join("  ");

    keyboard.forget_typing();
    output::print(&format!("\n{}", render(approval)))?;
    let (choice, lifetime, reason) = loop {
        let _ = write!(anstream::stderr(), "{question}: ");
        let line = tokio::select! {
            line = keyboard.line() => line,
            gone = until_not_pending(app, &approval.id) => {
                gone?;
                output::note(format!("\n{}", style::caution("Decided elsewhere, or expired.")));
                sleep(LATE_ANSWER).await;
                return Ok(Choice::Skip);
            }
        };
        let Some(line) = line else {
            output::note("\n");
            return Ok(Choice::Quit);
        };
        let (first, rest) = line.split_once(' ').unwrap_or((&line, ""));
        let first = first.to_lowercase();
        let is_typed = |(_, key, words): &&Entry| *key == first || words.contains(&first.as_str());
        match (offered.clone().find(is_typed).map(|(choice, ..)| *choice), parse::duration(rest)) {
            (Some(choice), _) if rest.is_empty() => break (choice, None, None),
            (Some(Choice::Reject), _) => break (Choice::Reject, None, Some(rest.to_owned())),
            (Some(choice @ (Choice::Always | Choice::Wide)), Ok(span)) => {
                break (choice, Some(span), None);
            }
            _ => output::note(style::dim(
                "Type a letter. `a 7d` gives a rule an end, `n TEXT` a reason.",
            )),
        }
    };

    let id = approval.id.clone();
    match choice {
        Choice::Skip | Choice::Quit => {}
        Choice::Reject => decide(app, Reject { id, reason }).await?,
        Choice::Approve | Choice::Always | Choice::Wide => {
            let (always, wide) = (choice != Choice::Approve, choice == Choice::Wide);
            let for_seconds = lifetime.map(rule_seconds);
            decide(app, Approve { id, always, wide, for_seconds, ..Approve::default() }).await?;
        }
    }
    Ok(choice)
}

/// A decision that comes too late is reported, and the watch goes on.
async fn decide(app: &App, decision: impl Request<Reply = Decided>) -> Result {
    match app.admin(decision).await {
        Ok(Decided { approval, rules, .. }) => {
            let learned = rules.iter().map(|rule| format!("; learned {}", rule_with_end(rule)));
            let learned = style::quoting(&String::from_iter(learned));
            let Standing { label, advice, .. } = Standing::of(&approval);
            let (id, status) = (style::accent(approval.id), approval.status);
            output::print(&format!("{id} {status}{learned}\n{label}. {advice}"))
        }
        Err(failure) => {
            failure.report();
            Ok(())
        }
    }
}

/// Ends when the approval is no longer pending.
async fn until_not_pending(app: &App, id: &str) -> Result {
    loop {
        sleep(POLL).await;
        if pending(app).await?.iter().all(|approval| approval.id != id) {
            return Ok(());
        }
    }
}

/// The lines that are typed, from one reader that outlives any single question.
struct Keyboard(mpsc::UnboundedReceiver<String>);

impl Keyboard {
    fn open() -> Self {
        discard_unread_input();
        let (sender, receiver) = mpsc::unbounded_channel();
        thread::spawn(move || {
            io::stdin().lines().map_while(io::Result::ok).try_for_each(|line| sender.send(line))
        });
        Self(receiver)
    }

    /// `None` at the end of input.
    async fn line(&mut self) -> Option<String> {
        Some(self.0.recv().await?.trim().to_owned())
    }

    /// What was typed before a question was shown is no answer to it.
    fn forget_typing(&mut self) {
        discard_unread_input();
        while self.0.try_recv().is_ok() {}
    }
}

fn discard_unread_input() {
    #[cfg(unix)]
    let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
}
