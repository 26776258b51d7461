//! A page as HTML, with no script and nothing loaded from elsewhere.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use testsieve_history::overview::SetState;

use crate::page::{Block, Cell, Look, Page, Table};

const MENU: [(&str, &str); 5] = [
    ("", "Overview"),
    ("revision", "Revisions"),
    ("test", "Tests"),
    ("fix", "What to fix"),
    ("compare", "Compare"),
];

/// Where the page will be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Site {
    /// Alone, with no other page to link to.
    File,
    /// At an address from which the menu would lead nowhere.
    Lost,
    Sidecar {
        signed_in: bool,
    },
}

impl Page {
    pub fn to_html(&self, site: Site) -> String {
        let menu = html! {
            @if let Site::Sidecar { signed_in } = site {
                nav aria-label="Pages" {
                    @for (path, name) in MENU {
                        a href={ "./" (path) } aria-current=[(path == self.section).then_some("page")] { (name) }
                    }
                    @if signed_in { form method="post" action="./sign-out" { button { "Sign out" } } }
                }
            }
        };
        document(&self.title, menu, html! { @for own in &self.blocks { (block(own, site)) } })
    }
}

/// `next` is the page that was asked for.
pub fn sign_in(next: &str, was_refused: bool) -> String {
    let content = html! {
        @if was_refused { p.failed role="alert" { "✗ That token is not known." } }
        form.controls method="post" action="./sign-in" {
            input type="hidden" name="next" value=(next);
            label { "Token" input type="password" name="token" autocomplete="current-password" required autofocus; }
            button { "Sign in" }
        }
        p.quiet { "Ask whoever runs the sidecar for one. " code { "testsieve token create --read-only NAME" } " makes it." }
    };
    document("Sign in", html! {}, content)
}

/// For a page that needs no other file.
pub fn head(title: &str, style: &'static str) -> Markup {
    html! {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (title) }
            link rel="icon" href="data:,";
            style { (PreEscaped(style)) }
        }
    }
}

fn document(title: &str, menu: Markup, content: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            (head(&format!("{title} · testsieve"), include_str!("style.css")))
            body {
                header { a.skip href="#content" { "Skip to the content" } strong { "testsieve" } (menu) }
                main #content tabindex="-1" { h1 { (title) } (content) }
                footer.quiet { "Times are in UTC." }
            }
        }
    };
    page.into_string()
}

fn block(block: &Block, site: Site) -> Markup {
    html! {
        @match block {
            Block::Heading(heading) => h2 { (heading) },
            Block::Text(cells) => p { @for own in cells { (cell(own, site)) } },
            Block::Section { title, folded, blocks } => details.section open[!folded] {
                summary { (cell(title, site)) }
                @for own in blocks { (self::block(own, site)) }
            },
            Block::Figures(figures) => dl.figures {
                @for (label, value) in figures { div { dt { (label) } dd { (cell(value, site)) } } }
            },
            Block::Table(own) if own.rows.is_empty() => @if !own.if_empty.is_empty() { p.empty { (with_commands(own.if_empty)) } },
            Block::Table(own) if own.folded => details { summary { (own.caption) } (table(own, site)) },
            Block::Table(own) => { @if !own.caption.is_empty() { h3 { (own.caption) } } (table(own, site)) },
            Block::Chart(chart) => (chart),
            Block::Controls(controls) => @if site != Site::File { (controls) },
        }
    }
}

fn with_commands(text: &str) -> Markup {
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn table(table: &Table, site: Site) -> Markup {
    let is_numeric = |column: usize| {
        table.rows.iter().any(|row| row.get(column).is_some_and(|cell| cell.number.is_some()))
    };
    let numeric: Vec<bool> = (0..table.heads.len()).map(is_numeric).collect();
    let label = if table.caption.is_empty() { table.name } else { &table.caption };
    html! {
        // A keyboard can scroll only what it can focus.
        div.scroll role="region" aria-label=(label) tabindex="0" {
            // The padding is for Jenkins, which serves a file without its style sheet.
            table class={ (table.name) @if table.is_matrix { " matrix" } } cellpadding="4" {
                thead { tr { @for (head, numeric) in table.heads.iter().zip(&numeric) { th.number[*numeric] scope="col" { span { (head) } } } } }
                tbody { @for (place, row) in table.rows.iter().enumerate() { tr id=[(table.chosen == Some(place)).then_some("chosen")] {
                    @for (index, ((own, numeric), head)) in row.iter().zip(&numeric).zip(&table.heads).enumerate() {
                        @let class = match own.look {
                            Look::Heat(level) => Some(format!("heat-{level}")),
                            _ => numeric.then(|| "number".into()),
                        };
                        @if index == 0 { th scope="row" { (cell(own, site)) } }
                        @else { td class=[class] data-head=(head) { (cell(own, site)) } }
                    }
                } } }
            }
        }
    }
}

fn sign(state: SetState) -> &'static str {
    match state {
        SetState::Failed => "✗",
        SetState::Owed => "○",
        SetState::Passed => "✓",
        SetState::Deferred => "◷",
        SetState::Skipped => "»",
    }
}

fn cell(own: &Cell, site: Site) -> Markup {
    let is_job = own.link.as_ref() == Some(&own.text);
    let text = html! {
        @match own.look {
            _ if own.text.is_empty() => {},
            Look::Code => code { (own.text) },
            Look::State(state) => span.state.(state.word()) { span aria-hidden="true" { (sign(state)) " " } (own.text) },
            Look::Excused => span.state.excused { span aria-hidden="true" { "! " } (own.text) },
            Look::Message => span.message { (own.text) },
            _ if is_job => "CI job",
            _ => (own.text),
        }
    };
    html! {
        @match own.link.as_ref().filter(|_| is_job || site != Site::File) {
            Some(link) => a href=(link) rel=[is_job.then_some("noreferrer")] { (text) },
            None => (text),
        }
        @for detail in &own.details { div.detail { (cell(detail, site)) } }
    }
}
