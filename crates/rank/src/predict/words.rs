//! Words that a change shares with the name of a test or a product.

use foldhash::HashMap;

/// Shorter words, such as `c` and `of`, say nothing.
const SHORTEST_WORD: usize = 3;

/// FNV-1a, because stored rows need a hash that is the same in every process.
pub fn hash(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// Splits at punctuation and inside `camelCase`. Ignores the case of ASCII letters, and numbers.
fn words(text: &str) -> impl Iterator<Item = u64> {
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    text.as_bytes()
        .chunk_by(move |&a, &b| {
            in_word(a) && in_word(b) && !(a.is_ascii_lowercase() && b.is_ascii_uppercase())
        })
        .filter(|word| word.len() >= SHORTEST_WORD && !word.iter().all(u8::is_ascii_digit))
        .map(|word| hash(word.iter().map(u8::to_ascii_lowercase)))
}

/// How much of a name a change mentions. Each figure is between zero and one.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mention {
    /// The mean of the words' weights, which grow with the number of paths that hold them.
    pub weight: f32,
    /// The weight of the last word, which tends to be the most specific.
    pub last: f32,
}

pub struct ChangedWords(HashMap<u64, f32>);

impl ChangedWords {
    pub fn of(changes: &[String]) -> Self {
        let mut counts = HashMap::default();
        for word in changes.iter().flat_map(|path| words(path)) {
            *counts.entry(word).or_default() += 1.0;
        }
        Self(counts)
    }

    pub fn mention(&self, name: &str) -> Mention {
        if self.0.is_empty() {
            return Mention::default();
        }
        let (mut all, mut weight, mut last) = (0.0_f32, 0.0, 0.0);
        for word in words(name) {
            last = self.0.get(&word).map_or(0.0, |count| count / (count + 3.0));
            all += 1.0;
            weight += last;
        }
        Mention { weight: weight / all.max(1.0), last }
    }
}
