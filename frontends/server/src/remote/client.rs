//! The settings of a client, and the checks that a server's plan passes before any key is made for it.

use super::address::Address;
use super::error::{AskError, Outcome};
use super::model::RemoteModel;
use super::options::AskOptions;
use super::retry::Patience;
use super::transport::{DOCUMENT_BYTES, Transport};
use crate::protocol::problem::ProblemKind;
use crate::protocol::{Catalogue, MODELS, model_path};
use pozzolan::prelude::{FileError, Loader, ModelClientPlan};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use std::fmt;
use std::time::Duration;
use ureq::http::Method;

/// The most bytes of a client's plan. One for a model with a million inputs takes less.
const PLAN_BYTES: u64 = 256 << 20;
/// How long a server that has answered before may be away, as it is when it restarts.
const OUTAGE: Duration = Duration::from_secs(60);
/// How long a server may take to answer at all. The URL is more likely wrong.
const FIRST_CONTACT: Duration = Duration::from_secs(2);

/// The settings with which a client connects to a server. [`RemoteModel`] has an example.
///
/// The settings are named after the options of `pozzolan ask`.
#[derive(Clone)]
#[must_use]
pub struct Client {
    url: String,
    token: Option<String>,
    roots: Option<Vec<CertificateDer<'static>>>,
    allows_http: bool,
    max_size: u64,
    wait: Duration,
    in_flight: usize,
}

impl Client {
    /// Returns the default settings for the model at `url`. If a server has only one model, the server's own URL also
    /// works.
    pub fn new(url: &str) -> Self {
        Self {
            url: url.into(),
            token: None,
            roots: None,
            allows_http: false,
            max_size: 2_000_000_000,
            wait: Duration::from_secs(600),
            in_flight: 2,
        }
    }

    /// Sets the bearer token.
    pub fn token(self, token: &str) -> Self {
        Self { token: Some(token.trim().into()), ..self }
    }

    /// Trusts only these certificates, given as PEM, in place of the system's.
    ///
    /// # Errors
    ///
    /// Fails if `certificates` holds no certificate.
    pub fn ca_certificate(self, certificates: &[u8]) -> Result<Self, AskError> {
        let roots: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(certificates).collect();
        match roots {
            Ok(roots) if !roots.is_empty() => Ok(Self { roots: Some(roots), ..self }),
            _ => Err(AskError::Tls("there is no certificate to trust in PEM form".into())),
        }
    }

    /// Allows plain HTTP to another machine. Anyone on the network path can then steal the token, and impersonate the
    /// server.
    pub fn allow_http(self) -> Self {
        Self { allows_http: true, ..self }
    }

    /// Refuses a plan whose evaluation key, or one batch of whose query or reply, has more than this many bytes. The
    /// default is 2 GB.
    pub fn max_size(self, bytes: u64) -> Self {
        Self { max_size: bytes, ..self }
    }

    /// Sets how long to retry a request while the server is busy. The default is 10 minutes. A server that does not
    /// answer at all is retried for at most a minute.
    pub fn wait(self, time: Duration) -> Self {
        Self { wait: time, ..self }
    }

    /// Sets how many batches may be at the server at once. The default is 2. A larger number uses more of the server's
    /// cores or replicas.
    pub fn in_flight(self, batches: usize) -> Self {
        Self { in_flight: batches.max(1), ..self }
    }

    /// Fetches the model's plan, and checks its security and its sizes.
    ///
    /// # Errors
    ///
    /// Fails if the server cannot be reached or refuses, if the URL does not name one model, or if the plan fails a check.
    pub fn connect(&self) -> Result<RemoteModel, AskError> {
        let address = Address::parse(&self.url)?;
        if !address.has_tls() && !address.is_loopback() && !self.allows_http {
            return Err(AskError::Unencrypted { host: address.host });
        }
        let mut transport = Transport::new(&address, self.token.as_deref(), self.roots.as_deref())?;
        let mut found = self.find_model(&transport, address.model.as_deref());
        let is_elsewhere = matches!(&found, Err(AskError::Refused(problem)) if problem.kind == ProblemKind::NotFound);
        if let Some(short) = address.as_short_form().filter(|_| is_elsewhere) {
            transport.base = short.base();
            found = self.find_model(&transport, short.model.as_deref());
        }
        let path = found?;

        let patience = Patience { busy: self.wait, unreachable: OUTAGE };
        let fetch = || transport.call(Method::GET, &format!("{path}/plan"), PLAN_BYTES);
        let plan = self.check_plan(&patience.persist(AskOptions::new(), fetch)?.body)?;
        Ok(RemoteModel::new(transport, path, plan, patience, self.in_flight))
    }

    /// Returns the path of the model with this name, or else of the only one.
    fn find_model(&self, transport: &Transport, name: Option<&str>) -> Outcome<String> {
        let patience = Patience { busy: self.wait, unreachable: FIRST_CONTACT };
        let response = patience
            .persist(AskOptions::new(), || transport.call(Method::GET, MODELS, DOCUMENT_BYTES))?;
        let Catalogue { models } = response.document()?;
        let chosen = match name {
            Some(name) => models.iter().find(|model| model.name == name),
            None => models.first().filter(|_| models.len() == 1),
        };
        chosen.map(|model| model_path(&model.name)).ok_or_else(|| AskError::WhichModel {
            urls: models
                .iter()
                .map(|model| transport.base.clone() + &model_path(&model.name))
                .collect(),
        })
    }

    /// Loads a plan. Its security and its sizes follow from its parameters, and are computed here and not taken from the server.
    fn check_plan(&self, file: &[u8]) -> Outcome<ModelClientPlan> {
        let plan: ModelClientPlan =
            Loader::default().read_bytes(file).map_err(|error| match error {
                FileError::Insecure => AskError::InsecurePlan,
                other => AskError::malformed("a plan", other),
            })?;
        let explanation = plan.plan().explain();
        if explanation.security.is_none() {
            return Err(AskError::InsecurePlan);
        }
        let limit = self.max_size;
        for (what, bytes) in [
            ("the evaluation key", explanation.evaluation_key_bytes),
            ("one batch of a query", explanation.input_bytes),
            ("one batch of a reply", explanation.output_bytes),
        ] {
            if bytes > limit {
                return Err(AskError::PlanTooLarge { what, bytes, limit });
            }
        }
        Ok(plan)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.url).finish_non_exhaustive()
    }
}
