//! The finder, on every test device.

#[path = "../common/mod.rs"]
mod common;
mod model;

use std::{env, fs, iter, path::PathBuf};

use granum::prelude::*;
use granum_tpc::{
    Batch, Cluster, Clusters, Event, Method,
    geometry::{MAX_ADC, MAX_PADS, TIME_BINS},
    report::{Summary, csv_header, csv_lines},
};
use model::Picture;

/// One method on one device.
#[derive(Debug)]
struct Finder(Queue, Method);

fn finders() -> Vec<Finder> {
    let on =
        |device: &Device| [Method::Tiles, Method::Sweeps].map(|method| Finder(Queue::new(device).unwrap(), method));
    common::devices().iter().flat_map(on).collect()
}

fn cluster(Finder(q, method): &Finder, events: &[Event]) -> Clusters {
    Batch::new(q, *method, events).unwrap().find_clusters(q).unwrap()
}

fn csv(clusters: &Clusters, event: usize) -> String {
    csv_header(false) + &csv_lines(None, clusters.of_event(event).unwrap())
}

fn sorted(mut clusters: Vec<Cluster>) -> Vec<Cluster> {
    clusters.sort_by_key(|c| (c.sector, c.row, c.signals, c.charge, c.pad.to_bits(), c.time.to_bits()));
    clusters
}

/// Clusters the pictures as one batch, and compares each event with union-find, to the bit.
fn assert_matches_union_find(pictures: &[Picture]) {
    let events: Vec<Event> = pictures.iter().map(Picture::to_event).collect();
    let expected: Vec<_> = pictures.iter().map(|picture| sorted(picture.clusters())).collect();
    for finder in finders() {
        let found = cluster(&finder, &events);
        assert_eq!(found.events(), events.len());
        for (event, expected) in expected.iter().enumerate() {
            assert_eq!(&sorted(found.of_event(event).unwrap()), expected, "event {event} with {finder:?}");
        }
    }
}

#[test]
fn each_small_case_gives_its_csv() {
    for finder in finders() {
        for (name, text, expected) in common::CASES {
            let clusters = cluster(&finder, &[Event::parse(text.as_bytes()).unwrap()]);
            assert_eq!(csv(&clusters, 0), expected, "{name} with {finder:?}");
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
fn rows_of_more_signals_than_a_tile_are_clustered_whole() {
    // Single cells that touch only at corners, and combs whose teeth are joined by the first pad or by the last.
    // The sums of so many blobs do not fit on a GPU's chip.
    let cells = |row: u8, is_set: fn(u8, u16) -> bool| {
        let all = (1..=8).flat_map(move |pad| (0..TIME_BINS).map(move |time| (pad, time)));
        all.filter(move |&(pad, time)| is_set(pad, time))
            .map(move |(pad, time)| ((3, row, pad, time), time + u16::from(pad)))
    };
    let board = cells(1, |pad, time| (u16::from(pad) + time) % 2 == 0);
    let combs = cells(2, |pad, time| pad == 1 || time % 2 == 0).chain(cells(3, |pad, time| pad == 8 || time % 2 == 0));
    assert_matches_union_find(&[Picture(board.chain(combs).collect()), Picture::random(30)]);
}

#[test]
fn generated_events_give_the_same_clusters_in_the_same_order_everywhere() {
    let events = [0, 1].map(|number| Event::generate(7, number, 16));
    assert!(events[0] != events[1] && events[0] == Event::generate(7, 0, 16) && events[0] != Event::generate(8, 0, 16));
    let plain = Finder(Queue::new(&"serial".parse().unwrap()).unwrap(), Method::Sweeps);
    let both = |finder: &Finder| {
        let found = cluster(finder, &events);
        [0, 1].map(|event| found.of_event(event).unwrap())
    };
    let expected = both(&plain);
    assert!(events.iter().all(|event| event.signals() > 1024), "each has several tiles");
    for finder in finders() {
        assert!(both(&finder) == expected, "with {finder:?}");
    }
}

#[test]
fn a_pad_listed_without_signals_separates_blobs() {
    let event = Event::parse(b"1 1 1  1 -1 9 4  0\n1 1 2  0\n1 1 3  1 -1 9 6  0").unwrap();
    for finder in finders() {
        let clusters = cluster(&finder, std::slice::from_ref(&event)).of_event(0).unwrap();
        assert_eq!(clusters.iter().map(|c| c.charge).collect::<Vec<_>>(), [4, 6], "with {finder:?}");
    }
}

#[test]
fn a_batch_of_no_events_has_no_clusters() {
    for finder in finders() {
        assert_eq!(Summary::of(&cluster(&finder, &[])).unwrap(), Summary { clusters: 0, checksum: 0 });
    }
}

#[test]
fn a_batch_that_overflows_its_offsets_is_refused() {
    let event = Picture((0..2048).map(|k| ((1, 1, (k / 512 + 1) as u8, k % 512), 1)).collect()).to_event();
    for finder in finders() {
        for (copies, what) in [
            (1 << 21, "4294967296 samples, but the limit is 4294967295"),
            (3_976_822, "3976822 events, but the limit is 3976821"),
        ] {
            let error =
                Batch::new(&finder.0, finder.1, iter::repeat_n(&event, copies)).err().expect("the batch is too large");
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
    for finder in finders() {
        let clusters = cluster(&finder, &[event.clone(), event.clone()]);
        assert!(csv(&clusters, 1) == expected, "the CSV differs with {finder:?}");
        let twice = Summary { clusters: 2 * 10_130, checksum: 2 * 1_193_128_363_593_524 };
        assert_eq!(Summary::of(&clusters).unwrap(), twice, "with {finder:?}");
    }
}
