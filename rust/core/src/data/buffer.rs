//! Large allocations, which report failure instead of aborting.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;

use crate::Result;
use crate::memory::{self, append, out_of_memory};

/// A vector of `len` zeros.
pub fn zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    memory::require(len.saturating_mul(size_of::<T>()))?;
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| out_of_memory::<T>(len))
}

/// A copy of `values`.
pub fn copied<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    let mut copy = Vec::new();
    append(&mut copy, values)?;
    Ok(copy)
}

/// Zeroed memory that starts on a cache line. Large buffers ask for huge pages, because the
/// page fault for a small page takes longer than computing the values that fill it.
pub struct Buffer<T> {
    memory: Memory,
    len: usize,
    element: PhantomData<T>,
}

enum Memory {
    Heap(Vec<CacheLine>),
    Mapped(MmapMut),
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

const HUGE_PAGE: usize = 2 << 20;

impl<T: Pod> Buffer<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        let memory = if bytes < HUGE_PAGE / 2 {
            Memory::Heap(zeros(bytes.div_ceil(size_of::<CacheLine>()))?)
        } else {
            memory::require(bytes)?;
            let map = bytes.checked_next_multiple_of(HUGE_PAGE).map(MmapMut::map_anon);
            let map = map.and_then(std::io::Result::ok).ok_or_else(|| out_of_memory::<T>(len))?;
            // Only a hint: small pages work too.
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::HugePage);
            Memory::Mapped(map)
        };
        Ok(Self { memory, len, element: PhantomData })
    }
}

impl<T: Pod> Default for Buffer<T> {
    fn default() -> Self {
        Self { memory: Memory::Heap(Vec::new()), len: 0, element: PhantomData }
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let bytes: &[u8] = match &self.memory {
            Memory::Heap(lines) => bytemuck::cast_slice(lines),
            Memory::Mapped(map) => map,
        };
        bytemuck::cast_slice(&bytes[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = match &mut self.memory {
            Memory::Heap(lines) => bytemuck::cast_slice_mut(lines),
            Memory::Mapped(map) => map,
        };
        bytemuck::cast_slice_mut(&mut bytes[..self.len * size_of::<T>()])
    }
}
