//! What wrapping a clean build costs.

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::Bench;
use super::inputs::{self, sources};
use super::measure::{Comparison, Contender, compare};

const HEADERS_PER_SOURCE: usize = 10;
const FUNCTIONS_PER_SOURCE: usize = 10;

const MAKEFILE: &str = "\
OBJECTS := $(patsubst src/%.c,out/%.o,$(wildcard src/*.c))
out/fw.elf: $(OBJECTS)
\t$(CC) -o $@ $^
out/%.o: src/%.c | out
\t$(CC) -O2 -I. -MD -c -o $@ $<
out:
\tmkdir $@
";

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let count = bench.count(20, 300);
    let sandbox = bench.sandbox()?;
    let mut rng = inputs::seeded();
    let headers = sources::write(&sandbox, &mut rng, "include", "h", count)?;
    // Only watching shows the makefile, so a record that lists it was not made by the fallback.
    let mut used = vec!["Makefile".to_owned()];
    for number in 0..count {
        let path = format!("src/unit_{number:03}.c");
        sandbox.write(&path, source(&mut rng, &headers))?;
        used.push(path);
    }
    sandbox.write("src/main.c", "int main(void) { return 0; }\n")?;
    sandbox.write("Makefile", MAKEFILE)?;
    sandbox.write("testsieve.toml", "[products.board]\nartifacts = [\"out/fw.elf\"]\n")?;
    inputs::commit_all(&sandbox)?;

    let make = format!("make --silent --jobs {}", std::thread::available_parallelism()?);
    let clean = || sandbox.run("rm -rf out ../dep.xml").map(drop);
    let wrapped =
        sandbox.command(&format!("testsieve build --product board --output ../dep.xml -- {make}"));
    let testsieve = Contender::new("`build`", wrapped, |_| {
        sources::check_record(&sandbox.read("../dep.xml")?, &used)
    });
    let bare = Contender::new("the bare build", sandbox.command(&make), |_| {
        ensure!(sandbox.repository().join("out/fw.elf").exists(), "it made no image");
        Ok(())
    });
    Ok(vec![compare(
        &sandbox,
        &format!("{count} sources"),
        testsieve.after(clean),
        [bare.after(clean)],
    )?])
}

fn source(rng: &mut Rng, headers: &[String]) -> String {
    let mut text = "#include <stdio.h>\n#include <string.h>\n".to_owned();
    for header in rng.choose_multiple(headers, HEADERS_PER_SOURCE) {
        text += &format!("#include \"{header}\"\n");
    }
    for _ in 0..FUNCTIONS_PER_SOURCE {
        let (name, factor) = (rng.u64(..), rng.u16(..));
        let body =
            format!("unsigned sum = 0; while (*text) sum = sum * {factor} + *text++; return sum;");
        text += &format!("unsigned hash_{name:016x}(const char *text) {{ {body} }}\n");
    }
    text
}
