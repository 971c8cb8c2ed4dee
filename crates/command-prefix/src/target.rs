// SPDX-FileCopyrightText: The Housekey contributors
// SPDX-License-Identifier: Apache-2.0

//! What a runner starts: the `check` of `npm run check`, or the `tsc` of `npx tsc`.

use crate::Refusal;
use crate::invocation::Invocation;
use crate::programs::{Runner, Target, Value};

/// The places of a runner and of its target among the words of a command.
pub(crate) struct Named {
    pub(crate) runner: usize,
    /// The target, or the last of several.
    pub(crate) last: usize,
    /// Whether the target is a known program, which may have subcommands and dangers.
    pub(crate) is_program: bool,
    /// The `-m` before the target.
    pub(crate) module_option: Option<usize>,
}

/// The target, if the command is a runner and plainly names one that may have a rule.
pub(crate) fn find(invocation: &Invocation<'_>) -> Option<Named> {
    let (at, runner) = invocation.runner()?;
    let operands = operands(invocation, at, runner);
    if runner.target == Target::Scripts {
        let last = operands.last()?.index;
        return Some(Named { runner: at, last, is_program: false, module_option: None });
    }
    let last = operands.first().filter(|operand| operand.is_certain)?.index;
    let name = invocation.words.get(last)?.text.as_str();
    let is_listed = runner.names.iter().any(|listed| **listed == *name);
    let is_program = runner.target != Target::Script
        && !is_listed
        && invocation.inner(last).program.spec.is_some();
    let is_made_of = |signs: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || signs.contains(c))
    };
    let module_option = invocation.words.get(last - 1)?.is("-m").then_some(last - 1);
    let is_named = match runner.target {
        Target::Script | Target::Scripts => is_made_of("_-:./"),
        // With a dot or a slash, it would be a file.
        Target::ScriptOrProgram => is_made_of("_-:"),
        Target::Program => is_listed || is_program,
        Target::Module => (is_listed || is_program) && module_option.is_some(),
    };
    is_named.then_some(Named { runner: at, last, is_program, module_option })
}

/// The place of `eslint` in `pnpm eslint .`.
pub(crate) fn program_in_place_of_script(invocation: &Invocation<'_>) -> Option<usize> {
    find(invocation).filter(|named| named.is_program).map(|named| named.last)
}

/// Refuses `make test deploy` under the rule `make test`. A rule without a target allows any.
pub(crate) fn check_further(invocation: &Invocation<'_>, named: &[usize]) -> Result<(), Refusal> {
    let Some((at, runner)) = invocation.runner().filter(|(_, r)| r.target == Target::Scripts)
    else {
        return Ok(());
    };
    let places = operands(invocation, at, runner).into_iter().map(|operand| operand.index);
    let (in_rule, further): (Vec<_>, Vec<_>) =
        places.partition(|index| named.binary_search(index).is_ok());
    match further.first().and_then(|&index| invocation.words.get(index)) {
        Some(word) if !in_rule.is_empty() => {
            Err(invocation.refuse(word, "is a target that the rule does not name"))
        }
        _ => Ok(()),
    }
}

impl<'a> Invocation<'a> {
    /// The runner that reads the rest of the command, and the place of its word.
    pub(crate) fn runner(&self) -> Option<(usize, &'a Runner)> {
        self.chain.iter().rev().enumerate().find_map(|(distance, &(at, spec))| {
            // Fig lists the usual targets of some build tools as subcommands.
            let runner = spec.runner.as_ref()?;
            (distance == 0 || runner.target == Target::Scripts).then_some((at, runner))
        })
    }
}

struct Operand {
    index: usize,
    /// False after an unknown option, whose value it may be.
    is_certain: bool,
}

/// The words after the runner at `at` that are neither options nor their values.
fn operands(invocation: &Invocation<'_>, at: usize, runner: &Runner) -> Vec<Operand> {
    let mut operands = Vec::new();
    let mut is_certain = true;
    let mut words = invocation.words.iter().enumerate().skip(at + 1).peekable();
    while let Some((index, word)) = words.next() {
        if !word.text.starts_with('-') {
            operands.push(Operand { index, is_certain });
            continue;
        }
        let name = word.text.split('=').next().unwrap_or_default();
        let mut options = runner.options.iter();
        let option = options.find(|option| option.names.iter().any(|known| **known == *name));
        match option.map(|option| option.value) {
            None => is_certain &= word.is("--"),
            // This runner hands the rest to its target.
            Some(_) if word.is("--") => break,
            Some(_) if name != word.text => {}
            Some(Value::Required) => _ = words.next_if(|(_, value)| value.glob.is_none()),
            Some(Value::Optional) => {
                words.next_if(|(_, value)| value.text.parse::<u32>().is_ok());
            }
            Some(Value::None) => {}
        }
    }
    operands
}
