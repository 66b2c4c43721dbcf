//! Fast fully homomorphic encryption that gives the right answer or a clear refusal.
//!
//! `use pozzolan::prelude::*` brings in everything. Start from the type for your job:
//!
//! | Job | Start at |
//! |---|---|
//! | Run an ONNX model on encrypted rows | `Model` and `ModelCompiler` |
//! | Serve such a model over HTTP | the crate `pozzolan-server` |
//! | Write a computation on arrays | `Tensor`, `Program` and `Planner` |
//! | Filter and aggregate an encrypted table | `Table` |
//! | Compute on Booleans and integers, one operation at a time | `ClientKey` and `Fhe` |
//! | Compute on vectors, one operation at a time | `VectorClientKey` and `FheVector` |
//! | Train on labels that another party keeps private | `Trainer` and `LabelHolder` |
//! | Split a program or a key among several parties | `Placement` and `JointKey` |
//!
//! These types belong to three levels: programs, circuits and engines.
//!
//! # Programs
//!
//! You write the computation and declare its ranges. The scheme, parameters, packing and keys are chosen.
//!
//! ```
//! use pozzolan::prelude::*;
//!
//! let sides = Tensor::encrypted("sides", &[2], 0..=1000_i64);
//! let plan = Program::new().output("area", &(&sides * &sides).sum(0)).plan()?;
//!
//! let client = ProgramClientKey::generate(&plan)?;
//! let server = Device::Cpu.executor(&plan, &client.evaluation_key()?)?;
//! let outputs = server.run(&client.encrypt(&Values::new().with("sides", &[1000_i64, 30]))?)?;
//! assert_eq!(client.decrypt(&outputs)?.get::<i64>("area")?, [1_000_900]);
//! # Ok::<(), ProgramError>(())
//! ```
//!
//! # Circuits
//!
//! Keys, ranges and noise are checked for you, and there is no cryptographic number to choose.
//!
//! ```
//! use pozzolan::prelude::*;
//!
//! let client = ClientKey::generate(TfheParameters::default())?;
//! let ages = client.encrypt(&[34_u8, 71, 18, 63])?;
//!
//! // The server has no secret.
//! let server = Device::Cpu.evaluator(&client.evaluation_key()?)?;
//! let seniors = (server.upload(&ages)? + 3).gt(65).count();
//!
//! assert_eq!(client.decrypt(&seniors.shrink()?)?, [2]);
//! # Ok::<(), CircuitError>(())
//! ```
//!
//! Vectors add and multiply thousands of reals or integers at once.
//!
//! ```
//! use pozzolan::prelude::*;
//!
//! let client = VectorClientKey::generate(&RlweParameters::bgv(1, 0..=1_000_000)?)?;
//! let amounts = client.encrypt(&[3_u64, 40, 7], 0..=100)?;
//! let server = Device::Cpu.vector_evaluator(&client.evaluation_key()?)?;
//! let bill = server.upload(&amounts)?.dot(&[250, 10, 99]);
//! assert_eq!(client.decrypt(&bill.shrink()?)?, [1843]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Engines
//!
//! For TFHE you choose dimensions, noise and encodings. Only shapes are checked: the sizes below are toys.
//!
//! ```
//! use pozzolan::prelude::*;
//!
//! let mut engine = DefaultEngine::new()?;
//! let key: LweSecretKey64 = engine.generate_new_lwe_secret_key(LweDimension(6))?;
//! let plaintexts: PlaintextVector64 = engine.create_plaintext_vector_from(&[3_u64 << 60; 3])?;
//! let ciphertexts: LweCiphertextVector64 =
//!     engine.encrypt_lwe_ciphertext_vector(&key, &plaintexts, Variance(2_f64.powf(-25.)))?;
//!
//! let noisy = engine.decrypt_lwe_ciphertext_vector(&key, &ciphertexts)?;
//! for word in engine.retrieve_plaintext_vector(&noisy)? {
//!     assert_eq!((word + (1 << 59)) >> 60, 3);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

#[cfg(feature = "backend_default")]
mod device;
#[cfg(feature = "backend_default")]
mod device_choice;
#[cfg(feature = "backend_default")]
#[doc(hidden)]
pub mod need;

/// Every entity, engine, circuit and program of the enabled backends.
pub mod prelude {
    #[cfg(feature = "backend_gpu")]
    pub use backend_gpu::prelude::*;
    #[cfg(feature = "backend_simulation")]
    pub use simulation::prelude::*;
    pub use specification::prelude::*;
    #[cfg(feature = "backend_default")]
    pub use {
        crate::device::*, crate::device_choice::*, backend_default::prelude::*, client::prelude::*,
        compiler::prelude::*, inference::prelude::*, integer::prelude::*, multiparty::prelude::*,
        runtime::prelude::*, training::prelude::*, vector::prelude::*,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/programs.md")]
#[doc = include_str!("../docs/queries.md")]
#[doc = include_str!("../docs/privacy.md")]
#[doc = include_str!("../docs/models.md")]
#[doc = include_str!("../docs/trees.md")]
#[doc = include_str!("../docs/runtime.md")]
#[doc = include_str!("../docs/parties.md")]
#[doc = include_str!("../docs/training.md")]
#[doc = include_str!("../docs/circuits.md")]
#[doc = include_str!("../docs/vectors.md")]
#[doc = include_str!("../docs/engines.md")]
#[doc = include_str!("../docs/rlwe.md")]
#[doc = include_str!("../docs/files.md")]
#[cfg_attr(feature = "backend_gpu", doc = include_str!("../docs/gpu.md"))]
struct Manual;
