//! The planner's settings, and its entry points.

use super::approximation::ClearApproximation;
use super::routes::{Request, lacks_precision};
use super::{pipeline, reach};
use crate::cost::CostModel;
use crate::graph::{Graph, Node, Op};
use crate::plan::{Contents, Plan};
use crate::program::Program;
use crate::search::candidate::Candidate;
use crate::search::privacy::Privacy;
use crate::search::settings::{Packing, Settings};
use client::plan::number::ElementType;

use crate::search::traffic::{Link, USUAL_RUNS};
use backend_default::prelude::{RlweParameters, Security};
use client::error::program::{Outcome, require};
use client::plan::interface::OutputPolicy;
use client::prelude::{ProgramError, Scheme};
use commons::parameters::TfheParameters;
use specification::prelude::PolynomialSize;
use std::fmt;
use std::sync::Arc;

/// The most bits of one plaintext modulus.
const MODULUS_BITS: u32 = 49;
/// A program with fewer weights than this is planned again for other errors, if its own is out of reach.
const FEW_WEIGHTS: usize = 1 << 12;

type Pass = Arc<dyn Fn(&Program) -> Outcome<Program> + Send + Sync>;

/// Turns a [`Program`] into the cheapest secure [`Plan`] that it finds. Every setting is optional.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let program = Program::new().output("y", &Tensor::encrypted("x", &[8], -1.0..=1.0).exp());
/// let plan = Planner::new().error(0.01).plan(&program)?;
/// assert!(plan.explain().error_bound <= 0.01);
/// # Ok::<(), ProgramError>(())
/// ```
#[derive(Clone)]
pub struct Planner {
    settings: Settings,
    privacy: Privacy,
    passes: Vec<Pass>,
}

impl Default for Planner {
    fn default() -> Self {
        let settings = Settings {
            policy: OutputPolicy {
                error: 1e-4,
                is_discreet: false,
                is_placed: false,
                flooding: None,
            },
            security: Security::default(),
            scheme: None,
            packing: None,
            modulus_bits: MODULUS_BITS,
            fits_primes: false,
            tolerance: None,
            noise_share: 1.0,
            holders: 1,
            rlwe: None,
            tfhe: None,
            insecure_size: None,
            memory: None,
            model: CostModel::default(),
            link: Link { runs_per_key: USUAL_RUNS },
            input_names: Arc::default(),
        };
        Self { settings, privacy: Privacy::default(), passes: Vec::new() }
    }
}

impl Planner {
    /// Returns a planner with an error of 1e-4, 128-bit security and the default [`CostModel`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the most that any element of a real output may be off by. The bound includes the flooding noise.
    #[must_use]
    pub fn error(mut self, error: f64) -> Self {
        self.settings.policy.error = error;
        self
    }

    /// Sets the unused slots of each output to zero (output masking), so that they reveal no intermediate value. This
    /// takes one level.
    ///
    /// On CKKS, decryption then refuses an output if a slot is outside its range, or if an unused slot is not zero. A
    /// function over an assumed range is made to grow quickly outside that range, so that this check notices a false
    /// assumption.
    #[must_use]
    pub fn discreet(mut self) -> Self {
        self.settings.policy.is_discreet = true;
        self
    }

    /// Declares that the key's owner may know the program, with its constants and its clear inputs. For a model, the
    /// command's option is `--public-model`.
    ///
    /// By default the server adds flooding noise to its replies, to hide those values (circuit privacy). With this
    /// setting it adds none, and the outputs keep their exact ranges. That saves about 30 bits of the modulus on BGV
    /// and BFV, and 5 to 12 lookups for each 4 bits of an output on TFHE.
    #[must_use]
    #[doc(alias = "public_model")]
    pub fn public_program(mut self) -> Self {
        self.privacy.is_program_public = true;
        self
    }

    /// Requires a proof that one key can safely decrypt at least this many full replies. Without such a proof, planning
    /// fails.
    ///
    /// By default the planner leaves room for 1,024 replies, and estimates the [budget](client::prelude::ReplyBudget)
    /// where it cannot prove one. With 0, reals can be read only with `decrypt_private`, which adds no flooding noise.
    /// The server's own flooding then keeps its default size.
    #[must_use]
    pub fn replies(mut self, replies: u64) -> Self {
        self.privacy.replies = Some(replies);
        self
    }

