//! The macro that turns one declaration into an engine trait, its error and its backend twin.

/// Declares a family of engines. One declaration reads:
///
/// ```text
/// /// What it does.
/// trait XEngine<Input: SomeEntity, Output: SomeEntity>;
/// fn method(input: &Input, noise: impl Into<Noise> => Noise) -> Output;
/// requires {
///     ErrorVariant: rule(found, expected), rule(found, expected);
///     OtherVariant: {for item in items} rule(found, expected);
/// }
/// ```
///
/// Rules come from [`crate::violation::rules`]. They run in order, so each may rely on those
/// before it, and their arguments' source text appears in the error message.
///
/// `refuses Reason;` in place of `requires` is for an operation whose checks are also how it finds
/// its result's level, scale and bounds. They then run inside `execute`, and cannot be skipped.
macro_rules! engines {
    ($(
        $(#[$doc:meta])*
        trait $name:ident<$($param:ident $(: $bound:path)?),+ $(,)?>;
        fn $method:ident($($arg:ident: $type:ty $(=> $into:ty)?),* $(,)?) -> $output:ty;
        $(refuses $reason:ty;)?
        $(requires {$(
            $variant:ident: $({for $item:pat in $items:expr})?
                $($rule:ident($found:expr, $other:expr $(,)?)),+;
        )+})?
    )+) => { pastey::paste! {
        pub(super) const DECLARATIONS: &[crate::backend::Declaration] = &[$(
            crate::backend::Declaration {
                name: stringify!($name),
                method: stringify!($method),
                refusals: &[$($(stringify!($variant)),+)?],
            }
        ),+];

        pub(crate) mod backend {
            use super::*;
            $(
                #[doc = concat!(
                    "A backend's side of [`", stringify!($name), "`](crate::prelude::",
                    stringify!($name), ")."
                )]
                #[diagnostic::on_unimplemented(
                    message = "`{Self}` does not offer this operation on these types"
                )]
                pub trait [<$name:replace("Engine", "Impl")>]<$($param $(: $bound)?),+>:
                    AbstractEngine
                {
                    /// Performs the operation on arguments that meet its preconditions.
                    fn execute(
                        &mut self,
                        checked: crate::backend::Checked,
                        $($arg: crate::declare::last!($type $(, $into)?)),*
                    ) -> Result<$output, crate::declare::last!(
                        Self::EngineError $(, crate::backend::Failure<Self::EngineError, $reason>)?
                    )>;
                }
            )+
        }
        $(
            crate::declare::error! {
                [<$name:replace("Engine", "Error")>], $name, $method, [$($reason)?];
                $($($variant: $($rule($found, $other)),+;)+)?
            }

            $(#[$doc])*
            pub trait $name<$($param $(: $bound)?),+>:
                backend::[<$name:replace("Engine", "Impl")>]<$($param),+>
            {
                /// Checks the arguments, then performs the operation that the trait describes.
                ///
                /// A refused call changes no borrowed argument.
                fn $method(
                    &mut self,
                    $($arg: $type),*
                ) -> Result<$output, [<$name:replace("Engine", "Error")>]<Self::EngineError>> {
                    use [<$name:replace("Engine", "Error")>] as Error;
                    $($(let $arg: $into = $arg.into();)?)*
                    $($(
                        crate::declare::repeat!($(for $item in $items =>)? {$(
                            crate::violation::rules::$rule(
                                crate::violation::Operand(stringify!($found), $found),
                                crate::violation::Operand(stringify!($other), $other),
                            )
                            .map_err(Error::$variant)?;
                        )+});
                    )+)?
                    self.execute(crate::backend::Checked(()), $($arg),*)
                        .map_err(crate::declare::to_error!(Error $(, $reason)?))
                }

                /// Performs the operation without checking the arguments.
                ///
                /// # Safety
                ///
                #[doc = concat!("[`Self::", stringify!($method), "`] must accept the arguments.")]
                ///
                /// # Panics
                ///
                /// If the engine itself fails, or refuses.
                #[allow(unsafe_code, reason = "a backend may rely on the checks for memory safety")]
                unsafe fn [<$method _unchecked>](&mut self, $($arg: $type),*) -> $output {
                    $($(let $arg: $into = $arg.into();)?)*
                    self.execute(crate::backend::Checked(()), $($arg),*)
                        .unwrap_or_else(|error| panic!("{}: {error}", stringify!($method)))
                }
            }

            impl<Engine, $($param $(: $bound)?),+> $name<$($param),+> for Engine where
                Engine: backend::[<$name:replace("Engine", "Impl")>]<$($param),+>
            {
            }
        )+
    }};
}

macro_rules! error {
    (
        $error:ident, $name:ident, $method:ident, [$($reason:ty)?];
        $($variant:ident: $($rule:ident($found:expr, $other:expr)),+;)*
    ) => {
        #[doc = concat!("Why [`", stringify!($name), "`] refused or failed.")]
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum $error<EngineError> {
            $(
                /// The arguments break this requirement:
                $(#[doc = concat!("`", stringify!($rule($found, $other)), "`.")])+
                $variant(crate::violation::Violation),
            )*
            $(
                /// The arguments do not fit together, or the result could be wrong.
                Refused($reason),
            )?
            /// The engine itself failed.
            Engine(EngineError),
        }

        impl<EngineError: std::error::Error> std::fmt::Display for $error<EngineError> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let cause: &dyn std::fmt::Display = match self {
                    $(Self::$variant(violation) => violation,)*
                    $(Self::Refused(reason) => reason as &$reason,)?
                    Self::Engine(error) => error,
                };
                write!(f, "{}: {cause}", stringify!($method))
            }
        }

        impl<EngineError: std::error::Error> std::error::Error for $error<EngineError> {}

        crate::declare::conversions!($error $(, $reason)?);
    };
}

macro_rules! conversions {
    ($error:ident) => {
        impl<EngineError: Eq> Eq for $error<EngineError> {}
    };
    ($error:ident, $reason:ty) => {
        impl<E> From<$error<E>> for crate::backend::Failure<E, $reason> {
            fn from(error: $error<E>) -> Self {
                match error {
                    $error::Refused(reason) => Self::Refused(reason),
                    $error::Engine(error) => Self::Engine(error),
                }
            }
        }
    };
}

/// The function from what `execute` fails with to the engine's error.
macro_rules! to_error {
    ($error:ident) => {
        $error::Engine
    };
    ($error:ident, $reason:ty) => {
        |failure| match failure {
            crate::backend::Failure::Refused(reason) => $error::Refused(reason),
            crate::backend::Failure::Engine(error) => $error::Engine(error),
        }
    };
}

/// The last of one or two types.
macro_rules! last {
    ($only:ty) => {
        $only
    };
    ($first:ty, $second:ty) => {
        $second
    };
}

/// Runs a block once, or once for each item.
macro_rules! repeat {
    (for $item:pat in $items:expr => $body:block) => { for $item in $items $body };
    ($body:block) => { $body };
}

pub(crate) use {conversions, engines, error, last, repeat, to_error};
