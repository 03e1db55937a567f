//! What the event reader accepts, and what it says about the rest.

mod common;

use std::fs::File;

use granum::Queue;
use granum_tpc::{Batch, Event, MAX_FILE_BYTES, MAX_LINE_BYTES, Method};

#[test]
fn blank_lines_tabs_and_carriage_returns_are_accepted() {
    let event = Event::parse(b"\npads 1 90\r\n \t\n1\t1 90  2 7 511 0 1023  1 -1 508 3  0\r\n24 45 144 0").unwrap();
    assert_eq!((event.pads(), event.signals(), event.samples()), (1, 2, 3));
}

#[test]
fn malformed_text_gives_line_and_cause() {
    let cases: &[(&[u8], &str)] = &[
        (b"0 1 1 0", r#"line 1: the sector must be an integer from 1 to 24, not "0""#),
        (b"\n\n25 1 1 0", r#"line 3: the sector must be an integer from 1 to 24, not "25""#),
        (b"1 46 1 0", r#"line 1: the row must be an integer from 1 to 45, not "46""#),
        (b"1 1 89 0", r#"line 1: the pad must be an integer from 1 to 88, not "89""#),
        (b"1 1 257 0", r#"line 1: the pad must be an integer from 1 to 88, not "257""#),
        (b"1 1 +1 0", r#"line 1: the pad must be an integer from 1 to 88, not "+1""#),
        (b"1 1 1.5 0", r#"line 1: the pad must be an integer from 1 to 88, not "1.5""#),
        (b"1 1 1 -1", r#"line 1: the signal length or closing 0 must be an integer from 0 to 512, not "-1""#),
        (b"1 1 1  1 x 9 4  0", r#"line 1: the flag must be an integer from -2147483648 to 2147483647, not "x""#),
        (b"1 1 1  1 -1 512 4  0", r#"line 1: the latest time bin must be an integer from 0 to 511, not "512""#),
        (b"1 1 1  3 -1 1 4 4 4  0", r#"line 1: the latest time bin must be an integer from 2 to 511, not "1""#),
        (b"1 1 1  1 -1 9 1024  0", r#"line 1: the sample must be an integer from 0 to 1023, not "1024""#),
        (
            b"1234567890123456789012345",
            r#"line 1: the sector must be an integer from 1 to 24, not "123456789012345678901234"..."#,
        ),
        (
            b"1 1 1 0\r2 1 1 0\r",
            r#"line 1: expected the end of the line, found "2"; a carriage return alone does not end a line, so save the file with line feeds"#,
        ),
        (b"1 1", "line 1: the line ends where the pad should be"),
        (b"1 1 1  3 -1 9 4", "line 1: the line ends where the sample should be"),
        (b"1 1 1  1 -1 9 4", "line 1: the line ends where the signal length or closing 0 should be"),
        (b"1 1 1 0 0", r#"line 1: expected the end of the line, found "0""#),
        (b"2 3 4 0\n2 3 4 0", "line 2: pad 4 of row 3 of sector 2 is listed twice"),
        (b"1 1 1 0\n\xff", "line 2: the line is not ASCII text"),
        (b"1 1 1 0\npads 1 87", "line 2: a `pads` line must come before the first pad"),
        (b"pads 1 183", r#"line 1: the pad count must be an integer from 1 to 182, not "183""#),
        (b"pads 1 87 0", r#"line 1: expected the end of the line, found "0""#),
        (b"pads 1 87\n1 1 88 0", r#"line 2: the pad must be an integer from 1 to 87, not "88""#),
    ];
    for (text, message) in cases {
        assert_eq!(Event::parse(text).unwrap_err().to_string(), *message);
    }
}

#[test]
fn signals_of_a_pad_must_fall_in_time_with_a_gap() {
    let followed_at = |bin: u16| Event::parse(format!("1 1 1  2 -1 10 4 4  1 -1 {bin} 4  0").as_bytes());
    assert_eq!(followed_at(7).unwrap().signals(), 2);
    for bin in [8, 9, 20] {
        let message = followed_at(bin).unwrap_err().to_string();
        assert!(message.ends_with(&format!("back to bin 9 is followed by one at bin {bin}")), "{message}");
    }
}

#[test]
fn the_way_a_file_was_saved_does_not_change_its_event() {
    for (name, text, _) in common::CASES {
        let wide = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
        let variants: [Vec<u8>; _] = [
            text.replace('\n', "\r\n").into(),
            text.replace(' ', "\t").into(),
            format!("\u{feff}{text}").into(),
            format!("\n{}", text.replace('\n', "\n \n\n")).into(),
            text.trim_end().into(),
            wide(u16::to_le_bytes),
            wide(u16::to_be_bytes),
        ];
        for (number, variant) in variants.iter().enumerate() {
            assert!(Event::parse(variant).unwrap() == Event::parse(text.as_bytes()).unwrap(), "{name}, {number}");
        }
    }
}

#[test]
fn lines_and_files_beyond_the_limits_are_refused() {
    let padded = |bytes| Event::parse(format!("\n{}1 1 1 0\n", " ".repeat(bytes - 8)).as_bytes());
    assert!(padded(MAX_LINE_BYTES).is_ok());
    let message = padded(MAX_LINE_BYTES + 1).unwrap_err().to_string();
    assert!(message.starts_with("line 2: the line has more than 65536 bytes, which is the limit; "), "{message}");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sparse.txt");
    for (bytes, cause) in
        [(MAX_FILE_BYTES, "line 1: the line has more"), (MAX_FILE_BYTES + 1, "the file has more than 268435456")]
    {
        File::create(&path).unwrap().set_len(bytes).unwrap();
        let message = Event::read(&path).unwrap_err().to_string();
        assert!(message.starts_with(&format!("{}: {cause}", path.display())), "{message}");
    }
}

/// A text that is valid, or nearly so.
fn mutant(rng: &mut fastrand::Rng) -> Vec<u8> {
    const WORDS: [&str; 16] = [
        "0",
        "1",
        "-1",
        "2",
        "24",
        "45",
        "182",
        "511",
        "512",
        "1023",
        "65536",
        "pads",
        "\n",
        "",
        "\u{feff}",
        "-9999999999999999999",
    ];
    let whole = common::CASES[rng.usize(..common::CASES.len())].1;
    let mut words: Vec<_> =
        whole.split_inclusive('\n').take(10).flat_map(|line| line.split_inclusive(' ')).map(String::from).collect();
    for _ in 0..rng.u8(1..4) {
        let (at, other) = (rng.usize(..=words.len()), rng.usize(..=words.len()));
        let (removed, added) = match rng.u8(..4) {
            0 => (at..other.max(at), vec![]),
            1 => (at..at, words[at..other.max(at)].to_vec()),
            2 => (at..words.len().min(at + 1), vec![format!("{} ", rng.u16(..600))]),
            _ => (at..words.len().min(at + 1), vec![format!("{} ", WORDS[rng.usize(..WORDS.len())])]),
        };
        words.splice(removed, added);
    }
    let mut bytes = words.concat().into_bytes();
    if rng.u8(..4) == 0 && !bytes.is_empty() {
        let at = rng.usize(..bytes.len());
        bytes[at] = rng.u8(..);
    }
    bytes
}

/// The signals and the charge of a valid text, read with no checks.
fn totals(text: &[u8]) -> (u64, u64) {
    let (text, mut signals, mut charge) = (str::from_utf8(text).unwrap().trim_start_matches('\u{feff}'), 0, 0);
    for line in text.split('\n').filter(|line| !line.contains("pads")) {
        let numbers: Vec<i64> = line.split_whitespace().skip(3).map(|word| word.parse().unwrap()).collect();
        let mut rest = &numbers[..];
        while let [length, _, _, after @ ..] = rest {
            let (samples, later) = after.split_at(*length as usize);
            (signals, charge, rest) = (signals + 1, charge + samples.iter().sum::<i64>() as u64, later);
        }
    }
    (signals, charge)
}

/// `GRANUM_FUZZ_TEXTS` sets how many texts there are.
#[test]
fn any_text_gives_a_line_and_a_cause_or_an_event_whose_charge_is_all_found() {
    let texts = std::env::var("GRANUM_FUZZ_TEXTS").map_or(2000, |count| count.parse().unwrap());
    let (q, mut accepted) = (Queue::new(&"serial".parse().unwrap()).unwrap(), 0);
    for seed in 0..texts {
        let text = mutant(&mut fastrand::Rng::with_seed(seed));
        match Event::parse(&text) {
            Ok(event) => {
                let found =
                    Batch::new(&q, Method::Tiles, [&event]).unwrap().find_clusters(&q).unwrap().of_event(0).unwrap();
                let sums =
                    found.iter().fold((0, 0), |sums, c| (sums.0 + u64::from(c.signals), sums.1 + u64::from(c.charge)));
                assert_eq!(sums, totals(&text), "seed {seed}");
                accepted += 1;
            }
            Err(error) => {
                let message = error.to_string();
                let line: usize = message.strip_prefix("line ").unwrap().split_once(": ").unwrap().0.parse().unwrap();
                let lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
                assert!(Event::parse(&lines[..line - 1].concat()).is_ok(), "seed {seed}: {message}");
                assert!(Event::parse(&lines[..line].concat()).is_err(), "seed {seed}: {message}");
            }
        }
    }
    assert!((texts / 20..texts * 19 / 20).contains(&accepted), "{accepted} were accepted");
}
