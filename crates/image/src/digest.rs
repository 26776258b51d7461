//! A hash of a sequence of fields, framed so that different sequences never feed it equal bytes.

pub struct Digest(blake3::Hasher);

impl Digest {
    /// `domain` keeps digests of different kinds of things apart.
    pub fn new(domain: &str) -> Self {
        let mut digest = Self(blake3::Hasher::new());
        digest.tag(domain);
        digest
    }

    /// Says what the next fields describe.
    pub fn tag(&mut self, tag: &str) -> &mut Self {
        self.bytes(tag.as_bytes())
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.numbers(&[bytes.len() as u64]);
        self.0.update(bytes);
        self
    }

    pub fn numbers(&mut self, numbers: &[u64]) -> &mut Self {
        for number in numbers {
            self.0.update(&number.to_le_bytes());
        }
        self
    }

    pub fn finish(&self) -> [u8; 32] {
        self.0.finalize().into()
    }

    pub fn finish_short(&self) -> u64 {
        let digest = self.finish();
        u64::from_le_bytes(std::array::from_fn(|index| digest[index]))
    }
}
