use testsieve_core::strategy::Budget;
use testsieve_core::tags;
use testsieve_core::time::{Days, Period};

#[test]
fn tag_patterns_follow_robot() {
    let own = ["Radio_LTE".to_owned(), "slow".to_owned()];
    let chosen = |pattern: &str| tags::chosen(&own, &[pattern.into()], &[]);
    for pattern in [
        "radio lte",
        "r*",
        "s?ow",
        "slowANDradio*",
        "xORslow",
        "slowNOTx",
        "NOTx",
        "[r-t]low",
        "slow&r*",
    ] {
        assert!(chosen(pattern), "{pattern}");
    }
    for pattern in ["radio", "slowANDx", "slowNOTxNOTr*", "NOTslow", "[!s]low"] {
        assert!(!chosen(pattern), "{pattern}");
    }
    assert!(!tags::is_like("[a-c]", "-") && tags::is_like("[a-]", "-"));
    assert!(tags::is_like("[!]]", "a") && tags::is_like("[]a]", "]"));
}

#[test]
fn periods_days_and_budgets_read_back_as_they_are_shown() {
    let pieces =
        ["1", "25", "0.5", "9999999999", "w", "d", "h", "m", "s", " ", "-", "%", "..", "é"];
    let dates = ["2027-01-31", "9999-12-30", "0000-01-01"];
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), [0; 3]);
    for _ in 0..5000 {
        let pieces = (0..random.usize(1..5)).map(|_| match random.u8(..6) {
            0 => random.choice(dates).unwrap(),
            _ => random.choice(pieces).unwrap(),
        });
        let text: String = pieces.collect();
        if let Ok(period) = text.parse::<Period>() {
            assert_eq!(String::from(period).parse(), Ok(period));
            accepted[0] += 1;
        }
        if let Ok(days) = text.parse::<Days>() {
            assert_eq!(days.to_string().parse(), Ok(days));
            accepted[1] += 1;
        }
        if let Ok(budget) = text.parse::<Budget>() {
            assert_eq!(String::from(budget).parse(), Ok(budget));
            accepted[2] += 1;
        }
    }
    assert!(accepted.iter().all(|count| *count > 20), "{accepted:?}");
}

#[test]
fn a_wildcard_agrees_with_a_regular_expression() {
    let pieces = [("a", "a"), ("É", "é"), ("_", ""), ("*", ".*"), ("?", "."), ("[!a-b]", "[^a-b]")];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let (pattern, expression): (String, String) =
            (0..random.usize(..6)).map(|_| random.choice(pieces).unwrap()).unzip();
        let expression = regex::Regex::new(&format!("^{expression}$")).unwrap();
        for _ in 0..20 {
            let name: String =
                (0..random.usize(..5)).map(|_| random.choice(['a', 'é', '-']).unwrap()).collect();
            assert_eq!(tags::is_like(&pattern, &name), expression.is_match(&name), "{pattern}");
        }
    }
}
