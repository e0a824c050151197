//! Where a canonical body goes as it is made.

use xxhash_rust::xxh3::Xxh3Default;

pub(crate) trait Sink {
    fn write(&mut self, bytes: &[u8]);

    /// Takes the inside of a JSON list or object that was passed over unread. Without these bytes
    /// the rest is still valid JSON, so a sink that wants only the outer keys can ignore them.
    fn write_unread(&mut self, bytes: &[u8]) {
        self.write(bytes);
    }
}

impl Sink for Vec<u8> {
    fn write(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

impl Sink for Xxh3Default {
    fn write(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }
}
