//! The functions of one library, from its file. Runs on the recorder thread, when a sample first needs them.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use object::elf::{FileHeader64, SHT_DYNSYM, SHT_SYMTAB, STT_FUNC, STT_GNU_IFUNC, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{Endianness, Object, ReadCache, ReadRef};

use crate::memory::{Addr, Memory};
use crate::os::Live;
use crate::os::loader::Library;

/// Longer names are cut. Only templates make them.
const LONGEST_NAME: usize = 1024;

/// Twelve bytes a function: the names stay in the file.
pub struct Functions {
    /// The start without the bias, the size, and the name's offset in the strings. By start.
    entries: Vec<[u32; 3]>,
    strings: u64,
    source: Source,
}

enum Source {
    /// With what identifies the file, which may be replaced while the program runs.
    File(PathBuf, Option<std::time::SystemTime>),
    /// The kernel's own library has no file.
    Image(Vec<u8>),
}

impl Functions {
    pub fn load(memory: &Live, library: &Library) -> Option<Self> {
        let mapped = |len: usize| {
            let mut bytes = vec![0; len];
            memory.bytes(library.bounds.start, &mut bytes).map(|()| bytes)
        };
        let path = path_of(library);
        if library.path.as_bytes().starts_with(b"linux-vdso") {
            let image = mapped((library.bounds.end - library.bounds.start).next_multiple_of(4096))?;
            let (entries, strings, _) = read(&image[..], |offset, into| copy(&image, offset, into))?;
            return Some(Self { entries, strings, source: Source::Image(image) });
        }
        // The first page holds the build id, so a newer file of the same name is not taken for this one.
        let (file, mut start) = (File::open(&path).ok()?, [0; 1024]);
        file.read_exact_at(&mut start, 0).ok().filter(|()| mapped(start.len()).is_some_and(|own| own == start))?;
        let from = |path: PathBuf, file: &File| {
            let (entries, strings, is_whole) =
                read(&ReadCache::new(file), |offset, into| file.read_exact_at(into, offset).ok())?;
            Some((
                Self { entries, strings, source: Source::File(path, file.metadata().ok()?.modified().ok()) },
                is_whole,
            ))
        };
        match from(path, &file) {
            Some((functions, true)) => Some(functions),
            exported => debug_path(&file)
                .and_then(|path| from(path.clone(), &File::open(path).ok()?))
                .or(exported)
                .map(|found| found.0),
        }
    }

    /// The function that holds an address without the bias.
    pub fn find(&self, Addr(address): Addr) -> Option<usize> {
        let nth = self.entries.partition_point(|[start, ..]| *start as usize <= address).checked_sub(1)?;
        let [start, size, _] = self.entries[nth];
        // A function in assembly may have no size. Then it is taken to be small.
        (address - (start as usize) < if size == 0 { 512 } else { size as usize }).then_some(nth)
    }

    /// A function's symbol.
    pub fn symbol(&self, nth: usize) -> Option<String> {
        let (offset, mut bytes) = (self.strings + u64::from(self.entries.get(nth)?[2]), [0; LONGEST_NAME]);
        match &self.source {
            Source::File(path, modified) => {
                let file = File::open(path)
                    .ok()
                    .filter(|file| file.metadata().is_ok_and(|now| now.modified().ok() == *modified))?;
                file.read_at(&mut bytes, offset).ok()?
            }
            Source::Image(image) => std::io::Read::read(&mut image.get(offset as usize..)?, &mut bytes).ok()?,
        };
        // A version follows an `@`.
        bytes.split(|byte| matches!(byte, 0 | b'@')).next().map(|name| String::from_utf8_lossy(name).into_owned())
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.entries[..])
    }
}

/// The file of a library, or of the program.
pub fn path_of(library: &Library) -> PathBuf {
    if library.path.is_empty() {
        std::env::current_exe().unwrap_or_default()
    } else {
        OsStr::from_bytes(library.path.as_bytes()).into()
    }
}

fn copy(image: &[u8], offset: u64, into: &mut [u8]) -> Option<()> {
    image.get(offset as usize..)?.get(..into.len()).map(|bytes| into.copy_from_slice(bytes))
}

/// Where distributions put the symbols that they strip.
fn debug_path(file: &File) -> Option<PathBuf> {
    let cache = ReadCache::new(file);
    let id = object::read::elf::ElfFile64::<Endianness, _>::parse(&cache).ok()?.build_id().ok()??;
    let hex: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("/usr/lib/debug/.build-id/{}/{}.debug", hex.get(..2)?, hex.get(2..)?).into())
}

/// The entries, the offset of their strings, and whether they are more than the exported ones.
fn read<'a>(data: impl ReadRef<'a>, fill: impl Fn(u64, &mut [u8]) -> Option<()>) -> Option<(Vec<[u32; 3]>, u64, bool)> {
    let header = FileHeader64::<Endianness>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.section_headers(endian, data).ok()?;
    let table = [SHT_SYMTAB, SHT_DYNSYM]
        .into_iter()
        .find_map(|kind| sections.iter().find(|section| section.sh_type(endian) == kind))?;
    let ((start, len), mut entries) = (table.file_range(endian)?, Vec::new());
    // A piece at a time: libjvm's table has more than a megabyte.
    let mut piece = vec![0u64; 3 * 2048];
    let piece = object::pod::bytes_of_slice_mut(&mut piece);
    for offset in (0..len).step_by(piece.len()) {
        let end = piece.len().min((len - offset) as usize);
        fill(start + offset, &mut piece[..end])?;
        let symbols = object::pod::slice_from_all_bytes::<Sym64<Endianness>>(&piece[..end]).ok()?;
        let functions = symbols
            .iter()
            .filter(|symbol| [STT_FUNC, STT_GNU_IFUNC].contains(&symbol.st_type()) && symbol.st_value(endian) > 0);
        entries.extend(
            functions
                .map(|symbol| [symbol.st_value(endian) as u32, symbol.st_size(endian) as u32, symbol.st_name(endian)]),
        );
    }
    // Of a function's names, the last in the table is a global one if there is any.
    entries.reverse();
    entries.sort_by_key(|[start, ..]| *start);
    entries.dedup_by_key(|[start, ..]| *start);
    entries.shrink_to_fit();
    Some((
        entries,
        sections.get(table.sh_link(endian) as usize)?.sh_offset(endian),
        table.sh_type(endian) == SHT_SYMTAB,
    ))
}
