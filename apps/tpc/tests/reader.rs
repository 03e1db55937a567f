//! What the event reader accepts, and what it says about the rest.

use granum_tpc::Event;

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
