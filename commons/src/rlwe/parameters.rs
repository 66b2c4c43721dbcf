//! Parameter sets, and the limits that make them secure.

use super::{Context, KeySizing, RlweBootstrapping, RlweRequest};
use crate::rns::{MAX_PRIME_BITS, MAX_SIZE, MIN_SIZE, Modulus};
use specification::prelude::{Fingerprint, PolynomialSize, RlweScheme};
use std::fmt;
use std::sync::Arc;

/// The most primes that a set may have.
pub(super) const MAX_PRIMES: usize = 160;

/// How hard a parameter set is to break.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Security {
    /// 128 bits.
    #[default]
    Bits128 = 128,
    /// 192 bits.
    Bits192 = 192,
    /// 256 bits.
    Bits256 = 256,
}

impl Security {
    pub(crate) const ALL: [Self; 3] = [Self::Bits128, Self::Bits192, Self::Bits256];

    /// Returns the most bits that the product of all primes may have, or 0 if the size is never secure.
    ///
    /// This is Table 5.2 of the Security Guidelines (ePrint 2024/463), for uniform ternary secrets. Settings and files
    /// are checked against this limit, and the library chooses within [`Self::modulus_budget`].
    pub fn modulus_limit(self, size: PolynomialSize) -> u32 {
        let limits = match self {
            Self::Bits128 => [26, 53, 106, 214, 430, 868, 1747, 3523],
            Self::Bits192 => [0, 36, 73, 147, 297, 597, 1199, 2411],
            Self::Bits256 => [0, 27, 56, 114, 230, 462, 929, 1866],
        };
        (10..).zip(limits).find(|&(log, _)| size.0 == 1 << log).map_or(0, |(_, limit)| limit)
    }

    /// Returns the most bits that a request or a planner gives to the product of all primes, or 0 if the size is never
    /// secure. This is one bit under [`Self::modulus_limit`] for the five limits that `docs/estimates.md` finds short
    /// of their level, and equal to the limit elsewhere.
    pub fn modulus_budget(self, size: PolynomialSize) -> u32 {
        let short_sizes: &[usize] = match self {
            Self::Bits128 => &[1 << 16, 1 << 17],
            Self::Bits192 => &[1 << 15, 1 << 17],
            Self::Bits256 => &[1 << 17],
        };
        self.modulus_limit(size) - u32::from(short_sizes.contains(&size.0))
    }
}

/// Why there is no such parameter set.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum RlweParameterError {
    /// The settings break the rule that this names.
    #[error("the settings are invalid: {0}")]
    Invalid(&'static str),
    /// Too few primes of this width have an NTT of this size.
    #[error("there are too few primes of {bits} bits for {size} coefficients: use larger ones")]
    #[non_exhaustive]
    TooFewPrimes { bits: u32, size: usize },
    /// The modulus is too large for the polynomial size.
    #[error(
        "the primes take {bits} bits, and {size} coefficients allow {limit} at {}-bit security: \
         use fewer bits or a larger polynomial size", *.security as u32
    )]
    #[non_exhaustive]
    Insecure { bits: u32, limit: u32, size: usize, security: Security },
    /// The settings are outside those for which bootstrapping's sparse key is secure.
    #[error(
        "bootstrapping's sparse key is secure only at 128 bits, with at least 2^16 coefficients, and \
         with at most 120 bits in level 0 and the first special prime"
    )]
    InsecureSparseKey,
    /// No secure parameters meet the request.
    #[error("no secure parameters reach that: {0}")]
    Unreachable(String),
    /// The name is not one of [`RlweParameters::PRESETS`].
    #[error("there is no preset {:?}: the presets are {}", .0, RlweParameters::PRESETS.join(", "))]
    UnknownPreset(String),
}

crate::debug_as_message!(RlweParameterError);

/// Every number of a parameter set. [`RlweRequest`] chooses them for you.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RlweSettings {
    /// The scheme.
    pub scheme: RlweScheme,
    /// The number of coefficients `N`: a power of two from 2^10 to 2^17, or from 64 if insecure.
    pub polynomial_size: PolynomialSize,
    /// The bits of each prime of each level, from level 0 up. No prime has more than 50. Each is the
    /// largest of its size that is still free.
    pub levels: Vec<Vec<u32>>,
    /// The bits of the special primes, which only keys have. More of them make keyswitches faster.
    pub special: Vec<u32>,
    /// The most bits in a digit of a rotation or keyswitch, if not 4 less than the special primes
    /// have. Each bit past that doubles its noise, and fewer digits are faster.
    pub digit_bits: Option<u32>,
    /// Which levels are for bootstrapping, if any are.
    pub bootstrapping: Option<RlweBootstrapping>,
    /// What the primes must allow.
    pub security: Security,
    /// How many parties' secrets add up to the key, from 1 to 64. The noise bounds grow with it.
    pub key_shares: usize,
    /// How a planner has made the keys smaller, if it has.
    #[doc(hidden)]
    pub key_sizing: Option<KeySizing>,
}

