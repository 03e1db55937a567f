//! Outcomes as statuses and messages for C.

use crate::support::*;
use granum::c_status;
use std::{error::Error, ffi::CStr};

fn outcome(capacity: usize, body: impl FnOnce() -> Result<(), Box<dyn Error>>) -> (i32, String) {
    let mut buffer = vec![b'#'; capacity + 1];
    // SAFETY: the buffer has the room.
    let status = unsafe { c_status(buffer.as_mut_ptr().cast(), capacity, body) };
    assert_eq!(buffer[capacity], b'#');
    (status, CStr::from_bytes_until_nul(&buffer).unwrap().to_str().unwrap().into())
}

#[test]
fn errors_and_panics_become_a_status_and_a_message_that_fits() {
    assert_eq!(outcome(9, || Ok(())), (0, "".into()));
    assert_eq!(outcome(5, || Err("größer".into())), (100, "grö".into()));
    assert_eq!(outcome(4, || Err("größer".into())), (100, "gr".into()));
    assert_eq!(outcome(99, || panic!("no way")), (101, "Rust code panicked: no way".into()));
    assert_eq!(outcome(99, || panic!("{:?}", 1..2)), (101, "Rust code panicked: 1..2".into()));
    // SAFETY: there is no buffer.
    assert_eq!(unsafe { c_status(std::ptr::null_mut(), 9, || Err("unheard".into())) }, 100);
}

#[test]
fn settling_brings_a_fault_to_its_own_call() {
    each_device(|q| {
        let mut x = upload(q, "x", &[0; 4])?;
        let (status, message) = outcome(300, || Ok(overrun(q, &mut x).and_then(|()| q.settle())?));
        assert!(status == 4 && message.contains("out of bounds for \"x\""), "{status}: {message}");
        Ok(())
    });
}