    /// Requires the flooding of reals to give this many bits of statistical security, over the key's whole budget. The
    /// flooding of integers gives 30. Every two bits cost one bit of precision.
    #[must_use]
    pub fn statistical_bits(mut self, statistical_bits: u32) -> Self {
        self.privacy.statistical_bits = statistical_bits;
        self
    }

    /// Sets the security level, which is 128 bits by default. TFHE and bootstrapping have only that default level.
    #[must_use]
    pub fn security(mut self, security: Security) -> Self {
        self.settings.security = security;
        self
    }

    /// Asks for a plan that runs within this many bytes of memory.
    ///
    /// The planner trades keys for more rotations, or changes the packing, until the keys and the values fit. If
    /// nothing fits, run the plan through a `Runtime` with this budget, which keeps the rest on disk.
    #[must_use]
    pub fn memory(mut self, bytes: u64) -> Self {
        self.settings.memory = Some(bytes);
        self
    }

    /// Sets how many runs one evaluation key is expected to serve. The default is 2, and a larger number gives a faster
    /// plan with a larger key.
    ///
    /// The planner weighs the time of a run against the time to send its query, its reply and its share of the key at
    /// 100 Mbit/s. The transfers count only where they take over a second.
    #[must_use]
    pub fn runs_per_key(mut self, runs: u64) -> Self {
        self.settings.link.runs_per_key = runs.max(1);
        self
    }

    /// Plans for the backend and the machine that a cost model describes.
    #[must_use]
    pub fn cost_model(mut self, model: CostModel) -> Self {
        self.settings.model = model;
        self
    }

    /// Adds a compiler pass of your own, usually a [`Program::rewrite`]. Your passes run in the order that they were
    /// added, before the planner's passes.
    #[must_use]
    pub fn pass(
        mut self,
        pass: impl Fn(&Program) -> Result<Program, ProgramError> + Send + Sync + 'static,
    ) -> Self {
        self.passes.push(Arc::new(pass));
        self
    }

    /// Allows only this scheme.
    #[must_use]
    pub fn scheme(mut self, scheme: Scheme) -> Self {
        self.settings.scheme = Some(scheme);
        self
    }

    /// Fixes the packing. This applies only where the program computes on each row separately.
    #[must_use]
    pub fn packing(mut self, packing: Packing) -> Self {
        self.settings.packing = Some(packing);
        self
    }

    /// Lets other parties, the *contributors*, encrypt inputs with the plan's
    /// [public key](client::prelude::ProgramPublicKey).
    ///
    /// The plan leaves room for the larger noise of that key, and for each row to arrive in a block of its own. A reply
    /// tells the key's owner only the outputs and their [totals](crate::prelude::Table#totals). **Contributors are
    /// trusted to keep to the declared ranges.**
    #[must_use]
    pub fn contributors(mut self) -> Self {
        self.privacy.has_contributors = true;
        self
    }

    /// Plans for [contributors](Self::contributors), under a key that 2 to 64 holders make together with
    /// `JointProgramKey`.
    ///
    /// A reply can be read only by all the holders together. The program's outputs must be sums, counts, means or
    /// variances of rows.
    #[must_use]
    pub fn joint_key(mut self, holders: usize) -> Self {
        self.settings.holders = holders;
        self.privacy.is_joint = true;
        self.contributors()
    }

