//! The streams and events of other libraries.

use crate::machine::{Machine, assert_mentions, increment, is_child_or_skipped};
use granum::{ImportMut, prelude::*};

#[test]
fn a_queue_on_a_foreign_stream_launches_at_once_and_leaves_the_stream_to_its_owner() {
    let work = || {
        let mut memory = [0u32; 4];
        // SAFETY: the stand-in takes any handle, and its memory is the host's.
        unsafe {
            let q = Queue::from_stream(Queue::auto()?.device(), 8 as _)?;
            println!("driver: theirs begins");
            increment(&q, &mut ImportMut::from_raw_parts(&q, "x", [4], [1], memory.as_mut_ptr())?)?;
            println!("driver: theirs goes on");
        }
        Ok(String::new())
    };
    if is_child_or_skipped(work) {
        return;
    }
    for family in ["cuda", "hip"] {
        let output = Machine::with_card(family).run();
        let calls = output.calls("theirs");
        let expected = ["theirs begins", "a kernel runs on theirs 8", "theirs goes on"];
        assert!(calls.windows(3).any(|window| window == expected), "{family}: {calls:?}");
        assert!(!calls.contains(&"theirs 8 is destroyed"), "{family}: {calls:?}");
    }
}

#[test]
fn the_device_does_the_waiting_between_a_queue_and_foreign_work() {
    let work = || {
        let q = Queue::auto()?;
        // SAFETY: the stand-in takes any handle.
        unsafe {
            q.wait_for_raw_event(7 as _)?;
            q.wait_for_stream(0 as _)?;
            q.precede_stream(9 as _)?;
        }
        Ok(String::new())
    };
    if is_child_or_skipped(work) {
        return;
    }
    let after_stream = ["an event marks theirs 0", "ours waits for ours"];
    let before_stream = ["an event marks ours", "theirs 9 waits for ours"];
    let expected = [&["ours waits for theirs 7"], &after_stream[..], &before_stream].concat();
    for family in ["cuda", "hip"] {
        let output = Machine::with_card(family).run();
        let calls = output.calls("");
        assert!(calls.windows(expected.len()).any(|window| window == expected), "{family}: {calls:?}");
    }
}

#[test]
fn a_stream_of_another_card_is_refused() {
    // SAFETY: the stand-in takes any handle, and says that it is of the first card.
    let open = || unsafe { Queue::from_stream(&"cuda:1".parse()?, 8 as _) }.map(|_| "taken".into());
    if is_child_or_skipped(open) {
        return;
    }
    assert_mentions(Machine::new().cards("cuda", "card,card").run().result(), &["0x8", "context of cuda:1"]);
}
