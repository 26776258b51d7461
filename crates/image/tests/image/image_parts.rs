//! Taking images apart when files are damaged. The command line's tests cover sound ones.

use testsieve_core::build::Stamp;
use testsieve_image::encoding_of;
use testsieve_image::image_parts::{Dissection, ObjectFile, Obstacle};

use crate::workshop::Workshop;

const SOURCE: &str = r#"
static int count = 2; int zeroed[3]; const char *volatile text;
__attribute__((noinline)) static int step(int x) { text = "step"; return count += x + zeroed[x]; }
__attribute__((constructor)) static void early(void) { text = "early"; }
void _start(void) { for (;;) step(count); }
"#;

fn parts(image: &[u8], object: &[u8]) -> Result<usize, Obstacle> {
    let stamps = [Stamp { form: "<time>".into(), text: "early".into() }];
    let dissect = || {
        let mut dissection = Dissection::new(image, &["count".into()], &stamps)?;
        dissection.offer(Vec::from_iter(ObjectFile::parse(object)));
        dissection.wanted();
        Ok(dissection)
    };
    _ = dissect()?.digest();
    let image_parts = dissect()?.finish()?;
    assert!(image_parts.is_consistent());
    Ok(image_parts.parts.len())
}

#[test]
fn damage_gives_parts_or_an_obstacle() {
    let mut random = fastrand::Rng::with_seed(5);
    let rounds = 1000;
    for compiler in [
        "gcc -fPIC",
        "arm-none-eabi-gcc -mcpu=cortex-m3 -funwind-tables -Wl,--unresolved-symbols=ignore-all",
        "aarch64-linux-gnu-gcc --coverage -Wl,--unresolved-symbols=ignore-all",
        "avr-gcc -mmcu=atmega328p -mrelax -Wl,--unresolved-symbols=ignore-all",
    ] {
        let shop = Workshop::new();
        shop.write("a.c", SOURCE);
        shop.run(&format!("{compiler} -O1 -ffunction-sections -c a.c"));
        let linker = compiler.replace(" --coverage", "");
        shop.run(&format!("{linker} -nostdlib -static -Wl,-n a.o -o out"));
        let sound = [shop.read("out"), shop.read("a.o")];
        assert!(parts(&sound[0], &sound[1]).unwrap() >= 4, "{compiler}");
        let mut obstacles = 0;
        for _ in 0..rounds {
            let mut files = sound.clone();
            let file = &mut files[random.usize(..2)];
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..file.len());
                let end = file.len().min(at + [1, 1, 4, 8][random.usize(..4)]);
                file[at..end].fill([0, 1, 0x7f, 0xff, random.u8(..)][random.usize(..5)]);
            }
            obstacles += usize::from(parts(&files[0], &files[1]).is_err());
            encoding_of(&files[0], &files[1]);
        }
        assert!((1..rounds).contains(&obstacles), "{compiler}");
    }
}
