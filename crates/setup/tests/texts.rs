//! Which texts of two builds are shown as a stamp that is not masked.

use testsieve_core::build::Stamp;
use testsieve_setup::texts::{Texts, differing};

#[test]
fn texts_pair_up_where_only_a_number_differs_and_no_stamp_explains_it() {
    let stamp = |text: &str| [Stamp { form: "<short commit>".into(), text: text.into() }];
    let (old, new) = (stamp("3fa9c21"), stamp("77b01de4"));
    let both = [
        Texts { text: "lamp g3fa9c21\0build 41\0door is open\0", stamps: &old },
        Texts { text: "lamp g77b01de4\0build 42\0door is shut\0", stamps: &new },
    ];
    assert_eq!(differing(both, false), [["build 41", "build 42"]]);
    let with_lengths = [["build 41", "build 42"], ["lamp g3fa9c21", "lamp g77b01de4"]];
    assert_eq!(differing(both, true), with_lengths);
}