impl RlweSettings {
    /// Returns settings with these primes, at 128-bit security.
    pub fn new(
        scheme: RlweScheme,
        size: PolynomialSize,
        levels: &[&[u32]],
        special: &[u32],
    ) -> Self {
        Self {
            scheme,
            polynomial_size: size,
            levels: levels.iter().map(|level| level.to_vec()).collect(),
            special: special.to_vec(),
            digit_bits: None,
            bootstrapping: None,
            security: Security::default(),
            key_shares: 1,
            key_sizing: None,
        }
    }

    fn bits(&self) -> impl Iterator<Item = u32> {
        self.levels.iter().flatten().chain(&self.special).copied()
    }

    pub(super) fn validate(&self) -> Result<(), RlweParameterError> {
        let size = self.polynomial_size.0;
        let t = self.scheme.plaintext_modulus();
        let sum = |bits: &[u32]| bits.iter().map(|&bits| u64::from(bits)).sum::<u64>();
        let rules = [
            (
                size.is_power_of_two() && (MIN_SIZE..=MAX_SIZE).contains(&size),
                "the polynomial size must be a power of two from 64 to 2^17",
            ),
            (
                !self.levels.is_empty() && self.levels.iter().all(|level| !level.is_empty()),
                "there must be a level, and each level needs a prime",
            ),
            (self.bits().count() <= MAX_PRIMES, "there may be at most 160 primes"),
            (
                self.bits().all(|bits| (2..=MAX_PRIME_BITS).contains(&bits)),
                "a prime has from 2 to 50 bits",
            ),
            (self.levels.iter().all(|level| sum(level) <= 400), "a level has at most 400 bits"),
            (
                t.is_none_or(|t| (2..1 << MAX_PRIME_BITS).contains(&t)),
                "the plaintext modulus must be at least 2, and below 2^50",
            ),
            (
                !matches!(self.scheme, RlweScheme::Ckks { scale_bits: 0 | 401.. }),
                "the scale has from 1 to 400 bits",
            ),
            (self.digit_bits != Some(0), "a digit needs some bits"),
            ((1..=64).contains(&self.key_shares), "a key has from 1 to 64 shares"),
            (
                self.key_sizing.is_none_or(|sizing| sizing.fits(self)),
                "sized keys take CKKS, a special prime, one share, and a level for the public key",
            ),
            (self.key_shares == 1 || self.bootstrapping.is_none(), "a joint key cannot bootstrap"),
            (
                self.bootstrapping.is_none_or(|split| split.fits(self)),
                "bootstrapping takes CKKS, a special prime, and levels that split as `RlweBootstrapping` says",
            ),
        ];
        let broken = rules.into_iter().find(|(holds, _)| !holds);
        broken.map_or(Ok(()), |(_, rule)| Err(RlweParameterError::Invalid(rule)))
    }

    fn primes(&self) -> Result<Vec<Modulus>, RlweParameterError> {
        let size = self.polynomial_size.0;
        let mut primes = Vec::<Modulus>::new();
        let t = self.scheme.plaintext_modulus().unwrap_or(1);
        let mut sources =
            Vec::from_iter((0..=MAX_PRIME_BITS).map(|bits| Modulus::primes_of(bits, size)));
        for bits in self.bits() {
            let prime = sources[bits as usize].find(|prime| !t.is_multiple_of(prime.0));
            primes.push(prime.ok_or(RlweParameterError::TooFewPrimes { bits, size })?);
        }
        Ok(primes)
    }
}

/// A checked parameter set for CKKS, BGV or BFV. Clones share its tables, which are built at first use.
#[derive(Clone)]
pub struct RlweParameters(pub(super) Arc<Context>);

impl RlweParameters {
    /// The names that [`Self::preset`] takes: a scheme, and the logarithm of the polynomial size.
    pub const PRESETS: &[&str] = &[
        "ckks13", "ckks14", "ckks15", "ckks16", "bgv13", "bgv14", "bgv15", "bfv13", "bfv14",
        "bfv15",
    ];

    /// Returns CKKS parameters for reals, with an error of at most `2^-precision_bits` after `depth` successive
    /// products. [`RlweRequest::ckks`] has the details, and more settings.
    pub fn ckks(depth: usize, precision_bits: u32) -> Result<Self, RlweParameterError> {
        RlweRequest::ckks(depth, precision_bits).parameters()
    }

    /// Returns CKKS parameters for reals at any depth. A bootstrap comes after every `depth` products, and adds an
    /// error of at most `2^-precision_bits`. [`RlweRequest::bootstrapping`] has the details.
    pub fn bootstrapping(depth: usize, precision_bits: u32) -> Result<Self, RlweParameterError> {
        RlweRequest::bootstrapping(depth, precision_bits).parameters()
    }

