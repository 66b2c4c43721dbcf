//! The figures that `/metrics` gives to Prometheus. None names a client.

use super::budget::resident_bytes;
use super::queue::Queue;
use super::scheduler::Scheduler;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, prometheus_text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(super) const METRICS_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

type Labels = Vec<(&'static str, String)>;
type Histograms = Family<Labels, Histogram, fn() -> Histogram>;

pub(super) struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    request_seconds: Histograms,
    rows: Family<Labels, Counter>,
    batch_seconds: Histograms,
    pub key_loads: Counter,
    stopped_jobs: Family<Labels, Counter>,
}

/// The gauges, which are read when they are asked for.
pub(super) struct Gauges {
    pub queue: Arc<Queue>,
    pub scheduler: Arc<Scheduler>,
    pub memory: u64,
}

impl Metrics {
    pub(super) fn new(gauges: Gauges) -> Self {
        // The buckets go from a millisecond to over an hour.
        let histograms = || {
            Histograms::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 3.0, 15)))
        };
        let mut metrics = Self {
            registry: Registry::default(),
            requests: Family::default(),
            request_seconds: histograms(),
            rows: Family::default(),
            batch_seconds: histograms(),
            key_loads: Counter::default(),
            stopped_jobs: Family::default(),
        };
        metrics.registry.register_collector(Box::new(gauges));
        let own = metrics.registry.sub_registry_with_prefix("pozzolan");
        own.register("requests", "Requests, by route and status", metrics.requests.clone());
        own.register("request_seconds", "The time to a response", metrics.request_seconds.clone());
        own.register("rows", "Rows that were answered", metrics.rows.clone());
        own.register("batch_seconds", "The time that a batch ran", metrics.batch_seconds.clone());
        own.register(
            "key_loads",
            "Keys that were loaded from the store",
            metrics.key_loads.clone(),
        );
        own.register("stopped_jobs", "Long jobs that were stopped", metrics.stopped_jobs.clone());
        metrics
    }

    pub(super) fn count_request(&self, route: &str, status: u16, time: Duration) {
        let mut labels = vec![("route", route.to_owned())];
        self.request_seconds.get_or_create(&labels).observe(time.as_secs_f64());
        labels.push(("status", status.to_string()));
        self.requests.get_or_create(&labels).inc();
    }

    pub(super) fn count_batch(&self, model: &str, time: Duration) {
        self.batch_seconds.get_or_create(&model_label(model)).observe(time.as_secs_f64());
    }

    pub(super) fn count_rows(&self, model: &str, rows: u64) {
        self.rows.get_or_create(&model_label(model)).inc_by(rows);
    }

    pub(super) fn count_stopped_job(&self, cause: &str) {
        self.stopped_jobs.get_or_create(&vec![("cause", cause.into())]).inc();
    }

    pub(super) fn to_text(&self) -> Result<String, fmt::Error> {
        let mut text = String::new();
        prometheus_text::encode(&mut text, &self.registry).map(|()| text)
    }
}

fn model_label(name: &str) -> Labels {
    vec![("model", name.into())]
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let (jobs, seconds) = self.queue.backlog();
        let usage = self.scheduler.usage();
        for (name, help, value) in [
            ("pozzolan_queue_jobs", "Jobs that are admitted and have not ended.", jobs as f64),
            ("pozzolan_queue_seconds", "The estimated time of those jobs on one thread.", seconds),
            ("pozzolan_running_batches", "Batches that run now.", usage.running as f64),
            (
                "pozzolan_running_bytes",
                "The memory that is kept for them.",
                usage.working_bytes as f64,
            ),
            ("pozzolan_cached_keys", "Keys that are in memory.", usage.keys as f64),
            ("pozzolan_cached_key_bytes", "The memory of those keys.", usage.key_bytes as f64),
            (
                "pozzolan_gpu_bytes",
                "The GPU's memory that is kept for keys and batches.",
                usage.gpu_bytes as f64,
            ),
            ("pozzolan_memory_limit_bytes", "The most memory of the process.", self.memory as f64),
            ("process_resident_memory_bytes", "The memory that it holds.", resident_bytes() as f64),
        ] {
            let gauge = ConstGauge::new(value);
            gauge.encode(encoder.encode_descriptor(name, help, None, gauge.metric_type())?)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Gauges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gauges").finish_non_exhaustive()
    }
}
