//! What a page holds, whatever it is written as.

use maud::Markup;
use testsieve_api::DecidedTest;
use testsieve_core::time::{grouped, spoken};
use testsieve_history::overview::{SetCounts, SetState, Trouble};

pub struct Page {
    pub(crate) title: String,
    /// The path of the menu entry that it belongs under.
    pub(crate) section: &'static str,
    pub(crate) blocks: Vec<Block>,
}

pub(crate) enum Block {
    Heading(String),
    Text(Vec<Cell>),
    /// Blocks under a title of their own. HTML shows a `folded` one only on request.
    Section {
        title: Cell,
        folded: bool,
        blocks: Vec<Block>,
    },
    /// Each with its label.
    Figures(Vec<(&'static str, Cell)>),
    Table(Table),
    /// Only in HTML. The tables hold its figures.
    Chart(Markup),
    /// Only in served HTML: forms, and links to other views.
    Controls(Markup),
}

#[derive(Default)]
pub(crate) struct Table {
    /// For `report --table`.
    pub name: &'static str,
    pub caption: String,
    pub heads: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    /// What to do when there are no rows.
    pub if_empty: &'static str,
    /// HTML shows it only on request.
    pub folded: bool,
    /// Narrow cells under slanted heads.
    pub is_matrix: bool,
    /// The row that a link has led to.
    pub chosen: Option<usize>,
}

#[derive(Clone, Default)]
pub(crate) struct Cell {
    pub text: String,
    /// Further lines.
    pub details: Vec<Cell>,
    /// For spreadsheets, where `text` is rounded or has a unit.
    pub number: Option<f64>,
    pub link: Option<String>,
    pub look: Look,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Look {
    #[default]
    Plain,
    Code,
    /// A failure's own words.
    Message,
    State(SetState),
    /// A trouble that failed no run.
    Excused,
    /// From 0 to 4.
    Heat(u32),
}

impl Page {
    pub(crate) fn new(title: impl Into<String>, section: &'static str) -> Self {
        Self { title: title.into(), section, blocks: Vec::new() }
    }

    pub(crate) fn add(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub(crate) fn heading(&mut self, text: &str) {
        self.add(Block::Heading(text.into()));
    }

    pub(crate) fn text(&mut self, text: impl Into<Cell>) {
        self.add(Block::Text(vec![text.into()]));
    }

    /// With the other page below, under its title.
    pub fn followed_by(mut self, other: Self) -> Self {
        self.blocks.extend(other.blocks);
        self
    }
}

impl Table {
    pub fn new(
        name: &'static str,
        heads: &[&str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        let heads = heads.iter().map(ToString::to_string).collect();
        Self { name, heads, rows: rows.into_iter().collect(), ..Self::default() }
    }

    pub fn or_say(self, if_empty: &'static str) -> Block {
        Block::Table(Self { if_empty, ..self })
    }
}

impl<Text: Into<String>> From<Text> for Cell {
    fn from(text: Text) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Cell {
    pub fn number(number: f64, text: String) -> Self {
        Self { text, number: Some(number), ..Self::default() }
    }

    pub fn count(count: impl TryInto<u64>) -> Self {
        let count = count.try_into().unwrap_or(0);
        Self::number(count as f64, grouped(count))
    }

    pub fn seconds(seconds: f64) -> Self {
        Self::number((seconds * 1e3).round() / 1e3, spoken(seconds))
    }

    pub fn percent(part: f64, whole: f64) -> Self {
        match whole > 0.0 {
            true => Self::number(
                (1e3 * part / whole).round() / 10.0,
                format!("{:.0}%", 100.0 * part / whole),
            ),
            false => "–".into(),
        }
    }

    pub fn code(text: impl Into<String>) -> Self {
        Self { look: Look::Code, ..text.into().into() }
    }

    pub fn state(state: SetState) -> Self {
        Self { look: Look::State(state), ..state.word().into() }
    }

    /// In place of a pass or a skip, which is owed again.
    pub fn revoked() -> Self {
        Self { text: "revoked".into(), ..Self::state(SetState::Owed) }
    }

    pub fn trouble(trouble: Trouble) -> Self {
        let look =
            if trouble == Trouble::Failed { Look::State(SetState::Failed) } else { Look::Excused };
        Self { look, ..trouble.word().into() }
    }

    pub fn state_of_set(counts: &SetCounts) -> Self {
        match (counts.state(), counts.trouble) {
            (SetState::Failed, None | Some(Trouble::Failed)) => Self::state(SetState::Failed),
            _ if counts.revoked > 0 => Self::revoked(),
            _ if counts.owed > 0 || counts.unknown => Self::state(SetState::Owed),
            (SetState::Failed | SetState::Owed, Some(trouble)) => Self::trouble(trouble),
            (state, _) => Self::state(state),
        }
    }

    pub fn state_of_test(test: &DecidedTest) -> Self {
        match test.trouble {
            _ if test.has_lost_its_pass() => Self::revoked(),
            Some(trouble) => Self::trouble(trouble),
            None => Self::state(test.state),
        }
    }

    /// Of an ISO time in UTC.
    pub fn time(iso: &str) -> Self {
        format!("{:.16}", iso.replace('T', " ")).into()
    }

    pub fn revision(revision: Option<&str>) -> Self {
        revision
            .map_or("uncommitted changes".into(), |revision| Self::code(format!("{revision:.12}")))
    }

    /// A revision that leads to its page.
    pub fn commit(revision: Option<&str>) -> Self {
        let link = revision.map(|id| address("revision", &[("id", id)]));
        Self { link, ..Self::revision(revision) }
    }

    pub fn test(name: &str, product: Option<&str>) -> Self {
        let query = [("name", name)].into_iter().chain(product.map(|product| ("product", product)));
        Self::from(name).linked("test", &query.collect::<Vec<_>>())
    }

    /// Only a web address becomes a link.
    pub fn job(url: &str) -> Option<Self> {
        (!url.is_empty())
            .then(|| Self { link: is_web_address(url).then(|| url.into()), ..url.into() })
    }

    pub fn linked(self, path: &str, query: &[(&str, &str)]) -> Self {
        Self { link: Some(address(path, query)), ..self }
    }

    /// Leads to the test's row on the selection's page.
    pub fn in_selection(self, id: &str, test: &str) -> Self {
        let link = address("selection", &[("id", id), ("test", test)]) + "#chosen";
        Self { link: Some(link), ..self }
    }

    pub fn with(mut self, details: impl IntoIterator<Item = Self>) -> Self {
        self.details.extend(details.into_iter().filter(|detail| !detail.text.is_empty()));
        self
    }
}

/// Relative, so that the sidecar can stand behind any prefix.
pub(crate) fn address(path: &str, query: &[(&str, &str)]) -> String {
    format!("./{path}?{}", serde_urlencoded::to_string(query).unwrap_or_default())
}

pub(crate) fn is_web_address(url: &str) -> bool {
    ["http://", "https://"].iter().any(|start| url.starts_with(start))
}
