//! Whether a ledger publishes Eiffel events, and in which domain.

use testsieve_system::stderr::warn;

pub const PUBLISH: &str = "TESTSIEVE_EIFFEL_PUBLISH";
pub const DOMAIN: &str = "TESTSIEVE_EIFFEL_DOMAIN";

/// Whether a local ledger is to publish, and in which domain. A mistake here must not cost a
/// selection or a result.
pub fn local_domain() -> Option<String> {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let mistake = |name, cause| warn(format!("{name}: {cause}"));
    let publishes = switch(&variable(PUBLISH)).map_err(|cause| mistake(PUBLISH, cause));
    (publishes == Ok(true)).then(|| {
        domain(&variable(DOMAIN)).map_err(|cause| mistake(DOMAIN, cause)).unwrap_or_default()
    })
}

pub fn switch(text: &str) -> Result<bool, &'static str> {
    match text.trim().to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "" | "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("write 1 or 0"),
    }
}

/// It ends a routing key, which has at most 255 bytes and no empty part.
pub fn domain(text: &str) -> Result<String, &'static str> {
    let is_word = |word: &str| !word.is_empty() && !word.contains(char::is_whitespace);
    let fits = text.is_empty() || text.len() <= 150 && text.split('.').all(is_word);
    fits.then(|| text.into())
        .ok_or("write words with dots between them, such as example.firmware, in at most 150 bytes")
}
