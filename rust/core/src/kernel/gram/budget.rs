//! The memory budget (`-m`) that the caches of one call share.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::Pod;

use crate::data::Buffer;
use crate::{Result, memory};

pub struct Budget {
    limit: usize,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    lent: usize,
    /// Returned buffers. Reusing one is far cheaper than faulting in new pages.
    spare: Vec<Buffer<u8>>,
}

/// Memory that returns to its budget when it is dropped. It starts with arbitrary contents.
pub struct Lease<'a, T> {
    budget: &'a Budget,
    buffer: Buffer<u8>,
    len: usize,
    /// The bytes that count against the limit.
    charged: usize,
    element: PhantomData<T>,
}

impl Budget {
    pub fn new(megabytes: f64) -> Self {
        let limit = memory::affordable().min((megabytes * f64::from(1 << 20)) as usize);
        Self { limit, usage: Mutex::default() }
    }

    /// The bytes not lent at the moment.
    pub fn left(&self) -> usize {
        self.limit.saturating_sub(self.usage().lent)
    }

    /// Lends `len` elements, even past the limit. For optional memory, check [`Budget::left`]
    /// first.
    pub fn lend<T: Pod>(&self, len: usize) -> Result<Lease<'_, T>> {
        /// More spare buffers than this take too long to search.
        const MOST_SIZES: usize = 32;
        let bytes = len.saturating_mul(size_of::<T>());
        let mut usage = self.usage();
        let fits = |spare: &Buffer<u8>| (bytes..=bytes.saturating_mul(2)).contains(&spare.len());
        let buffer = if let Some(found) = usage.spare.iter().rposition(fits) {
            usage.spare.remove(found)
        } else {
            let spare: usize = usage.spare.iter().map(|spare| spare.len()).sum();
            let mut excess = (usage.lent + spare).saturating_add(bytes).saturating_sub(self.limit);
            while !usage.spare.is_empty() && (excess > 0 || usage.spare.len() > MOST_SIZES) {
                excess = excess.saturating_sub(usage.spare.remove(0).len());
            }
            Buffer::zeroed(bytes)?
        };
        usage.lent += buffer.len();
        Ok(Lease { budget: self, charged: buffer.len(), buffer, len, element: PhantomData })
    }

    /// Like [`Budget::lend`], for memory that does not count against the limit.
    pub fn lend_free<T: Pod>(&self, len: usize) -> Result<Lease<'_, T>> {
        let mut lease = self.lend(len)?;
        self.usage().lent -= std::mem::take(&mut lease.charged);
        Ok(lease)
    }

    fn usage(&self) -> MutexGuard<'_, Usage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Drop for Lease<'_, T> {
    fn drop(&mut self) {
        let mut usage = self.budget.usage();
        usage.lent -= self.charged;
        usage.spare.push(std::mem::take(&mut self.buffer));
    }
}

impl<T: Pod> Deref for Lease<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.buffer[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Lease<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.buffer[..self.len * size_of::<T>()])
    }
}
