use testsieve_core::build::Seen::{self, Opened, Perhaps};
use testsieve_wrapper::opened::{Candidate, Suspicion, attribute, unreached_scripts};

/// The last file is a Robot suite, which no build reads.
fn seen(files: &[(u32, Suspicion)], git_ran: bool) -> Vec<Option<Seen>> {
    let candidate = |(index, &(opens, suspicion))| Candidate {
        opens,
        suspicion,
        bystander: index + 1 == files.len(),
    };
    attribute(&files.iter().enumerate().map(candidate).collect::<Vec<_>>(), git_ran).seen
}

#[test]
fn gits_share_of_the_reads_is_taken_off() {
    use Suspicion::{Modified, None as Settled, Recent};
    assert_eq!(
        seen(&[(3, Recent), (2, Recent), (1, Settled), (2, Recent)], true),
        [Some(Opened), None, Some(Opened), None]
    );
    assert_eq!(
        seen(&[(3, Recent), (2, Recent), (0, Settled)], true),
        [Some(Opened), Some(Perhaps), None]
    );
    assert_eq!(
        seen(&[(1, Recent), (9, Modified), (0, Recent)], true),
        [Some(Opened), Some(Perhaps), None]
    );
    assert_eq!(
        seen(&[(1, Recent), (1, Modified), (0, Settled)], false),
        [Some(Opened), Some(Opened), None]
    );
}

#[test]
fn a_copy_of_the_whole_tree_claims_nothing() {
    assert_eq!(seen(&[(1, Suspicion::None); 3], false), [Some(Perhaps), Some(Perhaps), None]);
}

#[test]
fn a_script_is_the_builds_own_only_if_its_command_leads_there() {
    let makefile = "all: fw pack\nfw:\n\tpython3 tools/gen.py\npack:\n\tfor s in steps/*.pl; do $$s; done\n\
        # rigs/note.sh\nflash: fw\n\trigs/flash.sh\n.PHONY: all flash pack\n";
    for (start, line_end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let opened = [
            ("Makefile", makefile),
            ("tools/gen.py", "import tables\n"),
            ("tools/tables.py", ""),
            ("steps/1.pl", ""),
            ("rigs/note.sh", ""),
            ("rigs/flash.sh", "# Usage: flash.sh\nrigs/reset\n"),
            ("rigs/reset", "#!/bin/sh\n"),
        ]
        .map(|(file, text)| (file, text.replace('\n', line_end)))
        .map(|(file, text)| {
            (file, if file == "Makefile" { format!("{start}{text}") } else { text })
        });
        let unreached = |command| unreached_scripts(command, &opened);
        assert_eq!(unreached("make"), ["rigs/note.sh", "rigs/flash.sh", "rigs/reset"]);
        assert_eq!(unreached("make flash"), ["rigs/note.sh"]);
    }
}
