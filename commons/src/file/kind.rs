//! The numbers by which a header says what a file holds. None may ever change its meaning.

use bytemuck::Pod;
use std::fmt::Debug;
use zeroize::DefaultIsZeroes;

macro_rules! kinds {
    ($($number:literal $kind:ident $name:literal,)*) => {
        /// What a file holds.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $(#[doc = $name] $kind = $number,)*
        }

        impl Kind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// What messages call it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }
    };
}

kinds! {
    1 Cleartext "a cleartext",
    2 CleartextVector "a cleartext vector",
    3 Plaintext "a plaintext",
    4 PlaintextVector "a plaintext vector",
    5 FloatEncoder "a float encoder",
    6 FloatEncoderVector "a float encoder vector",
    7 LweSecretKey "an LWE secret key",
    8 GlweSecretKey "a GLWE secret key",
    16 LweCiphertext "an LWE ciphertext",
    17 LweCiphertextVector "an LWE ciphertext vector",
    18 GlweCiphertext "a GLWE ciphertext",
    19 GlweCiphertextVector "a GLWE ciphertext vector",
    20 GgswCiphertext "a GGSW ciphertext",
    21 GgswCiphertextVector "a GGSW ciphertext vector",
    22 GswCiphertext "a GSW ciphertext",
    23 GswCiphertextVector "a GSW ciphertext vector",
    24 LwePublicKey "an LWE public key",
    25 LweKeyswitchKey "a keyswitch key",
    26 LweBootstrapKey "a bootstrap key",
    27 LwePackingKeyswitchKey "a packing keyswitch key",
    28 LwePrivateFunctionalPackingKeyswitchKey "a private functional keyswitch key",
    29 LweCircuitBootstrapPrivateFunctionalPackingKeyswitchKeys "a set of circuit bootstrap keys",
    48 LweSeededCiphertext "a seeded LWE ciphertext",
    49 LweSeededCiphertextVector "a seeded LWE ciphertext vector",
    50 GlweSeededCiphertext "a seeded GLWE ciphertext",
    51 GlweSeededCiphertextVector "a seeded GLWE ciphertext vector",
    52 GgswSeededCiphertext "a seeded GGSW ciphertext",
    57 LweSeededKeyswitchKey "a seeded keyswitch key",
    58 LweSeededBootstrapKey "a seeded bootstrap key",
    84 FourierGgswCiphertext "a Fourier GGSW ciphertext",
    90 FourierLweBootstrapKey "a Fourier bootstrap key",
    256 ClientKey "a client key",
    257 EvaluationKey "an evaluation key",
    258 Encrypted "encrypted values",
    259 PublicKey "a public key",
    272 RlweParameters "RLWE parameters",
    273 RlweSecretKey "an RLWE secret key",
    274 RlwePublicKey "an RLWE public key",
    275 RlweEvaluationKey "an RLWE evaluation key",
    276 RlwePlaintext "an RLWE plaintext",
    277 RlweCiphertext "an RLWE ciphertext",
    278 RlweLimbs "limbs of an RLWE ciphertext",
    288 VectorClientKey "a client key for vectors",
    289 VectorEvaluationKey "an evaluation key for vectors",
    290 EncryptedVector "an encrypted vector",
    291 VectorPublicKey "a public key for vectors",
    304 Plan "a plan",
    305 ProgramClientKey "a client key for a plan",
    306 ProgramEvaluationKey "an evaluation key for a plan",
    307 EncryptedValues "a plan's encrypted values",
    308 CostModel "a cost model",
    309 ClientPlan "the client's part of a plan",
    310 DecryptionLedger "a count of what a key has decrypted",
    311 ProgramPublicKey "a public key for a plan",
    320 ModelClientPlan "the client's plan for a model",
    321 ModelServerPlan "the server's plan for a model",
    322 EncryptedRows "encrypted rows",
    336 PartyPlan "one party's part of a plan",
    352 Identity "a party's identity",
    353 Certificate "a party's certificate",
    354 Message "a message between parties",
    355 PrivacyLedger "a record of the privacy that training has spent",
}

impl Kind {
    pub(super) fn from_number(number: u16) -> Option<Self> {
        Self::ALL.iter().copied().find(|&kind| kind as u16 == number)
    }

    /// Whether it knows its parameters, which the raw entities below 256 and a few others do not.
    pub(super) fn has_parameters(self) -> bool {
        self as u16 >= 256
            && !matches!(
                self,
                Self::CostModel
                    | Self::Identity
                    | Self::Certificate
                    | Self::Message
                    | Self::PrivacyLedger
            )
    }

    /// Whether its holder can decrypt, or pass for a party.
    pub fn is_secret(self) -> bool {
        matches!(
            self,
            Self::LweSecretKey
                | Self::GlweSecretKey
                | Self::ClientKey
                | Self::RlweSecretKey
                | Self::VectorClientKey
                | Self::ProgramClientKey
                | Self::Identity
        )
    }
}

/// What a value is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordType {
    /// 32-bit integers.
    U32 = 1,
    /// 64-bit integers.
    U64 = 2,
    /// 64-bit reals.
    F64 = 3,
}

/// What messages call a header's kind and word type.
pub(super) fn describe(kind: u16, word: u16) -> String {
    let words = ["u32", "u64", "f64"].get(usize::from(word).wrapping_sub(1));
    match (Kind::from_number(kind), words) {
        // Only the raw entities, which are below 256, have a choice of words.
        (Some(known), _) if kind >= 256 && word == WordType::U64 as u16 => known.name().into(),
        (Some(kind), Some(words)) => format!("{} ({words})", kind.name()),
        _ => format!("something that this release does not know (kind {kind}, word type {word})"),
    }
}

/// `u32`, `u64` or `f64`: a number that a file can hold.
pub trait Element: Pod + DefaultIsZeroes + Debug + PartialEq + Send + Sync {
    /// Its name in a header.
    const TYPE: WordType;
}

impl Element for u32 {
    const TYPE: WordType = WordType::U32;
}

impl Element for u64 {
    const TYPE: WordType = WordType::U64;
}

impl Element for f64 {
    const TYPE: WordType = WordType::F64;
}

/// Turns items from this machine's byte order to the file's, or back.
pub(super) fn swap_if_big_endian<T: Element>(items: &mut [T]) {
    if cfg!(target_endian = "big") {
        items.iter_mut().for_each(|item| bytemuck::bytes_of_mut(item).reverse());
    }
}
