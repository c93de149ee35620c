//! An instance serves one request, so most of its memory need never be used twice.
//!
//! Blocks are cut from an arena one after the other, and only the last can be given back. What
//! does not fit goes to the system's allocator: a large request or a reused instance wastes at
//! most the arena. A general allocator, talc for one, is no faster than the system's.

#![expect(unsafe_code, reason = "an allocator hands out raw memory")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

const WORD: usize = size_of::<u64>();
const ARENA_BYTES: usize = 32 << 10;

#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: ArenaFirst = ArenaFirst::new();

/// In this order, so that an ordinary request touches as few pages as possible.
#[repr(C)]
struct ArenaFirst {
    used: AtomicUsize,
    arena: UnsafeCell<[u64; ARENA_BYTES / WORD]>,
}

// SAFETY: a part of the arena belongs to whoever moved `used` past it, which only one can.
unsafe impl Sync for ArenaFirst {}

impl ArenaFirst {
    const fn new() -> Self {
        Self { used: AtomicUsize::new(0), arena: UnsafeCell::new([0; ARENA_BYTES / WORD]) }
    }

    fn offset(&self, block: *mut u8) -> Option<usize> {
        Some(block.addr().wrapping_sub(self.arena.get().addr())).filter(|at| *at < ARENA_BYTES)
    }

    /// Changes the size of the block at `start`, if it is the last and there is room.
    fn resize(&self, start: usize, from: usize, to: usize) -> bool {
        let [old_end, new_end] = [from, to].map(|size| start + size.next_multiple_of(WORD));
        new_end <= ARENA_BYTES
            && self.used.compare_exchange(old_end, new_end, SeqCst, SeqCst).is_ok()
    }
}

// SAFETY: the arena's blocks do not overlap and start at whole words. All others are the system's,
// and go back to it with the layout that they came with.
unsafe impl GlobalAlloc for ArenaFirst {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let start = self.used.load(SeqCst);
        if layout.align() <= align_of::<u64>() && self.resize(start, 0, layout.size()) {
            return self.arena.get().cast::<u8>().wrapping_add(start);
        }
        unsafe { System.alloc(layout) }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.offset(block) {
            Some(start) => _ = self.resize(start, layout.size(), 0),
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match self.offset(block) {
            None => unsafe { System.realloc(block, layout, size) },
            Some(start) if self.resize(start, layout.size(), size) => block,
            Some(_) => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        /// Each block is filled with the number of its slot, which an overlap would spoil.
        #[test]
        fn blocks_are_aligned_and_keep_their_bytes(
            steps in vec((0..8_u8, prop_oneof![1..40_usize, 1..ARENA_BYTES / 4], 0..7_u32, any::<bool>()), 1..100),
        ) {
            let allocator = Box::new(ArenaFirst::new());
            let mut slots = [None::<(*mut u8, Layout)>; 8];
            let holds = |block, size, fill| {
                unsafe { std::slice::from_raw_parts(block, size) }.iter().all(|byte: &u8| *byte == fill)
            };
            for (slot, size, alignment, is_freed) in steps {
                let (block, alignment) = match slots[usize::from(slot)].take() {
                    None => {
                        let layout = Layout::from_size_align(size, 1_usize << alignment).unwrap();
                        (unsafe { allocator.alloc(layout) }, layout.align())
                    }
                    Some((block, layout)) if is_freed => {
                        prop_assert!(holds(block, layout.size(), slot));
                        unsafe { allocator.dealloc(block, layout) };
                        continue;
                    }
                    Some((block, layout)) => {
                        let moved = unsafe { allocator.realloc(block, layout, size) };
                        prop_assert!(holds(moved, layout.size().min(size), slot));
                        (moved, layout.align())
                    }
                };
                prop_assert_eq!(block.addr() % alignment, 0);
                prop_assert!(allocator.offset(block).is_none_or(|start| start + size <= ARENA_BYTES));
                unsafe { block.write_bytes(slot, size) };
                slots[usize::from(slot)] = Some((block, Layout::from_size_align(size, alignment).unwrap()));
            }
            for (block, layout) in slots.into_iter().flatten() {
                unsafe { allocator.dealloc(block, layout) };
            }
        }
    }
}
