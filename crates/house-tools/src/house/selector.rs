// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Lists of entities: globs, `area:NAME` and `floor:NAME`, each of which `!` turns into an exclusion.

use authority::{DeclaredRole, DeclaredRoles, Family, Problem};
use wildmatch::WildMatch;

use super::places::{Place, Places};

/// What one entry stands for, without its `!`.
#[derive(Clone, Copy, Debug)]
pub(super) enum Entry<'a> {
    Glob(&'a str),
    Area(&'a str),
    Floor(&'a str),
}

/// A list whose areas and floors have been looked up.
pub(super) struct Selector<'a> {
    places: &'a Places,
    included: Vec<Test<'a>>,
    excluded: Vec<Test<'a>>,
}

enum Test<'a> {
    Id(&'a str),
    Glob(WildMatch),
    Areas(Vec<&'a Place>),
    Floors(Vec<&'a Place>),
    /// The house has no such place, or has not told where its entities are.
    Unknown,
}

impl<'a> Entry<'a> {
    /// Also returns whether it is an exclusion.
    pub(super) fn read(written: &'a str) -> (Self, bool) {
        let text = written.strip_prefix('!').unwrap_or(written);
        let entry = match text.split_once(':') {
            Some(("area", name)) => Self::Area(name),
            Some(("floor", name)) => Self::Floor(name),
            _ => Self::Glob(text),
        };
        (entry, written.starts_with('!'))
    }

    fn is_valid(self) -> bool {
        let is_allowed =
            |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_.*?".contains(c);
        match self {
            Self::Area(name) | Self::Floor(name) => !name.trim().is_empty(),
            Self::Glob(glob) => {
                glob.contains(['.', '*'])
                    && glob.matches('.').count() <= 1
                    && glob.chars().all(is_allowed)
            }
        }
    }
}

impl<'a> Selector<'a> {
    pub(super) fn new(list: &'a [impl AsRef<str>], places: &'a Places) -> Self {
        let mut selector = Self { places, included: Vec::new(), excluded: Vec::new() };
        for written in list {
            let (entry, excludes) = Entry::read(written.as_ref());
            let tests = if excludes { &mut selector.excluded } else { &mut selector.included };
            tests.push(Test::new(entry, places));
        }
        selector
    }

    /// Whether the list has an entity, or `None` if that depends on a place that is not known.
    ///
    /// An exclusion wins wherever it stands. A list of exclusions alone starts from every entity.
    pub(super) fn selects(&self, id: &str) -> Option<bool> {
        let starts_from_all = self.included.is_empty() && !self.excluded.is_empty();
        let is_included = if starts_from_all { Some(true) } else { self.any(&self.included, id) };
        match (is_included, self.any(&self.excluded, id)) {
            (Some(false), _) | (_, Some(true)) => Some(false),
            (Some(true), Some(false)) => Some(true),
            _ => None,
        }
    }

    fn any(&self, tests: &[Test<'_>], id: &str) -> Option<bool> {
        let is_among =
            |place: Option<&Place>, all: &[&Place]| place.is_some_and(|it| all.contains(&it));
        let passes = |test: &Test<'_>| match test {
            Test::Id(only) => *only == id,
            Test::Glob(glob) => glob.matches(id),
            Test::Areas(areas) => is_among(self.places.area_of(id), areas),
            Test::Floors(floors) => is_among(self.places.floor_of(id), floors),
            Test::Unknown => false,
        };
        if tests.iter().any(passes) {
            return Some(true);
        }
        (!tests.iter().any(|test| matches!(test, Test::Unknown))).then_some(false)
    }
}

impl<'a> Test<'a> {
    /// `*` is any run and `?` any one character. Unlike in a tool pattern, the dot of `light.*` is a dot.
    fn new(entry: Entry<'a>, places: &'a Places) -> Self {
        let known = |found: Vec<_>| Some(found).filter(|it| !it.is_empty() && places.is_loaded());
        match entry {
            Entry::Glob(glob) if glob.contains(['*', '?']) => Self::Glob(WildMatch::new(glob)),
            Entry::Glob(id) => Self::Id(id),
            Entry::Area(name) => known(places.find_areas(name)).map_or(Self::Unknown, Self::Areas),
            Entry::Floor(name) => {
                known(places.find_floors(name)).map_or(Self::Unknown, Self::Floors)
            }
        }
    }
}

/// Whether a list of entities names an area or a floor.
pub fn picks_by_place(list: &[String]) -> bool {
    list.iter().any(|written| !matches!(Entry::read(written).0, Entry::Glob(_)))
}

/// The entries that cannot be read. Paths are indexes.
fn check_entries(list: &[String]) -> Vec<Problem> {
    let invalid = list.iter().enumerate().filter(|(_, written)| !Entry::read(written).0.is_valid());
    let problem = |(index, written)| {
        Problem::error(format!("`{written}` can match no entity id")).at([index]).help(
            "ids are in lower case, like `lock.front_door`; `light.*` is every light, \
             `area:NAME` and `floor:NAME` all that is there, and `!` before any of them excludes",
        )
    };
    invalid.map(problem).collect()
}

/// Checks a list of the service's own, which has nothing to start from.
pub(super) fn check_list(list: &[String]) -> Vec<Problem> {
    let mut problems = check_entries(list);
    if !list.is_empty() && list.iter().all(|written| Entry::read(written).1) {
        let problem = Problem::error("the list only excludes");
        problems.push(problem.help("add `\"*\"` to start from the whole house"));
    }
    problems
}

/// What is wrong with the roles of a house, whatever is in it. Paths start at the role's name.
pub fn check_house_roles(roles: &DeclaredRoles) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (name, role) in roles {
        let mut of_entities = check_entries(role.entities().unwrap_or_default());
        if role.entities().is_some_and(<[_]>::is_empty) {
            of_entities.push(Problem::warning("no entity is listed, so the role covers nothing"));
        }
        problems.extend(of_entities.into_iter().map(|it| it.under([name, "entities"])));

        let tools = (!matches!(role, DeclaredRole::Tools(_))).then_some("tools");
        for (key, patterns) in
            [(tools, role.patterns(Family::Tools)), (Some("except"), role.except())]
        {
            for (index, pattern) in patterns.iter().enumerate().filter(|(_, it)| is_entry(it)) {
                let not = if key == Some("except") { "!" } else { "" };
                let problem =
                    Problem::warning(format!("`{pattern}` names entities, and matches no tool"))
                        .help(format!("write `{{tools: [..], entities: [\"{not}{pattern}\"]}}`"));
                problems.push(problem.at([name]).at(key).at([index]));
            }
        }
    }
    problems
}

/// No tool has a dot or a colon in its name, but in a tool pattern `.*` is a wildcard.
fn is_entry(pattern: &str) -> bool {
    match Entry::read(pattern) {
        (entry @ Entry::Glob(glob), false) => {
            entry.is_valid() && !glob.contains('?') && glob.replace(".*", "").contains('.')
        }
        (_, excludes) => !excludes,
    }
}
