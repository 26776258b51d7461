//! The demo's commits, and what each must lead to.

pub const PRODUCTS: [&str; 4] = ["gateway", "sensor", "tracker", "valve"];

const EVERY_TEST: [usize; 4] = [53, 59, 59, 53];
const NO_TEST: [usize; 4] = [0; 4];

pub enum Change {
    /// Commits the copy of the example.
    Import,
    Replace {
        file: &'static str,
        old: &'static str,
        new: &'static str,
    },
    RevertLast,
}

pub struct Step {
    pub subject: &'static str,
    /// Before the change, records what each test executes.
    pub takes_coverage: bool,
    pub change: Change,
    pub lesson: &'static str,
    /// The products that the hook flags.
    pub flagged: &'static [&'static str],
    /// The sets that it lists for each of them, if the step is about those.
    pub flagged_sets: Option<&'static [&'static str]>,
    /// How many tests run on each of [`PRODUCTS`].
    pub runs: [usize; 4],
    /// The kinds of reason for which they run, sorted.
    pub reasons: &'static [&'static str],
    /// Products, each with a test that fails on it.
    pub failures: &'static [(&'static str, &'static str)],
    /// A test of the gateway, and what `explain` must say of it.
    pub explained: Option<(&'static str, &'static str)>,
    /// Also ask the sidecar with curl, which must leave these of the gateway's sets.
    pub sets_left_by_curl: Option<&'static [&'static str]>,
}

const UNEVENTFUL: Step = Step {
    subject: "",
    takes_coverage: false,
    change: Change::Import,
    lesson: "",
    flagged: &[],
    flagged_sets: None,
    runs: NO_TEST,
    reasons: &[],
    failures: &[],
    explained: None,
    sets_left_by_curl: None,
};

pub const STEPS: &[Step] = &[
    Step {
        subject: "Import the project",
        lesson: "Nothing has passed yet, so everything runs.",
        flagged: &PRODUCTS,
        runs: EVERY_TEST,
        reasons: &["never-passed"],
        ..UNEVENTFUL
    },
    Step {
        subject: "Warn of frost earlier",
        change: Change::Replace {
            file: "src/sensor/thermometer.c",
            old: "celsius <= 0",
            new: "celsius <= 2",
        },
        lesson: "Only the sensor's build uses this file.",
        flagged: &["sensor"],
        runs: [0, 59, 0, 0],
        reasons: &["product-changed", "untraced"],
        ..UNEVENTFUL
    },
    Step {
        subject: "Reword a comment in shared code",
        change: Change::Replace {
            file: "src/core/crc.c",
            old: "CRC-16/CCITT-FALSE.",
            new: "CRC-16/CCITT-FALSE, as the radio uses it.",
        },
        lesson: "The hook has no new build, so it flags every product. Then no image changes.",
        flagged: &PRODUCTS,
        ..UNEVENTFUL
    },
    Step {
        subject: "Test the radio on another channel",
        change: Change::Replace {
            file: "tests/resources/radio.resource",
            old: "${HOME_CHANNEL}     3",
            new: "${HOME_CHANNEL}     5",
        },
        lesson: "Only the suites that use this variable run. The valve has no radio.",
        flagged: &["gateway", "sensor", "tracker"],
        runs: [6, 6, 6, 0],
        reasons: &["test-changed"],
        sets_left_by_curl: Some(&["radio"]),
        ..UNEVENTFUL
    },
    Step {
        subject: "Retitle the README",
        change: Change::Replace {
            file: "README.md",
            old: "an example project",
            new: "farm firmware",
        },
        lesson: "Documentation counts for nothing.",
        ..UNEVENTFUL
    },
    Step {
        subject: "Tighten the geofence",
        change: Change::Replace {
            file: "src/tracker/geofence.c",
            old: "labs(east) <=",
            new: "labs(east) <",
        },
        lesson: "This is a bug, and the tracker's tests catch it.",
        flagged: &["tracker"],
        runs: [0, 0, 59, 0],
        reasons: &["product-changed", "untraced"],
        failures: &[("tracker", "Tests.Geofence.Fence.The Fence Is Inside")],
        ..UNEVENTFUL
    },
    Step {
        subject: "Revert the geofence change",
        change: Change::RevertLast,
        lesson: "The tracker is back at an image that has already passed.",
        flagged: &["tracker"],
        ..UNEVENTFUL
    },
    Step {
        subject: "Keep the rigs off for longer",
        change: Change::Replace {
            file: "rigs/power_cycle.sh",
            old: "off_seconds=2",
            new: "off_seconds=5",
        },
        lesson: "No build, test or rule claims this script. When in doubt, everything runs.",
        flagged: &PRODUCTS,
        runs: EVERY_TEST,
        reasons: &["unclaimed"],
        ..UNEVENTFUL
    },
    Step {
        subject: "Accept a slot's letter in either case",
        change: Change::Replace {
            file: "tests/resources/update.resource",
            old: "slot    ${slot}",
            new: "slot    ${slot.upper()}",
        },
        lesson: "Two suites import this resource. Only the one that uses this keyword runs.",
        flagged: &PRODUCTS,
        flagged_sets: Some(&["update"]),
        runs: [5; 4],
        reasons: &["test-changed"],
        ..UNEVENTFUL
    },
    Step {
        subject: "Comment on a keyword",
        change: Change::Replace {
            file: "tests/resources/device.resource",
            old: "${FIRMWARE}",
            new: "${FIRMWARE}    # A rig would flash it.",
        },
        lesson: "Every suite imports this resource, but a comment counts for nothing.",
        ..UNEVENTFUL
    },
    Step {
        subject: "Count days without a sign",
        takes_coverage: true,
        change: Change::Replace {
            file: "src/core/clock.c",
            old: "now / SECONDS_PER_DAY",
            new: "(unsigned long)now / SECONDS_PER_DAY",
        },
        lesson: "Every image changes. With coverage, only the suite that executed this function runs.",
        flagged: &PRODUCTS,
        flagged_sets: Some(&["clock"]),
        runs: [4; 4],
        reasons: &["function-changed"],
        explained: Some((
            "Tests.Clock.Calendar.Has A Leap Day",
            "it executed handle_date, which changed",
        )),
        ..UNEVENTFUL
    },
];
