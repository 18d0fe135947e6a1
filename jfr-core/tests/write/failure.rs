//! A sink that fails, and a process that dies, at every write.

use std::io;
use std::sync::{Arc, Mutex};

use jfr_core::source::Source;
use jfr_core::write::Sink;
use jfr_validate::repair::Repair;

use crate::{define_sample, each_event, options, sample, samples};

#[derive(Default)]
struct Disk {
    bytes: Vec<u8>,
    writes: usize,
    /// The write that gets only halfway.
    fails_at: usize,
    /// Whether the process dies there, so that nothing is cleaned up.
    dies: bool,
}

#[derive(Clone)]
struct Faulty(Arc<Mutex<Disk>>);

impl Faulty {
    /// `write` is told whether it fails.
    fn write(&self, write: impl FnOnce(&mut Vec<u8>, bool) -> io::Result<()>) -> io::Result<()> {
        let disk = &mut *self.0.lock().unwrap();
        disk.writes += 1;
        if !disk.dies || disk.writes <= disk.fails_at {
            write(&mut disk.bytes, disk.writes == disk.fails_at)?;
        }
        if disk.writes == disk.fails_at { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl Sink for Faulty {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write(|disk, fails| Sink::append(disk, &bytes[..if fails { bytes.len() / 2 } else { bytes.len() }]))
    }

    fn patch(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write(|disk, fails| if fails { Ok(()) } else { disk.patch(offset, bytes) })
    }

    fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.write(|disk, _| Sink::truncate(disk, len))
    }
}

/// Returns what is on the disk and the number of events flushed, or `None` if there are not so many writes.
fn record(fails_at: usize, dies: bool) -> Option<(Vec<u8>, usize)> {
    let disk = Faulty(Arc::new(Mutex::new(Disk { fails_at, dies, ..Disk::default() })));
    let (mut writer, mut flushed) = (options().buffer_size(100).open(disk.clone()).unwrap(), 0);
    let ty = define_sample(&mut writer).unwrap();
    let outcome = (1..=30).try_for_each(|number| {
        sample(&mut writer, &ty, number)?;
        if number % 5 == 0 {
            if number % 10 == 0 { writer.rotate() } else { writer.flush() }?;
            flushed = number as usize;
            assert_eq!(samples(&disk.0.lock().unwrap().bytes).len(), flushed);
        }
        Ok::<_, jfr_core::Error>(())
    });
    let error = outcome.err()?.to_string();
    assert!(error.contains("no storage space"), "{error}");
    assert_eq!(sample(&mut writer, &ty, 99).unwrap_err().to_string(), error);
    assert_eq!(writer.finish().err().unwrap().to_string(), error);
    Some((disk.0.lock().unwrap().bytes.clone(), flushed))
}

fn assert_holds(recording: &[u8], flushed: usize) {
    let read = if recording.is_empty() { Vec::new() } else { samples(recording) };
    assert!(read.len() >= flushed && read.iter().copied().eq(1..=read.len() as i64), "{read:?} for {flushed}");
}

#[test]
fn after_a_failed_write_the_file_is_valid_up_to_its_last_flush() {
    let failures = (1..).map_while(|write| record(write, false));
    assert!(failures.map(|(recording, flushed)| assert_holds(&recording, flushed)).count() > 50);
}

#[test]
fn a_process_that_dies_in_a_write_loses_nothing_that_it_flushed() {
    let deaths = (1..).map_while(|write| record(write, true)).filter(|(_, flushed)| *flushed > 0);
    let checked = deaths.map(|(remains, flushed)| {
        // What follows the whole chunks is the write that was cut short, or one that no header claims yet.
        let mut whole = 0;
        while let Some(&[b'F', b'L', b'R', 0, _, _, _, _, ref size @ ..]) = remains[whole..].first_chunk::<16>()
            && let size @ 1.. = usize::from_be_bytes(*size)
            && whole + size <= remains.len()
        {
            whole += size;
        }
        assert_holds(&remains[..whole], flushed);

        let mut repair = Repair::new(Vec::new());
        repair.add(Source::from_bytes(remains).unwrap(), |_| (), |_| ()).unwrap();
        assert!(each_event(&repair.finish().unwrap().0, |_| ()).len() >= flushed);
    });
    assert!(checked.count() > 40);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported() {
    let error = jfr_core::write::Writer::create("/dev/full").and_then(|writer| writer.flush()).unwrap_err();
    assert!(error.to_string().contains("No space left"), "{error}");
}

#[test]
fn a_failure_in_the_background_reaches_the_caller() {
    let disk = Faulty(Arc::new(Mutex::new(Disk { fails_at: 40, ..Disk::default() })));
    let mut writer = jfr_core::write::Options::default().buffer_size(64 << 10).open(disk.clone()).unwrap();
    let ty = define_sample(&mut writer).unwrap();
    let error = (1..1_000_000).try_for_each(|number| sample(&mut writer, &ty, number)).unwrap_err();
    assert!(error.to_string().contains("no storage space"), "{error}");
    assert_holds(&disk.0.lock().unwrap().bytes, 1);
}
