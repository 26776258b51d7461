//! The formats of images, and of dates.

use super::*;

const ENCODE: &str = r#"for format in binary ihex srec; do arm-none-eabi-objcopy -O $format out/fw.elf out/fw.$format; done
python3 uf2.py < out/fw.binary > out/fw.uf2"#;

const UF2: &str = "import struct, sys
data = sys.stdin.buffer.read()
count = (len(data) + 255) // 256
for n in range(count):
    head = struct.pack('<8I', 0x0A324655, 0x9E5D5157, 0x2000, 0x8000000 + 256 * n, 256, n, count, 0xE48BFF56)
    sys.stdout.buffer.write(head + data[256 * n:][:256].ljust(476, b'\\0') + struct.pack('<I', 0x0AB16F30))
";

pub const ENCODED: &str = "'out/fw.binary', 'out/fw.ihex', 'out/fw.srec', 'out/fw.uf2'";

pub fn encoded(stamp: &str, artifacts: &str) -> Project {
    let project = firmware(&format!("{ARM} -Os -fdata-sections"), stamp, artifacts);
    project.write("uf2.py", UF2);
    project.commit("Encode");
    project.with_env("AFTER", ENCODE)
}

/// How many artifacts have another image in `second`.
fn changed(first: &str, second: &str) -> usize {
    let [first, second] = [first, second].map(|xml| attributes(xml, "artifact", "image"));
    first.iter().zip(second).filter(|(one, other)| *one != other).count()
}

#[test]
fn raw_hex_and_uf2_images_are_masked() {
    // Long enough to cross records and blocks.
    let project =
        encoded("echo $(seq 8 | xargs -I. git rev-parse HEAD) $(git describe --tags)", ENCODED);
    let first = record(&project);
    project.commit("Again");
    assert_restamped(&first, &record(&project), "a new commit");
    let spoil =
        format!("{ENCODE}; sed -i '4s/..\\r$/00\\r/; 5s/..\\r$/00\\r/' out/fw.ihex out/fw.srec");
    assert_eq!(changed(&first, &record(&project.with_env("AFTER", &spoil))), 2, "wrong checksums");
    project.replace("uf2.py", "0xE48BFF56", "0xE48BFF57");
    assert_eq!(changed(&first, &record(&project)), 1, "another family");
    project.replace("main.c", "v1.2", "v1.3");
    assert_eq!(changed(&first, &record(&project)), 4);
}

#[test]
fn a_stamp_may_grow_in_an_array_of_fixed_size() {
    let project = encoded("git describe --tags", ENCODED);
    project.replace("main.c", "\"v1.2 \" STAMP \" ready\"", "\"ready\"");
    project.append("main.c", "const char version[48] = STAMP \" (beta)\";\n");
    project.commit("An array");
    let first = record(&project);
    project.sh("for n in $(seq 9); do git commit -q --allow-empty -m $n; done");
    assert_restamped(&first, &record(&project), "a longer count");
    project.replace("main.c", "beta", "rc 1");
    assert_eq!(changed(&first, &record(&project)), 4);
}

#[test]
fn dates_are_masked_in_the_usual_formats_and_zones() {
    let formats = "'' -R -Iseconds +%s +%F +%T '+%F %T' '+%F %H:%M' +%Y%m%dT%H%M%SZ +%Y%m%d%H%M \
        '+%d.%m.%Y %T %Z' '+%b %e %Y' '+%a %b %e %r %Z %Y' +%c";
    let stamp = format!(
        "for zone in $TZ UTC; do for format in {formats}; do \
         TZ=$zone date -d @$SOURCE_DATE_EPOCH ${{format:+\"$format\"}} | tr '\\n' '|'; done; done"
    );
    let project = elf(&format!("{ARM} -Os"), &stamp).with_env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3");
    project.replace("main.c", "\"idle\"", "__TIME__ \", \" __DATE__");
    // A late evening in winter, with a day of one digit, and a morning in summer.
    let [first, second] =
        ["1578267015", "1594891234"].map(|at| record(&project.with_env("SOURCE_DATE_EPOCH", at)));
    assert_restamped(&first, &second, "SOURCE_DATE_EPOCH");
}

#[test]
fn the_commits_dates_are_masked_in_its_own_zone() {
    let project = elf(&format!("{ARM} -Os"), "git log -1 --format='%ci|%cI|%cD|%cd|%ct|%cs|%ai'");
    let dates = [
        ("2020-03-04T23:30:05-0700", "2020-03-01T10:00:00+0100"),
        ("2021-11-25T01:02:03+0530", "2021-10-10T10:10:10+0000"),
    ];
    let [first, second] = dates.map(|(committed, authored)| {
        project
            .with_env("GIT_COMMITTER_DATE", committed)
            .with_env("GIT_AUTHOR_DATE", authored)
            .commit("Dated");
        record(&project)
    });
    assert_restamped(&first, &second, "two commits");
}

#[test]
fn a_time_outside_the_build_is_no_stamp() {
    let stamps = |when: &str| forms(&record(&elf(HOST, &format!("date -d '{when}' +%T"))));
    assert_eq!(stamps("now"), ["<%H:%M:%S>"]);
    assert_eq!([stamps("1 hour ago"), stamps("10 minutes")].concat(), [""; 0]);
}

#[test]
fn a_seconds_fraction_and_a_tag_without_its_prefix_are_recognised() {
    let stamp =
        "echo $(date +%FT%T.%6N%:z) $(git describe --tags --long --match 'fw-*' | cut -c4-)";
    let project = elf(&format!("{ARM} -Os"), stamp);
    project.sh("git tag fw-1.2.0");
    let first = record(&project);
    project.commit("Next");
    assert_restamped(&first, &record(&project), stamp);
}

#[test]
fn a_description_with_dots_for_dashes_is_recognised() {
    let stamp = "git describe --tags --long | tr - .";
    let project = elf(&format!("{ARM} -Os"), stamp);
    project.sh("git tag v1.2");
    let first = record(&project);
    project.commit("Next");
    assert_restamped(&first, &record(&project), stamp);
}

#[test]
fn a_closing_crc_follows_its_stamp_unless_it_is_wrong() {
    let wrap = "import sys, zlib\nimage = open('out/fw.bin', 'rb').read()\n\
        open('out/fw.dfu', 'wb').write(image + (zlib.crc32(image) ^ int(sys.argv[1], 16)).to_bytes(4, 'little'))";
    let project = firmware(&format!("{ARM} -Os"), "git rev-parse --short HEAD", "'out/fw.dfu'");
    project.write("wrap.py", wrap);
    let flipping = |bits: &str| {
        let steps = "arm-none-eabi-objcopy -O binary out/fw.elf out/fw.bin; python3 wrap.py";
        record(&project.with_env("AFTER", &format!("{steps} {bits}")))
    };
    let first = flipping("ffffffff");
    project.commit("Next");
    assert_restamped(&first, &flipping("ffffffff"), "DFU");
    for bits in ["0", "fffffffe"] {
        assert_ne!(fingerprint(&flipping(bits)), fingerprint(&first), "{bits}");
    }
}
