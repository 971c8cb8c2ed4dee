// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The answer of `history`: many entities' changes in few lines, with a share for each entity.

use std::collections::VecDeque;
use std::fmt::Write;

use jiff::Timestamp;

use super::filter::shown;
use super::span::Span;
use super::{Entity, House, text};

pub(super) const MAX_LINES: usize = 500;
/// Of the lines of changes, and of those that sum up an entity.
const MAX_CHANGE_BYTES: usize = 40_000;
const MAX_SUMMARY_BYTES: usize = 6_000;
/// A door or an alarm gets this many lines for each one that another entity gets.
const GUARD_SHARE: usize = 10;
const MAX_UNRECORDED_NAMES: usize = 5;

pub(super) struct Timeline<'a> {
    house: &'a House,
    pub(super) span: Span,
    limit: usize,
    tracks: Vec<Track<'a>>,
    pub(super) unrecorded: Vec<&'a Entity>,
    /// How many entities were not asked about.
    unread: usize,
}

/// One entity's changes.
pub(super) struct Track<'a> {
    entity: &'a Entity,
    /// Whether it gets one line in all, and none for a change.
    is_summed_up: bool,
    latest_first: VecDeque<Change>,
    count: usize,
    /// The least and the greatest of the states that are numbers.
    range: Option<(f64, f64)>,
}

pub(super) struct Change {
    at: Timestamp,
    state: String,
    was: Option<String>,
}

impl Change {
    pub(super) fn new(at: Timestamp, state: &str, was: Option<&str>) -> Self {
        Self { at, state: state.to_owned(), was: was.map(str::to_owned) }
    }
}

impl<'a> Track<'a> {
    pub(super) fn new(entity: &'a Entity, is_summed_up: bool) -> Self {
        Self { entity, is_summed_up, latest_first: VecDeque::new(), count: 0, range: None }
    }

    pub(super) fn add(&mut self, change: Change) {
        let was = change.was.as_ref().filter(|_| self.count == 0);
        let numbers = was.into_iter().chain([&change.state]).filter_map(|state| state.parse().ok());
        for number in numbers.filter(|number: &f64| number.abs() < 1e15) {
            let (least, greatest) = self.range.unwrap_or((number, number));
            self.range = Some((least.min(number), greatest.max(number)));
        }
        self.count += 1;
        self.latest_first.push_front(change);
        self.latest_first.truncate(MAX_LINES);
    }

    fn unit(&self) -> String {
        let unit = text(&self.entity.attributes, "unit_of_measurement");
        unit.map(|unit| format!(" {}", shown(unit))).unwrap_or_default()
    }
}

impl<'a> Timeline<'a> {
    pub(super) fn new(house: &'a House, span: Span, limit: usize, unread: usize) -> Self {
        let limit = limit.min(MAX_LINES);
        Self { house, span, limit, tracks: Vec::new(), unrecorded: Vec::new(), unread }
    }

    pub(super) fn add(&mut self, track: Track<'a>) {
        if track.count > 0 {
            self.tracks.push(track);
        }
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let Span { since, until, is_cut } = &self.span;
        let (from, to) = (since.strftime("%a %F %T"), until.strftime("%a %F %T"));
        let zone = until.time_zone().iana_name().unwrap_or("UTC");
        let mut lines = vec![format!("From {from} to {to}, {zone} time.")];
        if *is_cut {
            lines.push("Cut to 7 days. Set `until` to read further back.".to_owned());
        }
        if self.tracks.is_empty() {
            lines.push("No recorded change matches.".to_owned());
        }
        let mut changes = self.chosen_changes();
        let summaries = self.summaries(&changes);
        changes.sort_by_key(|(at, ..)| *at);
        lines.extend(changes.into_iter().map(|(.., line)| line));
        lines.extend(summaries);
        lines.extend(self.omissions());
        lines
    }

