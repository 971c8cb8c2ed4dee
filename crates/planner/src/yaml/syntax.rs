// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! The parser's errors, in words that name what the writer did.

use serde_saphyr::granit_parser::{ErrorKind, ScanError};

use crate::diagnostic::Finding;
use crate::source::{Source, Span};

pub(super) fn explain(error: &ScanError, source: &Source) -> Finding {
    let marker = error.marker();
    let offset = marker.byte_offset().unwrap_or_else(|| {
        source.text().char_indices().nth(marker.index()).map_or(source.text().len(), |(at, _)| at)
    });
    let place = source.line(offset);
    let line = [place.before, place.after].concat();
    let indent = line.strip_suffix(line.trim_start()).unwrap_or_default();

    // A key that is not seen as one runs into the next line, and the parser stops there.
    let up_to_here = source.text().get(..offset + place.after.len()).unwrap_or_default();
    let in_last_two = |test: fn(&str) -> bool| up_to_here.lines().rev().take(2).any(test);

    let finding = match error.kind() {
        _ if indent.contains('\t') => Finding::new("a line is indented with a tab")
            .help("YAML is indented with spaces only: replace each tab with two spaces"),
        _ if indent.contains(|c| c != ' ') => {
            Finding::new("a line is indented with a non-breaking or other special space")
                .help("text copied from a web page often is: retype the indentation")
        }
        _ if in_last_two(|line| line.contains(":\u{a0}")) => {
            Finding::new("a colon is followed by a non-breaking space")
                .help("text copied from a web page often has them: retype the space")
        }
        _ if in_last_two(|line| line.trim_start().starts_with("//")) => {
            Finding::new("`//` does not start a comment in YAML").help("write `#`")
        }
        _ if line.starts_with("```") => {
            Finding::new("the file holds a Markdown code fence").help("remove the fence's lines")
        }
        _ if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| line.starts_with(mark)) => {
            Finding::new("the file holds a merge conflict").help("resolve it first")
        }
        ErrorKind::UnknownAnchor | ErrorKind::MissingAnchorOrAliasName => {
            Finding::new("`*` starts an alias, and no anchor above has this name")
                .help("put a pattern that starts with `*` in quotes: \"*\"")
        }
        ErrorKind::RecursionLimitExceeded => Finding::new("the file is nested too deeply"),
        kind => Finding::new(format!("invalid YAML: {kind}")).help(advice(kind, &line)),
    };
    finding.hiding(Span::at(offset))
}

fn advice(kind: &ErrorKind, line: &str) -> &'static str {
    match kind {
        ErrorKind::UnknownQuotedScalarEscape | ErrorKind::InvalidQuotedScalarHexEscape => {
            "`\\` starts an escape inside double quotes: use single quotes for paths and patterns"
        }
        ErrorKind::UnexpectedCharacter { .. } => "put text that starts with it in quotes",
        ErrorKind::UnclosedQuotedScalar | ErrorKind::InvalidQuotedScalarIndent => {
            "look for a missing closing quote, here or on a line above"
        }
        ErrorKind::ExpectedFlowMappingSeparator | ErrorKind::ExpectedFlowSequenceSeparator
            if line.contains("${") =>
        {
            "inside `{...}` or `[...]`, put `${env:NAME}` in quotes"
        }
        ErrorKind::ExpectedFlowMappingSeparator
        | ErrorKind::ExpectedFlowSequenceSeparator
        | ErrorKind::UnclosedFlowCollection { .. }
        | ErrorKind::MismatchedFlowCollectionEnd { .. } => {
            "close every bracket, and put text that holds `,`, `[`, `]`, `{` or `}` in quotes"
        }
        ErrorKind::SimpleKeyExpected => "a key ends with a colon and a space",
        _ => "check the indentation here and above, and put text that holds `: ` in quotes",
    }
}
