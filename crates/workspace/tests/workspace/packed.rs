use std::collections::BTreeMap;

use fastrand::Rng;
use testsieve_core::build::{Covers, FileCoverage, Seen, Use, WatchLevel};
use testsieve_core::{File, FileList};
use testsieve_workspace::packed::{Header, Packed, pack};

/// Names that sort on either side of `/`.
fn path(rng: &mut Rng) -> String {
    (0..rng.usize(1..4))
        .map(|_| ["a", "a.c", "a0", "a b", "é"][rng.usize(..5)])
        .collect::<Vec<_>>()
        .join("/")
}

fn files(rng: &mut Rng) -> BTreeMap<String, u8> {
    (0..rng.usize(..30)).map(|_| (path(rng), rng.u8(..2))).collect()
}

#[test]
fn a_packed_coverage_answers_like_the_list_or_owns_up_to_damage() {
    let header = Header {
        commit: None,
        uncommitted: Vec::new(),
        built_at: 0,
        watch_level: WatchLevel::Watched,
    };
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let role =
            |id: u8| Use { seen: [Seen::Compiler, Seen::Perhaps][usize::from(id)], tracked: true };
        // Some fill several blocks.
        let mut listed = std::collections::BTreeMap::from_iter(files(&mut rng));
        listed
            .extend((0..seed * 3).map(|number| (format!("{}{}", path(&mut rng), number % 40), 0)));
        let coverage: FileCoverage =
            listed.into_iter().map(|(path, id)| File::new(path, id, role(id))).collect();
        let bytes = pack(&header, &coverage, &FileList::default());
        let packed = Packed::read(&bytes).unwrap();
        assert!(coverage.iter().all(|file| packed.id(&file.path) == Some(&file.id)), "seed {seed}");
        for asked in (0..20).map(|_| path(&mut rng)) {
            assert_eq!(packed.seen(&asked), coverage.seen(&asked));
            assert!(packed.files_below(&asked).eq(coverage.files_below(&asked)));
            assert_eq!(
                packed.knows_name(&asked),
                coverage.iter().any(|file| testsieve_core::path::file_name(&file.path) == asked)
            );
        }
        assert!(!packed.met_damage());
        assert!(Packed::read(&bytes[..rng.usize(..bytes.len())]).is_none());
        for _ in 0..20 {
            let mut damaged = bytes.clone();
            damaged[rng.usize(..bytes.len())] ^= rng.u8(1..);
            let Some(damaged) = Packed::read(&damaged) else { continue };
            let asked = path(&mut rng);
            let same = damaged.files_below(&asked).eq(packed.files_below(&asked))
                && (damaged.seen(&asked), damaged.id(&asked), damaged.knows_name(&asked))
                    == (packed.seen(&asked), packed.id(&asked), packed.knows_name(&asked));
            assert!(damaged.header == header && (same || damaged.met_damage()), "seed {seed}");
        }
    }
}
