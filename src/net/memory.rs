//! The one budget for the bodies, and the copies of bodies, that are held in memory.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;

/// Traffic holds a smaller body without counting it, so that large ones cannot starve ordinary
/// requests. Such a body costs no more than the buffers of its connection do.
const FREE_SIZE: usize = 64 << 10;

/// Every counted byte belongs to a [`Reservation`], which gives the byte back when it is dropped.
#[derive(Clone)]
pub(crate) struct MemoryBudget(Arc<Account>);

struct Account {
    max_body: usize,
    max_total: usize,
    used: AtomicUsize,
}

/// Why bytes are held.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// A toxic, a matcher, an upstream or a cassette needs them.
    Traffic,
    /// They are a copy for later, which traffic can do without. A copy may outlive its connection,
    /// so it always counts. It is refused once half of the budget is in use, so that copies cannot
    /// crowd traffic out.
    Copy,
}

/// A share of the budget.
struct Reservation {
    budget: MemoryBudget,
    purpose: Purpose,
    counted: usize,
}

/// Bytes that count against the budget for as long as anything refers to them.
pub(crate) struct Buffer<B = Vec<u8>> {
    bytes: B,
    reservation: Reservation,
}

/// The body is over `limits.body`, or `limits.held` has no room for it.
#[derive(Debug)]
pub(crate) struct OverBudget;

impl MemoryBudget {
    pub(crate) fn new(max_body: usize, max_total: usize) -> Self {
        Self(Arc::new(Account {
            max_body,
            max_total,
            used: AtomicUsize::new(0),
        }))
    }

    pub(crate) fn max_body(&self) -> usize {
        self.0.max_body
    }

    /// The share of the budget that is in use, from 0 to about 1.
    pub(crate) fn used_share(&self) -> f64 {
        self.0.used.load(Relaxed) as f64 / self.0.max_total as f64
    }

    /// Whether an edit may make a body that is already held this much longer.
    pub(crate) fn has_room_for(&self, growth: usize) -> bool {
        growth <= FREE_SIZE || self.0.used.load(Relaxed).saturating_add(growth) <= self.0.max_total
    }

    pub(crate) fn buffer(&self, purpose: Purpose) -> Buffer {
        Buffer {
            bytes: Vec::new(),
            reservation: self.reservation(purpose),
        }
    }

    /// Counts bytes that traffic needs, if there is room for them.
    pub(crate) fn admit(&self, bytes: Bytes) -> Result<Bytes, OverBudget> {
        if bytes.len() <= FREE_SIZE.min(self.0.max_body) {
            return Ok(bytes);
        }
        let mut reservation = self.reservation(Purpose::Traffic);
        reservation.grow_to(bytes.len())?;
        Ok(Bytes::from_owner(Buffer { bytes, reservation }))
    }

    /// Counts an edited body. It is never refused, since it takes the place of an original that is
    /// about to be freed.
    pub(crate) fn charge(&self, edited: impl Into<Bytes>) -> Bytes {
        let bytes: Bytes = edited.into();
        if bytes.len() <= FREE_SIZE {
            return bytes;
        }
        let mut reservation = self.reservation(Purpose::Traffic);
        self.0.used.fetch_add(bytes.len(), Relaxed);
        reservation.counted = bytes.len();
        Bytes::from_owner(Buffer { bytes, reservation })
    }

    fn reservation(&self, purpose: Purpose) -> Reservation {
        Reservation {
            budget: self.clone(),
            purpose,
            counted: 0,
        }
    }
}

impl Reservation {
    fn grow_to(&mut self, size: usize) -> Result<(), OverBudget> {
        let account = &self.budget.0;
        let ceiling = match self.purpose {
            Purpose::Traffic if size > account.max_body => return Err(OverBudget),
            Purpose::Traffic if size <= FREE_SIZE => return Ok(()),
            Purpose::Traffic => account.max_total,
            Purpose::Copy => account.max_total / 2,
        };
        if size > self.counted {
            let take = |used: usize| {
                used.checked_add(size - self.counted)
                    .filter(|total| *total <= ceiling)
            };
            account
                .used
                .fetch_update(Relaxed, Relaxed, take)
                .map_err(|_| OverBudget)?;
            self.counted = size;
        }
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.counted > 0 {
            self.budget.0.used.fetch_sub(self.counted, Relaxed);
        }
    }
}

impl Buffer {
    /// Takes room for this many bytes in all, before they come.
    pub(crate) fn reserve(&mut self, size: usize) -> Result<(), OverBudget> {
        self.reservation.grow_to(size)?;
        self.bytes
            .reserve_exact(size.saturating_sub(self.bytes.len()));
        Ok(())
    }

    /// After an error the buffer is as it was.
    pub(crate) fn extend(&mut self, bytes: &[u8]) -> Result<(), OverBudget> {
        self.reservation.grow_to(self.bytes.len() + bytes.len())?;
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    pub(crate) fn freeze(self) -> Bytes {
        if self.reservation.counted == 0 {
            self.bytes.into()
        } else {
            Bytes::from_owner(self)
        }
    }
}

impl<B: AsRef<[u8]>> AsRef<[u8]> for Buffer<B> {
    fn as_ref(&self) -> &[u8] {
        self.bytes.as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    #[test]
    fn bytes_count_until_the_last_slice_of_them_is_dropped() {
        let budget = MemoryBudget::new(4 * MIB, 4 * MIB);
        let slice = budget.admit(vec![0; 3 * MIB].into()).unwrap().slice(..1);
        assert!(budget.admit(vec![0; 2 * MIB].into()).is_err());
        assert!(budget.admit(vec![0; FREE_SIZE].into()).is_ok());
        drop(slice);
        assert_eq!(budget.used_share(), 0.0);
    }

    #[test]
    fn copies_leave_half_of_the_budget_to_traffic() {
        let budget = MemoryBudget::new(4 * MIB, 4 * MIB);
        let mut copy = budget.buffer(Purpose::Copy);
        copy.extend(&vec![0; 2 * MIB]).unwrap();
        assert!(budget.buffer(Purpose::Copy).extend(b"x").is_err());
        assert!(budget.buffer(Purpose::Traffic).reserve(2 * MIB).is_ok());
    }

    #[test]
    fn an_edited_body_counts_even_past_the_budget() {
        let budget = MemoryBudget::new(MIB, MIB);
        let _edited = budget.charge(vec![0; 2 * MIB]);
        assert_eq!(budget.used_share(), 2.0);
        assert!(!budget.has_room_for(MIB));
    }
}
