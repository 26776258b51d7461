use std::io::Write;

use testsieve_core::history::{Batch, Cause, Observed, PastOutcome};
use testsieve_core::time::iso;
use testsieve_history::{ChangesCsv, Defaults, results_csv, results_header};

const CLEAN: &str = "build,time,product,test,outcome,duration_s
b1,2024-03-01T10:00:00Z,a,Größe,pass,1.5
b1,2024-03-01T10:00:00Z,b,Boot,fail,1234.25
b2,2024-03-14T15:30:00Z,a,Größe,skip,0
";

fn read<Content: AsRef<[u8]>>(files: &[(&str, Content)]) -> Result<Vec<Batch>, String> {
    let folder = tempfile::tempdir().unwrap();
    files
        .iter()
        .for_each(|(name, content)| std::fs::write(folder.path().join(name), content).unwrap());
    testsieve_history::read(folder.path(), &Defaults::default())
        .map_err(|error| format!("{error:#}"))
}

fn results(content: impl AsRef<[u8]>) -> Result<Vec<Batch>, String> {
    read(&[("results.csv", content)])
}

/// `build product changes test=outcome…`
fn outline(batches: &[Batch]) -> Vec<String> {
    let line = |batch: &Batch| {
        let results =
            batch.results.iter().map(|result| format!(" {}={:?}", result.test, result.outcome));
        format!(
            "{} {} [{}]{}",
            batch.build,
            batch.product,
            batch.changes.join(" "),
            results.collect::<String>()
        )
    };
    batches.iter().map(line).collect()
}

