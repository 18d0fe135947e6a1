//! Memory for chunks. Touching fresh pages costs several times more than filling them, so buffers are reused.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;
/// Idle buffers beyond this many bytes are given back to the system, all but the last.
const IDLE_BYTES: usize = 48 << 20;
/// So much is kept for the next file when one is done. Else a folder takes three times as long as one file of its size.
const SPARE_BYTES: usize = 32 << 20;

static SPARE: Idle = Idle(Mutex::new(Vec::new()));

/// The buffers of one file.
#[derive(Clone, Default)]
pub(super) struct Buffers(Arc<Idle>);

impl Buffers {
    /// Below this size the allocator does as well.
    pub const WORTH_POOLING: usize = 256 << 10;

    /// `len` bytes of any content.
    pub fn take(&self, len: usize) -> io::Result<Buffer> {
        let memory = self.0.take(len).or_else(|| SPARE.take(len)).map_or_else(|| allocate(len), Ok)?;
        Ok(Buffer { memory: Some(memory), len, home: self.clone() })
    }
}

#[derive(Default)]
struct Idle(Mutex<Vec<MmapMut>>);

impl Idle {
    fn take(&self, len: usize) -> Option<MmapMut> {
        let mut idle = self.list();
        let fitting = idle.iter().position(|memory| memory.len() >= len);
        // Where none fits, one that is too small makes room for its successor.
        let reused = fitting.or((!idle.is_empty()).then_some(0)).map(|position| idle.swap_remove(position));
        drop(idle);
        reused.filter(|memory| memory.len() >= len)
    }

    /// Frees it unless less than `bytes` are idle.
    fn keep_below(&self, bytes: usize, memory: MmapMut) {
        let mut idle = self.list();
        if idle.iter().map(|memory| memory.len()).sum::<usize>() < bytes {
            idle.push(memory);
        }
    }

    fn list(&self) -> MutexGuard<'_, Vec<MmapMut>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        for memory in self.list().drain(..) {
            SPARE.keep_below(SPARE_BYTES.saturating_sub(memory.len()), memory);
        }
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
        if let Some(memory) = self.memory.take() {
            self.home.0.keep_below(IDLE_BYTES, memory);
        }
    }
}