    /// Gives up the proof of the outputs' error. Each ReLU, maximum and function is then within this part of its own
    /// magnitude, and so is the noise before it. The plan's `error_bound` covers only the last step and the floods.
    #[doc(hidden)]
    #[must_use]
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = Some(tolerance);
        self
    }

    /// Fixes the RLWE parameters, and so the scheme.
    #[must_use]
    pub fn rlwe_parameters(mut self, parameters: RlweParameters) -> Self {
        self.settings.rlwe = Some(parameters);
        self
    }

    /// Fixes the parameters for TFHE. By default the planner takes the faster of the two sets with 4-bit lookups.
    #[must_use]
    pub fn tfhe_parameters(mut self, parameters: TfheParameters) -> Self {
        self.settings.tfhe = Some(parameters);
        self
    }

    /// Fixes the size of the RLWE ring, however small. **The plan then has no security**, so use this only in tests.
    #[must_use]
    pub fn insecure_polynomial_size(mut self, size: PolynomialSize) -> Self {
        self.settings.insecure_size = Some(size);
        self
    }

    /// Plans a program, or returns the reason that it has no plan. No key is made.
    ///
    /// The plan is for a single server, and ignores [`Tensor::at`](crate::prelude::Tensor::at). For several parties,
    /// use [`Self::place`].
    pub fn plan(&self, program: &Program) -> Result<Plan, ProgramError> {
        let program = self.rewrite(program)?;
        let graph = program.graph()?;
        let name = |node: &Node| {
            if let Op::Input(input) = &node.op {
                Some(input.source_name().to_owned())
            } else {
                None
            }
        };
        let input_names = graph.nodes.iter().filter_map(name).collect();
        let is_small = graph.map_size() < FEW_WEIGHTS;
        let real_output =
            graph.outputs.iter().find(|it| graph[it.node].kind == ElementType::Real).cloned();
        drop(graph);

        let settings = Settings { input_names, ..self.settings.clone() };
        let with_error = |error: f64| {
            let settings =
                Settings { policy: OutputPolicy { error, ..settings.policy }, ..settings.clone() };
            Request { settings: &settings, privacy: self.privacy }.plan(&program)
        };
        let error = settings.policy.error;
        // A model's compiler has its own advice, and masks its outputs.
        let can_advise = is_small && settings.tolerance.is_none() && !settings.policy.is_discreet;
        with_error(error).map_err(|refusal| match real_output {
            Some(output) if can_advise && lacks_precision(&refusal) => {
                reach::name_error(refusal, (&output.name, error), |error| {
                    with_error(error).map(drop)
                })
            }
            _ => refusal,
        })
    }

    /// Divides the noise that a tolerance allows by a factor.
    #[doc(hidden)]
    #[must_use]
    pub fn quieter(mut self, factor: f64) -> Self {
        self.settings.noise_share /= factor;
        self
    }

    /// Returns a program of reals with the polynomials that a plan would most likely have. It searches for no parameters.
    #[doc(hidden)]
    pub fn approximate(&self, program: &Program) -> Result<ClearApproximation, ProgramError> {
        let graph = self.rewrite(program)?.graph()?;
        let policy = self.privacy.estimated(self.settings.policy, &graph);
        let graph = pipeline::approximate(&Settings { policy, ..self.settings.clone() }, &graph)?;
        Ok(ClearApproximation { graph })
    }

    /// Returns a program after the user's own passes.
    pub(crate) fn rewrite(&self, program: &Program) -> Outcome<Program> {
        self.passes.iter().try_fold(program.clone(), |program, pass| pass(&program))
    }

    /// Plans all of a placed program, whose outputs are discreet and sanitized.
    pub(crate) fn plan_placed(&self, graph: Graph) -> Outcome<Candidate> {
        require(!self.privacy.is_joint, "a program of several parties takes no `joint_key`")?;
        let policy = OutputPolicy { is_discreet: true, is_placed: true, ..self.settings.policy };
        pipeline::search(&Settings { policy, ..self.settings.clone() }, self.privacy, graph)
    }

    /// Returns the plan of some contents, which are checked as loading them will be.
    pub(crate) fn finish(&self, contents: Contents) -> Outcome<Plan> {
        Plan::verified(contents, &self.settings.model)
    }
}

impl Program {
    /// Plans the program with the default [`Planner`].
    pub fn plan(&self) -> Result<Plan, ProgramError> {
        Planner::new().plan(self)
    }
}

impl fmt::Debug for Planner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Planner")
            .field("error", &self.settings.policy.error)
            .field("security", &self.settings.security)
            .finish_non_exhaustive()
    }
}
