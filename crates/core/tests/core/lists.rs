use std::collections::BTreeMap;

use fastrand::Rng;
use testsieve_core::{File, FileList};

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
fn a_delta_is_the_paths_whose_content_differs() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (old, new) = (files(&mut rng), files(&mut rng));
        let lists = [&old, &new].map(|files| {
            files.iter().map(|(path, id)| File::new(path, id, ())).collect::<FileList>()
        });
        let expected: std::collections::BTreeSet<&String> =
            old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)).collect();
        assert!(
            lists[0].delta(&lists[1]).iter().map(|difference| difference.path).eq(expected),
            "seed {seed}"
        );
    }
}
