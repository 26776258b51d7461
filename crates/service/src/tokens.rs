//! Named tokens. A token is random, so a plain hash is enough to store it by.

use anyhow::{Result, anyhow, ensure};
use testsieve_config::check_name;
use testsieve_store::{Durability, TokenRow};
use testsieve_system::random_id;

use crate::{Caller, Service};

/// The name that results carry when they come with the sidecar's own `TESTSIEVE_TOKEN`.
const OWN_TOKEN_NAME: &str = "admin";

impl Service {
    /// Returns the token, which cannot be shown again.
    pub fn create_token(&self, name: &str, writes: bool) -> Result<String> {
        check_name(name).map_err(|cause| anyhow!(cause))?;
        let token = format!("tsv_{}", random_id()?);
        let row = TokenRow {
            name: name.into(),
            hash: blake3::hash(token.as_bytes()).to_string(),
            writes,
            created_at: self.now(),
        };
        self.store.write(Durability::Machine, |ledger| {
            let taken = name == OWN_TOKEN_NAME
                || name == Caller::watcher().name
                || ledger.tokens()?.iter().any(|token| token.name == name);
            ensure!(!taken, "there is a token named `{name}` already");
            ledger.add_token(&row)
        })?;
        Ok(token)
    }

    pub fn remove_token(&self, name: &str) -> Result<()> {
        self.store.write(Durability::Machine, |ledger| {
            ensure!(
                ledger.tokens()?.iter().any(|token| token.name == name),
                "there is no token named `{name}`"
            );
            ledger.remove_token(name)
        })
    }

    /// The token's name and whether it writes, for each token.
    pub fn tokens(&self) -> Result<Vec<Caller>> {
        let tokens = self.store.read(|ledger| ledger.tokens())?;
        Ok(tokens
            .into_iter()
            .map(|token| Caller { name: token.name, writes: token.writes })
            .collect())
    }

    /// Who holds `presented`. With `open`, anybody may ask while the ledger has no token.
    pub fn authenticate(
        &self,
        presented: Option<&str>,
        own_token: Option<&str>,
        open: bool,
    ) -> Result<Option<Caller>> {
        // Hashes compare in constant time.
        let hash = |token: &str| blake3::hash(token.as_bytes());
        let presented = presented.map(hash);
        if presented.is_some() && presented == own_token.map(hash) {
            return Ok(Some(Caller { name: OWN_TOKEN_NAME.into(), writes: true }));
        }
        let tokens = self.store.read(|ledger| ledger.tokens())?;
        if open && tokens.is_empty() {
            return Ok(Some(Caller::anonymous()));
        }
        let holder = tokens
            .into_iter()
            .find(|token| presented.is_some() && token.hash.parse().ok() == presented);
        Ok(holder.map(|token| Caller { name: token.name, writes: token.writes }))
    }
}
