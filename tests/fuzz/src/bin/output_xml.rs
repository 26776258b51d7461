//! Robot's `output.xml`.
#![no_main]

use testsieve_robot::{read_output, read_steps};

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let steps = read_steps(input).map(|steps| steps.of_tests);
    let Ok(output) = read_output(input) else { return };
    if let Ok(steps) = steps {
        // Reports pair the two by position.
        assert!(steps.iter().map(Vec::len).eq(output.suites.iter().map(|suite| suite.tests.len())));
    }
    if let Ok(start) = read_output(testsieve_fuzz::cut(input)) {
        assert_eq!(start, output);
    }
}
