//! Which tests a report from another tool speaks of.

use crate::plan::Plan;

/// The tests that a report is about, as the user or the report names them.
#[derive(Debug, Clone, Copy)]
pub enum Subject<'a> {
    Set(&'a str),
    /// A suite file, or the whole dotted name of a suite or test, or its end.
    Name(&'a str),
}

/// The plan's suite and test index of each test that `subject` names. lcov allows only letters,
/// digits and `_` in a name, so other characters are ignored.
pub fn tests_named(plan: &Plan, subject: Subject) -> Result<Vec<(usize, usize)>, String> {
    let tests_of = |suite: usize| (0..plan.suites[suite].tests.len()).map(move |at| (suite, at));
    let name = match subject {
        Subject::Name(name) => name,
        Subject::Set(name) => {
            let set = plan.sets.iter().position(|set| set.name == name);
            let set = set.ok_or_else(|| format!("the product has no test set `{name}`"))? as u32;
            let all = (0..plan.suites.len()).flat_map(tests_of);
            return Ok(all
                .filter(|(suite, test)| plan.suites[*suite].tests[*test].sets.contains(&set))
                .collect());
        }
    };
    if let Some(suite) = plan.suites.iter().position(|suite| suite.path == name) {
        return Ok(tests_of(suite).collect());
    }
    let wanted = folded(name);
    let mut found: Vec<(String, Vec<(usize, usize)>)> = Vec::new();
    for (index, suite) in plan.suites.iter().enumerate() {
        let tails = std::iter::successors(Some(&*suite.name), |rest| Some(rest.split_once('.')?.1));
        let tails: Vec<String> = tails.map(folded).collect();
        if tails.contains(&wanted) {
            found.push((suite.name.clone(), tests_of(index).collect()));
        }
        let own_names = tails.iter().filter_map(|tail| wanted.strip_prefix(tail)).chain([&*wanted]);
        let own_names: Vec<&str> = own_names.collect();
        for (at, test) in suite.tests.iter().enumerate() {
            if own_names.iter().any(|own| letters(&test.name).eq(own.chars())) {
                found.push((suite.full_name(at), vec![(index, at)]));
            }
        }
    }
    match found.as_mut_slice() {
        [] => Err(format!("`{name}` is no suite or test of this product")),
        [(_, tests)] => Ok(std::mem::take(tests)),
        [(one, _), (other, _), ..] => Err(format!("`{name}` could be {one} or {other}")),
    }
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}

fn folded(name: &str) -> String {
    letters(name).collect()
}
