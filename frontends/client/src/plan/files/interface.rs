//! An interface in a file: its parameter sets, then a record of the rest.

use crate::plan::answers::Answer;
use crate::plan::coefficients::{CoefficientLayout, MapShape};
use crate::plan::declaration::Form;
use crate::plan::files::codes::{read_answer, write_answer};
use crate::plan::files::fields;
use crate::plan::files::parts::{halves, key_bytes, read_part, write_head};
use crate::plan::flooding::{
    Flooding, MOST_HALVINGS, MOST_REPLIES, MOST_STATISTICAL_BITS, ReplyBudget,
};
use crate::plan::interface::{Interface, OutputPolicy, Parameters, Port};
use crate::plan::layout::SlotLayout;
use crate::plan::limits::{MAX_ELEMENTS, MAX_NODES};
use crate::plan::number::{ElementType, gcd};
use crate::plan::table::TableShape;
use crate::rlwe::key_levels::KeyLevels;
use crate::scheme::Scheme;
use backend_default::prelude::RlweParameters;
use commons::file::{
    Cursor, Decode, Encode, FileError, Fingerprints, Outcome, Reader, Record, Stored, Writer,
};
use commons::fingerprint::derive;
use commons::parameters::{read_parameters, write_parameters};
use commons::rlwe::Context;
use specification::prelude::{Fingerprint, RlweKeyUse};
use std::collections::BTreeSet;
use std::iter::zip;
use std::sync::Arc;

impl Interface {
    /// Makes an interface, and gives it the [`fingerprint`] of its record.
    pub fn new(
        parameters: Parameters,
        slot_layout: SlotLayout,
        policy: OutputPolicy,
        [inputs, outputs]: [Vec<Port>; 2],
        other_inputs: Vec<String>,
    ) -> Self {
        let mut interface = Self {
            parameters,
            slot_layout,
            coefficients: None,
            policy,
            inputs,
            outputs,
            other_inputs,
            answers: Vec::new(),
            tail: None,
            fingerprint: Fingerprint::default(),
        };
        interface.fingerprint = fingerprint(&interface);
        interface
    }

    /// Returns the interface with its input and its output packed in coefficients.
    #[must_use]
    pub fn in_coefficients(mut self, layout: CoefficientLayout) -> Self {
        self.coefficients = Some(layout);
        self.fingerprint = fingerprint(&self);
        self
    }

    /// Returns the interface with what follows its outputs: a tail on TFHE, and the answers of the key's owner.
    #[must_use]
    pub fn followed_by(mut self, tail: Option<Arc<Self>>, answers: Vec<Answer>) -> Self {
        self.tail = tail;
        self.answers = answers;
        self.fingerprint = fingerprint(&self);
        self
    }
}

fn record(interface: &Interface) -> Record {
    let mut record = Record::default();
    record.sizes([interface.slot_layout.rows, interface.slot_layout.lanes]);
    let OutputPolicy { error, is_discreet, flooding, .. } = interface.policy;
    let flags = u64::from(is_discreet)
        | u64::from(flooding.is_some()) << 1
        | u64::from(interface.coefficients.is_some()) << 2
        | u64::from(!interface.answers.is_empty()) << 3;
    record.0.extend([error.to_bits(), flags]);
    if let Some(flooding) = flooding {
        record_flooding(&mut record, flooding);
        record.sizes([interface.other_inputs.len()]);
        interface.other_inputs.iter().for_each(|name| record.text(name));
    }
    if let Parameters::Rlwe(parts) = &interface.parameters {
        parts.iter().for_each(|(_, keys)| record_keys(&mut record, keys));
    }
    for ports in [&interface.inputs, &interface.outputs] {
        record.sizes([ports.len()]);
        for port in ports {
            fields::write_declaration(&mut record, &port.declared);
            record.sizes([port.by_rows.into()]);
            record.size_list(&[&port.levels[..], &port.shifts].concat());
        }
    }
    if let Some(layout) = &interface.coefficients {
        layout.record(&mut record);
    }
    if !interface.answers.is_empty() {
        record.sizes([interface.answers.len()]);
        interface.answers.iter().for_each(|answer| write_answer(&mut record, answer));
    }
    record
}

fn record_flooding(record: &mut Record, flooding: Flooding) {
    record.0.extend([flooding.hides_program.into(), flooding.replies, flooding.is_proved.into()]);
    record.0.extend([flooding.statistical_bits, flooding.halvings].map(u64::from));
}

