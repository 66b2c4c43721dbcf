//! Parameters and states in files, as `docs/files.md` specifies them.

use super::parameters::MAX_PRIMES;
use super::{
    Context, KeySizing, Log2Bound, RlweBootstrapping, RlweParameters, RlweSettings, Security, State,
};
use crate::file::{
    Decode, Encode, FileError, Fingerprints, Kind, Outcome, Reader, Stored, WordType, Writer,
};
use crate::rns::Modulus;
use specification::prelude::{PolynomialSize, RlweRange, RlweScale, RlweScheme};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// What is stored of a parameter set, and hashed for its fingerprint.
pub(super) fn words(settings: &RlweSettings, primes: &[Modulus]) -> Vec<u64> {
    let (scheme, value) = match settings.scheme {
        RlweScheme::Ckks { scale_bits } => (1, scale_bits.into()),
        RlweScheme::Bgv { plaintext_modulus } => (2, plaintext_modulus),
        other => (3, other.plaintext_modulus().expect("it is BFV")),
    };
    let size = settings.polynomial_size.0 as u64;
    let digit_bits = settings.digit_bits.unwrap_or(0);
    let head = [
        scheme,
        value,
        size,
        settings.security as u64 | (settings.key_shares as u64 - 1) << 32,
        u64::from(digit_bits) | u64::from(KeySizing::to_bits(settings.key_sizing)) << 32,
        settings.levels.len() as u64,
    ];
    let counts = settings.levels.iter().chain([&settings.special]).map(|group| group.len() as u64);
    let split = settings.bootstrapping.map_or([0; 4], |split| {
        let reduction = split.reduction_levels as u64 | (split.harmonic_levels as u64 - 1) << 32;
        [split.bottom_levels as u64, reduction, split.top_levels as u64, split.headroom_bits.into()]
    });
    head.into_iter().chain(counts).chain(primes.iter().map(|prime| prime.0)).chain(split).collect()
}

/// Writes a parameter set.
pub fn write_context(output: &mut Writer, context: &Context) -> Outcome {
    let primes = Vec::from_iter((0..context.special.end).map(|limb| context.ring.modulus(limb)));
    output.items(&words(&context.settings, &primes))
}

impl Stored for RlweParameters {
    const KIND: Kind = Kind::RlweParameters;
    const WORD: WordType = WordType::U64;

    fn fingerprints(&self) -> Fingerprints {
        Fingerprints { parameters: self.fingerprint(), ..Fingerprints::default() }
    }
}

impl Encode for RlweParameters {
    fn encode(&self, output: &mut Writer) -> Outcome {
        write_context(output, &self.0)
    }
}

impl Decode for RlweParameters {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        read_context(input).map(Self)
    }
}

crate::serde_as_file!([] RlweParameters);

fn invalid(reason: impl ToString) -> FileError {
    FileError::Invalid(reason.to_string())
}

