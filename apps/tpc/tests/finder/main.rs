//! The finder, on every test device.

#[path = "../common/mod.rs"]
mod common;
mod model;

use std::{env, fs, iter, path::PathBuf};

use granum::prelude::*;
use granum_tpc::{
    Batch, Cluster, Clusters, Event, find_clusters,
    geometry::{MAX_ADC, MAX_PADS, TIME_BINS},
    report::{Summary, write_csv},
};
use model::Picture;

fn queues() -> Vec<Queue> {
    common::devices().iter().map(|device| Queue::new(device).unwrap()).collect()
}

fn cluster(q: &Queue, events: &[Event]) -> Clusters {
    find_clusters(q, &Batch::new(q, events).unwrap()).unwrap()
}

fn csv(clusters: &Clusters, event: usize) -> String {
    let mut text = Vec::new();
    write_csv(&mut text, clusters.of_event(event).unwrap()).unwrap();
    String::from_utf8(text).unwrap()
}

fn sorted(mut clusters: Vec<Cluster>) -> Vec<Cluster> {
    clusters.sort_by_key(|c| (c.sector, c.row, c.signals, c.charge, c.pad.to_bits(), c.time.to_bits()));
    clusters
}

/// Clusters the pictures as one batch, and compares each event with union-find, to the bit.
fn assert_matches_union_find(pictures: &[Picture]) {
    let events: Vec<Event> = pictures.iter().map(Picture::to_event).collect();
    let expected: Vec<_> = pictures.iter().map(|picture| sorted(picture.clusters())).collect();
    for q in queues() {
        let found = cluster(&q, &events);
        assert_eq!(found.events(), events.len());
        for (event, expected) in expected.iter().enumerate() {
            assert_eq!(&sorted(found.of_event(event).unwrap()), expected, "event {event} on {}", q.device());
        }
    }
}

#[test]
fn each_small_case_gives_its_csv() {
    for q in queues() {
        for (name, text, expected) in common::CASES {
            let clusters = cluster(&q, &[Event::parse(text.as_bytes()).unwrap()]);
            assert_eq!(csv(&clusters, 0), expected, "{name} on {}", q.device());
        }
    }
}

#[test]
fn random_events_match_union_find() {
    assert_matches_union_find(&(0..12).map(Picture::random).collect::<Vec<_>>());
}

#[test]
fn empty_events_keep_their_place_in_a_batch() {
    let empty = Picture::default;
    assert_matches_union_find(&[empty(), Picture::random(20), empty(), empty(), Picture::random(21), empty()]);
}

#[test]
fn blobs_do_not_join_across_events() {
    // The signals are next to each other in the batch, and would be neighbours in one event.
    assert_matches_union_find(&[7, 8, 8].map(|pad| Picture([((24, 45, pad, 100), 5)].into())));
}

#[test]
fn a_saturated_row_does_not_overflow_the_sums() {
    let cells = (1..=MAX_PADS).flat_map(|pad| (0..TIME_BINS).map(move |time| ((1, 13, pad, time), MAX_ADC)));
    assert_matches_union_find(&[Picture(cells.collect())]);
}

#[test]
fn a_pad_listed_without_signals_separates_blobs() {
    let event = Event::parse(b"1 1 1  1 -1 9 4  0\n1 1 2  0\n1 1 3  1 -1 9 6  0").unwrap();
    for q in queues() {
        let clusters = cluster(&q, std::slice::from_ref(&event)).of_event(0).unwrap();
        assert_eq!(clusters.iter().map(|c| c.charge).collect::<Vec<_>>(), [4, 6], "on {}", q.device());
    }
}

#[test]
fn a_batch_of_no_events_has_no_clusters() {
    for q in queues() {
        assert_eq!(Summary::of(&cluster(&q, &[])).unwrap(), Summary { clusters: 0, checksum: 0 });
    }
}

#[test]
fn a_batch_that_overflows_its_offsets_is_refused() {
    let event = Picture((0..2048).map(|k| ((1, 1, (k / 512 + 1) as u8, k % 512), 1)).collect()).to_event();
    for q in queues() {
        for (copies, what) in [
            (1 << 21, "4294967296 samples, but the limit is 4294967295"),
            (3_976_822, "3976822 events, but the limit is 3976821"),
        ] {
            let error = Batch::new(&q, iter::repeat_n(&event, copies)).err().expect("the batch is too large");
            assert_eq!(error.to_string(), format!("the batch has {what}; split it into batches of fewer events"));
        }
    }
}

#[test]
fn the_star_event_gives_its_csv_and_checksum() {
    let Some(path) = env::var_os("GRANUM_STAR_EVENT").map(PathBuf::from) else {
        return eprintln!("skipped: GRANUM_STAR_EVENT does not name the event's file");
    };
    let event = Event::read(&path).unwrap();
    assert_eq!((event.pads(), event.signals(), event.samples()), (36_245, 48_500, 282_063));
    let expected = fs::read_to_string(path.with_extension("expected.csv")).unwrap();
    for q in queues() {
        let clusters = cluster(&q, &[event.clone(), event.clone()]);
        assert!(csv(&clusters, 1) == expected, "the CSV differs on {}", q.device());
        let twice = Summary { clusters: 2 * 10_130, checksum: 2 * 1_193_128_363_593_524 };
        assert_eq!(Summary::of(&clusters).unwrap(), twice, "on {}", q.device());
    }
}
