//! A random C program, in which `main` runs the function that its argument numbers.

use fastrand::Rng;
use testsieve_test_support::Project;

pub const FUNCTIONS: usize = 12;
const FILES: usize = 3;

/// All that sets a function apart. Any of the numbers may be changed.
#[derive(Clone)]
pub struct Program(pub Vec<[usize; 8]>);

impl Program {
    pub fn new(random: &mut Rng) -> Self {
        Self((0..FUNCTIONS).map(|_| std::array::from_fn(|_| random.usize(..60))).collect())
    }

    pub fn mutate(&mut self, function: usize, random: &mut Rng) {
        let number = &mut self.0[function][random.usize(..8)];
        *number += random.usize(1..6);
    }

    /// With `-DTRACE`, each function prints its file and name.
    pub fn write(&self, project: &Project) {
        let mut header = String::from(
            "#include <stdio.h>\n#include <string.h>\n#ifdef TRACE\n\
             #define ENTER printf(\"\\n@%s %s\\n\", __FILE__, __func__)\n#else\n#define ENTER\n#endif\n",
        );
        let mut files = vec![String::from("#include \"all.h\"\n"); FILES];
        for (index, numbers) in self.0.iter().enumerate() {
            header += &format!("int f{index}(int);\nextern const int shared{index}[4];\n");
            files[index % FILES] += &function(index, numbers);
        }
        let all: Vec<String> = (0..FUNCTIONS).map(|index| format!("f{index}")).collect();
        let main = format!(
            "#include \"all.h\"\nstatic int (*const all[])(int) = {{{}}};\n\
             int main(int count, char **words) {{ ENTER; int n = words[1][0] - 'a';\n\
             for (int x = 0; x < 7; x++) printf(\"%d\\n\", all[n](x + count - 2)); return 0; }}\n",
            all.join(", ")
        );
        project.write("src/all.h", header);
        project.write("src/main.c", main);
        for (index, text) in files.iter().enumerate() {
            project.write(&format!("src/file{index}.c"), text);
        }
    }
}

fn function(
    index: usize,
    [shape, text, start, entry, factor, callee, table, step]: &[usize; 8],
) -> String {
    let words = ["up", "set up", "start up", "down", "shut down", "a longer line of text"];
    let (text, table) = (words[text % words.len()], table % FUNCTIONS);
    let call = match index + 1 + callee % 9 {
        callee @ ..FUNCTIONS => format!("f{callee}(x + 1)"),
        _ => "x".into(),
    };
    let body = match shape % 5 {
        0 => format!("static int count = {start}; count += x; x = count;"),
        1 => format!(
            "switch (x) {{ case 0: puts(\"zero\"); break; case 1: x = puts(\"one\") > 0; break;\n\
             case 2: x += {start}; putchar('2'); break; case 3: x ^= 9; puts(\"{text}\"); break;\n\
             case 4: x *= {step}; putchar('4'); break; case 5: return 77; }}"
        ),
        2 => format!(
            "static const char *const names[] = {{\"{text}\", \"n{start}\"}}; puts(names[x & 1]);"
        ),
        3 => format!(
            "static int count; if (__builtin_expect(++count > 5, 0)) puts(\"{text}\"); x += count;"
        ),
        _ => format!("x += (int)(x * {start}.25f) + (int)strlen(\"{text}\" + (x & 1));"),
    };
    format!(
        "const int shared{index}[4] = {{1, {entry}, 3, {index}}};\n\
         static __attribute__((noinline)) int help{index}(int x, int by) {{ ENTER; return x * {factor} + by + {index}000; }}\n\
         __attribute__((noinline)) int f{index}(int x) {{ ENTER; {body}\n\
         printf(\"%s %d\\n\", \"{text}\", x);\n\
         return (help{index}(x & 63, {step}) + shared{table}[x & 3] + {call}) % 1000; }}\n"
    )
    .replace(" + 0000;", ";")
}