/// Reads a parameter set. An insecure one is refused unless the loader expects it.
pub fn read_context(input: &mut Reader) -> Outcome<Arc<Context>> {
    let [scheme, value, size, security, digit_bits, level_count] = input.array::<u64, 6>()?;
    let small = |word: u64| {
        u32::try_from(word).map_err(|_| invalid(format!("{word} is too large for a setting")))
    };
    let scheme = match scheme {
        1 => RlweScheme::Ckks { scale_bits: small(value)? },
        2 => RlweScheme::Bgv { plaintext_modulus: value },
        3 => RlweScheme::Bfv { plaintext_modulus: value },
        other => return Err(invalid(format!("there is no scheme {other}"))),
    };
    let key_shares = ((security >> 32) as usize).saturating_add(1);
    let security = security & 0xffff_ffff;
    let level = Security::ALL.into_iter().find(|&level| level as u64 == security);
    let security = level.ok_or_else(|| invalid(format!("there is no {security}-bit security")))?;
    let few = |count: u64| {
        Reader::require(count <= MAX_PRIMES as u64, "it has over 160 primes")
            .map(|()| count as usize)
    };
    let counts: Vec<u64> = input.items(&[few(level_count)? + 1])?;
    let total = few(counts.iter().fold(0, |total, &count| count.saturating_add(total)))?;
    let primes = Vec::from_iter(input.items(&[total])?.into_iter().map(Modulus));
    let mut bits = primes.iter().map(|prime| prime.bits());
    let mut levels = Vec::from_iter(
        counts.iter().map(|&count| Vec::from_iter(bits.by_ref().take(count as usize))),
    );
    let special = levels.pop().expect("one more was read");
    let size = small(size)? as usize;
    let polynomial_size = PolynomialSize(size);
    let key_sizing = KeySizing::from_bits((digit_bits >> 32) as u32);
    let is_canonical = u64::from(KeySizing::to_bits(key_sizing)) == digit_bits >> 32;
    Reader::require(is_canonical, "its keys are sized in no known way")?;
    let digit_bits = Some(digit_bits as u32).filter(|&bits| bits > 0);
    let bootstrapping = match input.array::<u64, 4>()? {
        [0, 0, 0, 0] => None,
        [bottom, reduction, top, headroom] => Some(RlweBootstrapping {
            bottom_levels: small(bottom)? as usize,
            reduction_levels: reduction as u32 as usize,
            harmonic_levels: ((reduction >> 32) as usize).saturating_add(1),
            top_levels: small(top)? as usize,
            headroom_bits: small(headroom)?,
        }),
    };
    let settings = RlweSettings {
        scheme,
        polynomial_size,
        levels,
        special,
        digit_bits,
        bootstrapping,
        security,
        key_shares,
        key_sizing,
    };
    settings.validate().map_err(invalid)?;
    for (index, prime) in primes.iter().enumerate() {
        let coprime = !primes[..index].contains(prime)
            && !scheme.plaintext_modulus().unwrap_or(1).is_multiple_of(prime.0);
        Reader::require(
            coprime && prime.has_ntt(size),
            format_args!("{} is not a usable prime", prime.0),
        )?;
    }
    let context = Context::new(settings, primes);
    let named = context.fingerprint == input.fingerprints().parameters;
    Reader::require(named, "its fingerprints are not those of its contents")?;
    if context.check_security().is_err() && !input.expects_parameters() {
        return Err(FileError::Insecure);
    }
    Ok(share(context))
}

/// Returns an equal context that an earlier value was loaded with, if that is still alive. Its tables are then built and held
/// once, however many keys and ciphertexts are loaded.
fn share(context: Context) -> Arc<Context> {
    static LOADED: Mutex<BTreeMap<[u8; 16], Weak<Context>>> = Mutex::new(BTreeMap::new());
    let name = context.fingerprint.to_bytes();
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    loaded.get(&name).and_then(Weak::upgrade).unwrap_or_else(|| {
        let context = Arc::new(context);
        loaded.retain(|_, known| known.strong_count() > 0);
        loaded.insert(name, Arc::downgrade(&context));
        context
    })
}

/// The words of a state, after its parameters.
pub const STATE_WORDS: usize = 8;

/// Writes a state, with its parameters.
pub fn write_state(output: &mut Writer, state: &State) -> Outcome {
    write_context(output, &state.context)?;
    output.sizes([state.count, state.components, state.level])?;
    let scale = match state.scale {
        RlweScale::Real(scale) => scale.to_bits(),
        RlweScale::Modular(scale) => scale,
        other => unreachable!("{other} is no value's scale"),
    };
    let [kind, low, high] = match state.range {
        RlweRange::Real { min, max } => [1, min.to_bits(), max.to_bits()],
        RlweRange::Complex { radius } => [2, 0, radius.to_bits()],
        RlweRange::Integer { min, max } => [3, min as u64, max as u64],
        _ => [4, 0, 0],
    };
    output.items(&[scale, kind, low, high, state.noise.0.to_bits()])
}

/// Reads a state that an operation could have given, under the header's key.
pub fn read_state(input: &mut Reader) -> Outcome<State> {
    let context = read_context(input)?;
    let [count, components, level] = input.sizes()?;
    let shaped = count > 0 && (1..=3).contains(&components) && level <= context.highest_level();
    Reader::require(
        shaped,
        format_args!("no batch has {count} items of {components} components at level {level}"),
    )?;
    let [scale, kind, low, high, noise] = input.array()?;
    let scale = if context.is_approximate() {
        RlweScale::Real(f64::from_bits(scale))
    } else {
        RlweScale::Modular(scale)
    };
    let range = match (kind, low, high) {
        (1, ..) => RlweRange::Real { min: f64::from_bits(low), max: f64::from_bits(high) },
        (2, 0, _) => RlweRange::Complex { radius: f64::from_bits(high) },
        (3, ..) => RlweRange::Integer { min: low as i64, max: high as i64 },
        (4, 0, 0) => RlweRange::Wrapping,
        _ => return Err(invalid("its range is of no known kind")),
    };
    let key = input.fingerprints().key;
    let noise = Log2Bound(f64::from_bits(noise));
    let state = State { context, key, count, components, level, scale, range, noise };
    state.validate().and_then(|()| state.checked()).map_err(invalid)
}
