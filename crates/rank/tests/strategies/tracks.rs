use testsieve_core::history::{Batch, Status};
use testsieve_rank::track::{Occasion, Track};

use crate::{build, result};

#[test]
fn a_status_follows_the_last_ten_runs() {
    // Each run is on a build of its own; a capital repeats the build before.
    let status = |runs: &str| {
        let (mut track, mut number) = (Track::default(), 0);
        for run in runs.chars() {
            number += i64::from(run.is_lowercase());
            let failed = run.eq_ignore_ascii_case(&'f');
            track.add(Occasion::of(&build(number, Vec::new()), 0), &result("t", failed, 1.0));
        }
        assert_eq!(Track::from_text(&track.to_text()), track);
        track.status()
    };
    let expected = [
        ("", Status::New),
        ("fpppppppppp", Status::Stable),
        ("ppfF", Status::Failing),
        ("pffp", Status::Recovering),
        ("pfPpp", Status::Flaky),
        ("pfpfp", Status::Flaky),
    ];
    expected.into_iter().for_each(|(runs, wanted)| assert_eq!(status(runs), wanted, "{runs}"));
}

fn slowdown(runs: &[(&str, f64)]) -> Option<(f64, f64)> {
    let mut track = Track::default();
    for (rig, seconds) in runs {
        let batch = Batch { rig: rig.to_string(), ..build(1, Vec::new()) };
        track.add(Occasion::of(&batch, 0), &result("t", false, *seconds));
    }
    track.slowdown("t").map(|slower| (slower.usual_seconds, slower.seconds))
}

#[test]
fn only_a_lasting_rise_on_the_same_rig_is_a_slowdown() {
    let usual = [
        ("a", 10.0),
        ("b", 30.0),
        ("a", 95.0),
        ("b", 31.0),
        ("a", 10.0),
        ("b", 29.0),
        ("a", 10.0),
        ("b", 30.0),
    ];
    let after = |later: &[(&str, f64)]| slowdown(&[&usual[..], &usual, later].concat());
    assert_eq!(after(&[("a", 15.0); 3]), Some((10.0, 15.0)));
    assert_eq!(after(&[("a", 90.0); 2]), None);
    assert_eq!(after(&[("a", 11.0); 3]), None);
    assert_eq!(after(&[("b", 30.0); 5]), None);
    assert_eq!(after(&[("new", 60.0); 5]), None);
    assert_eq!(after(&[("a", 15.0), ("a", 15.0), ("a", 15.0), ("b", 30.0)]), None);
    assert_eq!(after(&[("a", 15.0), ("a", 15.0), ("a", 15.0), ("b", 45.0)]), Some((10.0, 15.0)));
}

#[test]
fn noise_is_seldom_taken_for_a_slowdown() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut alarms = |rise: f64| {
        let is_alarm = |_: &usize| {
            let run = |at| {
                let outlier = if random.u8(..20) == 0 { 5.0 } else { 1.0 };
                ("a", (9.0 + 2.0 * random.f64()) * outlier * if at < 17 { 1.0 } else { rise })
            };
            slowdown(&(0..20).map(run).collect::<Vec<_>>()).is_some()
        };
        (0..1000).filter(is_alarm).count()
    };
    assert!(alarms(1.0) <= 2);
    assert!(alarms(2.0) >= 980);
}
