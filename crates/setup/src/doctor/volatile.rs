//! The inputs that void every pass.

use std::collections::BTreeSet;

use testsieve_client::Observations;
use testsieve_config::Config;
use testsieve_core::variable;

use super::Report;
use crate::Finding;

pub fn examine(
    config: &Config,
    products: &[&String],
    observations: &Observations,
    report: &mut Report,
) {
    let profiles = config.profiles.values().chain([&config.run]);
    let mut environments: BTreeSet<String> =
        profiles.filter_map(|it| it.environment.clone()).collect();
    environments.extend(std::env::var("TESTSIEVE_ENVIRONMENT").into_iter().chain([String::new()]));
    let exempt = &config.tests.volatile;
    let mut names = BTreeSet::new();
    for product in products {
        // The ledger remembers a name after the configuration has dealt with it.
        let variables = config.products[*product].robot_variables(product);
        let known = exempt.iter().map(|it| it.as_str()).chain(variables.keys().map(String::as_str));
        let known: Vec<_> = known.map(variable::identity).collect();
        let found = environments.iter().flat_map(|it| observations.volatile(product, it));
        names.extend(
            found.filter(|it| !exempt.matches(it) && !known.contains(&variable::identity(it))),
        );
    }
    report.volatile = names.into_iter().collect();
    if !report.volatile.is_empty() {
        let advice = testsieve_client::findings::advice_on_volatile(&report.volatile);
        let message = format!("these inputs void every pass: {}", report.volatile.join(", "));
        report.findings.push(Finding::warning("volatile", message, advice));
    }
}
