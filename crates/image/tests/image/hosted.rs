//! Programs for an operating system, with shared libraries.

use testsieve_image::compilers;

use crate::workshop::{Workshop, build};
use crate::{digest, image};

const PROGRAM: &str = "int main(void) { return 1; }";

#[test]
fn debug_data_and_file_names_change_nothing() {
    for compiler in ["gcc", "clang", "gcc -static", "gcc -Wl,--emit-relocs"] {
        let shop = Workshop::new();
        shop.write("a_much_longer_name.c", PROGRAM);
        shop.run(&format!("{compiler} -g a_much_longer_name.c -o out"));
        assert_eq!(digest(&shop.read("out")), digest(&build(compiler, PROGRAM)), "{compiler}");
    }
}

#[test]
fn libraries_and_where_to_find_them() {
    for compiler in ["gcc", "aarch64-linux-gnu-gcc -mabi=ilp32 -mbig-endian"] {
        for tags in ["--enable-new-dtags", "--disable-new-dtags"] {
            let shop = Workshop::new();
            shop.write("radio.c", "int radio(void) { return 1; }");
            shop.write("app.c", "int radio(void); int app(void) { return radio(); }");
            let link = format!("{compiler} -shared -fPIC -nostdlib");
            shop.run(&format!("{link} radio.c -Wl,-soname,libradio.so.1 -o libradio.so"));
            shop.run(&format!(
                "{link} app.c -L. -lradio -Wl,{tags},-rpath,$ORIGIN/lib:/opt -o app"
            ));
            let app = image(&shop.read("app"));
            assert_eq!(app.needed, ["libradio.so.1"]);
            assert_eq!(app.search_path, ["$ORIGIN/lib", "/opt"]);
        }
    }
}

#[test]
fn compilers_name_themselves() {
    assert!(matches!(&compilers(&build("gcc -c", PROGRAM))[..], [one] if one.starts_with("GCC")));
    assert!(compilers(&build("clang", PROGRAM)).iter().any(|name| name.contains("clang version")));
    assert!(compilers(&build("gcc -c -fno-ident", PROGRAM)).is_empty());
    assert!(compilers(b"not an object").is_empty());
}
