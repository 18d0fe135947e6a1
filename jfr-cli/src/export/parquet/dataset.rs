//! The folder. Conversions take turns at it, and each batch of files is added whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use foldhash::HashSet;
use indexmap::IndexMap;
use parquet::column::reader::ColumnReader;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::SchemaDescPtr;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::events::Converted;
use super::key_of;
use super::keyed::{self, Keyed};
use super::rows::{RowGroup, write_file};

/// Engines pass over names that start with a dot.
const LOCK: &str = ".lock";
/// While a batch is being added, this file holds its name, so that the next conversion can take back half a batch.
const PENDING: &str = ".pending";
const EVENTS: &str = "events";

/// The format allows 32,767.
const MOST_GROUPS: usize = 30_000;

pub struct Dataset {
    folder: PathBuf,
    /// The keys that each [`Keyed`] table holds, and the files whose keys are among them.
    keys: [HashSet<i64>; 4],
    known_files: HashSet<PathBuf>,
}

/// A table's share of a batch.
struct Addition {
    folder: PathBuf,
    schema: SchemaDescPtr,
    groups: Vec<RowGroup>,
}

impl Dataset {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        ensure!(!folder.is_file(), "it is a file, and the tables need a folder");
        fs::create_dir_all(folder)?;
        let mut dataset = Self { folder: folder.into(), keys: Default::default(), known_files: HashSet::default() };
        let _lock = dataset.lock()?;
        dataset.read_keys(Keyed::Contents)?;
        Ok(dataset)
    }

    /// The keys of the pieces that were there at the last look.
    pub fn contents(&self) -> HashSet<i64> {
        self.keys[Keyed::Contents as usize].clone()
    }

    /// Adds what the dataset lacks of some chunks, each with the name of its file.
    pub fn add(&mut self, mut batch: Vec<(String, Converted)>) -> anyhow::Result<()> {
        if batch.iter().all(|(_, chunk)| chunk.pieces.is_empty()) {
            return Ok(());
        }
        let _lock = self.lock()?;
        Keyed::ALL.into_iter().try_for_each(|table| self.read_keys(table))?;
        let [methods, stacks, chunks, contents] = &mut self.keys;

        let mut pieces = Vec::new();
        for (_, Converted { key, pieces: own, .. }) in &mut batch {
            pieces.extend(own.drain(..).filter(|piece| contents.insert(piece.key)).map(|piece| (*key, piece)));
        }
        let name = key_of(&pieces.iter().flat_map(|(_, piece)| piece.key.to_le_bytes()).collect::<Vec<_>>());
        let name = format!("{name:016x}");
        let referred = || batch.iter().flat_map(|(_, chunk)| &chunk.stacks);
        let methods: Vec<_> =
            referred().flat_map(|own| own.methods()).filter(|(key, _)| methods.insert(*key)).collect();
        let stacks: Vec<_> = referred().flat_map(|own| own.stacks()).filter(|(key, _)| stacks.insert(*key)).collect();
        let chunks: Vec<_> = batch.iter().filter(|(_, chunk)| chunks.insert(chunk.key)).collect();
        let (methods, stacks) = rayon::join(|| keyed::encode_methods(&methods), || keyed::encode_stacks(&stacks));
        let groups = [methods?, stacks?, keyed::encode_chunks(&chunks)?, keyed::encode_contents(&pieces)?];
        let addition = |(table, groups): (Keyed, _)| Addition {
            folder: self.folder.join(table.folder()),
            schema: table.schema(),
            groups,
        };
        let mut additions: Vec<_> = Keyed::ALL.into_iter().zip(groups).map(addition).collect();

        // A type has other fields in another JDK, and each form needs files of its own.
        let mut by_type: IndexMap<String, Vec<Addition>> = IndexMap::new();
        for (_, piece) in pieces {
            let folder = self.folder.join(EVENTS).join(folder_name(&piece.name));
            let forms = by_type.entry(piece.name).or_default();
            let fits = |form: &&mut Addition| {
                form.groups.len() < MOST_GROUPS && form.schema.root_schema() == piece.schema.root_schema()
            };
            match forms.iter_mut().find(fits) {
                Some(form) => form.groups.extend(piece.groups),
                None => forms.push(Addition { folder, schema: piece.schema, groups: piece.groups }),
            }
        }
        additions.extend(by_type.into_values().flatten());
        additions.retain(|addition| !addition.groups.is_empty());
        self.commit(&name, additions)
    }

    fn commit(&mut self, batch: &str, additions: Vec<Addition>) -> anyhow::Result<()> {
        let write = |(number, Addition { folder, schema, groups }): (usize, Addition)| {
            let name = format!("{batch}-{number}");
            let (draft, path) = (folder.join(format!(".{name}.draft")), folder.join(format!("{name}.parquet")));
            fs::create_dir_all(&folder)?;
            write_file(File::create(&draft)?, &schema, groups)?;
            anyhow::Ok((draft, path))
        };
        fs::write(self.folder.join(PENDING), batch)?;
        let drafts: anyhow::Result<Vec<_>> = additions.into_par_iter().enumerate().map(write).collect();
        // Methods and stacks come first, so a query meanwhile finds all that an event refers to.
        let published = drafts.and_then(|drafts| {
            drafts.iter().try_for_each(|(draft, path)| fs::rename(draft, path))?;
            self.known_files.extend(drafts.into_iter().map(|(_, path)| path));
            Ok(fs::remove_file(self.folder.join(PENDING))?)
        });
        // If this fails too, the next conversion does it.
        published.inspect_err(|_| _ = self.take_back())
    }

    /// Waits for other conversions. The lock ends with the returned file, or with the process.
    fn lock(&self) -> anyhow::Result<File> {
        let lock = File::options().append(true).create(true).open(self.folder.join(LOCK))?;
        lock.lock().context("cannot lock the folder")?;
        self.take_back()?;
        Ok(lock)
    }

    /// Removes the files of a batch that was not finished.
    fn take_back(&self) -> anyhow::Result<()> {
        let pending = self.folder.join(PENDING);
        let batch = match fs::read_to_string(&pending) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            read => read? + "-",
        };
        // A name that is not whole was cut before any file was made.
        if batch.len() == 17 {
            let folders = Keyed::ALL.map(Keyed::folder).into_iter().chain([EVENTS]).map(|name| self.folder.join(name));
            for entry in folders.filter(|folder| folder.is_dir()).flat_map(WalkDir::new) {
                let entry = entry?;
                if entry.file_name().to_string_lossy().trim_start_matches('.').starts_with(&batch) {
                    fs::remove_file(entry.path())?;
                }
            }
        }
        Ok(fs::remove_file(pending)?)
    }

    /// Catches up with the files that others have added to a table.
    fn read_keys(&mut self, table: Keyed) -> anyhow::Result<()> {
        let entries = match fs::read_dir(self.folder.join(table.folder())) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            entries => entries?,
        };
        let mut paths = entries.map(|entry| entry.map(|entry| entry.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| {
            path.extension().is_some_and(|end| end == "parquet") && self.known_files.insert(path.clone())
        });
        let read = |path: &PathBuf| keys_in(path).with_context(|| format!("cannot read {}", path.display()));
        let keys: Vec<_> = paths.par_iter().map(read).collect::<anyhow::Result<_>>()?;
        self.keys[table as usize].extend(keys.into_iter().flatten());
        Ok(())
    }
}

