//! Metafiles, by lines and as XML, JSON, TOML or YAML.
#![no_main]

use std::sync::LazyLock;

use testsieve_config::Config;
use testsieve_core::Digest;

const CONFIG: &str = r"
products = { gateway = {}, sensor = {} }
metafiles = [
    { path = '*', line = '^(?<product>\w+)\.' },
    { path = '*', key = 'boards.{product}' },
    { path = '*', key = '*.board[name={product}]' },
]";

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    static PARSED: LazyLock<Config> = LazyLock::new(|| Config::parse("", CONFIG).unwrap());
    for (name, content) in testsieve_fuzz::files(input) {
        for metafile in &PARSED.metafiles {
            let view = |content: &[u8]| metafile.view(&PARSED, "gateway", name, content);
            let marked = ["\u{feff}".as_bytes(), content].concat();
            let plain = view(content);
            assert!(plain == Digest::of(content) || plain == view(&marked));
        }
    }
}
