//! Where memory comes from, and how much of it can be had.

use crate::machine::{Machine, assert_mentions, is_child_or_skipped};
use granum::__private::messages::unwritten_shareable;
use granum::prelude::*;

#[test]
fn the_largest_array_can_be_made_and_brought_to_the_host() {
    let allocate = || {
        let q = Queue::auto()?;
        let largest = q.device().limits().largest_array.unwrap();
        for bytes in [largest - 4097, largest - 1, largest, largest] {
            assert_eq!(Array::<u8, 1>::zeros(&q, "x", [bytes])?.host()?[bytes - 1], 0);
        }
        q.pool().trim()?;
        assert_eq!(q.pool().stats()?.cached + q.pool().stats()?.pinned, 0);
        Array::<u8, 1>::zeros(&q, "x", [largest + 1]).map(|_| "too much".into())
    };
    if is_child_or_skipped(allocate) {
        return;
    }
    for (limit, largest) in [(5_000_000, 5_000_000), (1_234_567, 1_234_560), (1 << 20, 1 << 20)] {
        let output = Machine::new().cards("opencl", &format!("largest={limit}")).run();
        let sizes = [format!("has {largest} bytes"), format!("{} bytes", largest + 1)];
        assert_mentions(output.result(), &["OutOfMemory", &sizes[0], &sizes[1]]);
    }
}

#[test]
fn buffers_for_mpi_are_not_from_the_pool_of_cuda_and_are_used_again() {
    let exchange = || {
        let q = Queue::auto()?;
        let _own = Array::<u32, 1>::zeros(&q, "own", [100_000])?;
        let mut addresses = Vec::new();
        for round in 0..3 {
            // SAFETY: the buffer is written before it is read.
            let mut buffer = unsafe { unwritten_shareable::<u32>(&Queue::new(q.device())?, "buffer", 100_000)? };
            buffer.copy_from_slice(&[round; 100_000])?;
            assert_eq!(buffer.host()?[99_999], round);
            addresses.push(buffer.as_ptr());
        }
        addresses.dedup();
        assert_eq!(addresses.len(), 1);
        assert!(q.pool().stats()?.cached >= 400_000);
        q.pool().trim()?;
        Ok(format!("{:p}", addresses[0]))
    };
    if is_child_or_skipped(exchange) {
        return;
    }
    let output = Machine::with_card("cuda").run();
    let address = output.result();
    assert_eq!(output.calls(address), [format!("cuMemAlloc gives {address}"), format!("cuMemFree takes {address}")]);
}

#[test]
fn a_download_is_waited_for_on_rusticl() {
    let download = || Ok(format!("{:?}", Array::from_slice(&Queue::auto()?, "x", [2], &[7u32, 8])?.to_vec()?));
    if is_child_or_skipped(download) {
        return;
    }
    assert_eq!(Machine::new().cards("opencl", "rusticl").run().result(), "[7, 8]");
}