    /// Returns BGV parameters for `depth` successive products of exact integers. `range` must hold every value,
    /// including the results.
    pub fn bgv(
        depth: usize,
        range: std::ops::RangeInclusive<i64>,
    ) -> Result<Self, RlweParameterError> {
        RlweRequest::bgv(depth, range).parameters()
    }

    /// Returns BFV parameters for a depth and a range. Its products are slower than BGV's, and sums may come anywhere among them.
    pub fn bfv(
        depth: usize,
        range: std::ops::RangeInclusive<i64>,
    ) -> Result<Self, RlweParameterError> {
        RlweRequest::bfv(depth, range).parameters()
    }

    /// Returns one of the [`Self::PRESETS`], which all have 128-bit security. The CKKS sets have a 40-bit scale, and
    /// the others have the plaintext modulus 65537. `ckks16` is for bootstrapping.
    pub fn preset(name: &str) -> Result<Self, RlweParameterError> {
        let ckks = |depth| [vec![vec![30, 30]], vec![vec![40]; depth]].concat();
        let singly = |runs: &[(u32, usize)]| {
            runs.iter().flat_map(|&(bits, count)| vec![vec![bits]; count]).collect()
        };
        let (log, levels, special): (u32, Vec<Vec<u32>>, &[u32]) = match name {
            "ckks13" => (13, ckks(2), &[37, 37]),
            "ckks14" => (14, ckks(7), &[45, 45]),
            "ckks15" => (15, ckks(18), &[44, 44]),
            "ckks16" => (16, singly(&[(45, 1), (40, 17), (50, 10), (41, 4)]), &[48; 7]),
            "bgv13" | "bfv13" => (13, singly(&[(43, 2), (42, 2)]), &[44]),
            "bgv14" | "bfv14" => (14, singly(&[(48, 4), (47, 4)]), &[50]),
            "bgv15" | "bfv15" => (15, singly(&[(48, 1), (42, 17)]), &[48, 48]),
            _ => return Err(RlweParameterError::UnknownPreset(name.to_owned())),
        };
        let scheme = match &name[..3] {
            "bgv" => RlweScheme::Bgv { plaintext_modulus: 65537 },
            "bfv" => RlweScheme::Bfv { plaintext_modulus: 65537 },
            _ => RlweScheme::Ckks { scale_bits: 40 },
        };
        Self::new(RlweSettings {
            levels,
            bootstrapping: (name == "ckks16").then(RlweBootstrapping::default),
            ..RlweSettings::new(scheme, PolynomialSize(1 << log), &[], special)
        })
    }

    /// Checks settings, and that the product of their primes is within the limit of their security.
    pub fn new(settings: RlweSettings) -> Result<Self, RlweParameterError> {
        let parameters = Self::new_insecure(settings)?;
        parameters.0.check_security().map(|()| parameters)
    }

    /// Checks settings as [`Self::new`] does, except for their security. Use this only in tests. A file with such
    /// parameters loads only if its loader is told to expect them.
    pub fn new_insecure(settings: RlweSettings) -> Result<Self, RlweParameterError> {
        settings.validate()?;
        let primes = settings.primes()?;
        Ok(Self(Arc::new(Context::new(settings, primes))))
    }

    /// Returns the numbers in the parameter set.
    pub fn settings(&self) -> &RlweSettings {
        &self.0.settings
    }

    /// Returns the primes of each level from 0 up, followed by the special primes.
    pub fn primes(&self) -> Vec<u64> {
        (0..self.0.special.end).map(|limb| self.0.ring.modulus(limb).0).collect()
    }

    /// Returns the level of a fresh ciphertext.
    pub fn top_level(&self) -> usize {
        self.0.top_level()
    }

    /// Returns how many values one ciphertext holds. That is `N/2` for CKKS. For BGV and BFV it is `N` if the plaintext
    /// modulus is a prime that is 1 modulo `2N`, and otherwise 1.
    pub fn slot_count(&self) -> usize {
        self.0.slot_count()
    }

    /// Returns how many successive products the noise bounds allow before a bootstrap is due. The count starts from a
    /// public-key encryption, and assumes no other operation between the products.
    pub fn depth(&self) -> usize {
        super::request::depth(&self.0)
    }

    /// Returns the fingerprint by which values and files name these parameters.
    pub fn fingerprint(&self) -> Fingerprint {
        self.0.fingerprint
    }
}

impl From<&RlweParameters> for Fingerprint {
    fn from(parameters: &RlweParameters) -> Self {
        parameters.fingerprint()
    }
}

impl PartialEq for RlweParameters {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl fmt::Debug for RlweParameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RlweParameters").field(self.settings()).finish()
    }
}