fn parse_flooding(words: &mut Cursor) -> Outcome<Flooding> {
    let flooding = Flooding {
        hides_program: words.flag()?,
        replies: words.size(MOST_REPLIES as usize)? as u64,
        is_proved: words.flag()?,
        statistical_bits: words.size(MOST_STATISTICAL_BITS as usize)? as u32,
        halvings: words.size(MOST_HALVINGS as usize)? as u32,
    };
    let is_plain = flooding.statistical_bits == 0 && flooding.halvings == 0;
    let is_sound =
        if flooding.is_proved { flooding.replies > 0 || flooding.hides_program } else { is_plain };
    Reader::require(is_sound, "its budget is not one that a planner gives")?;
    Ok(flooding)
}

/// Adds the use and the level of each key of a plan to a record.
pub fn record_keys(record: &mut Record, keys: &KeyLevels) {
    record.sizes([keys.len()]);
    record.sizes(keys.iter().flat_map(|(purpose, &level)| match *purpose {
        RlweKeyUse::Relinearize => [1, 0, level],
        RlweKeyUse::RotateLeft(steps) => [2, steps, level],
        RlweKeyUse::Conjugate => [3, 0, level],
        RlweKeyUse::RaiseModulus => [5, 0, level],
        other => unreachable!("no plan has a key to {other}"),
    }));
}

/// Returns the hash of an interface's parameter sets and record. It does not read the field `fingerprint`.
pub fn fingerprint(interface: &Interface) -> Fingerprint {
    let sets = interface.parameters.fingerprints().into_iter().flat_map(halves);
    let tail = interface.tail.iter().flat_map(|tail| halves(tail.fingerprint));
    let words = Vec::from_iter(sets.chain(record(interface).0).chain(tail));
    derive("pozzolan plan", Fingerprint::default(), &words)
}

/// Returns the fingerprints of a parameter set's part, which is under no key.
fn keyless(parameters: Fingerprint) -> Fingerprints {
    Fingerprints { parameters, key: Fingerprint::default() }
}

/// Writes an interface.
pub fn write(interface: &Interface, output: &mut Writer) -> Outcome {
    output.sizes([interface.parameters.sets().count()])?;
    if let Parameters::Tfhe(parameters) = interface.parameters {
        write_head(output, keyless(parameters.into()))?;
        write_parameters(parameters, output)?;
    }
    for set in interface.parameters.sets() {
        write_head(output, keyless(set.fingerprint()))?;
        set.encode(output)?;
    }
    record(interface).write(output)?;
    interface.tail.iter().try_for_each(|tail| write(tail, output))
}

/// Reads the interface of a plan that is not placed.
pub fn read(input: &mut Reader) -> Outcome<Interface> {
    read_as(input, false)
}

/// Reads an interface that may be part of a placed program, which only the kind of its file tells.
pub fn read_as(input: &mut Reader, is_placed: bool) -> Outcome<Interface> {
    let mut interface = read_part_of_plan(input, is_placed)?;
    if interface.outputs.iter().any(Port::is_switched) {
        let tail = read_part_of_plan(input, false)?;
        let is_last = tail.answers.is_empty() && tail.parameters.scheme() == Scheme::Tfhe;
        let answers = std::mem::take(&mut interface.answers);
        interface = interface.followed_by(Some(tail.into()), answers);
        Reader::require(is_last && interface.conversions().is_some(), "its tail does not fit it")?;
    }
    let replies = BTreeSet::from_iter(interface.all_replies().map(|port| &*port.declared.name));
    let mut read = interface.answers.iter().flat_map(Answer::outputs);
    Reader::require(read.all(|name| replies.contains(name)), "an answer reads no output")?;
    drop(read);
    // The key's owner makes every element of the answers, so a small reply may not stand for many.
    let sent: usize = interface.all_replies().map(|port| port.declared.len()).sum();
    let pieces = interface.answers.iter().flat_map(|answer| &answer.pieces);
    let made: usize = pieces.map(|piece| piece.len).sum();
    Reader::require(made <= 64 * sent + (1 << 16), "its answers are longer than its outputs")?;
    Ok(interface)
}

