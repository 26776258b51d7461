//! The functions of a Python library, as far as they may set a variable for later suites.

use std::sync::LazyLock;

use regex::Regex;
use testsieve_core::suite::PieceKind;

use super::pieces::{Drafts, SETTINGS};
use super::robot_file::Outline;

static SETTER: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#" *(?:["'][\\$@&{]*([[:word:] ]+)\}?["'] *[,\])])?"#;
    let calls = r"set_global_variable\(|putenv\(|environ\.(?:setdefault|pop|update)\(|environ\[";
    Regex::new(&format!("(?:{calls}){name}")).expect("the pattern is valid")
});
static TITLE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"^\s*(?:(?:async )?def (\w+)|@keyword\((?:name=)?["'](.+?)["'])"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// `None` if it sets none. Each function is a keyword whose cells are its words.
pub fn outline(text: &str) -> Option<Outline> {
    ["environ", "putenv", "set_global_variable"].iter().find(|word| text.contains(*word))?;
    text.lines().find(|line| set_in(line).next().is_some())?;
    let (mut drafts, mut pieces, mut is_decorated) = (Drafts::new(), vec![SETTINGS], false);
    for line in text.lines() {
        if let Some(title) = TITLE.captures(line) {
            // A decorator gives the function that follows a second name.
            if !std::mem::replace(&mut is_decorated, title.get(2).is_some()) {
                pieces.clear();
            }
            let title = title.get(1).or(title.get(2)).map_or("", |title| title.as_str());
            pieces.push(drafts.begin(PieceKind::Keyword(title), title));
        }
        let words = Vec::from_iter(line.split(|it: char| !it.is_alphanumeric() && it != '_'));
        for &piece in &pieces {
            drafts.add(piece, &[&[line.trim()], &words[..]].concat());
            set_in(line).for_each(|name| drafts.note_global(piece, name));
        }
    }
    let (pieces, wording) = drafts.finish();
    Some(Outline { pieces, wording, ..Outline::default() })
}

/// A name that is computed may be any.
fn set_in(line: &str) -> impl Iterator<Item = &str> {
    SETTER.captures_iter(line).filter_map(|found| {
        let whole = found.get(0)?;
        let is_item = whole.as_str().starts_with("environ[");
        let after_item =
            line[whole.start()..].split_once(']').map_or("", |(_, it)| it.trim_start());
        let assigns =
            after_item.trim_start_matches('+').starts_with('=') && !after_item.starts_with("==");
        let is_set = !is_item || assigns || line.trim_start().starts_with("del ");
        is_set.then(|| found.get(1).map_or("${any}", |name| name.as_str()))
    })
}
