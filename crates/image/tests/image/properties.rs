//! Seeded properties, on real builds.

use fastrand::Rng;
use object::{Object, ObjectSection, ObjectSegment};
use testsieve_image::{
    Kind, compilers, encoding_of, fingerprint, members_defining, symbols, thin_archive_members,
};

use crate::firmware::{COMPILERS, original};
use crate::objects::MODULE;
use crate::workshop::{Workshop, build};
use crate::{digest, position, stamp_symbols};

#[test]
fn every_loaded_byte_counts_unless_it_is_masked() {
    let mut rng = Rng::with_seed(1);
    for compiler in COMPILERS {
        let mut bytes = original(compiler);
        let file = object::File::parse(&bytes[..]).unwrap();
        let offsets = |(start, size): (u64, u64)| start as usize..(start + size) as usize;
        let loaded: Vec<_> = file.segments().flat_map(|it| offsets(it.file_range())).collect();
        let note =
            offsets(file.section_by_name(".note.gnu.build-id").unwrap().file_range().unwrap());
        let stamp = position(&bytes, b"monday");
        let masked = [stamp..stamp + 7, note.end - 20..note.end];
        // The headers come first, and their file offsets rightly do not count.
        let content = loaded.into_iter().filter(|&offset| offset >= note.start);

        let before = digest(&bytes);
        for offset in content {
            let flip = rng.u8(1..);
            bytes[offset] ^= flip;
            let is_masked = masked.iter().any(|range| range.contains(&offset));
            let after = fingerprint(&bytes, &stamp_symbols()).digest;
            assert_eq!(after == before, is_masked, "{compiler}: offset {offset}");
            bytes[offset] ^= flip;
        }
    }
}

fn use_every_function(bytes: &[u8]) {
    fingerprint(bytes, &stamp_symbols());
    symbols(bytes, &stamp_symbols());
    compilers(bytes);
    thin_archive_members(bytes);
    members_defining(std::io::Cursor::new(bytes), &[&b"build_stamp"[..]].into(), |_, _| true);
}

#[test]
fn damaged_files_never_panic() {
    let shop = Workshop::new();
    shop.write("a_name_too_long_for_the_header.o", build("gcc -c -g3 -nostdinc", MODULE));
    shop.write("note", "short");
    shop.run("ar qc full.a a_name_too_long_for_the_header.o note");
    shop.run("ar qcT thin.a a_name_too_long_for_the_header.o note");
    let samples = [
        original(COMPILERS[0]),
        original(COMPILERS[4]),
        build("clang --target=thumbv7m-none-eabi -c", MODULE),
        build(
            "clang -xc++ -c",
            "inline int f() { static int build_stamp; return build_stamp; } auto g = f;",
        ),
        build("gcc -shared -fPIC -nostdlib -Wl,-rpath,lib,-z,noseparate-code,-z,norelro", MODULE),
        shop.read("full.a"),
        shop.read("thin.a"),
    ];
    let mut rng = Rng::with_seed(2);
    for _ in 0..6000 {
        let mut bytes = rng.choice(&samples).unwrap().clone();
        for _ in 0..rng.usize(1..4) {
            let start = rng.usize(..bytes.len());
            let end = bytes.len().min(start + rng.choice([1, 1, 4, 8]).unwrap());
            let any = rng.u8(..);
            bytes[start..end].fill(rng.choice([0, 1, 0xff, b'9', any]).unwrap());
        }
        if rng.u8(..8) == 0 {
            bytes.truncate(rng.usize(..bytes.len()));
        }
        use_every_function(&bytes);
    }
}

#[test]
fn overlapping_segments_cannot_multiply_the_work() {
    let mut bytes = original("gcc");
    let (table_offset, count) = (bytes.len().next_multiple_of(8), 60_000_u16);
    let file_size = (table_offset + usize::from(count) * 56) as u64;
    let whole_file = [1, 0, 0, 0, file_size, file_size, 1].map(u64::to_le_bytes).concat();
    bytes.resize(table_offset, 0);
    bytes.extend(whole_file.repeat(count.into()));
    bytes[32..40].copy_from_slice(&(table_offset as u64).to_le_bytes());
    bytes[56..58].copy_from_slice(&count.to_le_bytes());
    assert_eq!(fingerprint(&bytes, &[]).kind, Kind::Bytes);
}

#[test]
fn a_hex_file_with_other_data_is_no_encoding_of_the_image() {
    let shop = Workshop::new();
    shop.write("a.c", "int _start(volatile int *x) { return x[1] * 77 + x[5] / 13 + x[9]; }");
    shop.run("arm-none-eabi-gcc -nostdlib -Wl,-n a.c -o fw");
    let image = shop.read("fw");
    let is_encoding = |encoded: &[u8]| encoding_of(&image, encoded).is_some();
    let mut rng = Rng::with_seed(3);
    for format in ["ihex", "srec"] {
        shop.run(&format!("arm-none-eabi-objcopy -O {format} fw encoded"));
        let sound = shop.read("encoded");
        assert!(is_encoding(&sound), "{format}");
        let second_line = position(&sound, b"\n") + 1;
        for _ in 0..300 {
            let mut bytes = sound.clone();
            let digit = &mut bytes[second_line + rng.usize(12..36)];
            *digit = if *digit == b'1' { b'2' } else { b'1' };
            assert!(!is_encoding(&bytes), "{format}");

            bytes[rng.usize(..sound.len())] = *rng.choice(b"0134F:S\n\xc3").unwrap();
            is_encoding(&bytes[..rng.usize(..=sound.len())]);
        }
    }
}

#[test]
fn no_two_raw_files_repeat_an_image_in_the_same_way() {
    let shop = Workshop::new();
    shop.write("a.c", "int n = 7; int _start(volatile int *x) { return x[1] * n + x[5] / 13; }");
    shop.run("arm-none-eabi-gcc -nostdlib -Wl,-Ttext=0,-Tdata=0x100 a.c -o fw");
    shop.run("arm-none-eabi-objcopy -O binary fw raw");
    let (image, raw) = (shop.read("fw"), shop.read("raw"));
    let plain = encoding_of(&image, &raw);
    assert!(plain.is_some());
    let mut rng = Rng::with_seed(17);
    for _ in 0..1000 {
        let (mut other, byte) = (raw.clone(), [0, 0xff, rng.u8(..)][rng.usize(..3)]);
        match rng.u8(..3) {
            0 => other[rng.usize(..raw.len())] = byte,
            1 => other.resize(rng.usize(..2 * raw.len()), byte),
            _ => other.insert(rng.usize(..raw.len()), byte),
        }
        assert_eq!(encoding_of(&image, &other) == plain, other == raw, "{other:x?}");
    }
}
