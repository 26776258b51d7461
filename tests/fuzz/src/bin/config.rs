//! `testsieve.toml`, with its globs and regular expressions.
#![no_main]

use testsieve_config::Config;

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let config = match Config::parse("testsieve.toml", &text) {
        Ok(config) => config,
        Err(error) => return assert!((1..=text.split('\n').count()).contains(&error.line)),
    };
    // Globs are compiled when they are first used.
    config.ignore.matches("src/a.c");
    for (name, product) in &config.products {
        product.inputs.matches("src/a.c");
        product.robot_variables(name);
        product.is_image("out/fw.elf");
    }
    if let Some(saved) = testsieve_fuzz::as_windows_saves(input) {
        Config::parse("testsieve.toml", &saved).unwrap();
    }
}
