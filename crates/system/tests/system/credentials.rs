use testsieve_system::credentials::{stripped, stripped_text};

#[test]
fn logins_and_tokens_go() {
    for (address, expected) in [
        ("https://user:hush@ci/job/1/", "https://ci/job/1/"),
        ("HTTPS://hush@ci:8443/job/a@2/", "HTTPS://ci:8443/job/a@2/"),
        ("https://me@example.com:hu@sh@[::1]:80", "https://[::1]:80"),
        ("https://user:hu/s?h#@x@ci/job/a@2", "https://ci/job/a@2"),
        ("user:hush@ci/job/1", "ci/job/1"),
        ("proxy:hush@https://user:hush@ci/job/1", "https://ci/job/1"),
        ("ssh://git:hush@host/repo", "ssh://host/repo"),
        ("https://ci/job?token=hush", "https://ci/job"),
        (
            "https://ci/?id=7&API_KEY=hush&private_token=hush&tab=a#log",
            "https://ci/?id=7&tab=a#log",
        ),
        ("https://ci/#access_token=hush&tab=a", "https://ci/#tab=a"),
        ("https://ci/#access_token=hush&back=/job?tab=a", "https://ci/#back=/job?tab=a"),
        ("https://ci/login?back=/job?token=hush", "https://ci/login?back=/job"),
    ] {
        assert_eq!(stripped(address), expected);
        assert_eq!(stripped(expected), expected);
    }
    assert_eq!(
        stripped_text(r#"{"a": "https://u:hush@h/x", "b": "c@d"}"#),
        r#"{"a": "https://h/x", "b": "c@d"}"#
    );
}

#[test]
fn all_else_stays() {
    for address in [
        "",
        "nightly 7 @ lab",
        "https://ci:8080/job/a@2/job/feature%252Fx/board=a/1/",
        "https://ci/results?buildId=7&view=logs&buildKey=A-B&by=a@b#é",
        "ssh://git@host:29418/repo",
        "git@host:team/repo.git",
        "docker://rig:2@sha256:ab12",
    ] {
        assert_eq!(stripped(address), address);
    }
}
