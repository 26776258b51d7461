//! A small bare-metal program, built with one thing changed at a time.

use crate::workshop::Workshop;

/// Both widths and both byte orders.
pub const COMPILERS: [&str; 5] = [
    "gcc",
    "clang",
    "aarch64-linux-gnu-gcc -mbig-endian",
    "aarch64-linux-gnu-gcc -mabi=ilp32",
    "aarch64-linux-gnu-gcc -mabi=ilp32 -mbig-endian",
];

const SOURCE: &str = r#"
/* first comment */
const char build_stamp[] = "monday";
volatile int limit = 41;
volatile char buffer[64];
const char *volatile sink;
__asm__(".pushsection .rodata.blob, \"a\"\n.incbin \"blob\"\n.popsection");
int never_called(void) { return 7; }
void other_start(void) { for (;;) limit--; }
void start(void) { sink = build_stamp; for (int i = 0; i < 9; i++) buffer[i] = limit * i; }
"#;

const SCRIPT: &str = "
ENTRY(start)
EXTERN(start other_start)
SECTIONS {
    . = 0x10000 + SIZEOF_HEADERS;
    .note.gnu.build-id : { *(.note.gnu.build-id) }
    .text : { *(.text*) }
    .rodata : { KEEP(*(.rodata.blob)) *(.rodata*) }
    .data 0x40000 : AT(0x20000) { *(.data*) }
    .bss : { *(.bss*) }
}";

const FLAGS: &str = "-O1 -nostdlib -static -fno-pic -ffunction-sections -Wl,--gc-sections \
    -Wl,--build-id=sha1 -Wl,-z,max-page-size=256 -T link.ld";

/// Replaces `old` with `new` in the source, the linker script, the flags or the included data.
#[track_caller]
pub fn edited(compiler: &str, old: &str, new: &str) -> Vec<u8> {
    let parts = [SOURCE, SCRIPT, FLAGS, "calibration"];
    assert!(parts.iter().any(|part| part.contains(old)), "nothing holds {old:?}");
    let [source, script, flags, blob] = parts.map(|part| part.replace(old, new));
    let shop = Workshop::new();
    shop.write("main.c", source);
    shop.write("link.ld", script);
    shop.write("blob", blob);
    shop.run(&format!("{compiler} {flags} main.c -o fw.elf"));
    shop.read("fw.elf")
}

pub fn original(compiler: &str) -> Vec<u8> {
    edited(compiler, "", "")
}
