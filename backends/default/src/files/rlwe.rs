//! The entities of CKKS, BGV and BFV.

use super::rlwe_rows::{RowLayout, write_rows};
use super::trimmed;
use crate::prelude::DefaultError;
use crate::rlwe::client::{Client, masks};
use crate::rlwe::{
    Batch, Host, RlweCiphertext, RlweEvaluationKey, RlweLimbs, RlwePlaintext, RlwePublicKey,
    RlweSecretKey,
};
use commons::file::{
    Decode, Encode, FileError, Fingerprints, Kind, Outcome, Reader, Stored, WordType, Writer,
};
use commons::rlwe::{Context, STATE_WORDS, read_context, read_state, write_context, write_state};
use commons::rns::{Buffer, Ring, Row};
use commons::simd::Isa;
use specification::prelude::{CompressionSeed, Fingerprint};
use zeroize::Zeroizing;

/// Says that masks are stored whole, or names the way that a seed expands.
const WHOLE: u64 = 0;
const AES_STREAM: u64 = 1;

macro_rules! stored {
    ($($type:ident: |$entity:ident| $owner:expr;)*) => {$(
        impl Stored for $type {
            const KIND: Kind = Kind::$type;
            const WORD: WordType = WordType::U64;

            fn fingerprints(&self) -> Fingerprints {
                let $entity = self;
                Fingerprints { parameters: $owner.context.fingerprint, key: $owner.key }
            }
        }

        commons::serde_as_file!([] $type);
    )*};
}

stored! {
    RlweSecretKey: |entity| entity;
    RlwePublicKey: |entity| entity;
    RlweEvaluationKey: |entity| entity;
    RlwePlaintext: |entity| entity.state;
    RlweCiphertext: |entity| entity.state;
    RlweLimbs: |entity| entity.batch.state;
}

/// A ciphertext that is saved and loaded even if it has no mask, as a value in the middle of a run may not.
pub struct Unguarded(pub RlweCiphertext);

impl Stored for Unguarded {
    const KIND: Kind = Kind::RlweCiphertext;
    const WORD: WordType = WordType::U64;

    fn fingerprints(&self) -> Fingerprints {
        self.0.fingerprints()
    }
}

fn failure(error: DefaultError) -> FileError {
    match error {
        DefaultError::Memory(error) => error.into(),
        other => unreachable!("rows fail only for memory, not {other}"),
    }
}

pub(super) fn check_size(input: &Reader, ring: &Ring, rows: &[usize]) -> Outcome {
    input.check_size(
        rows.iter()
            .fold(8 * ring.size() as u64, |bytes, &count| bytes.saturating_mul(count as u64)),
    )
}

/// Writes pairs of a body and a mask, whose masks are those of a seed.
pub(super) fn write_seeded(
    output: &mut Writer,
    ring: &Ring,
    limbs: &[usize],
    seed: CompressionSeed,
    rows: &[Row],
) -> Outcome {
    output.items(&[AES_STREAM, seed.0 as u64, (seed.0 >> 64) as u64])?;
    output.masks::<u64>(rows.len() / 2 * ring.size());
    rows.chunks(2 * limbs.len()).try_for_each(|pair| write_rows(output, ring, limbs, pair, 0))
}

/// Reads `count` such pairs, after the word that names the stream.
pub(super) fn read_seeded(
    input: &mut Reader,
    ring: &Ring,
    limbs: &[usize],
    (stream, count): (u64, usize),
) -> Outcome<(CompressionSeed, Vec<Row>)> {
    Reader::require(stream == AES_STREAM, format_args!("there is no mask stream {stream}"))?;
    let [low, high] = input.array::<u64, 2>()?;
    let seed = CompressionSeed(u128::from(high) << 64 | u128::from(low));
    input.masks::<u64>(&[count, limbs.len(), ring.size()])?;
    let host = Host::new(Isa::detect());
    let pairs = RowLayout::whole(ring, limbs, count).read_with(input, |index, limb, body| {
        Ok([body, masks(&host, ring, seed, index, &[limb]).map_err(failure)?.remove(0)])
    })?;
    let mut rows = Vec::new();
    for pairs in pairs.chunks(limbs.len()) {
        for part in 0..2 {
            rows.extend(pairs.iter().map(|pair| pair[part].clone()));
        }
    }
    Ok((seed, rows))
}

