//! Rows gathered by column, and encoded as row groups that can be copied into any file of their schema.

use std::io::Write;
use std::sync::{Arc, LazyLock};

use bytes::{Bytes, BytesMut};
use jfr_core::model::Timestamp;
use parquet::basic::{Compression, Encoding};
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, get_column_writer};
use parquet::data_type::ByteArray;
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, SchemaDescPtr};

static PROPERTIES: LazyLock<Arc<WriterProperties>> = LazyLock::new(|| {
    let properties = WriterProperties::builder()
        .set_created_by(concat!("jfrtool version ", env!("CARGO_PKG_VERSION")).into())
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        // Times and keys hardly repeat, so a dictionary would only cost time.
        .set_column_dictionary_enabled("id".into(), false)
        .set_column_dictionary_enabled("duration".into(), false)
        .set_column_dictionary_enabled("startTime".into(), false)
        .set_column_encoding("startTime".into(), Encoding::DELTA_BINARY_PACKED);
    Arc::new(properties.build())
});

/// A chunk holds a pooled text once. Once a dictionary is full, the column would hold it again for each event.
static TEXT_PROPERTIES: LazyLock<Arc<WriterProperties>> = LazyLock::new(|| {
    Arc::new(WriterProperties::clone(&PROPERTIES).into_builder().set_dictionary_page_size_limit(256 << 20).build())
});

/// One value of one column.
#[derive(Debug, Clone)]
pub enum Cell {
    /// With the number of optional or repeated things on the column's path that are present.
    Null(i16),
    Boolean(bool),
    Long(i64),
    Float(f32),
    Double(f64),
    Text(ByteArray),
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

/// Makes cells whose texts share large blocks, where each would else take an allocation.
#[derive(Default)]
pub struct Texts(BytesMut);

impl Texts {
    const BLOCK: usize = 32 << 10;

    pub fn cell(&mut self, text: &str) -> Cell {
        if self.0.capacity() < text.len() {
            self.0 = BytesMut::with_capacity(text.len().max(Self::BLOCK));
        }
        self.0.extend_from_slice(text.as_bytes());
        Cell::Text(self.0.split().freeze().into())
    }
}

/// In microseconds. Engines fail on a whole column for one time outside the years 1 to 9999, so that is none.
#[inline]
pub fn timestamp(time: Timestamp) -> Option<Cell> {
    let micros = time.as_nanos().div_euclid(1000);
    (-62_135_596_800_000_000..253_402_300_800_000_000).contains(&micros).then_some(Cell::Long(micros as i64))
}

/// Only the list of the column's own type is used.
#[derive(Default)]
pub struct Column {
    booleans: Vec<bool>,
    longs: Vec<i64>,
    floats: Vec<f32>,
    doubles: Vec<f64>,
    texts: Vec<ByteArray>,
    defined: i16,
    definitions: Vec<i16>,
    /// For a column in a list: 0 for each row's first cell, and 1 for the others.
    pub repetitions: Vec<i16>,
}

impl Column {
    #[inline]
    pub fn push(&mut self, cell: Cell) {
        match cell {
            Cell::Null(level) => return self.definitions.push(level),
            Cell::Boolean(value) => self.booleans.push(value),
            Cell::Long(value) => self.longs.push(value),
            Cell::Float(value) => self.floats.push(value),
            Cell::Double(value) => self.doubles.push(value),
            Cell::Text(value) => self.texts.push(value),
        }
        self.definitions.push(self.defined);
    }

    fn encode(self, descriptor: &ColumnDescPtr) -> Result<(Bytes, ColumnCloseResult)> {
        let mut sink = TrackedWrite::new(Vec::new());
        let pages = Box::new(SerializedPageWriter::new(&mut sink));
        let properties = if self.texts.is_empty() { &PROPERTIES } else { &TEXT_PROPERTIES };
        let mut writer = get_column_writer(Arc::clone(descriptor), Arc::clone(properties), pages);
        let definitions = (descriptor.max_def_level() > 0).then_some(&self.definitions[..]);
        let repetitions = (descriptor.max_rep_level() > 0).then_some(&self.repetitions[..]);
        match &mut writer {
            ColumnWriter::BoolColumnWriter(writer) => writer.write_batch(&self.booleans, definitions, repetitions),
            ColumnWriter::Int64ColumnWriter(writer) => writer.write_batch(&self.longs, definitions, repetitions),
            ColumnWriter::FloatColumnWriter(writer) => writer.write_batch(&self.floats, definitions, repetitions),
            ColumnWriter::DoubleColumnWriter(writer) => writer.write_batch(&self.doubles, definitions, repetitions),
            ColumnWriter::ByteArrayColumnWriter(writer) => writer.write_batch(&self.texts, definitions, repetitions),
            _ => unreachable!("no table has a column of {}", descriptor.physical_type()),
        }?;
        let closed = writer.close()?;
        Ok((sink.into_inner()?.into_boxed_slice().into(), closed))
    }
}

/// Rows that are not yet encoded.
pub struct Rows {
    schema: SchemaDescPtr,
    pub columns: Vec<Column>,
}

impl Rows {
    pub fn new(schema: &SchemaDescPtr) -> Self {
        let columns = schema.columns().iter().map(|own| Column { defined: own.max_def_level(), ..Column::default() });
        Self { schema: Arc::clone(schema), columns: columns.collect() }
    }

    /// Adds a cell to each column from the first on.
    #[inline]
    pub fn push(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
    }

    pub fn len(&self) -> usize {
        self.columns[0].definitions.len()
    }

    pub fn encode(self) -> Result<RowGroup> {
        let rows = self.len();
        let columns = self.columns.into_iter().zip(self.schema.columns()).map(|(column, own)| column.encode(own));
        Ok(RowGroup { rows, columns: columns.collect::<Result<_>>()? })
    }
}

pub struct RowGroup {
    pub rows: usize,
    columns: Vec<(Bytes, ColumnCloseResult)>,
}

impl RowGroup {
    /// With the descriptions of its columns, which are held again while a file is written.
    pub fn memory(&self) -> usize {
        self.columns.iter().map(|(bytes, _)| bytes.len() + 2 * size_of::<ColumnCloseResult>()).sum()
    }
}

pub fn write_file(out: impl Write + Send, schema: &SchemaDescPtr, groups: Vec<RowGroup>) -> Result<()> {
    let mut file = SerializedFileWriter::new(out, schema.root_schema_ptr(), Arc::clone(&PROPERTIES))?;
    for group in groups {
        let mut writer = file.next_row_group()?;
        group.columns.into_iter().try_for_each(|(bytes, closed)| writer.append_column(&bytes, closed))?;
        writer.close()?;
    }
    file.close().map(drop)
}