    /// Each entity's latest change, then each one's change before that, until there is no room.
    fn chosen_changes(&self) -> Vec<(Timestamp, &'a str, String)> {
        let mut queue = Vec::new();
        for track in self.tracks.iter().filter(|track| !track.is_summed_up) {
            let step = if track.entity.guards_the_house() { 1 } else { GUARD_SHARE };
            let turns = (1..).map(|turn| turn * step);
            queue
                .extend(turns.zip(&track.latest_first).map(|(turn, change)| (turn, track, change)));
        }
        queue.sort_by_key(|(turn, _, change)| (*turn, std::cmp::Reverse(change.at)));
        let (mut chosen, mut bytes) = (Vec::new(), 0);
        for (_, track, change) in queue.into_iter().take(self.limit) {
            let line = self.change_line(track, change);
            bytes += line.len() + 1;
            if bytes > MAX_CHANGE_BYTES {
                break;
            }
            chosen.push((change.at, track.entity.id(), line));
        }
        chosen
    }

    /// `12-24 02:14:07 lock.front "Front Door" [Hall]: unlocked (was locked)`
    fn change_line(&self, track: &Track<'_>, change: &Change) -> String {
        let at = change.at.to_zoned(self.span.until.time_zone().clone());
        let (at, label) = (at.strftime("%m-%d %T"), self.label(track.entity));
        let was = change.was.as_deref().map(|was| format!("was {}", shown(was)));
        let was = was.as_deref().unwrap_or("first record");
        format!("{at} {label}: {}{} ({was})", shown(&change.state), track.unit())
    }

    /// A line for each entity that has changes which are not shown.
    fn summaries(&self, chosen: &[(Timestamp, &str, String)]) -> Vec<String> {
        let count_shown = |id| chosen.iter().filter(|(_, shown, _)| *shown == id).count();
        let tracks = self.tracks.iter().map(|track| (track, count_shown(track.entity.id())));
        let mut cut: Vec<_> = tracks.filter(|(track, shown)| *shown < track.count).collect();
        if cut.is_empty() {
            return Vec::new();
        }
        cut.sort_by_key(|(track, _)| (!track.entity.guards_the_house(), !track.is_summed_up));
        let heading =
            "Not shown in full. For more, set `entity_id`, `since` and `until`, or `limit`:";
        let (mut lines, mut bytes) = (vec![heading.to_owned()], 0);
        for (done, (track, count_shown)) in cut.iter().enumerate() {
            let line = self.summary_line(track, *count_shown);
            bytes += line.len() + 1;
            if bytes > MAX_SUMMARY_BYTES {
                lines.push(format!("... and {} more entities that changed.", cut.len() - done));
                break;
            }
            lines.push(line);
        }
        lines
    }

    fn summary_line(&self, track: &Track<'_>, count_shown: usize) -> String {
        let plural = if track.count == 1 { "" } else { "s" };
        let mut line = format!("{}: {} change{plural}", self.label(track.entity), track.count);
        if count_shown > 0 {
            let _ = write!(line, " (the last {count_shown} shown)");
        }
        if let Some((least, greatest)) = track.range.filter(|(least, greatest)| least < greatest) {
            let _ = write!(line, ", between {least} and {greatest}{}", track.unit());
        }
        if let Some(last) = track.latest_first.front() {
            let _ = write!(line, ", last to {}{}", shown(&last.state), track.unit());
        }
        line
    }

    /// Silence about these entities does not mean that they stayed as they were.
    fn omissions(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.unrecorded.is_empty() {
            let named = self.unrecorded.iter().take(MAX_UNRECORDED_NAMES);
            let mut names: Vec<_> = named.map(|entity| shown(entity.id())).collect();
            if let more @ 1.. = self.unrecorded.len() - names.len() {
                names.push(format!("and {more} more"));
            }
            lines.push(format!("Home Assistant has no record then of {}.", names.join(", ")));
        }
        if self.unread > 0 {
            lines.push(format!("{} more entities were not read. Add a filter.", self.unread));
        }
        lines
    }

    fn label(&self, entity: &Entity) -> String {
        let mut label = format!("{} \"{}\"", entity.id(), shown(entity.name()));
        if let Some(area) = self.house.places.area_of(entity.id()) {
            let _ = write!(label, " [{}]", shown(&area.name));
        }
        label
    }
}
