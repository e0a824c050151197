//! Made-up embeddings in which texts that share words are near each other, so that a search over
//! them works.

use xxhash_rust::xxh3::xxh3_64;

/// Hashes each word to a dimension and a sign. The result has length 1.
pub(super) fn embed(text: &str, dimensions: usize) -> Vec<f32> {
    let mut vector = vec![0.0_f32; dimensions];
    let mut add = |part: &str, weight: f32| {
        let hash = xxh3_64(part.as_bytes());
        vector[(hash >> 1) as usize % dimensions] += if hash & 1 == 0 { weight } else { -weight };
    };
    let lowercase = text.to_lowercase();
    let words = lowercase
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    for word in words {
        add(word, 1.0);
    }
    // Whole words cannot cancel this, so the length is never 0.
    add(text, 0.25);
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.into_iter().map(|value| value / length).collect()
}