fn keys_in(path: &Path) -> anyhow::Result<Vec<i64>> {
    let file = SerializedFileReader::new(File::open(path)?)?;
    let first = file.metadata().file_metadata().schema_descr().columns().first();
    ensure!(first.is_some_and(|first| first.name() == "id"), "its first column is not `id`");
    let mut keys = Vec::new();
    for group in 0..file.num_row_groups() {
        let ColumnReader::Int64ColumnReader(mut column) = file.get_row_group(group)?.get_column_reader(0)? else {
            bail!("its ids are not 64-bit integers");
        };
        // An engine that has compacted the table makes the column optional.
        column.read_records(usize::MAX, Some(&mut Vec::new()), None, &mut keys)?;
    }
    Ok(keys)
}

/// A type's name comes from the recording. It must not lead out of the folder, hide in it, or be too long for it.
fn folder_name(type_name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'$');
    const LONGEST: usize = 200;
    let mut name = utf8_percent_encode(type_name, ESCAPED).to_string();
    if name.is_empty() || name.starts_with(['.', '_']) {
        name.insert(0, '%');
    }
    if name.len() > LONGEST {
        name = format!("{}-{:016x}", &name[..LONGEST], key_of(type_name.as_bytes()));
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_types_folder_stays_in_the_dataset() {
        assert_eq!(folder_name("app.Outer$Inner_1"), "app.Outer$Inner_1");
        assert_eq!(["..", "", "/a/b=c", "_x"].map(folder_name), ["%..", "%", "%2Fa%2Fb%3Dc", "%_x"]);
        let [a, b] = ["a", "b"].map(|end| folder_name(&("é".repeat(300) + end)));
        assert!(a != b && a.len() < 255);
    }
}
