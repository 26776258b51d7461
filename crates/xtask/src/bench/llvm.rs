//! Reading Clang's counters, beside the LLVM tools that must run in any case.

use anyhow::{Result, ensure};

use super::Bench;
use super::inputs;
use super::measure::{Comparison, Contender, compare};
use crate::packages;

const FUNCTIONS_PER_SOURCE: usize = 100;
const CONFIG: &str = r#"[products.board]
build = "make --silent --jobs 2"
artifacts = ["out/fw"]
coverage = { programs = ["out/fw"] }
"#;
const MAKEFILE: &str = "\
CC = clang -fprofile-instr-generate -fcoverage-mapping -ffunction-sections -fdata-sections
out/fw: $(patsubst src/%.c,out/%.o,$(wildcard src/*.c))
\t$(CC) -o $@ $^
out/%.o: src/%.c
\tmkdir -p out; $(CC) -MD -c -o $@ $<
";
const EXPORT: &str = "llvm-profdata merge ../run.profraw -o ../merged && \
    llvm-cov export --instr-profile ../merged out/fw";

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let runtime = ("libclang-rt-dev", "/usr/share/doc/libclang-rt-dev/copyright");
    packages::require(&[("clang", "clang"), ("llvm", "llvm-cov"), runtime])?;
    let (sources, sandbox) = (bench.count(5, 200), bench.sandbox()?);
    for source in 0..sources {
        let function = |number| {
            let body = "int sum = 0; while (x--) if (x % 3 && x % 5) sum += x; return sum;";
            format!("int step_{source}_{number}(int x) {{ {body} }}\n")
        };
        let text = String::from_iter((0..FUNCTIONS_PER_SOURCE).map(function));
        sandbox.write(&format!("src/unit_{source}.c"), text)?;
    }
    sandbox.write("src/main.c", "int step_0_0(int);\nint main(void) { return step_0_0(1); }\n")?;
    sandbox.write("tests/smoke.robot", "*** Test Cases ***\nBoots\n    No Operation\n")?;
    sandbox.write("Makefile", MAKEFILE)?;
    sandbox.write("testsieve.toml", CONFIG)?;
    inputs::commit_all(&sandbox)?;
    sandbox.run("testsieve build --product board")?;
    sandbox.run("env LLVM_PROFILE_FILE=../run.profraw out/fw")?;

    let import = "testsieve coverage import --product board --set smoke ../run.profraw";
    let testsieve = Contender::new("`coverage import`", sandbox.command(import), |answer| {
        ensure!(answer.contains("coverage of 1 test"), "it says {answer}");
        Ok(())
    });
    let mut shell = sandbox.command("sh -c");
    shell.arg(EXPORT);
    let llvm = Contender::new("`llvm-profdata` and `llvm-cov export`", shell, |answer| {
        ensure!(answer.contains("step_0_0"), "it lists no function");
        Ok(())
    });
    let input = format!("{} functions", sources * FUNCTIONS_PER_SOURCE);
    Ok(vec![compare(&sandbox, &input, testsieve, [llvm])?])
}
