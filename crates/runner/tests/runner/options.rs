use testsieve_runner::schedule::RobotOptions;

#[test]
fn an_argument_file_sorts_alike_however_it_is_saved() {
    let mut random = Rng::with_seed(3);
    for _ in 0..1000 {
        let file = damaged("# Note\n--variable A:b c\n-i  x\n--log=l\n-T\ntests\n", &mut random);
        let sort = |file: &str| RobotOptions::sort("-A a", [], |_| Some(file.into()));
        assert_eq!(sort(&format!("\u{feff}{}", file.replace('\n', "\r\n"))), sort(&file));
    }
}
