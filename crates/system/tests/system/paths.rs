use testsieve_system::disk::without_verbatim_prefix;

#[test]
fn a_verbatim_path_becomes_the_one_that_users_write() {
    assert_eq!(without_verbatim_prefix(r"\\?\C:\fw").as_deref(), Some(r"C:\fw"));
    assert_eq!(without_verbatim_prefix(r"\\?\UNC\lab\fw").as_deref(), Some(r"\\lab\fw"));
    for other in [r"\\?\Volume{1}\fw", r"C:\fw", "/fw"] {
        assert_eq!(without_verbatim_prefix(other), None);
    }
}
