//! The evaluation keys of CKKS, BGV and BFV, whole or one use at a time.

use super::rlwe::{check_size, read_seeded, write_seeded};
use crate::rlwe::{KeyRequest, RlweEvaluationKey, SwitchKey};
use commons::file::{Decode, Encode, FileError, Outcome, Reader, Writer};
use commons::rlwe::{Context, Digits, read_context, write_context};
use commons::rns::Row;
use specification::prelude::{Fingerprint, RlweKeyUse};
use std::collections::BTreeMap;

fn write_key(
    output: &mut Writer,
    context: &Context,
    purpose: RlweKeyUse,
    key: &SwitchKey<Row>,
) -> Outcome {
    let (kind, value) = match purpose {
        RlweKeyUse::Relinearize => (1, 0),
        RlweKeyUse::RotateLeft(steps) => (2, steps as u128),
        RlweKeyUse::Conjugate => (3, 0),
        RlweKeyUse::SwitchFrom(key) => (4, u128::from_le_bytes(key.to_bytes())),
        RlweKeyUse::RaiseModulus => (5, 0),
        other => unreachable!("{other} is not a normal use"),
    };
    output.items(&[kind, value as u64, (value >> 64) as u64])?;
    if key.before.is_none() {
        output.sizes([key.level, key.digits.special.len()])?;
        let digit =
            |limb| key.digits.sets.iter().take_while(|set| !set.contains(&limb)).count() as u64;
        output.items(&Vec::from_iter((0..key.digits.limb_count()).map(digit)))?;
    }
    let mut parts = key.before.as_deref().into_iter().chain([key]);
    parts.try_for_each(|key| {
        write_seeded(output, &context.ring, &key.own_limbs(context), key.seed, &key.rows)
    })
}

/// Writes the payload of a key for these requests, which are in ascending order of use.
/// `make` gives the key for each in turn, and is not called while the writer only measures.
pub fn write_evaluation_keys(
    output: &mut Writer,
    context: &Context,
    requests: &[KeyRequest],
    mut make: impl FnMut(KeyRequest) -> Outcome<RlweEvaluationKey>,
) -> Outcome {
    write_context(output, context)?;
    output.sizes([requests.len()])?;
    let blank = Row::new(context.ring.compact_buffer(1)?);
    requests.iter().try_for_each(|&request| {
        let purpose = request.purpose;
        if !output.is_measuring() {
            return write_key(output, context, purpose, &make(request)?.keys[&purpose]);
        }
        let outline = SwitchKey::outline(context, request);
        let mut key = outline.map_err(|error| FileError::Invalid(error.to_string()))?;
        let fill = |key: &mut SwitchKey<Row>| {
            key.rows = vec![blank.clone(); 2 * key.digits.sets.len() * key.own_limbs(context).len()]
        };
        key.before.as_deref_mut().map(fill);
        fill(&mut key);
        write_key(output, context, purpose, &key)
    })
}

impl Encode for RlweEvaluationKey {
    fn encode(&self, output: &mut Writer) -> Outcome {
        write_context(output, &self.context)?;
        output.sizes([self.keys.len()])?;
        self.keys
            .iter()
            .try_for_each(|(&purpose, key)| write_key(output, &self.context, purpose, key))
    }
}

/// Reads a key's use and its shape.
fn read_outline(input: &mut Reader, context: &Context) -> Outcome<(RlweKeyUse, SwitchKey<Row>)> {
    let [kind, low, high] = input.array::<u64, 3>()?;
    let purpose = match (kind, u128::from(high) << 64 | u128::from(low)) {
        (1, 0) => Some(RlweKeyUse::Relinearize),
        (2, steps) => steps.try_into().ok().map(RlweKeyUse::RotateLeft),
        (3, 0) => Some(RlweKeyUse::Conjugate),
        (4, key) => Some(RlweKeyUse::SwitchFrom(Fingerprint::from_bytes(key.to_le_bytes()))),
        (5, 0) => Some(RlweKeyUse::RaiseModulus),
        _ => None,
    };
    let purpose = purpose.filter(|&purpose| context.normal_use(purpose) == Some(purpose));
    let purpose = purpose.ok_or(FileError::Invalid("a key has no known use".into()))?;
    if purpose == RlweKeyUse::RaiseModulus {
        let outline = SwitchKey::outline(context, KeyRequest::new(purpose, 0));
        return Ok((purpose, outline.map_err(|error| FileError::Invalid(error.to_string()))?));
    }
    let [level, special] = input.sizes()?;
    let known = level <= context.highest_level()
        && special <= context.special.end - context.limb_count(level);
    Reader::require(known, "a key has primes that its parameters lack")?;
    // Those past the parameters' own special primes are the highest primes of the levels.
    let start = context.special.start.min(context.special.end - special);
    let mut digits = Digits { sets: Vec::new(), special: start..start + special };
    for (limb, digit) in input.items::<u64>(&[context.limb_count(level)])?.into_iter().enumerate() {
        Reader::require(digit <= digits.sets.len() as u64, "a key's digits are out of order")?;
        digits.sets.resize(digits.sets.len().max(digit as usize + 1), Vec::new());
        digits.sets[digit as usize].push(limb);
    }
    Ok((purpose, SwitchKey::new(context, purpose, digits, level)))
}

/// Reads the payload of a key. It gives `take` a key with no use, and then one with each use in turn.
pub fn read_evaluation_keys(
    input: &mut Reader,
    mut take: impl FnMut(RlweEvaluationKey) -> Outcome,
) -> Outcome {
    let context = read_context(input)?;
    let [count] = input.sizes()?;
    let owner = input.fingerprints().key;
    let part = |keys| RlweEvaluationKey { context: context.clone(), key: owner, keys };
    take(part(BTreeMap::new()))?;
    let mut last = None;
    let mut rows = 0;
    for _ in 0..count {
        let (purpose, mut key) = read_outline(input, &context)?;
        Reader::require(last.replace(purpose) < Some(purpose), "its uses are out of order")?;
        rows += key.row_count(&context);
        check_size(input, &context.ring, &[rows])?;
        let mut fill = |key: &mut SwitchKey<Row>| {
            let [stream] = input.array()?;
            let limbs = key.own_limbs(&context);
            (key.seed, key.rows) =
                read_seeded(input, &context.ring, &limbs, (stream, key.digits.sets.len()))?;
            Outcome::Ok(())
        };
        key.before.as_deref_mut().map(&mut fill).transpose()?;
        fill(&mut key)?;
        take(part(BTreeMap::from([(purpose, key)])))?;
    }
    Ok(())
}

impl Decode for RlweEvaluationKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let mut whole = None::<Self>;
        read_evaluation_keys(input, |part| {
            match &mut whole {
                Some(whole) => whole.keys.extend(part.keys),
                None => whole = Some(part),
            }
            Ok(())
        })?;
        Ok(whole.expect("there is always a first part"))
    }
}
