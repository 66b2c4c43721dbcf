//! The parts of a plan's files, and their sizes.
//!
//! A *part* is the payload of a parameter set, a key or a ciphertext, after the fingerprints that its own file would have.

use crate::error::program::ProgramError;
use crate::plan::declaration::Form;
use crate::plan::encoding::integer_width;
use crate::plan::interface::{Interface, Parameters, Port};
use crate::plan::switch::keyswitch_rows;
use crate::rlwe::key_levels::evaluation_key_bytes;
use crate::tfhe::dynamic::StoredIntegers;
use backend_default::rlwe::{ciphertext_bytes, trimmed_bytes};
use commons::file::{ENVELOPE_BYTES, Fingerprints, Outcome, Reader, Writer};
use commons::rlwe::Context;
use specification::prelude::Fingerprint;

const WORD: u64 = 8;
/// The bytes of a part's fingerprints.
const HEAD: u64 = 4 * WORD;

/// Returns a fingerprint as two words, the low one first.
pub(crate) fn halves(fingerprint: Fingerprint) -> [u64; 2] {
    let whole = u128::from_le_bytes(fingerprint.to_bytes());
    [whole as u64, (whole >> 64) as u64]
}

/// Writes the fingerprints that come before a part.
pub(crate) fn write_head(output: &mut Writer, head: Fingerprints) -> Outcome {
    output.items([head.parameters, head.key].map(halves).as_flattened())
}

fn read_fingerprint(input: &mut Reader) -> Outcome<Fingerprint> {
    let [low, high] = input.array::<u64, 2>()?;
    Ok(Fingerprint::from_bytes((u128::from(high) << 64 | u128::from(low)).to_le_bytes()))
}

/// Reads a part with `read`, and refuses it unless the fingerprints before it are its own.
pub(crate) fn read_part<T>(
    input: &mut Reader,
    read: impl FnOnce(&mut Reader) -> Outcome<T>,
    fingerprints_of: impl Fn(&T) -> Fingerprints,
) -> Outcome<T> {
    let head = Fingerprints { parameters: read_fingerprint(input)?, key: read_fingerprint(input)? };
    let part = input.part(head, |input| read(input))?;
    let is_own = fingerprints_of(&part) == head;
    Reader::require(is_own, "a part's fingerprints are not those of its contents")?;
    Ok(part)
}

/// Returns the length of the evaluation key's file, and the bytes that the key takes in an executor.
pub fn key_bytes(parameters: &Parameters) -> Result<[u64; 2], ProgramError> {
    let parts = match parameters {
        Parameters::Tfhe(parameters) => vec![StoredIntegers::key_bytes(parameters)],
        Parameters::Rlwe(parts) => {
            let sizes = parts.iter().map(|(set, keys)| evaluation_key_bytes(set, keys));
            sizes.collect::<Result<_, _>>()?
        }
    };
    let payloads: u64 = parts.iter().map(|[payload, _]| HEAD + payload).sum();
    let memory = parts.iter().map(|[_, memory]| memory).sum();
    Ok([ENVELOPE_BYTES + WORD + payloads, memory])
}

/// Returns the same two sizes for all of a plan's keys, with those of its tail.
pub fn all_key_bytes(interface: &Interface) -> Result<[u64; 2], ProgramError> {
    let [mut file, mut memory] = key_bytes(&interface.parameters)?;
    if let Some(tail) = &interface.tail
        && let Parameters::Tfhe(parameters) = tail.parameters
    {
        let [payload, prepared] = StoredIntegers::key_bytes(&parameters);
        let bodies = interface.parameters.sets().map(|set| {
            let rows = keyswitch_rows(set.settings().polynomial_size.0, parameters);
            // A shape and a seed come before the bodies.
            WORD * (8 + rows * parameters.settings().polynomial_size.0) as u64
        });
        let bodies: u64 = bodies.sum();
        file += HEAD + payload + bodies;
        memory += prepared + bodies;
    }
    Ok([file, memory])
}

/// Returns the length of the file of a reply.
pub fn reply_bytes(interface: &Interface) -> u64 {
    let of_tail =
        |tail: &Interface| port_bytes(tail, &tail.outputs, true) - port_bytes(tail, &[], true);
    port_bytes(interface, interface.replies(), true) + interface.tail.as_deref().map_or(0, of_tail)
}

/// Returns the length of the file of all the inputs, with a full table that is encrypted at once.
pub fn input_bytes(interface: &Interface) -> u64 {
    let Some(table) = interface.table() else {
        return port_bytes(interface, &interface.inputs, false);
    };
    // Each tensor is a file of its own, with three words in the index. A part has four there.
    let part = |is_column: bool| {
        let ports = interface.inputs.iter().filter(|port| port.declared.is_column() == is_column);
        let files = ports.map(|port| port_bytes(interface, std::slice::from_ref(port), false));
        let tensors: u64 = files.map(|len| len.next_multiple_of(WORD) + 3 * WORD).sum();
        if tensors > 0 { 4 * WORD + tensors } else { 0 }
    };
    ENVELOPE_BYTES + 5 * WORD + part(false) + table.full_blocks() as u64 * part(true)
}

/// Returns the length of the file that holds some of a plan's `outputs`, or else some of its inputs.
pub fn port_bytes(interface: &Interface, ports: &[Port], outputs: bool) -> u64 {
    let mut bytes = ENVELOPE_BYTES + 2 * WORD;
    for port in ports {
        let layout = interface.slot_layout.place(port.frame(interface.slot_layout.rows));
        bytes += WORD;
        if let Parameters::Tfhe(parameters) = &interface.parameters {
            let width = integer_width(port.range());
            let column = StoredIntegers::payload_bytes(parameters, width, layout.rows, !outputs);
            bytes += WORD + layout.width as u64 * (HEAD + column);
        }
        for (part, set) in interface.parameters.sets().enumerate() {
            if let Some(layout) = &interface.coefficients {
                let rows = layout.shape.rows;
                let kept = if outputs { layout.reply(rows) } else { layout.query(rows) };
                bytes += HEAD + trimmed_bytes(Context::of(set), &kept, !outputs);
                continue;
            }
            let level = match &port.declared.form {
                Form::Relayed(sets) => sets[part].0,
                _ if outputs => port.levels[part],
                _ => set.top_level(),
            };
            let is_seeded = !outputs && port.declared.form == Form::Usual;
            let count = port.ciphertext_count(interface.slot_layout);
            bytes += HEAD + ciphertext_bytes(Context::of(set), count, level, is_seeded);
        }
    }
    bytes
}
