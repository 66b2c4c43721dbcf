//! The names that users write: one for each entity, width and storage.

macro_rules! aliases {
    (owned: $($owned:ident),+; raw: $($raw:ident),+; with views: $($viewed:ident),+;) => {
        aliases!(@width 32 u32; $($owned)+; $($raw)+ $($viewed)+; $($viewed)+);
        aliases!(@width 64 u64; $($owned)+; $($raw)+ $($viewed)+; $($viewed)+);
    };
    (
        @width $bits:literal $word:ident; $($owned:ident)+; $($raw:ident)+; $($viewed:ident)+
    ) => { pastey::paste! {
        $(
            #[doc = concat!("[`crate::", stringify!($owned), "`] on `", stringify!($word), "`.")]
            pub type [<$owned $bits>] = crate::$owned<$word>;
        )+
        $(
            #[doc = concat!("[`crate::", stringify!($raw), "`] that owns its words.")]
            pub type [<$raw $bits>] = crate::$raw<Vec<$word>>;
        )+
        $(
            #[doc = concat!("[`crate::", stringify!($viewed), "`] that borrows its words.")]
            pub type [<$viewed View $bits>]<'a> = crate::$viewed<&'a [$word]>;
            #[doc = concat!("[`crate::", stringify!($viewed), "`] that borrows them mutably.")]
            pub type [<$viewed MutView $bits>]<'a> = crate::$viewed<&'a mut [$word]>;
        )+
    }};
}

aliases! {
    owned: Cleartext, CleartextVector, Plaintext, PlaintextVector, LweSecretKey, GlweSecretKey,
        LweSeededCiphertext, LweSeededCiphertextVector, GlweSeededCiphertext,
        GlweSeededCiphertextVector, GgswSeededCiphertext, LweSeededKeyswitchKey,
        LweSeededBootstrapKey, PreparedLweKeyswitchKey, FftFourierGgswCiphertext,
        FftFourierLweBootstrapKey;
    raw: GgswCiphertext, GgswCiphertextVector, GswCiphertext, GswCiphertextVector, LwePublicKey,
        LwePackingKeyswitchKey, LwePrivateFunctionalPackingKeyswitchKey,
        LweCircuitBootstrapPrivateFunctionalPackingKeyswitchKeys;
    with views: LweCiphertext, LweCiphertextVector, GlweCiphertext, GlweCiphertextVector,
        LweKeyswitchKey, LweBootstrapKey;
}

/// A clear real.
pub type CleartextF64 = crate::Cleartext<f64>;
/// Clear reals.
pub type CleartextVectorF64 = crate::CleartextVector<f64>;
