// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! A file of roles alone, as a tunnel announces them.

use authority::{DeclaredRoles, Problem, check_announced_roles};

use crate::config::load;
use crate::grammar::Shape;
use crate::locate::locate;
use crate::{Limits, ParseError, read};

/// Reads and checks a file that holds a tunnel's `roles`. An empty one holds none.
pub fn parse_roles(file: &[u8], limits: Limits) -> Result<DeclaredRoles, ParseError> {
    let (source, root) = load(file, limits)?;
    let Some(root) = root.filter(|root| !root.is_null()) else { return Ok(DeclaredRoles::new()) };
    let content = read::read_as(&root, Shape::Named(&Shape::Role))
        .map_err(|findings| ParseError::new(findings, &source))?;
    let (roles, problems) = match serde_json::from_value(content) {
        Ok(roles) => {
            let problems = check_announced_roles(&roles);
            (roles, problems)
        }
        Err(error) => (DeclaredRoles::new(), vec![Problem::error(error.to_string())]),
    };
    if problems.is_empty() {
        return Ok(roles);
    }
    Err(ParseError::new(problems.iter().map(|problem| locate(problem, &root)), &source))
}
