//! Sorts the user's Robot options by who needs them.

use std::collections::VecDeque;

use testsieve_config::ParseOptions;

const MOST_ARGUMENT_FILES: usize = 100;

/// Robot's long options that concern the runner: name, short form, the shortest prefix that Robot
/// accepts for it, and what it is for.
const KNOWN: &[(&str, Option<char>, usize, Use)] = &[
    ("outputdir", Some('d'), 7, Use::Folder),
    ("output", Some('o'), 6, Use::Merged),
    ("log", Some('l'), 3, Use::Merged),
    ("report", Some('r'), 6, Use::Merged),
    ("xunit", Some('x'), 2, Use::Merged),
    ("logtitle", None, 4, Use::Merged),
    ("reporttitle", None, 7, Use::Merged),
    ("reportbackground", None, 7, Use::Merged),
    ("removekeywords", None, 3, Use::Merged),
    ("expandkeywords", None, 3, Use::Merged),
    ("suitestatlevel", None, 6, Use::Merged),
    ("tagstatinclude", None, 8, Use::Merged),
    ("tagstatexclude", None, 8, Use::Merged),
    ("tagstatcombine", None, 8, Use::Merged),
    ("tagstatlink", None, 8, Use::Merged),
    ("tagdoc", None, 4, Use::Merged),
    ("prerebotmodifier", None, 5, Use::Merged),
    ("variable", Some('v'), 8, Use::Variable),
    ("variablefile", Some('V'), 9, Use::File),
    ("pythonpath", Some('P'), 2, Use::File),
    ("prerunmodifier", None, 5, Use::File),
    ("listener", None, 2, Use::File),
    ("argumentfile", Some('A'), 1, Use::Arguments),
    ("include", Some('i'), 1, Use::Filter),
    ("exclude", Some('e'), 3, Use::Filter),
    ("test", Some('t'), 2, Use::Filter),
    ("task", None, 3, Use::Filter),
    ("suite", Some('s'), 5, Use::Filter),
    ("extension", Some('F'), 3, Use::Extension),
    ("parser", None, 6, Use::Parser),
    ("parseinclude", Some('I'), 6, Use::ParseInclude),
    ("rerunfailed", Some('R'), 11, Use::Rerun),
    ("rerunfailedsuites", Some('S'), 12, Use::Rerun),
    ("legacyoutput", None, 2, Use::MergedFlag),
    ("timestampoutputs", Some('T'), 2, Use::MergedFlag),
    ("splitlog", None, 2, Use::MergedFlag),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Folder,
    Merged,
    MergedFlag,
    Variable,
    File,
    Arguments,
    Filter,
    Extension,
    Parser,
    ParseInclude,
    Rerun,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RobotOptions {
    /// For each run of Robot.
    pub robot: Vec<String>,
    /// For the merged log and report.
    pub rebot: Vec<String>,
    pub output_dir: Option<String>,
    /// They change what a pass stands for, as `--variable` on `select` does.
    pub variables: Vec<(String, String)>,
    /// Variable and argument files, search paths, modifiers and listeners, as given. They may
    /// change any test.
    pub files: Vec<String>,
    /// The user leaves tests out on purpose.
    pub filters: bool,
    pub parsing: ParseOptions,
    /// An argument file that only Robot can expand may add to `parsing`.
    pub hides_parsing: bool,
}

impl RobotOptions {
    /// `inherited` is `ROBOT_OPTIONS`. Like the argument files that `read` gives, it may hold any
    /// option.
    pub fn sort(
        inherited: &str,
        words: impl IntoIterator<Item = String>,
        read: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let mut options = Self::default();
        let mut words: VecDeque<String> =
            split_words(inherited)?.into_iter().chain(words).collect();
        // The argument files being expanded, each with the number of words that follow its content.
        let mut open_files: Vec<(String, usize)> = Vec::new();
        let mut files_read = 0;
        while let Some(word) = words.pop_front() {
            let Some((name, purpose, attached)) = recognise(&word) else {
                options.robot.push(word);
                continue;
            };
            if purpose == Use::MergedFlag {
                options.rebot.push(word);
                continue;
            }
            let value = attached.map(str::to_owned).or_else(|| words.pop_front());
            let value = value.ok_or_else(|| format!("Robot's option {word} needs a value"))?;
            options.filters |= purpose == Use::Filter;
            match purpose {
                Use::Extension => {
                    options.parsing.extensions = Some(value.split(':').map(Into::into).collect());
                }
                Use::Parser => _ = options.parsing.parsers.insert(value.clone(), Vec::new()),
                Use::ParseInclude => options.parsing.included.push(value.clone()),
                _ => {}
            }
            options
                .files
                .extend(matches!(purpose, Use::File | Use::Arguments).then(|| value.clone()));
            // Only Robot can expand the variables in a file that asks for it.
            let is_plain = |text: &String| !text.to_lowercase().contains("expandvars:");
            let listed = (purpose == Use::Arguments).then(|| read(&value)).flatten();
            let unexpanded = listed.as_ref().filter(|text| !is_plain(text));
            options.hides_parsing |= unexpanded.is_some_and(|text| may_affect_parsing(text));
            if let Some(text) = listed.filter(is_plain) {
                files_read += 1;
                open_files.retain(|(_, following)| *following <= words.len());
                if open_files.iter().any(|(file, _)| *file == value) {
                    return Err(format!("the argument file {value} includes itself"));
                } else if files_read > MOST_ARGUMENT_FILES {
                    return Err(format!("at most {MOST_ARGUMENT_FILES} argument files are read"));
                }
                open_files.push((value, words.len()));
                words_of_file(&text).rev().for_each(|word| words.push_front(word.into()));
                continue;
            }
            match purpose {
                Use::Rerun => {
                    return Err(format!("leave out --{name}: `run` selects what failed by itself"));
                }
                Use::Folder => options.output_dir = Some(value),
                Use::Variable => {
                    let (name, value) =
                        testsieve_core::variable::parse(&value).unwrap_or((&value, ""));
                    options.variables.push((name.into(), value.into()));
                }
                Use::Merged => options.rebot.extend([format!("--{name}"), value]),
                _ => options.robot.extend([format!("--{name}"), value]),
            }
        }
        Ok(options)
    }
}

/// `text` is an argument file with variables in it, and one of those may stand for an option.
fn may_affect_parsing(text: &str) -> bool {
    let mut purposes = words_of_file(text).filter_map(recognise).map(|(_, purpose, _)| purpose);
    text.lines().any(|line| line.trim_start_matches([' ', '-']).starts_with('$'))
        || purposes.any(|purpose| {
            matches!(purpose, Use::Extension | Use::Parser | Use::ParseInclude | Use::Arguments)
        })
}

/// As Robot splits `ROBOT_OPTIONS`: quotes group, and a backslash is no escape.
fn split_words(text: &str) -> Result<Vec<String>, String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for character in text.chars() {
        match (quote, character) {
            (None, '"' | '\'') => (quote, _) = (Some(character), word.get_or_insert_default()),
            (None, _) if character.is_ascii_whitespace() => words.extend(word.take()),
            (Some(open), _) if open == character => quote = None,
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.map_or(Ok(words), |open| Err(format!("ROBOT_OPTIONS lacks a closing {open}")))
}

/// Each line is an option with its value, or a word of its own.
fn words_of_file(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).flat_map(|line| {
        match line.find([' ', '=']).filter(|_| line.starts_with('-')) {
            Some(at) if line[at..].starts_with(' ') => vec![&line[..at], line[at..].trim_start()],
            Some(at) => vec![&line[..at], &line[at + 1..]],
            None => vec![line],
        }
    })
}

fn recognise(word: &str) -> Option<(&'static str, Use, Option<&str>)> {
    let (found, attached) = if let Some(long) = word.strip_prefix("--") {
        let (typed, attached) = long.split_once('=').map_or((long, None), |(a, b)| (a, Some(b)));
        let typed = typed.to_lowercase().replace('-', "");
        let is_it = |(name, _, shortest, _): &&(&str, _, usize, _)| {
            typed.len() >= *shortest && name.starts_with(&typed)
        };
        (KNOWN.iter().find(is_it)?, attached)
    } else {
        let mut letters = word.strip_prefix('-')?.chars();
        let letter = letters.next()?;
        let found = KNOWN.iter().find(|(_, short, ..)| *short == Some(letter))?;
        (found, Some(letters.as_str()).filter(|rest| !rest.is_empty()))
    };
    Some((found.0, found.3, attached))
}
