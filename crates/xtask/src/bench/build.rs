//! What wrapping a build costs: a clean one, and one that has nothing to do.

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::Bench;
use super::inputs::{self, sources};
use super::measure::{Comparison, Contender, compare};
use crate::process::Run;
use crate::sandbox::Sandbox;

const HEADERS_PER_SOURCE: usize = 10;
const FUNCTIONS_PER_SOURCE: usize = 10;
const HEADERS_PER_DEPFILE: usize = 100;
/// Reads the sources, no faster than a watch can follow, and puts the prepared outputs in place.
const PRETEND_TO_BUILD: &str = "find src include -type f | xargs -n 5 cat > /dev/null
cp -r ../made out; find out -name '*.d' -exec sed -i 's,^../made,out,' {} +
find out -name '*.o' -exec touch {} +; echo 'int main(void) {}' | cc -xc -o out/fw.elf -";

const CONFIG: &str = "[products.board]\nartifacts = [\"out/fw.elf\"]\n";
const MAKEFILE: &str = "\
OUT = out
OBJECTS := $(patsubst src/%.c,$(OUT)/%.o,$(wildcard src/*.c))
$(OUT)/fw.elf: $(OBJECTS)
\t$(CC) -o $@ $^
$(OUT)/%.o: src/%.c | $(OUT)
\t$(CC) $(CPPFLAGS) -O2 -I. -MD -c -o $@ $<
$(OUT):
\tmkdir -p $@
MAKEFLAGS += --no-builtin-rules
-include $(wildcard $(OUT)/*.d)
";

/// Returns files that a build uses.
pub fn write_sources(sandbox: &Sandbox, count: usize) -> Result<Vec<String>> {
    let mut rng = inputs::seeded();
    let headers = sources::write(sandbox, &mut rng, "include", "h", count)?;
    // Only watching shows the makefile, so a record that lists it was not made by the fallback.
    let mut used = vec!["Makefile".to_owned()];
    for number in 0..count {
        let path = format!("src/unit_{number:03}.c");
        sandbox.write(&path, source(&mut rng, &headers))?;
        used.push(path);
    }
    sandbox.write("src/main.c", "int main(void) { return 0; }\n")?;
    sandbox.write("Makefile", MAKEFILE)?;
    Ok(used)
}

/// The command does nothing itself, so all of its time is the wrapper's.
pub fn idle(bench: &Bench) -> Result<Vec<Comparison>> {
    let (files, sandbox) = (bench.count(1_000, 100_000), bench.sandbox()?);
    let mut rng = inputs::seeded();
    let compiled = sources::write(&sandbox, &mut rng, "src", "c", files / 25)?;
    let headers = sources::write(&sandbox, &mut rng, "include", "h", files / 5)?;
    let rest = files - compiled.len() - headers.len();
    sources::write(&sandbox, &mut rng, "other", "c", rest * 3 / 4)?;
    sources::write(&sandbox, &mut rng, "boards", "dts", rest / 4)?;
    sandbox.write("tests/smoke.robot", "*** Test Cases ***\nBoots\n    No Operation\n")?;
    sandbox.write("testsieve.toml", CONFIG)?;
    inputs::commit_all(&sandbox)?;
    for source in &compiled {
        let included = rng.choose_multiple(&headers, HEADERS_PER_DEPFILE);
        sources::pretend_to_compile(&sandbox, "../made", source, included)?;
    }
    let mut first = sandbox.command("testsieve build --product board -- sh -ec");
    first.arg(PRETEND_TO_BUILD).read()?;

    let wrapped = sandbox.command("testsieve build --product board --output ../dep.xml -- true");
    let testsieve = Contender::new("`build` with nothing to do", wrapped, |_| {
        let record = sandbox.read("../dep.xml")?;
        ensure!(record.contains(r#"sight="watched">"#), "the first build was not watched");
        sources::check_record(&record, &compiled)
    });
    let git = Contender::new("`git status`", sandbox.command("git status"), |answer| {
        ensure!(answer.contains("clean"), "it says {answer}");
        Ok(())
    });
    let input = format!("{files} files, {} dependency files", compiled.len());
    Ok(vec![compare(&sandbox, &input, testsieve, [git])?])
}

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let (count, sandbox) = (bench.count(20, 300), bench.sandbox()?);
    let used = write_sources(&sandbox, count)?;
    sandbox.write("testsieve.toml", CONFIG)?;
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
