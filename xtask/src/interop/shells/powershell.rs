// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! Reads lines from PowerShell's syntax tree.

use anyhow::Result;
use serde::Deserialize;

use super::Reading;
use crate::process::CommandExt;
use crate::repo;
use crate::tools::Program;

pub(super) const PROGRAM: Program =
    Program { name: "pwsh", at_least: &[7, 3], conda: "powershell=7" };

/// Prints the tree of each line of the file `$env:LINES_FILE`. The lines are data to it.
const DUMP: &str = r"
using namespace System.Management.Automation.Language
$ErrorActionPreference = 'Stop'
function Get-Text([Ast] $node) {
    if ($node -is [StringConstantExpressionAst]) { return $node.Value }
    if ($node -is [ArrayLiteralAst]) { return $node.Elements.ForEach({ Get-Text $_ }) -join ',' }
    if ($node -is [CommandParameterAst] -and $node.Argument) {
        return '-' + $node.ParameterName + ':' + (Get-Text $node.Argument)
    }
    $node.Extent.Text
}
foreach ($line in [IO.File]::ReadAllText($env:LINES_FILE).Split([char] 0)) {
    [ParseError[]] $errors = $null
    [Ast[]] $nodes = [Parser]::ParseInput($line, [ref] $null, [ref] $errors).FindAll({ $true }, $true)
    $tree = @{ kinds = @($errors.ForEach('ErrorId')); commands = @() }
    foreach ($node in $nodes) {
        $isDiscard = $node.Parent -is [FileRedirectionAst] -and $node.Extent.Text -eq '$null'
        if ($node.Parent -is [FileRedirectionAst] -and -not $isDiscard) { $tree.kinds += 'File' }
        if ($node.Background) { $tree.kinds += 'Background' }
        if (-not $isDiscard) { $tree.kinds += $node.GetType().Name }
        if ($node -is [CommandAst]) { $tree.commands += , @($node.CommandElements.ForEach({ Get-Text $_ })) }
    }
    ConvertTo-Json $tree -Compress -Depth 3 -EscapeHandling EscapeNonAscii
}";

/// The nodes that a line of literal commands is made of.
const LITERAL: [&str; 11] = [
    "ScriptBlockAst",
    "NamedBlockAst",
    "PipelineChainAst",
    "PipelineAst",
    "CommandAst",
    "CommandParameterAst",
    "StringConstantExpressionAst",
    "ConstantExpressionAst",
    "ArrayLiteralAst",
    "MergingRedirectionAst",
    "FileRedirectionAst",
];

#[derive(Deserialize)]
struct Tree {
    kinds: Vec<String>,
    commands: Vec<Vec<String>>,
}

pub(super) fn read(lines: &[&str]) -> Result<Vec<Reading>> {
    let file = repo::scratch("powershell")?.join("lines");
    repo::write(&file, lines.join("\0"))?;
    let printed = PROGRAM
        .command()?
        .args(["-NoProfile", "-NonInteractive", "-Command", DUMP])
        .env("LINES_FILE", file)
        .env("POWERSHELL_TELEMETRY_OPTOUT", "1")
        .env("POWERSHELL_UPDATECHECK", "Off")
        .read()?;
    let reading = |json: &str| {
        let Tree { kinds, commands } = serde_json::from_str(json)?;
        let other = kinds.into_iter().find(|kind| !LITERAL.contains(&kind.as_str()));
        Ok(other.map_or(Ok(commands), Err))
    };
    printed.lines().map(reading).collect()
}