#[test]
fn a_table_reads_alike_however_it_was_saved() {
    let clean = results(CLEAN).unwrap();
    assert_eq!(outline(&clean), ["b1 a [] Größe=Pass", "b1 b [] Boot=Fail", "b2 a [] Größe=Skip"]);
    let variants = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', ", "),
        format!("sep=;\n{}", CLEAN.replace(',', ";").replace('.', ",").replace("1234", "1.234")),
        format!("Nightly, all rigs\n\n{}", CLEAN.replace(',', "\t").replace('\n', "\n\t\t\n")),
        "Duration (s);Test;Outcome;Note;Product;Build;Time\n0;Größe;Skipped;;a;b2;3/14/24 3:30 PM\n\
         0:00:01,5;Größe;PASS;x;a;b1;3/1/24 10:00 AM\n1 234,25;Boot;Failed;;b;b1;3/1/24 10:00 AM"
            .into(),
    ];
    for variant in variants {
        assert_eq!(results(&variant).as_ref(), Ok(&clean), "{variant}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(results(utf16).as_ref(), Ok(&clean));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(CLEAN.as_bytes()).unwrap();
    let packed = packed.finish().unwrap();
    assert_eq!(read(&[("Results.CSV.gz", &packed)]), Ok(clean));
    assert!(read(&[("results.csv.gz", &packed[..60])]).unwrap_err().contains("cannot read"));
}

#[test]
fn dates_have_many_spellings() {
    for date in [
        "2024-03-04 15:00",
        "2024-03-04T16:00:00+01:00",
        "2024/3/4 15:00:00 UTC",
        "04.03.2024 15:00",
        "4-Mar-24 3:00 pm",
        "March 4th, 2024 15:00",
        "Mon, 04 Mar 2024 10:00:00 -0500",
        "20240304 15:00:00.000",
        "45355.625",
        "1709564400",
    ] {
        let batches = results(format!("time,test,outcome\n\"{date}\",a,pass")).unwrap();
        assert_eq!(iso(batches[0].time), "2024-03-04T15:00:00Z", "{date}");
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (row, message) in [
        ("b,01/02/2024,t,pass,1", "the date `01/02/2024` is ambiguous"),
        ("b,2024-02-30,t,pass,1", "`2024-02-30` is no date"),
        ("b,,t,maybe,1", "`maybe` is no outcome"),
        ("b,,t", "the outcome is missing"),
        ("b,,,pass,1", "the test has no name"),
        (",,t,pass,1", "the row names no build"),
        ("b,,t,pass,-1", "`-1` is no duration"),
        ("b,,t,pass,NaN", "`NaN` is no duration"),
        ("b,,t,pass,1,5", "6 cells under 5 columns"),
        ("b,,t,pass,\"1,234\"", "the duration `1,234` is ambiguous"),
        ("b,,t\0,pass,1", "this is not UTF-8"),
    ] {
        let table = format!("build,time,test,outcome,duration_s\r\nb,,t,pass,1\r\n\r\n{row}\r\n");
        let error = results(table).unwrap_err();
        assert!(error.contains(&format!("results.csv:4: {message}")), "{error}");
    }
    assert!(results("build,name,state\n1,a,good").unwrap_err().contains("`test` and `outcome`"));
    assert!(results("test,outcome,Test\na,pass,b").unwrap_err().contains("two columns"));
    assert!(results("test,outcome\n").unwrap_err().contains("no results"));
}

#[test]
fn a_product_gets_the_changes_of_the_builds_that_it_missed() {
    let results =
        "build,product,test,outcome\n1,a,t,pass\n2,a,t,pass\n1,b,t,pass\n4,a,t,pass\n4,b,t,fail";
    let with = |changes| read(&[("results.csv", results), ("changes.csv", changes)]);
    assert_eq!(
        outline(&with("build,path\n1,w\n2,y\n2,x\n3,x\n4,z").unwrap()),
        [
            "1 a [w] t=Pass",
            "1 b [w] t=Pass",
            "2 a [x y] t=Pass",
            "4 a [x z] t=Pass",
            "4 b [x y z] t=Fail"
        ]
    );
    assert!(with("build,path\nv1,w").unwrap_err().contains("none of its builds has results"));
}

#[test]
fn wangs_tables_are_read_apart_or_joined() {
    let tests = "Date;boot;zoom\n2015/01/03;s;-2\n2015/01/05;f;n\n2015/01/06;s;s";
    let packages = "date,power,apps/ptz\n03.01.2015,a1,v1\n04.01.2015,-,v2\n05.01.2015,a1,v2\n06.01.2015,b2,v2";
    let expected = [
        "2015-01-03T00:00:00Z  [] boot=Pass zoom=Skip",
        "2015-01-05T00:00:00Z  [apps/ptz/] boot=Fail zoom=Skip",
        "2015-01-06T00:00:00Z  [power] boot=Pass zoom=Pass",
    ];
    assert_eq!(
        outline(&read(&[("result.csv", tests), ("package.csv", packages)]).unwrap()),
        expected
    );
    let joined = "Date,power,apps/ptz,boot,zoom\n2015-01-06,c,ig,s,s\n2015-01-03,nc,nc,s,n\n2015-01-05,nc,c,f,n";
    assert_eq!(
        outline(&results("boot,Date\nf,2015-01-03").unwrap()),
        ["2015-01-03T00:00:00Z  [] boot=Fail"]
    );
    assert_eq!(outline(&results(joined).unwrap()), expected);
    assert!(results(tests.replace(";f;", ";x;")).unwrap_err().contains(":3: `x` under `boot`"));
}

#[test]
fn junit_gives_each_case() {
    let xml = r#"<?xml version="1.0"?><testsuites><testsuite timestamp="2024-03-04T15:00:00">
        <testcase classname="A" name="x &amp; y" time="1,234.5"/>
        <testcase name="b"><error>no</error></testcase>
        <testcase classname="c" name="c"><skipped/></testcase></testsuite></testsuites>"#;
    let batches = read(&[("report.xml", xml), ("build.xml", "<build/>")]).unwrap();
    assert!(outline(&batches)[0].ends_with("[] A.x & y=Pass b=Fail c=Skip"));
    assert_eq!(
        (&*iso(batches[0].time), batches[0].results[0].seconds),
        ("2024-03-04T15:00:00Z", 1234.5)
    );
    let cut = &xml[..xml.find("</testsuite>").unwrap()];
    assert!(
        read(&[("report.xml", cut)]).unwrap_err().contains("report.xml:4: the file is cut off")
    );
}

#[test]
fn a_junit_case_in_several_suites_is_a_test_for_each() {
    let (passes, fails) =
        (r#"<testcase name="t"/>"#, r#"<testcase name="t"><failure/></testcase>"#);
    let suite = |marks: &str, content: &str| format!("<testsuite {marks}>{content}</testsuite>");
    let boot = |content| suite("name='boot'", content);
    for (suites, expected) in [
        (
            [suite("name='a'", &format!("{passes}<testcase name='u'/>")), suite("name='b'", fails)],
            "t [a]=Pass u=Pass t [b]=Fail",
        ),
        (
            [suite("name='a'", &boot(passes)), suite("name='b'", &boot(fails))],
            "t [a/boot]=Pass t [b/boot]=Fail",
        ),
        (
            [suite("name='s' hostname='a'", passes), suite("name='s' hostname='b'", fails)],
            "t [a]=Pass t [b]=Fail",
        ),
        (
            [suite("name='a'", &format!("{fails}{passes}")), suite("name='b'", passes)],
            "t [a]=Fail t [a]=Pass t [b]=Pass",
        ),
        ([boot(fails), boot(passes)], "t=Fail t=Pass"),
    ] {
        let xml = format!("<testsuites name='run 7'>{}</testsuites>", suites.concat());
        let outline = outline(&read(&[("report.xml", xml)]).unwrap()).remove(0);
        assert_eq!(outline.split_once("[] ").unwrap().1, expected);
    }
}

#[test]
fn any_history_comes_back_from_its_export() {
    let pieces = ["=", "+", "-", "@", "'", "\"", ",", ";", "\t", "\n", "\r", " ", "é", "1", "test"];
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let name = |random: &mut fastrand::Rng| {
            let mut parts: Vec<_> =
                (0..random.usize(..4)).map(|_| random.choice(pieces).unwrap()).collect();
            parts.insert(random.usize(..=parts.len()), "x");
            parts.concat()
        };
        let mut history = Vec::new();
        for build in 0..6 {
            let (label, paths) = (
                format!("{}{build}", name(&mut random)),
                [name(&mut random), "zy".into(), "zz".into()],
            );
            for product in ["=a", "b", "c"] {
                let mut changes: Vec<String> =
                    paths.iter().filter(|_| random.bool()).cloned().collect();
                changes.sort();
                let result = Observed {
                    test: name(&mut random),
                    outcome: random
                        .choice([PastOutcome::Pass, PastOutcome::Fail, PastOutcome::Skip])
                        .unwrap(),
                    seconds: f64::from(random.u32(..5000)) / 1000.0,
                    cause: Cause::Unknown,
                };
                let time = if seed % 2 == 0 { 0 } else { 1_700_000_000_000_001 + build };
                let batch = Batch {
                    build: label.clone(),
                    time,
                    product: product.into(),
                    changes,
                    results: vec![result],
                    ..Batch::default()
                };
                history.extend((product == "b" || random.bool()).then_some(batch));
            }
        }
        let (mut results, mut changes, mut deltas) =
            (results_header(), ChangesCsv::header(), ChangesCsv::default());
        for batch in &history {
            results.extend(results_csv(batch));
            changes.extend(deltas.add(batch));
        }
        changes.extend(deltas.end_build());
        for file in [&results, &changes] {
            let rows = csv::Reader::from_reader(&file[..]).into_records().map(Result::unwrap);
            rows.for_each(|row| {
                assert!(!row.iter().any(|cell| cell.starts_with(['=', '+', '-', '@', '\t', '\r'])))
            });
        }
        assert_eq!(
            read(&[("results.csv", results), ("changes.csv", changes)]),
            Ok(history),
            "seed {seed}"
        );
    }
}

fn durations(content: impl AsRef<[u8]>) -> Result<Vec<f64>, String> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(content.as_ref()).unwrap();
    testsieve_history::read_durations(file.path()).map_err(|error| error.to_string())
}

#[test]
fn a_file_of_durations_gains_and_loses_no_value() {
    for text in [
        "1.5\n2\n",
        "Nightly runs\r\n\r\nSeconds\r\n1,5\r\nn/a\r\n2\r\n",
        "run;duration_s\na;1,5\nb;-\nc;2\n",
    ] {
        assert_eq!(durations(text), Ok(vec![1.5, 2.0]), "{text}");
    }
    for (text, cause) in [
        ("duration_s\nabout 1.5\n2\n", ":2: `about 1.5` is no duration"),
        ("duration_s\n#DIV/0!\n2\n", ":2: `#DIV/0!` is no duration"),
        ("run,duration_s\na,1.5\nb,2\nTotal,3.5\n", ":4: `Total` sums up other rows"),
        ("millis\n1500\n", ":1: no column is called"),
    ] {
        let message = durations(text).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_damaged_file_gives_sound_results_or_an_error_that_names_it() {
    let junit = "<testsuite timestamp='2024-03-01T10:00:00'><testcase name='a' time='1.5'>\
                 <failure/></testcase><testcase classname='b' name='c'/></testsuite>";
    let wide = "date;a;b\n13/02/2024 9:30 pm +01:00;s;f\n1 March 2024;n;-1\n";
    let mut random = fastrand::Rng::with_seed(1);
    for (name, text) in [("results.csv", CLEAN), ("results.csv", wide), ("junit.xml", junit)] {
        for _ in 0..300 {
            let mut damaged = text.as_bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                damaged[random.usize(..text.len())] = *random.choice(b"\n,;:.9-e<\"\xc3").unwrap();
            }
            let is_sound = |it: &Observed| !it.test.is_empty() && (0.0..1e9).contains(&it.seconds);
            match read(&[(name, &damaged)]) {
                Ok(batches) => assert!(batches.iter().flat_map(|it| &it.results).all(is_sound)),
                Err(error) => assert!(error.contains(name) || error.contains("no results in")),
            }
            assert!(durations(damaged).iter().flatten().all(|it| (0.0..1e9).contains(it)));
        }
    }
    for length in junit.find('>').unwrap() + 1..junit.len() {
        assert!(read(&[("junit.xml", &junit[..length])]).is_err(), "{length}");
    }
}

#[test]
fn short_rows_under_many_columns_cost_only_their_own_cells() {
    let batches =
        results(format!("build{}\n{}", ",t".repeat(50_000), "b,s\n".repeat(20_000))).unwrap();
    assert!(batches.len() == 20_000 && batches.iter().all(|batch| batch.results.len() == 1));
}
