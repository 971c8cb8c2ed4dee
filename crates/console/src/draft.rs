// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A decision that was sent without a session. It is shown again for the owner to confirm, and
//! never carried out by itself.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::page::Fields;
use crate::session::Owner;

/// What the owner had chosen, ticked and typed on a card.
#[derive(Clone, Default)]
pub(crate) struct Draft(pub(crate) Fields);

impl Draft {
    pub(crate) fn of(form: &Fields) -> Self {
        Self(form.only(&["decision", "reason", "for", "free"]))
    }

    /// The label of the button that was pressed, if any was.
    pub(crate) fn button(&self) -> Option<&'static str> {
        button_label(self.0.text("decision"))
    }
}

/// The label of the button that sends `decision`.
pub(crate) fn button_label(decision: &str) -> Option<&'static str> {
    match decision {
        "approve" => Some("Approve"),
        "always" => Some("Always allow"),
        "wide" => Some("Allow wider"),
        "reject" => Some("Reject"),
        "withdraw" => Some("Withdraw"),
        _ => None,
    }
}

/// Drafts on their way from the sign-in form to their card. They do not travel in its address,
/// where a reason would reach a proxy's log, and anybody's link could claim to be the owner's choice.
pub(crate) struct Drafts {
    kept: Mutex<VecDeque<Kept>>,
    most: usize,
}

struct Kept {
    form_token: String,
    path: String,
    draft: Draft,
}

impl Drafts {
    pub(crate) fn new(most: usize) -> Self {
        Self { kept: Mutex::default(), most }
    }

    /// Keeps `draft` for this session's next view of the page at `path`.
    pub(crate) fn keep(&self, owner: &Owner, path: &str, draft: Draft) {
        let mut kept = self.lock();
        if kept.len() >= self.most {
            kept.pop_front();
        }
        kept.push_back(Kept { form_token: owner.0.form_token.clone(), path: path.into(), draft });
    }

    pub(crate) fn take(&self, owner: &Owner, path: &str) -> Option<Draft> {
        let mut kept = self.lock();
        let index = kept.iter().position(|it| it.path == path && owner.is_named_by(&it.form_token));
        kept.remove(index?).map(|kept| kept.draft)
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Kept>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
