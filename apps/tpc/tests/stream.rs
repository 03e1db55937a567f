//! The stream's memory. It is a state of the whole process, so this program has one test.

mod common;

use std::num::NonZeroUsize;

use granum::Queue;
use granum_tpc::{Method, Source, Stream};

#[test]
fn the_device_holds_a_few_batches_however_many_events_there_are() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("event.txt");
    std::fs::write(&file, common::CASES[3].1).unwrap();
    for device in common::devices() {
        let (q, stream) = (Queue::new(&device).unwrap(), Stream { method: Method::Tiles, batch: NonZeroUsize::MIN });
        let peak_after = |events: usize| {
            let (source, mut next) = (Source::Files(vec![file.clone(); events]), 0..);
            let check = |found: Vec<granum_tpc::Found>| {
                assert!(
                    found.iter().zip(&mut next).all(|(one, number)| one.number == number && one.clusters.len() == 9)
                );
                Ok(())
            };
            let profiler = granum::Profiler::start();
            stream.run(&q, &source, check).unwrap();
            assert_eq!((next.start, q.pool().stats().unwrap().in_use), (events, 0));
            profiler.profile().unwrap().peak_memory[0].1
        };
        let (one, many) = (peak_after(1), peak_after(20));
        assert!(many <= 3 * one, "{many} bytes against {one} on {device}");
    }
}
