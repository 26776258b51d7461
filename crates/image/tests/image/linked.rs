//! Linked bare-metal images.

use testsieve_image::{Kind, fingerprint, symbols};

use crate::firmware::{COMPILERS, edited, original};
use crate::workshop::objcopy;
use crate::{digest, image, position, stamp_symbols};

#[test]
fn what_never_reaches_the_target_changes_nothing() {
    for compiler in COMPILERS {
        let before = image(&original(compiler));
        assert_eq!((before.kind, &before.masked), (Kind::Elf, &stamp_symbols()));
        for (old, new) in [
            ("first comment", "a longer\ncomment"),
            ("-O1", "-O1 -g3"),
            ("-O1", "-O1 -g -gz -fno-ident"),
            ("/* first comment */", "struct unused { int a; }; int undefined(void);"),
            ("return 7;", "return limit + 8;"),
            ("monday", "friday"),
            ("=sha1", "=0x0123456789012345678901234567890123456789"),
        ] {
            assert_eq!(image(&edited(compiler, old, new)), before, "{compiler}: {new}");
        }
    }
}

#[test]
fn what_reaches_the_target_changes_the_digest() {
    for compiler in COMPILERS {
        let before = digest(&original(compiler));
        for (old, new) in [
            ("= 41", "= 42"),
            ("-O1", "-O0"),
            ("0x40000", "0x50000"),
            ("AT(0x20000)", "AT(0x30000)"),
            ("buffer[64]", "buffer[65]"),
            ("ENTRY(start)", "ENTRY(other_start)"),
            ("calibration", "calibrati0n"),
            ("monday", "wednesday"),
        ] {
            assert_ne!(digest(&edited(compiler, old, new)), before, "{compiler}: {new}");
        }
    }
}

#[test]
fn machine_and_flags_count() {
    // With `-N` no segment holds the header.
    let bytes = edited("gcc -Wl,-N", " + SIZEOF_HEADERS", "");
    let (os_abi, machine, flags) = (7, 18, 48);
    for field in [os_abi, machine, flags] {
        let mut changed = bytes.clone();
        changed[field] ^= 1;
        assert_ne!(digest(&changed), digest(&bytes), "{field}");
    }
}

#[test]
fn sections_outside_segments_count_unless_they_are_debug_data() {
    let bytes = original("gcc");
    for options in [
        "--add-section .boot=extra --set-section-flags .boot=alloc,load,contents",
        "--add-section .signature=extra",
        "--add-section .debug_settings=extra",
    ] {
        let [one, two] = ["one", "two"].map(|extra| digest(&objcopy(&bytes, options, extra)));
        assert_ne!(one, two, "{options}");
    }
    for options in ["--add-gnu-debuglink=extra", "--strip-debug", "--add-symbol spare=1"] {
        assert_eq!(digest(&objcopy(&bytes, options, "one")), digest(&bytes), "{options}");
    }
}

#[test]
fn messages_kept_as_symbol_names_count() {
    let [one, two] = ["low_battery", "no_signal"].map(|message| {
        let section = format!(r#"__asm__(".pushsection .log\n{message}: .byte 0\n.popsection");"#);
        digest(&edited("gcc -Wl,--undefined=never_called", "/* first comment */", &section))
    });
    assert_ne!(one, two);
}

#[test]
fn appended_data_counts() {
    let bytes = original("gcc");
    let digests =
        [&b""[..], b"\0", b"signed", b"Signed"].map(|end| digest(&[&bytes, end].concat()));
    assert_eq!(std::collections::HashSet::from(digests).len(), digests.len());
}

#[test]
fn segments_count_without_section_headers() {
    let mut bytes = original("gcc");
    let (table_offset, table_shape) = (40..48, 58..64);
    bytes[table_offset].fill(0);
    bytes[table_shape].fill(0);
    let before = image(&bytes);
    assert!(before.masked.is_empty());
    let blob = position(&bytes, b"calibration");
    bytes[blob] ^= 1;
    assert_ne!(digest(&bytes), before.digest);
}

#[test]
fn other_files_count_by_all_their_bytes() {
    let cut_off = &original("gcc")[..200];
    for bytes in [&b""[..], b":00000001FF\n", b"\x7fELF", b"!<arch>\ndamaged", cut_off] {
        let image = fingerprint(bytes, &stamp_symbols());
        assert_eq!(image.kind, Kind::Bytes);
        assert_ne!(image.digest, fingerprint(&[bytes, b"\0"].concat(), &[]).digest);
        assert_eq!(symbols(bytes, &[]), []);
    }
}

#[test]
fn symbols_show_what_differs() {
    for compiler in COMPILERS {
        let before = symbols(&original(compiler), &stamp_symbols());
        assert!(before.is_sorted_by(|a, b| a.name < b.name));
        let differing = |old, new| {
            let after = symbols(&edited(compiler, old, new), &stamp_symbols());
            after
                .into_iter()
                .filter(|it| !before.contains(it))
                .map(|it| it.name)
                .collect::<Vec<_>>()
        };
        assert_eq!(differing("= 41", "= 42"), ["limit"]);
        assert_eq!(differing("limit--", "limit++"), ["other_start"]);
        assert!(differing("buffer[64]", "buffer[65]").contains(&"buffer".to_owned()));
        assert!(differing("monday", "friday").is_empty());
    }
}
