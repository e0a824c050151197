//! Shares the texts that recur in request after request: paths, routes, models and agents.
//!
//! The journal keeps them long after they have left the processor's cache. If each request had its
//! own, the allocator would hand that cold memory to every later request.

use std::cell::RefCell;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

/// For each thread. A text takes the place of any other with the same hash.
const PLACES: usize = 256;

thread_local! {
    static RECENT: RefCell<[Option<Arc<str>>; PLACES]> = const { RefCell::new([const { None }; PLACES]) };
}

/// The text, cut to at most `max_len` bytes.
pub(crate) fn shared_name(text: &str, max_len: usize) -> Arc<str> {
    let text = &text[..text.floor_char_boundary(max_len)];
    let recall = |recent: &RefCell<[Option<Arc<str>>; PLACES]>| {
        let place = &mut recent.borrow_mut()[xxh3_64(text.as_bytes()) as usize % PLACES];
        place.take_if(|known| **known != *text);
        place.get_or_insert_with(|| text.into()).clone()
    };
    // An exchange may end as its thread does.
    RECENT.try_with(recall).unwrap_or_else(|_| text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_is_shared_and_no_text_becomes_another() {
        assert!(Arc::ptr_eq(&shared_name("café", 4), &shared_name("caf", 9)));
        for text in (0..PLACES * 4).map(|number| number.to_string()) {
            assert_eq!(*shared_name(&text, 9), text);
        }
    }
}
