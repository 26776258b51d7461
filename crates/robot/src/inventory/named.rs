//! Resolves "a test names its path": values and words that are, or may be, files and folders.

use super::links::{Condition, Resolver, Role};
use super::pattern::{
    anywhere, contents, extension, file_name, fixed_folder, folder_of, is_below, join,
};
use super::reference::{CURDIR, EXECDIR, WILDCARD};

const MAX_PATH_BYTES: usize = 1024;

/// How a possible path stands in its text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// A whole cell, literal or `name=value` value.
    Alone,
    AmongWords,
}

/// What a possible path has that a plain word lacks.
#[derive(Clone, Copy)]
struct Evidence {
    standing: Standing,
    has_path_syntax: bool,
    has_extension: bool,
}

impl<'a> Resolver<'_, 'a> {
    pub fn text(&mut self, text: &str) {
        self.word(text, Standing::Alone);
        if !text.contains(is_separator) {
            return;
        }
        if let Some((_, value)) = text.split_once('=') {
            self.word(value, Standing::Alone);
        }
        for quoted in text.split(['"', '\'']).skip(1).step_by(2) {
            self.word(quoted, Standing::AmongWords);
        }
        for word in text.split(is_separator) {
            let word = if word.ends_with("..") { word } else { word.trim_end_matches('.') };
            self.word(word, Standing::AmongWords);
        }
    }

    fn word(&mut self, word: &str, standing: Standing) {
        let is_punctuation = |byte| matches!(byte, b'.' | b'/' | b'*' | b'?' | b'\0');
        if word.len() > MAX_PATH_BYTES || word.bytes().all(is_punctuation) {
            return;
        }
        let evidence =
            Evidence { standing, has_path_syntax: false, has_extension: extension(word).is_some() };
        if !word.bytes().any(|byte| matches!(byte, 0..=2 | b'/' | b'*' | b'?')) {
            return self.relative(word, evidence);
        }
        let word = word.replace(['*', '?'], "\0");
        let evidence =
            Evidence { has_path_syntax: word.contains(['/', CURDIR, EXECDIR]), ..evidence };
        match word.rfind([CURDIR, EXECDIR]) {
            Some(at) if word[at..].starts_with(CURDIR) => {
                if !self.in_folder(self.folder, &word[at + 1..], evidence, Condition::Always) {
                    self.hint_by_name(&word[at + 1..]);
                }
            }
            Some(at) => {
                self.in_folder("", &word[at + 1..], evidence, Condition::Always);
                self.in_any_folder(&word[at + 1..]);
            }
            // Most likely a path on the target.
            None if word.starts_with('/') => self.hint_by_name(&word),
            None if word.split('/').next().is_some_and(|first| first.contains(WILDCARD)) => {
                self.in_any_folder(&word);
            }
            None => self.relative(&word, evidence),
        }
    }

    fn relative(&mut self, word: &str, evidence: Evidence) {
        let first = word.split('/').next().unwrap_or_default();
        // Asking for unlisted files costs a system call, which plain words do not deserve.
        let is_path_like = evidence.has_path_syntax || evidence.has_extension;
        let mut exists = false;
        for index in 0..self.bases.len() {
            let (base, listing) = &self.bases[index];
            if is_path_like || listing.contains(first) {
                exists |= self.in_folder(base, word, evidence, Condition::Always);
            }
        }
        if !self.is_suite
            && (matches!(first, "." | "..") || self.project.beside_suites.contains(first))
        {
            for &folder in &self.project.suite_folders {
                self.in_folder(folder, word, evidence, Condition::ForSuitesIn(folder));
            }
        }
        // A keyword may join it to a folder that is named elsewhere.
        if !exists {
            self.hint_by_name(word);
        }
    }

    fn hint_by_name(&mut self, path: &str) {
        let name = file_name(path);
        match extension(name) {
            // As in `with_suffix(".csv")`.
            Some(extension) if extension.len() + 1 == path.len() => {
                self.found.hints.push(format!("{WILDCARD}{name}"));
            }
            Some(_) => {
                self.found.hints.push(anywhere(name));
                // `cfg/${name}.json` says more than its name does.
                if name.contains(WILDCARD) && name != path {
                    self.found.hints.push(anywhere(path));
                }
            }
            None => {}
        }
    }

    /// Tells whether the path exists.
    fn in_folder(
        &mut self,
        base: &str,
        relative: &str,
        evidence: Evidence,
        condition: Condition<'a>,
    ) -> bool {
        let Some(path) = join(base, relative) else { return false };
        if path.contains(WILDCARD) {
            return self.matches(&path, condition);
        }
        if let Some(file) = self.tree.file(&path) {
            // In a sentence, `configure` is a verb more often than a script.
            if evidence.has_path_syntax
                || evidence.has_extension
                || evidence.standing == Standing::Alone
                || self.is_at_home(&path)
            {
                self.link_if(condition, file, Role::of_named(&path));
            } else {
                self.found.hints.push(path);
            }
            return true;
        }
        let files = self.tree.below(&path);
        if files.is_empty() || self.holds_the_project(&path) {
            return false;
        }
        if evidence.has_path_syntax {
            self.link_members(files, condition);
        } else if evidence.standing == Standing::Alone && path != self.project.test_root {
            // A word such as `radio` is as likely a topic as the folder of that topic's suites.
            let holds_suites = (self.project.suite_folders.iter())
                .any(|&folder| folder == path || is_below(folder, &path));
            if self.is_at_home(&path) && !holds_suites {
                // Resources are there to be imported, and then count by keyword.
                let mut data = files.to_vec();
                data.retain(|file| Role::of_named(file) != Role::Robot);
                self.link_members(&data, condition);
            } else {
                self.found.hints.push(contents(&path));
            }
        }
        true
    }

    /// Such a folder is named as the start of other paths. Claiming it would leave no file unclaimed.
    pub fn holds_the_project(&self, folder: &str) -> bool {
        folder.is_empty() || is_below(self.project.test_root, folder)
    }

    fn matches(&mut self, pattern: &str, condition: Condition<'a>) -> bool {
        let folder = fixed_folder(pattern);
        if self.holds_the_project(folder) {
            self.in_any_folder(&pattern[folder.len()..]);
            return true;
        }
        let before = self.found.links.len();
        self.link_members(&self.tree.matching(pattern), condition);
        self.link_members(&self.tree.matching(&contents(pattern)), condition);
        self.generated(pattern, |file| Some(role_of_match(pattern, file)));
        self.found.links.len() > before
    }

    /// For a path whose start is unknown. It may as well be a URL, so only a pattern that says much
    /// claims files outside the tests' own folder.
    fn in_any_folder(&mut self, relative: &str) {
        let is_literal = |part: &&str| !part.contains(WILDCARD);
        if !relative.contains('/') && extension(relative).is_none() {
            return;
        }
        let pattern = anywhere(relative);
        let has_extension = extension(&pattern).is_some();
        let has_literal_folder =
            folder_of(&pattern).split('/').any(|part| is_literal(&part) && !part.is_empty());
        let has_literal_name = is_literal(&file_name(&pattern));
        let signs = [has_extension, has_literal_folder, has_literal_name];
        let signs = signs.into_iter().filter(|&sign| sign).count();
        if signs >= 2 {
            for &file in self.tree.matching(&pattern).iter() {
                self.link(file, role_of_match(&pattern, file));
            }
        }
        if signs >= 2 && has_literal_folder {
            self.generated_above(relative, |file| Some(role_of_match(&pattern, file)));
        }
        let mut patterns = Vec::new();
        if !has_extension && signs > 0 {
            patterns.push(contents(&pattern));
        }
        if signs == 1 {
            patterns.push(pattern);
        }
        for pattern in patterns {
            if let Some(home) = self.home().filter(|_| !has_extension) {
                // Matched inside the folder, so that `${URL}/tests` does not claim all of it.
                let inside = format!("{home}/{pattern}");
                self.link_members(&self.tree.matching(&inside), Condition::Always);
            }
            self.found.hints.push(pattern);
        }
    }

    fn link_members(&mut self, files: &[&'a str], condition: Condition<'a>) {
        for &file in files {
            self.link_if(condition, file, Role::of_member(file));
        }
    }
}

fn role_of_match(pattern: &str, file: &str) -> Role {
    if file_name(pattern).contains(WILDCARD) { Role::of_member(file) } else { Role::of_named(file) }
}

/// Whether a hint says enough to reach files that no test claims. An extension alone does not, nor
/// does a plain word that happens to be the name of a folder.
pub fn is_specific(hint: &str) -> bool {
    let stem = &hint[..hint.len() - extension(hint).map_or(0, str::len)];
    !is_folder_word(hint)
        && (!file_name(hint).contains(WILDCARD) || stem.contains(char::is_alphabetic))
}

pub fn is_folder_word(hint: &str) -> bool {
    !hint.starts_with(WILDCARD) && hint.ends_with(WILDCARD)
}

fn is_separator(character: char) -> bool {
    character.is_whitespace()
        || matches!(
            character,
            '"' | '\'' | '`' | '=' | ',' | ';' | ':' | '@' | '|' | '&' | '<' | '>'
        )
        || matches!(character, '(' | ')' | '[' | ']' | '{' | '}')
}
