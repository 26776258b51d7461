//! Fills a ledger with generated history, for looking at the dashboard.

fn main() {
    let database = std::env::args().nth(1).expect("give the ledger's file or URL");
    testsieve_test_support::months::generate(&database, 120);
}