/// Reads an interface without its tail.
fn read_part_of_plan(input: &mut Reader, is_placed: bool) -> Outcome<Interface> {
    let parameters = match input.sizes()? {
        [0] => Parameters::Tfhe(read_part(input, read_parameters, |&tfhe| keyless(tfhe.into()))?),
        [count @ 1..=2] => {
            let mut parts = Vec::new();
            for _ in 0..count {
                let set = read_part(input, RlweParameters::decode, Stored::fingerprints)?;
                parts.push((set, KeyLevels::new()));
            }
            Parameters::Rlwe(parts)
        }
        [count] => return Err(FileError::invalid(format!("no plan has {count} parameter sets"))),
    };
    if let [first, second] = Vec::from_iter(parameters.sets().map(Context::of))[..] {
        let shape = |set: &Context| {
            (set.is_approximate(), set.is_scale_invariant(), set.ring.size(), set.slot_count())
        };
        let fit = shape(first) == shape(second)
            && !first.is_approximate()
            && gcd(first.unit() as usize, second.unit() as usize) == 1;
        Reader::require(fit, "its two parameter sets do not fit together")?;
    }
    let interface = Record::read(input, |words| parse(words, parameters, is_placed), record)?;
    key_bytes(&interface.parameters).map_err(FileError::invalid)?;
    Ok(interface)
}

fn parse(words: &mut Cursor, mut parameters: Parameters, is_placed: bool) -> Outcome<Interface> {
    let rows = words.size(MAX_ELEMENTS)?;
    let lanes = words.size(MAX_ELEMENTS)?;
    let slot_layout = parameters.slot_layout(rows, lanes);
    let error = words.real()?;
    let flags = words.size(if is_placed { 1 } else { 15 })?;
    let mut policy = OutputPolicy { error, is_discreet: flags & 1 != 0, is_placed, flooding: None };
    let mut other_inputs = Vec::new();
    if flags & 2 != 0 {
        policy.flooding = Some(parse_flooding(words)?);
        other_inputs = words.several(MAX_NODES, Cursor::text)?;
    }
    let can_sanitize = policy.is_discreet && parameters.scheme() != Scheme::Tfhe;
    Reader::require(can_sanitize || !is_placed, "its outputs cannot be sanitized")?;
    let can_pack = rows > 0 && lanes.is_power_of_two() && lanes <= slot_layout.row;
    let is_usable = can_pack && error > 0.0 && error.is_finite();
    Reader::require(is_usable, "its packing or its error is out of range")?;
    if let Parameters::Rlwe(parts) = &mut parameters {
        for (set, keys) in parts {
            *keys = parse_keys(words, Context::of(set))?;
        }
    }

    let positions = slot_layout.positions();
    let ports = PortParser { parameters: &parameters, rows, positions, is_placed };
    let inputs = words.several(MAX_NODES, |words| ports.parse(words, 0))?;
    let outputs =
        words.several(MAX_NODES, |words| ports.parse(words, parameters.sets().count()))?;
    let has_both = !inputs.is_empty() && !outputs.is_empty();
    Reader::require(is_placed || has_both, "it has no input or no output")?;
    for port in &inputs {
        let count = port.ciphertext_count(slot_layout);
        for context in parameters.sets().map(Context::of) {
            let limbs = context.limb_count(context.top_level());
            context.check_rows(&[count, 2, limbs]).map_err(FileError::invalid)?;
        }
    }

    let mut interface =
        Interface::new(parameters, slot_layout, policy, [inputs, outputs], other_inputs);
    if flags & 4 != 0 {
        let layout = parse_coefficients(words, &interface)?;
        interface = interface.in_coefficients(layout);
    }
    if flags & 8 != 0 {
        interface = interface.followed_by(None, words.several(MAX_NODES, read_answer)?);
    }
    check_table(&interface)?;
    if let ReplyBudget::Estimated(replies) = interface.reply_budget()
        && let Some(set) = interface.parameters.sets().next()
    {
        let estimate =
            Flooding::estimated_replies(Context::of(set).ring.size(), interface.real_count());
        Reader::require(replies <= estimate, "its budget is too large for its key")?;
    }
    Ok(interface)
}

/// Refuses columns that are not of one table, and totals that travel in a way that their plan does not have.
fn check_table(interface: &Interface) -> Outcome {
    let table = interface.table();
    let is_exact = matches!(interface.parameters.scheme(), Scheme::Bgv | Scheme::Bfv);
    let is_of_table = |port: &Port| match table {
        Some(table) if port.declared.is_column() => {
            let has_rows = port.by_rows && table.block_rows == interface.slot_layout.rows;
            has_rows && TableShape::of(&port.declared) == Some(table)
        }
        _ => table.is_none() || !port.by_rows,
    };
    let can_travel = |port: &Port| match interface.is_summed(port) {
        true => is_exact && !port.is_switched(),
        false => port.declared.form != Form::Shares,
    };
    let is_in_slots =
        interface.coefficients.is_none() && interface.parameters.scheme() != Scheme::Tfhe;
    let fits = interface.inputs.iter().all(is_of_table) && interface.outputs.iter().all(can_travel);
    Reader::require(fits && (is_in_slots || table.is_none()), "its table does not fit it")
}

