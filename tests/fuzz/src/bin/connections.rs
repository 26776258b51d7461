//! A GDB server's answers, and PostgreSQL's password and service files.
#![no_main]

#[expect(dead_code, reason = "no connection is made")]
#[path = "../../../../crates/store/src/libpq/files.rs"]
mod files;
#[expect(dead_code, reason = "no connection is made")]
#[path = "../../../../crates/functions/src/recorder/gdb.rs"]
mod gdb;
#[path = "../../../../crates/store/src/libpq/password_file.rs"]
mod password_file;
#[expect(dead_code, reason = "only the reader is tried")]
#[path = "../../../../crates/store/src/libpq/service_file.rs"]
mod service_file;

use std::fs::Permissions;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;

/// What `service_file` asks of its parent module.
mod settings {
    pub fn variable(_name: &str) -> Option<String> {
        None
    }
}

/// Answers with these bytes, whatever it is asked.
struct Server<'a>(&'a [u8]);

impl Read for Server<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Server<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    if let Ok(mut target) = gdb::Halted::greet(Server(input)) {
        assert!(target.read(0, 2).map_or(true, |bytes| bytes.len() == 2));
        let _ = (target.write(0, &[1]), target.whereabouts());
    }
    let found = settings_in(input);
    if let Some(saved) = testsieve_fuzz::as_windows_saves(input) {
        assert_eq!(settings_in(saved.as_bytes()), found);
    }
}

type Parameters = Vec<(String, String)>;

fn settings_in(content: &[u8]) -> (Option<Vec<u8>>, Option<Parameters>) {
    let folder = testsieve_fuzz::on_disk([("file", content)]);
    let file = folder.path().join("file");
    std::fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
    let password = password_file::find(file.to_str(), ["h", "1", "d:e", "u"]).unwrap();
    (password, service_file::section(&file, "a").ok().flatten())
}
