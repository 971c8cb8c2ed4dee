// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a tool of a house does to each of its entities.

use std::collections::BTreeMap;
use std::sync::Arc;

use authority::{Risk, Selection};
use house_tools::House;

use super::{Asks, Outline};

/// The part of an [`Outline`] that only a house's tool has.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OfHouse {
    /// What the tool was made from. A store from an older release remembers none.
    pub(crate) blueprint: Option<Arc<House>>,
    pub(crate) entities: BTreeMap<String, OnEntity>,
    /// Set once the outline is one account's, if that has a role which does not cover every entity.
    pub(crate) selection: Option<Arc<Selection>>,
}

/// A tool on one entity.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OnEntity {
    pub(crate) risk: Risk,
    pub(crate) asks: Asks,
    /// It is a cover that would be critical but for its class.
    pub(crate) is_taken_for_harmless: bool,
}

impl Outline {
    /// Takes its targets, its risk and when it asks from the entities.
    pub(crate) fn on(self, house: OfHouse) -> Self {
        Self {
            risk: house.entities.values().map(|on| on.risk).max().unwrap_or(self.risk),
            asks: house.asks(),
            targets: house.entities.keys().cloned().collect(),
            house: Some(house),
            ..self
        }
    }

    /// The same tool with only these of its entities, if it has any of them.
    pub(crate) fn with_only(&self, ids: &[String]) -> Option<Self> {
        let house = self.house.as_ref()?;
        let entities: BTreeMap<_, _> =
            ids.iter().filter_map(|id| Some((id.clone(), self.entity(id)?.clone()))).collect();
        let (blueprint, selection) = (house.blueprint.clone(), house.selection.clone());
        (!entities.is_empty()).then(|| self.clone().on(OfHouse { blueprint, entities, selection }))
    }

    /// What the account's roles stand for, if any of them picks entities.
    pub(crate) fn selection(&self) -> Option<&Selection> {
        self.house.as_ref()?.selection.as_deref()
    }

    pub(crate) fn entity(&self, id: &str) -> Option<&OnEntity> {
        self.house.as_ref()?.entities.get(id)
    }
}

impl OfHouse {
    fn asks(&self) -> Asks {
        const LONG: usize = 16;
        let ids = self.entities.iter().map(|(id, on)| (id.as_str(), on.asks == Asks::Always));
        let (asking, others): (Vec<_>, Vec<_>) = ids.partition(|(_, asks)| *asks);
        let listed =
            |ids: &[(&str, bool)]| Vec::from_iter(ids.iter().map(|(id, _)| *id)).join(", ");
        let mut cases = Vec::new();
        match (asking.len(), others.len()) {
            (0, _) => {}
            (_, 0) => return Asks::Always,
            (many, few) if many > few.max(LONG) => {
                cases.push(format!("it acts on anything but {}", listed(&others)));
            }
            _ => cases.push(format!("it acts on {}", listed(&asking))),
        }
        for on in self.entities.values() {
            if let Asks::When(when) = &on.asks
                && !cases.contains(when)
            {
                cases.push(when.clone());
            }
        }
        if cases.is_empty() { Asks::Never } else { Asks::When(cases.join(", or ")) }
    }
}