/// Gives a writer that only measures what a public key would.
pub fn measure_public_key(output: &mut Writer, context: &Context) -> Outcome {
    let limbs = RlwePublicKey::limbs(context);
    let rows = vec![Row::new(context.ring.compact_buffer(1)?); 2 * limbs.len()];
    write_context(output, context)?;
    write_seeded(output, &context.ring, &limbs, CompressionSeed(0), &rows)
}

/// The length of the payload of `count` ciphertexts of two components.
pub fn ciphertext_bytes(context: &Context, count: usize, level: usize, seeded: bool) -> u64 {
    let parameters = Writer::measure(|output| write_context(output, context));
    let limbs = 0..context.limb_count(level);
    let polynomial: usize =
        limbs.map(|limb| context.ring.packed_words(limb, context.ring.size())).sum();
    let words = if seeded { 3 + count * polynomial } else { 1 + 2 * count * polynomial };
    parameters.expect("nothing is written")[0] + 8 * (STATE_WORDS + words) as u64
}

impl Encode for RlwePlaintext {
    fn encode(&self, output: &mut Writer) -> Outcome {
        let ring = &self.state.context.ring;
        let limbs = Vec::from_iter(0..self.state.limb_count());
        write_state(output, &self.state)?;
        output.sizes([ring.size() >> self.shrink])?;
        self.rows
            .chunks(limbs.len())
            .try_for_each(|rows| write_rows(output, ring, &limbs, rows, self.shrink))
    }
}

impl Decode for RlwePlaintext {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let state = read_state(input)?;
        let [length] = input.sizes()?;
        let ring = &state.context.ring;
        let limbs = Vec::from_iter(0..state.limb_count());
        let is_clear = state.components == 1 && state.key == Fingerprint::default();
        Reader::require(is_clear, "a plaintext has one component, and no key")?;
        Reader::require(
            length.is_power_of_two() && length <= ring.size(),
            format_args!("no row has {length} residues"),
        )?;
        check_size(input, ring, &[state.count, limbs.len()])?;
        let shrink = (ring.size() / length).ilog2();
        let rows =
            RowLayout { ring, limbs: &limbs, count: state.count, len: length }.read(input)?;
        Ok(Self::new(state, rows).with_form(shrink, None))
    }
}

fn check_masked(value: &RlweCiphertext) -> Outcome {
    let is_zero = |rows: &[Row]| rows.iter().all(|row| row.iter().all(|&residue| residue == 0.0));
    let limbs = value.state.limb_count();
    let bare =
        value.rows.chunks(value.state.components * limbs).any(|item| is_zero(&item[limbs..]));
    // A trimmed batch has no mask for an item that it keeps nothing of.
    if bare && value.trimmed.is_none() { Err(FileError::Transparent) } else { Ok(()) }
}

impl Encode for RlweCiphertext {
    fn encode(&self, output: &mut Writer) -> Outcome {
        check_masked(self).and_then(|()| Unguarded(self.clone()).encode(output))
    }
}

impl Decode for RlweCiphertext {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let Unguarded(value) = Decode::decode(input)?;
        check_masked(&value).map(|()| value)
    }
}

impl Encode for Unguarded {
    fn encode(&self, output: &mut Writer) -> Outcome {
        let Self(RlweCiphertext { state, rows, seed, .. }) = self;
        let ring = &state.context.ring;
        let limbs = Vec::from_iter(0..state.limb_count());
        write_state(output, state)?;
        if let Some(kept) = &self.0.trimmed {
            return trimmed::write(output, &self.0, kept);
        }
        if let Some(seed) = *seed {
            return write_seeded(output, ring, &limbs, seed, rows);
        }
        output.items(&[WHOLE])?;
        rows.chunks(limbs.len()).try_for_each(|rows| write_rows(output, ring, &limbs, rows, 0))
    }
}

