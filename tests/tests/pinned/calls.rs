//! The calls that a version 1 plan makes of its backend, which a stored checkpoint counts.
//!
//! A line of `calls.txt` is one call, such as `c7 = rotate(c3, 4) : 2 at level 5`: a batch of two ciphertexts is
//! rotated by four slots. Ciphertexts (`c`) and plaintexts (`p`) are numbered as they are made. Every real argument is
//! left out as `_`, so the text is the same on every machine. Each call but `encode` is one instruction, under the name
//! that version 0.1.0 had for it.
//!
//! TFHE arranges its lookups by the number of threads, so only their count for one thread is recorded.

use commons::rlwe::Scalar;
use ir::{
    DomainId, Instruction, InstructionList, Operand, PlaintextId, RlweInstruction as Rlwe, ValueId,
};
use pozzolan::prelude::*;
use std::collections::HashMap;
use std::iter::zip;

/// Returns the lines of a `calls.txt`, with what each plaintext is in place of its name.
pub(crate) fn stored(text: &str) -> Vec<String> {
    let mut plaintexts = HashMap::new();
    let mut lines = Vec::new();
    for line in text.lines() {
        match line.split_once(" = ") {
            Some((name, call)) if call.starts_with("encode") => _ = plaintexts.insert(name, call),
            _ => {
                let pieces = line.split_inclusive([' ', ',', ')']).map(|piece| {
                    let word = piece.trim_end_matches([' ', ',', ')']);
                    plaintexts.get(word).map_or(piece.into(), |call| piece.replace(word, call))
                });
                lines.push(pieces.collect());
            }
        }
    }
    lines
}

/// Returns a summary of a plan, and then its calls on each of its RLWE parameter sets.
pub(crate) fn of(plan: &Plan) -> Vec<String> {
    let told = plan.explain();
    let mut lines = vec![
        format!("scheme: {}", told.scheme),
        format!("rows in a ciphertext: {}", told.rows_per_ciphertext),
        format!("keys: {}", told.key_count),
        format!("bootstraps: {}", told.bootstraps),
    ];
    for (domain, parameters) in told.rlwe_parameters.iter().enumerate() {
        lines.extend([String::new(), format!("parameters {}", parameters.fingerprint())]);
        let mut printer =
            Printer { list: plan.list(), names: HashMap::new(), owners: HashMap::new() };
        let indices = 0..plan.list().instructions().len();
        lines.extend(indices.filter_map(|index| printer.line(index, DomainId::new(domain))));
    }
    lines
}

struct Printer<'a> {
    list: &'a InstructionList,
    names: HashMap<ValueId, String>,
    /// The first value that has the very ciphertexts of each value.
    owners: HashMap<ValueId, ValueId>,
}

