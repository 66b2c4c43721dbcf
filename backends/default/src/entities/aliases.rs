//! The names that users write: one for each entity, width and storage.

macro_rules! aliases {
    (owned: $($owned:ident),+; with views: $($viewed:ident),+;) => {
        aliases!(@width 32 u32; $($owned)+; $($viewed)+);
        aliases!(@width 64 u64; $($owned)+; $($viewed)+);
    };
    (@width $bits:literal $word:ident; $($owned:ident)+; $($viewed:ident)+) => { pastey::paste! {
        $(
            #[doc = concat!("[`crate::", stringify!($owned), "`] on `", stringify!($word), "`.")]
            pub type [<$owned $bits>] = crate::$owned<$word>;
        )+
        $(
            #[doc = concat!("[`crate::", stringify!($viewed), "`] that owns its words.")]
            pub type [<$viewed $bits>] = crate::$viewed<Vec<$word>>;
            #[doc = concat!("[`crate::", stringify!($viewed), "`] that borrows its words.")]
            pub type [<$viewed View $bits>]<'a> = crate::$viewed<&'a [$word]>;
            #[doc = concat!("[`crate::", stringify!($viewed), "`] that borrows them mutably.")]
            pub type [<$viewed MutView $bits>]<'a> = crate::$viewed<&'a mut [$word]>;
        )+
    }};
}

aliases! {
    owned: Cleartext, CleartextVector, Plaintext, PlaintextVector, LweSecretKey, GlweSecretKey,
        LweSeededKeyswitchKey, LweSeededBootstrapKey, PreparedLweKeyswitchKey,
        FftFourierLweBootstrapKey;
    with views: LweCiphertext, LweCiphertextVector, GlweCiphertext, GlweCiphertextVector,
        LweKeyswitchKey, LweBootstrapKey;
}