impl Decode for Unguarded {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let state = read_state(input)?;
        let [stream] = input.array()?;
        let ring = &state.context.ring;
        let limbs = Vec::from_iter(0..state.limb_count());
        let shaped = state.components == 2 || state.components == 3 && stream == WHOLE;
        Reader::require(
            shaped,
            format_args!("no such ciphertext has {} components", state.components),
        )?;
        check_size(input, ring, &[state.count, state.components, limbs.len()])?;
        if [trimmed::SEEDED, trimmed::MASKED].contains(&stream) {
            return trimmed::read(input, state, stream).map(Self);
        }
        let (seed, rows) = if stream == WHOLE {
            (None, RowLayout::whole(ring, &limbs, state.count * state.components).read(input)?)
        } else {
            read_seeded(input, ring, &limbs, (stream, state.count))
                .map(|(seed, rows)| (Some(seed), rows))?
        };
        Ok(Self(RlweCiphertext::new(state, rows).with_form(0, seed)))
    }
}

impl Encode for RlweLimbs {
    fn encode(&self, output: &mut Writer) -> Outcome {
        let state = &self.batch.state;
        let limbs = Vec::from_iter(self.range());
        write_state(output, state)?;
        output.sizes([self.range.start, self.range.end])?;
        self.batch.rows.chunks(state.limb_count()).try_for_each(|rows| {
            write_rows(
                output,
                &state.context.ring,
                &limbs,
                &Vec::from_iter(rows.iter().flatten().cloned()),
                0,
            )
        })
    }
}

impl Decode for RlweLimbs {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let state = read_state(input)?;
        let [start, end] = input.sizes()?;
        let ring = &state.context.ring;
        let count = state.limb_count();
        let mut rows = Vec::new();
        let shaped = (2..=3).contains(&state.components) && start <= end && end <= count;
        Reader::require(shaped, "no ciphertext has such limbs")?;
        check_size(input, ring, &[state.count, state.components, count])?;
        for _ in 0..state.count * state.components {
            let own = RowLayout::whole(ring, &Vec::from_iter(start..end), 1)
                .read(input)?
                .into_iter()
                .map(Some);
            rows.extend(vec![None; start].into_iter().chain(own).chain(vec![None; count - end]));
        }
        Ok(Self { batch: Batch::new(state, rows), range: start..end })
    }
}

impl Encode for RlweSecretKey {
    fn encode(&self, output: &mut Writer) -> Outcome {
        write_context(output, &self.context)?;
        let pack = |run: &[f64]| {
            run.iter().rfold(0, |word, &coefficient| word << 2 | (coefficient as i64 + 1) as u64)
        };
        output.items(&Zeroizing::new(Vec::from_iter(self.coefficients.chunks(32).map(pack))))
    }
}

impl Decode for RlweSecretKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let context = read_context(input)?;
        // Each prime takes a row, and an NTT table of under three.
        check_size(input, &context.ring, &[4, context.special.end])?;
        let words = Zeroizing::new(input.items::<u64>(&[context.ring.size() / 32])?);
        let threes = words.iter().fold(0, |any, word| any | (word & (word >> 1) & (u64::MAX / 3)));
        Reader::require(threes == 0, "its key is not ternary")?;
        let mut coefficients: Buffer = context.ring.buffer()?.secret();
        for (index, coefficient) in coefficients.iter_mut().enumerate() {
            *coefficient = f64::from((words[index / 32] >> (index % 32 * 2) & 3) as i32 - 1);
        }
        let key = Client::new(&Host::new(Isa::detect()), &context)
            .secret_key_from(input.fingerprints().key, coefficients.into());
        key.map_err(failure)?
            .ok_or(FileError::Invalid("its key is larger than the noise bounds allow".into()))
    }
}

impl Encode for RlwePublicKey {
    fn encode(&self, output: &mut Writer) -> Outcome {
        write_context(output, &self.context)?;
        write_seeded(output, &self.context.ring, &Self::limbs(&self.context), self.seed, &self.rows)
    }
}

impl Decode for RlwePublicKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let context = read_context(input)?;
        let [stream] = input.array()?;
        let limbs = Self::limbs(&context);
        check_size(input, &context.ring, &[2, limbs.len()])?;
        let (seed, rows) = read_seeded(input, &context.ring, &limbs, (stream, 1))?;
        Ok(Self { context, key: input.fingerprints().key, seed, rows })
    }
}
