//! Sorts the user's Robot options by who needs them.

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
    ("argumentfile", Some('A'), 1, Use::File),
    ("include", Some('i'), 1, Use::Filter),
    ("exclude", Some('e'), 3, Use::Filter),
    ("test", Some('t'), 2, Use::Filter),
    ("task", None, 3, Use::Filter),
    ("suite", Some('s'), 5, Use::Filter),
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
    Filter,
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
    /// Variable and argument files, as given. They may set any variable.
    pub files: Vec<String>,
    /// The user leaves tests out on purpose.
    pub filters: bool,
}

impl RobotOptions {
    pub fn sort(words: impl IntoIterator<Item = String>) -> Result<Self, String> {
        let mut options = Self::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let Some((name, purpose, attached)) = recognise(&word) else {
                options.robot.push(word);
                continue;
            };
            if purpose == Use::MergedFlag {
                options.rebot.push(word);
                continue;
            }
            let value = attached.map(str::to_owned).or_else(|| words.next());
            let value = value.ok_or_else(|| format!("Robot's option {word} needs a value"))?;
            options.filters |= purpose == Use::Filter;
            options.files.extend((purpose == Use::File).then(|| value.clone()));
            match purpose {
                Use::Folder => options.output_dir = Some(value),
                Use::Variable => {
                    let (name, value) = value.split_once(':').unwrap_or((&value, ""));
                    options.variables.push((name.into(), value.into()));
                }
                Use::Merged => options.rebot.extend([format!("--{name}"), value]),
                _ => options.robot.extend([format!("--{name}"), value]),
            }
        }
        Ok(options)
    }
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
