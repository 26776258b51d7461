//! The Robot variables that the configuration sets for each product.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::names::{self, normal};
use super::pieces::{Piece, WHOLE};
use super::reference::{Reference, WILDCARD};

/// By product, then by the variable's name.
pub type ProductVariables = BTreeMap<String, BTreeMap<String, String>>;

/// The variables that every product sets, with their values in the order of the products.
pub struct Configured<'a> {
    pub products: Vec<&'a str>,
    values: HashMap<String, Vec<&'a str>>,
}

impl<'a> Configured<'a> {
    pub fn new(products: &'a ProductVariables) -> Self {
        let mut values: HashMap<String, Vec<&str>> = HashMap::default();
        for variables in products.values() {
            let own: HashMap<_, _> =
                variables.iter().map(|(name, value)| (normal(name), value)).collect();
            own.into_iter().for_each(|(name, value)| values.entry(name).or_default().push(value));
        }
        values.retain(|_, values| values.len() == products.len());
        Self { products: products.keys().map(String::as_str).collect(), values }
    }

    /// `variable` is a cell such as `${NAME}` or `${NAME} =`.
    pub fn overrides(&self, variable: &str) -> bool {
        name_in(variable).is_some_and(|name| self.sets(&name))
    }

    pub fn sets(&self, normal_name: &str) -> bool {
        self.values.contains_key(normal_name)
    }
}

/// Which variables stand behind the wildcards of one file's templates.
#[derive(Default)]
pub struct Origins<'r> {
    spellings: HashMap<&'r str, Vec<&'r [&'r str]>>,
    /// For longer than one test or keyword.
    assigned: HashSet<String>,
    /// Templates, each with a variable that is local where the template stands.
    hidden: HashSet<(&'r str, String)>,
}

impl<'r> Origins<'r> {
    /// `owners` has the piece of each reference of a Robot file.
    pub fn new(references: &'r [Reference], owners: &[usize], pieces: &[Piece]) -> Self {
        let mut origins = Self::default();
        let (mut local, mut used) = (HashSet::default(), Vec::new());
        let mut spelled = HashSet::default();
        for (reference, &piece) in
            references.iter().zip(owners.iter().chain(std::iter::repeat(&WHOLE)))
        {
            match reference {
                Reference::Origin { template, variables } => {
                    used.push((piece, template, variables));
                    if spelled.insert((template, variables)) {
                        origins.spellings.entry(template).or_default().push(variables);
                    }
                }
                Reference::Assigned(variable) => {
                    local.insert((piece, names::assigned(variable)));
                }
                _ => {}
            }
        }
        // A local variable hides a configured one only in its own test or keyword.
        for (piece, template, variables) in used.into_iter().filter(|_| !local.is_empty()) {
            let names = variables.iter().filter_map(|variable| name_in(variable));
            let hidden = names.filter(|name| local.contains(&(piece, name.clone())));
            origins.hidden.extend(hidden.map(|name| (template.as_str(), name)));
        }
        let sets = pieces.iter().flat_map(|piece| &piece.uses.sets);
        origins.assigned.extend(sets.map(|(name, _)| name.clone()));
        origins
    }

    pub fn starts_with_environment(&self, template: &str) -> bool {
        let is_environment =
            |variables: &&[&str]| variables.first().is_some_and(|first| first.starts_with('%'));
        template.starts_with(WILDCARD)
            && self.spellings.get(template).is_some_and(|all| all.iter().all(is_environment))
    }

    /// The names of the variables in every spelling of the template.
    pub fn variables(&self, template: &str) -> impl Iterator<Item = String> {
        let spellings = self.spellings.get(template).into_iter().flatten();
        spellings.flat_map(|variables| variables.iter().filter_map(|variable| name_in(variable)))
    }

    /// The template as each product sees it, if every spelling of it has a configured variable.
    pub fn fill(&self, template: &str, configured: &Configured) -> Option<Vec<(usize, String)>> {
        let mut filled = Vec::new();
        for variables in self.spellings.get(template)? {
            let values_of = |variable: &&str| {
                let name = name_in(variable).filter(|name| !self.assigned.contains(name))?;
                configured.values.get(&name).filter(|_| !self.hidden.contains(&(template, name)))
            };
            let values: Vec<_> = variables.iter().map(values_of).collect();
            if values.iter().all(Option::is_none) {
                return None;
            }
            for product in 0..configured.products.len() {
                let mut parts = template.split(WILDCARD);
                let mut text = parts.next()?.to_owned();
                for (values, part) in values.iter().zip(parts) {
                    text.extend([values.map_or("\0", |values| values[product]), part]);
                }
                filled.push((product, text));
            }
        }
        Some(filled)
    }
}

fn name_in(variable: &str) -> Option<String> {
    let (name, _) = variable.strip_prefix(['$', '@', '&'])?.strip_prefix('{')?.split_once('}')?;
    Some(normal(name))
}
