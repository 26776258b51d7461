//! A whole project as Windows editors save it, with names that are not ASCII.

use testsieve_test_support::{Project, names};

use crate::fixture::NONE;

const PRODUCTS: [&str; 2] = ["Zähler", "网关"];
/// The second is decomposed, as macOS writes it.
const SETS: [&str; 2] = ["größe", "re\u{301}seau"];

const PRODUCT: &str = "
[products.'NAME']
build = 'mkdir -p out/NAME && cc -MD -o out/NAME/fw quellen/NAME.c'
artifacts = ['out/NAME/fw']
variables = { 'GERÄT' = 'é NAME' }
";

const SUITE: &str = "\
*** Settings ***
Resource    ../schlüssel.resource
*** Test Cases ***
Prüft 🔋
    NAME
Связь [1]
    Should Be Equal    ${GERÄT}    é ${PRODUCT}
";

fn save(project: &Project, path: &str, text: &str) {
    project.write(path, format!("\u{feff}{}", text.replace('\n', "\r\n")));
}

fn passed() -> Project {
    let project = Project::empty();
    let metafile = "[[metafiles]]\npath = 'stände.txt'\nline = '^(?<product>\\w+)\\.'\n";
    let products = PRODUCTS.map(|name| PRODUCT.replace("NAME", name)).concat();
    save(&project, "testsieve.toml", &format!("{metafile}{products}"));
    save(&project, ".gitignore", "/out\n");
    save(&project, "stände.txt", "Zähler.stand=1\n网关.stand=1\n");
    for name in PRODUCTS {
        let source = format!("#include \"{name} ü.h\"\nint main(void) {{ return WERT; }}\n");
        save(&project, &format!("quellen/{name}.c"), &source);
        save(&project, &format!("quellen/{name} ü.h"), "#define WERT 1\n");
    }
    let keywords = SETS.map(|set| format!("{set}\n    Log    {set} 1\n")).concat();
    save(&project, "tests/schlüssel.resource", &format!("*** Keywords ***\n{keywords}"));
    for set in SETS {
        let suite = SUITE.replace("NAME", set);
        save(&project, &format!("tests/{set}/übung.robot"), &suite);
    }
    project.commit("Start");
    for product in PRODUCTS {
        project.build(product);
        assert_eq!(project.owed_sets(product), SETS);
    }
    project.test(PRODUCTS[0]);
    project.testsieve(&["run", "-p", PRODUCTS[1], "--", "-d", &project.outside("läufe")]).ok();
    project
}

#[test]
fn each_change_counts_for_its_own_product_and_tests() {
    let project = passed();
    let owed = || PRODUCTS.map(|product| project.owed_sets(product));
    assert_eq!(owed(), [NONE, NONE]);
    let skipped = names(&project.select("网关", &[])["skip"], "test");
    assert!(skipped.contains(&"Tests.Größe.Übung.Prüft 🔋".into()), "{skipped:?}");

    project.replace("stände.txt", "Zähler.stand=1", "Zähler.stand=2");
    assert_eq!(project.affected(&[]), ["Zähler"]);
    assert_eq!(owed(), [&SETS[..], &[]]);
    project.sh("git checkout .");

    project.replace("tests/schlüssel.resource", "größe 1", "größe 2");
    assert_eq!(owed(), [["größe"], ["größe"]]);
    project.test("Zähler");
    assert_eq!(project.owed_sets("Zähler"), NONE);
    project.sh("git checkout .");

    project.replace("quellen/网关 ü.h", "1", "2");
    assert_eq!(project.affected(&[]), ["网关"]);
    project.build("网关");
    assert_eq!(owed(), [&[], &SETS[..]]);
}
