//! Chunks, and threads that share them.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use jfr_core::model::Ticks;
use jfr_core::write::Options;
use jfr_testdata::assemble::split;

use crate::{chunks, define_sample, options, sample, samples, stack};

#[test]
fn by_size_into_chunks_that_each_stand_alone() {
    let mut writer = options().chunk_size(20_000).open(Vec::new()).unwrap();
    let (ty, held) = (define_sample(&mut writer).unwrap(), stack(&mut writer, "m0").unwrap());
    for number in 1..=2000 {
        sample(&mut writer, &ty, number).unwrap();
        writer.event(&ty).put(number).put(&held).put(0).commit().unwrap();
    }
    let recording = writer.finish().unwrap();
    let parts = split(&recording);
    assert!(parts.len() >= 4 && parts.iter().all(|part| part.len() < 30_000), "{:?}", parts.len());
    let expected: Vec<i64> = (1..=2000).flat_map(|number| [number, 0]).collect();
    assert_eq!(parts.into_iter().flat_map(samples).collect::<Vec<_>>(), expected);
    assert_eq!(samples(&recording), expected);
}

#[test]
fn by_time() {
    static NOW: AtomicI64 = AtomicI64::new(0);
    let options = Options::default().ticks_from(|| Ticks(NOW.load(Ordering::Relaxed)));
    let mut writer = options.chunk_time(Duration::from_nanos(100)).open(Vec::new()).unwrap();
    let ty = define_sample(&mut writer).unwrap();
    for now in [0, 99, 100, 150, 900] {
        NOW.store(now, Ordering::Relaxed);
        sample(&mut writer, &ty, now).unwrap();
    }
    let recording = writer.finish().unwrap();
    assert_eq!(split(&recording).into_iter().map(samples).collect::<Vec<_>>(), [&[0, 99][..], &[100, 150], &[900]]);
}

#[test]
fn chunks_of_one_instant_get_distinct_starts() {
    let mut writer = Options::default().ticks_from(|| Ticks(7)).open(Vec::new()).unwrap();
    let ty = define_sample(&mut writer).unwrap();
    for _ in 0..3 {
        sample(&mut writer, &ty, 7).and_then(|()| writer.rotate()).unwrap();
    }
    let starts: Vec<_> = chunks(&writer.finish().unwrap()).iter().map(|chunk| chunk.bytes()[32..40].to_vec()).collect();
    assert!(starts.len() == 3 && starts.is_sorted_by(|a, b| a < b), "{starts:?}");
}

#[test]
fn threads_write_while_another_flushes_and_rotates() {
    const EACH: i64 = 5000;
    let mut writer = Options::default().buffer_size(1000).chunk_size(100_000).open(Vec::new()).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let mut writer = writer.clone();
            scope.spawn(move || {
                let ty = define_sample(&mut writer).unwrap();
                (0..EACH).for_each(|nth| sample(&mut writer, &ty, thread * EACH + nth).unwrap());
            });
        }
        (0..200).for_each(|nth| if nth % 10 == 0 { writer.rotate() } else { writer.flush() }.unwrap());
    });
    let (ty, mut late) = (writer.event_type("test.Sample").unwrap(), writer.clone());
    let mut read = samples(&writer.finish().unwrap());
    // Stable, so it also shows that each thread's events kept their order.
    read.sort_by_key(|number| number / EACH);
    assert!(read.into_iter().eq(0..4 * EACH));
    assert!(matches!(sample(&mut late, &ty, 1).unwrap_err().kind(), jfr_core::ErrorKind::Finished));
}

#[test]
fn events_keep_their_order_through_the_background_thread_and_a_late_clone() {
    let mut writer = Options::default().buffer_size(64 << 10).chunk_size(1 << 20).open(Vec::new()).unwrap();
    let (ty, mut clone) = (define_sample(&mut writer).unwrap(), None);
    for number in 0..60_000 {
        sample(&mut writer, &ty, number).unwrap();
        if number % 25_001 == 0 {
            clone.as_ref().unwrap_or(&writer).flush().unwrap();
        }
        if number == 30_123 {
            clone = Some(writer.clone());
        }
    }
    assert!(samples(&clone.unwrap().finish().unwrap()).into_iter().eq(0..60_000));
}

#[test]
fn an_event_at_the_end_of_time_leaves_the_clock_sound() {
    let mut writer = options().chunk_time(Duration::from_secs(1)).open(Vec::new()).unwrap();
    let ty = define_sample(&mut writer).unwrap();
    for time in [i64::MAX, 1, i64::MAX] {
        sample(&mut writer, &ty, time).and_then(|()| writer.rotate()).unwrap();
    }
    assert_eq!(samples(&writer.finish().unwrap()), [i64::MAX, 1, i64::MAX]);
}

#[test]
fn only_constants_that_no_one_holds_are_forgotten() {
    let mut writer = jfr_core::write::Options::default().open(Vec::new()).unwrap();
    let (held, dropped) = (writer.string("held").unwrap(), writer.string("dropped").unwrap().id());
    assert_eq!(writer.string("dropped").unwrap().id(), dropped);
    writer.forget_unused();
    assert_eq!(writer.string("held").unwrap(), held);
    assert_ne!(writer.string("dropped").unwrap().id(), dropped);
}
