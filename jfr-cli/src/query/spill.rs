//! Sorted runs of rows. Those of a large result wait in a temporary file, a page at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

use super::cell::{Cell, Packed};
use super::lexicon::{Import, Kind, Lexicon};
use super::rows::Rows;

/// A merge may hold a page of every run.
const PAGE_BYTES: usize = 256 << 10;

/// Rows in their order, with all that their cells refer to.
pub struct Page {
    pub rows: Rows,
    pub lexicon: Lexicon,
}

/// Rows in their order. No page is empty.
pub struct Run {
    /// The paths of the columns that follow the plan's outputs.
    pub wildcard: Vec<String>,
    pub pages: Vec<Kept>,
}

pub enum Kept {
    InMemory(Arc<Page>),
    InFile(Extent),
}

/// A page in the file: the rows' cells, then cells that describe the lexicon's items, then the items' texts.
pub struct Extent {
    offset: u64,
    width: usize,
    row_cells: usize,
    item_cells: usize,
    text_bytes: usize,
}

impl Run {
    /// `page` as it is.
    pub fn in_memory(page: Page, wildcard: Vec<String>) -> Self {
        let pages = (page.rows.len() > 0).then(|| Kept::InMemory(Arc::new(page)));
        Self { wildcard, pages: pages.into_iter().collect() }
    }

    pub fn len(&self) -> usize {
        let rows = |page: &Kept| match page {
            Kept::InMemory(page) => page.rows.len(),
            Kept::InFile(extent) => extent.row_cells / extent.width,
        };
        self.pages.iter().map(rows).sum()
    }
}

/// The temporary file, which has no name and is made when it is first needed.
#[derive(Default)]
pub struct Spill(Mutex<Option<File>>);

impl Spill {
    /// The rows at these `positions`, in that order. What the file does not take stays in memory.
    pub fn keep(&self, rows: &Rows, positions: &[u32], lexicon: &Lexicon) -> Vec<Kept> {
        let (mut pages, mut positions) = (Vec::new(), positions.iter());
        while positions.len() > 0 {
            let mut page = Page { rows: Rows { cells: Vec::new(), width: rows.width }, lexicon: Lexicon::default() };
            let mut import = Import::new(lexicon, &mut page.lexicon, false);
            for &position in positions.by_ref() {
                page.rows.cells.extend(rows.row(position).iter().map(|cell| import.cell(cell.get()).pack()));
                // A merge loads the first page of every run, long before the turn of most.
                if pages.is_empty() || page.rows.memory() + import.into.memory() >= PAGE_BYTES {
                    break;
                }
            }
            pages.push(self.write(&page).map_or_else(|_| Kept::InMemory(Arc::new(page)), Kept::InFile));
        }
        pages
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        match &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(file) => work(file),
            none => work(none.insert(tempfile::tempfile()?)),
        }
    }

    fn write(&self, Page { rows, lexicon }: &Page) -> io::Result<Extent> {
        let mut cells: Vec<_> = rows.cells.iter().map(|cell| cell.to_bytes()).collect();
        let mut texts = String::new();
        for item in lexicon.items() {
            let head = [lexicon.kind(item) as usize, lexicon.text(item).len(), lexicon.members(item).len()];
            let described = head.into_iter().map(|number| Cell::Whole(number as i64)).chain(lexicon.members(item));
            cells.extend(described.map(|cell| cell.pack().to_bytes()));
            texts.push_str(lexicon.text(item));
        }
        let offset = self.with_file(|file| {
            let offset = file.seek(SeekFrom::End(0))?;
            [cells.as_flattened(), texts.as_bytes()].into_iter().try_for_each(|bytes| file.write_all(bytes))?;
            Ok(offset)
        })?;
        let row_cells = rows.cells.len();
        Ok(Extent {
            offset,
            width: rows.width,
            row_cells,
            item_cells: cells.len() - row_cells,
            text_bytes: texts.len(),
        })
    }

    pub fn load(&self, page: &Kept) -> io::Result<Arc<Page>> {
        let extent = match page {
            Kept::InMemory(page) => return Ok(Arc::clone(page)),
            Kept::InFile(extent) => extent,
        };
        let mut cells = vec![[0; size_of::<Packed>()]; extent.row_cells + extent.item_cells];
        let mut texts = String::with_capacity(extent.text_bytes);
        self.with_file(|file| {
            file.seek(SeekFrom::Start(extent.offset))?;
            file.read_exact(cells.as_flattened_mut())?;
            file.take(extent.text_bytes as u64).read_to_string(&mut texts)
        })?;

        let mut cells = cells.into_iter().map(Packed::from_bytes);
        let rows = Rows { cells: cells.by_ref().take(extent.row_cells).collect(), width: extent.width };
        let (mut lexicon, mut texts, mut members) = (Lexicon::default(), &*texts, Vec::new());
        while cells.len() > 0 {
            let [kind, length, count] = [(); 3].map(|()| cells.next().unwrap_or_default().bits() as usize);
            members.clear();
            members.extend(cells.by_ref().take(count).map(|cell| lexicon.member(cell.get())));
            lexicon.append(Kind::ALL[kind], &texts[..length], &members);
            texts = &texts[length..];
        }
        Ok(Arc::new(Page { rows, lexicon }))
    }
}
