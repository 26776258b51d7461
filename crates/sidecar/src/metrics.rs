//! Metrics for Prometheus: this process's counters, and the ledger's totals.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use testsieve_api::{Report, Savings};
use testsieve_service::Service;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

const BUCKET_SECONDS: [f64; 10] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0];

/// Their values are never free text, which would need escaping and have no bound.
type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram>,
    watched_files: Family<Labels, Counter>,
}

impl Metrics {
    pub fn new() -> Self {
        Self {
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(BUCKET_SECONDS)),
            watched_files: Family::default(),
        }
    }

    pub fn count_request(&self, path: &str, status: u16, took: Duration) {
        let path = ("path", path.to_owned());
        self.requests.get_or_create(&vec![path.clone(), ("status", status.to_string())]).inc();
        self.durations.get_or_create(&vec![path]).observe(took.as_secs_f64());
    }

    pub fn count_watched_file(&self, outcome: &'static str) {
        self.watched_files.get_or_create(&vec![("outcome", outcome.into())]).inc();
    }

    pub fn encode(&self, service: &Service) -> String {
        let report = service.savings().ok();
        let mut registry = Registry::with_prefix("testsieve");
        registry.register("http_requests", "Requests", self.requests.clone());
        registry.register(
            "http_request_duration_seconds",
            "Time until the reply is ready",
            self.durations.clone(),
        );
        registry.register(
            "watched_files",
            "Files from watched folders",
            self.watched_files.clone(),
        );
        let up: Gauge = Gauge::default();
        up.set(report.is_some().into());
        registry.register("ledger_up", "Whether the ledger can be read", up);
        if let Some(report) = &report {
            register_totals(&mut registry, report);
            register_eiffel(&mut registry, service);
        }
        let mut encoded = String::new();
        text::encode(&mut encoded, &registry).expect("writing to a string cannot fail");
        encoded
    }
}

fn register_eiffel(registry: &mut Registry, service: &Service) {
    let counts =
        service.store().read(|ledger| Ok([ledger.count_outbox()?, ledger.count_set_aside()?]));
    let names = [
        ("eiffel_outbox", "Selections and outputs that wait to be published"),
        ("eiffel_set_aside", "Messages that were no sound events"),
    ];
    for ((name, help), count) in names.into_iter().zip(counts.into_iter().flatten()) {
        let gauge: Gauge = Gauge::default();
        gauge.set(count);
        registry.register(name, help, gauge);
    }
}

/// Gauges, since pruning lowers them.
fn register_totals(registry: &mut Registry, report: &Report) {
    let mut by_product = |name: &str, help: &str, value: &dyn Fn(&Savings) -> f64| {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        for savings in &report.products {
            family.get_or_create(&vec![("product", savings.product.clone())]).set(value(savings));
        }
        registry.register(name, help, family);
    };
    by_product("selections", "Selections in the ledger", &|savings| savings.selections as f64);
    by_product("tests_run", "Tests that passed or failed for them", &|savings| {
        savings.tests_run as f64
    });
    by_product("tests_skipped", "Tests that they skipped", &|savings| savings.tests_skipped as f64);
    by_product("saved_seconds", "Recorded duration of the skipped tests", &|savings| {
        savings.seconds_saved
    });
    by_product("escapes", "Failed tests that selection would have skipped", &|savings| {
        report.escapes.iter().filter(|escape| escape.product == savings.product).count() as f64
    });
}
