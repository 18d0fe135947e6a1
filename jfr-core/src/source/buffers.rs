//! Memory for chunks. Touching fresh pages costs several times more than filling them, so buffers are reused.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;
/// Idle buffers beyond this many bytes are given back to the system, all but the last.
const IDLE_BYTES: usize = 48 << 20;

#[derive(Clone, Default)]
pub(super) struct Buffers(Arc<Mutex<Vec<MmapMut>>>);

impl Buffers {
    /// Below this size the allocator does as well.
    pub const WORTH_POOLING: usize = 256 << 10;

    /// `len` bytes of any content.
    pub fn take(&self, len: usize) -> io::Result<Buffer> {
        let mut idle = self.idle();
        let fitting = idle.iter().position(|memory| memory.len() >= len);
        // Where none fits, one that is too small makes room for its successor.
        let reused = fitting.or((!idle.is_empty()).then_some(0)).map(|position| idle.swap_remove(position));
        drop(idle);
        let memory = match reused.filter(|memory| memory.len() >= len) {
            Some(memory) => memory,
            None => allocate(len)?,
        };
        Ok(Buffer { memory: Some(memory), len, home: self.clone() })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<MmapMut>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// With room for somewhat larger chunks, which costs nothing until it is touched.
fn allocate(len: usize) -> io::Result<MmapMut> {
    let memory = MmapMut::map_anon((len + len / 4).next_multiple_of(HUGE_PAGE))?;
    // Only hints, against one fault per page. In a virtual machine, a few huge pages can cost more than they save.
    #[cfg(target_os = "linux")]
    let _ = match len >= 16 * HUGE_PAGE {
        true => memory.advise(memmap2::Advice::HugePage),
        false => memory.advise_range(memmap2::Advice::PopulateWrite, 0, len),
    };
    Ok(memory)
}

/// Returns to its pool when dropped.
pub(super) struct Buffer {
    memory: Option<MmapMut>,
    len: usize,
    home: Buffers,
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self.memory.as_ref().map_or(&[], |memory| &memory[..self.len])
    }
}

impl AsMut<[u8]> for Buffer {
    fn as_mut(&mut self) -> &mut [u8] {
        self.memory.as_mut().map_or(&mut [], |memory| &mut memory[..self.len])
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut idle = self.home.idle();
        if idle.iter().map(|memory| memory.len()).sum::<usize>() < IDLE_BYTES {
            idle.extend(self.memory.take());
        }
    }
}