/// Reads the layout of an interface that is packed in coefficients.
fn parse_coefficients(words: &mut Cursor, interface: &Interface) -> Outcome<CoefficientLayout> {
    let Interface { parameters, slot_layout, inputs, outputs, .. } = interface;
    let rows = slot_layout.rows;
    let has_rows_of_reals =
        |port: &Port| port.declared.kind == ElementType::Real && port.frame(rows).0 == rows;
    if let Parameters::Rlwe(sets) = parameters
        && let ([(set, keys)], [input], [output]) = (&sets[..], &inputs[..], &outputs[..])
        && keys.is_empty()
        && input.shifts.is_empty()
        && [input, output].into_iter().all(has_rows_of_reals)
    {
        let shape = MapShape { rows, inputs: input.frame(rows).1, outputs: output.frame(rows).1 };
        return CoefficientLayout::parse(words, Context::of(set), shape);
    }
    Err(FileError::invalid("its inputs and outputs cannot be packed in coefficients"))
}

/// What the inputs and the outputs of an interface must fit.
struct PortParser<'a> {
    parameters: &'a Parameters,
    rows: usize,
    /// The positions in a ciphertext.
    positions: usize,
    is_placed: bool,
}

impl PortParser<'_> {
    /// Reads a port with this many levels. An output has one for each set of RLWE parameters, and an input none.
    fn parse(&self, words: &mut Cursor, level_count: usize) -> Outcome<Port> {
        let declared = fields::read_declaration(words)?;
        let by_rows = words.flag()?;
        let is_output = level_count > 0;
        // An input has its shifts in place of levels.
        let most_shifts = if is_output || self.is_placed { 0 } else { self.positions - 1 };
        let mut levels =
            words.several(level_count + most_shifts, |words| words.size(usize::MAX))?;
        let shifts = if is_output { Vec::new() } else { std::mem::take(&mut levels) };
        let are_shifts = shifts.is_sorted_by(|left, right| left < right)
            && shifts.iter().all(|shift| (1..self.positions).contains(shift));
        let has_form = match &declared.form {
            Form::Usual => !(self.is_placed && is_output),
            Form::Public => !is_output && self.parameters.scheme() != Scheme::Tfhe,
            Form::Shares | Form::Switched | Form::SwitchedSign => {
                !self.is_placed && is_output && declared.kind != ElementType::Real
            }
            Form::Sanitized => self.is_placed && is_output,
            Form::Flag => {
                let has_one_for_each_row =
                    declared.len() == self.rows && (by_rows || self.rows == 1);
                !self.is_placed
                    && is_output
                    && declared.kind == ElementType::Real
                    && has_one_for_each_row
            }
            Form::Relayed(sets) => {
                self.is_placed
                    && sets.len() == self.parameters.sets().count()
                    && self.are_levels(sets.iter().map(|&(level, _)| level))
            }
        };
        let fits = declared.encrypted
            && (self.parameters.scheme() == Scheme::Ckks || declared.kind != ElementType::Real)
            && (!by_rows || declared.len().is_multiple_of(self.rows))
            && levels.len() == level_count
            && self.are_levels(levels.iter().copied())
            && are_shifts
            && has_form;
        Reader::require(fits, "an input or an output does not fit its parameters")?;
        Ok(Port { declared: declared.into(), by_rows, levels, shifts })
    }

    fn are_levels(&self, levels: impl Iterator<Item = usize>) -> bool {
        zip(levels, self.parameters.sets()).all(|(level, set)| level <= set.top_level())
    }
}

/// Reads the use and the level of each key of a plan, and refuses a key that the parameters cannot have.
pub fn parse_keys(words: &mut Cursor, context: &Context) -> Outcome<KeyLevels> {
    let keys = words.several(context.row_length() + 3, |words| {
        let purpose = match (words.word()?, words.size(context.row_length())?) {
            (1, _) => RlweKeyUse::Relinearize,
            (2, steps) => RlweKeyUse::RotateLeft(steps),
            (3, _) => RlweKeyUse::Conjugate,
            _ => RlweKeyUse::RaiseModulus,
        };
        Reader::require(context.normal_use(purpose) == Some(purpose), "a key has no known use")?;
        Ok((purpose, words.size(context.highest_level())?))
    });
    keys.map(KeyLevels::from_iter)
}