impl Printer<'_> {
    /// Returns the line of an instruction, if that is in the domain.
    fn line(&mut self, index: usize, domain: DomainId) -> Option<String> {
        let instruction = &self.list.instructions()[index];
        let first = self.list.results(index).next().or(instruction.first_operand())?;
        if self.list.domain_of(first) != domain {
            return None;
        }
        let call = match instruction {
            Instruction::Input(_) => "upload()".into(),
            Instruction::Output(_, value) => {
                return Some(format!("download({})", self.name(value)));
            }
            Instruction::Rlwe(instruction) => self.call(instruction),
            Instruction::Integer(_) => unreachable!("it has no domain"),
        };
        let mut results = Vec::new();
        for result in self.list.results(index) {
            // A call that returned its own operand gave that operand its new name.
            let owner = match instruction {
                Instruction::Rlwe(Rlwe::ModSwitch(input, level))
                    if self.list.state(*input).level == *level =>
                {
                    self.owners[input]
                }
                _ => result,
            };
            let name = format!("c{}", self.owners.len());
            self.owners.insert(result, owner);
            self.names.insert(owner, name.clone());
            results.push(name);
        }
        let state = self.list.state(first);
        Some(format!("{} = {call} : {} at level {}", results.join(", "), state.count, state.level))
    }

    fn name(&self, value: &ValueId) -> &str {
        &self.names[&self.owners[value]]
    }

    fn plaintext(&self, id: PlaintextId) -> String {
        let plaintext = self.list.plaintext(id);
        let periodic = if plaintext.encoding.periodic { ", periodic" } else { "" };
        let level = self.list.plaintext_shape(id).level;
        format!("encode({}{periodic}) at level {level}", plaintext.values.slot_count())
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Value(value) => self.name(&value).into(),
            Operand::Plaintext(id) => self.plaintext(id),
            Operand::Scalar(Scalar::Real(_)) => "_".into(),
            Operand::Scalar(Scalar::Integer(integer)) => integer.to_string(),
        }
    }

    fn call(&self, instruction: &Rlwe) -> String {
        let unary = |call: &str, input: &ValueId| format!("{call}({})", self.name(input));
        let binary = |call: &str, input: &ValueId, argument: String| {
            format!("{call}({}, {argument})", self.name(input))
        };
        let term = |input: &ValueId, factor: Operand| {
            format!("{} * {}", self.name(input), self.operand(factor))
        };
        match instruction {
            Rlwe::Add(left, right) => binary("add", left, self.operand(*right)),
            Rlwe::Subtract(left, right) => binary("subtract", left, self.operand(*right)),
            Rlwe::Negate(input) => unary("negate", input),
            Rlwe::Multiply(left, right @ Operand::Value(_)) => {
                binary("tensor", left, self.operand(*right))
            }
            Rlwe::Multiply(left, right) => binary("multiply", left, self.operand(*right)),
            Rlwe::MultiplyRelinearize(left, right) => {
                binary("multiply", left, self.name(right).into())
            }
            Rlwe::MultiplyByI(input) => unary("times_i", input),
            Rlwe::DotPlain(terms) => {
                let terms = terms.iter().map(|(input, id)| term(input, (*id).into()));
                format!("sum_products({})", Vec::from_iter(terms).join(", "))
            }
            Rlwe::Dot(_) | Rlwe::SumBlocks(..) => unreachable!("no pinned program has a table"),
            Rlwe::DotScalar(inputs, scalars) => {
                let factors = scalars.iter(&self.list.state(inputs[0]).context);
                let terms = zip(inputs, factors).map(|(input, factor)| term(input, factor.into()));
                let call = if scalars.are_integers { "sum_wholes" } else { "sum_multiples" };
                format!("{call}({})", Vec::from_iter(terms).join(", "))
            }
            Rlwe::Relinearize(input) => unary("relinearize", input),
            Rlwe::RelinearizeRescale(input) => unary("finish", input),
            Rlwe::Rotate(input, steps) => binary("rotate", input, steps.to_string()),
            Rlwe::RotateHoisted(input, steps) => binary("rotate_many", input, format!("{steps:?}")),
            Rlwe::Conjugate(input) => unary("conjugate", input),
            Rlwe::SwapRows(input) => unary("swap_rows", input),
            Rlwe::Rescale(input) => unary("rescale", input),
            Rlwe::ModSwitch(input, level) => binary("lower", input, level.to_string()),
            Rlwe::DropLevels(input, level) => binary("drop_levels", input, level.to_string()),
            Rlwe::ModRaise(input) => unary("raise", input),
            Rlwe::Gather(input, items) => binary("select", input, format!("{items:?}")),
            Rlwe::Concatenate(inputs) => {
                let names = Vec::from_iter(inputs.iter().map(|input| self.name(input)));
                format!("concatenate({})", names.join(", "))
            }
            Rlwe::AssumeRange(input, _) => binary("assume", input, "_".into()),
            Rlwe::AssumeError(input, _) => binary("assume_error", input, "_".into()),
            Rlwe::SetScale(input, _) => binary("reinterpret", input, "_".into()),
        }
    }
}
