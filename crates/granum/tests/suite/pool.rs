//! The memory pool. Each test has a process of its own, because all queues of a device share the pool.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};

const MIB: usize = 1 << 20;

fn bytes(q: &Queue, count: usize) -> Result<Array<u8, 1>> {
    Array::zeros(q, "bytes", [count])
}

#[test]
fn the_pool_counts_reuses_and_gives_back() -> Result<()> {
    in_child("pool::the_pool_counts_reuses_and_gives_back", |q| {
        let (pool, data) = (Queue::new(q.device())?.pool(), vec![1u8; 96 * MIB]);
        let (small, large) = (bytes(q, 1000)?, upload(q, "large", &data)?);
        let stats = pool.stats()?;
        assert_eq!((stats.in_use, stats.allocations, stats.limit, stats.pinned), (96 * MIB + 1000, 2, None, 0));
        assert_eq!(large.host()?[0], 1);
        assert_eq!(pool.stats()?.pinned, if is_cpu(q) { 0 } else { 96 * MIB });

        drop(large);
        q.fence()?;
        let freed = pool.stats()?;
        assert_eq!((freed.in_use, freed.peak), (1000, stats.in_use));
        assert_eq!(freed.cached >= 96 * MIB, !is_check(q), "{freed:?}");

        let again = upload(q, "again", &data)?;
        again.host()?;
        let reused = pool.stats()?;
        assert!(reused.cached < 64 * MIB && reused.pinned == freed.pinned, "{reused:?}");
        drop(again);
        assert_filled(&bytes(q, 96 * MIB)?.slice(..1000), 0);

        pool.trim()?;
        let trimmed = pool.stats()?;
        // A GPU's pool holds its memory in blocks of tens of MiB.
        assert!(trimmed.pinned == 0 && trimmed.cached <= if is_cpu(q) { 0 } else { 64 * MIB }, "{trimmed:?}");
        assert_filled(&small, 0);
        Ok(())
    })
}

#[test]
fn the_limit_refuses_new_arrays_and_bounds_the_spare_memory() -> Result<()> {
    in_child("pool::the_limit_refuses_new_arrays_and_bounds_the_spare_memory", |q| {
        let pool = q.pool();
        drop(bytes(q, 256 * MIB)?);
        q.fence()?;
        pool.set_limit(Some(100 * MIB))?;
        assert!(pool.stats()?.cached <= 128 * MIB && pool.stats()?.limit == Some(100 * MIB), "{:?}", pool.stats());

        let mut first = bytes(q, 60 * MIB)?;
        for error in [error_of(bytes(q, 41 * MIB)), error_of(first.resize([41 * MIB]))] {
            let text = format!(
                "the {} bytes of \"bytes\": {} are in use, and its pool's limit is {};",
                41 * MIB,
                60 * MIB,
                100 * MIB
            );
            assert!(error.kind() == ErrorKind::OutOfMemory && error.to_string().contains(&text), "{error}");
        }
        assert_eq!((first.len(), pool.stats()?.in_use), (60 * MIB, 60 * MIB));
        bytes(q, 40 * MIB)?;
        drop(first);
        bytes(q, 100 * MIB)?;
        pool.set_limit(None)?;
        bytes(q, 101 * MIB).map(drop)
    })
}

/// A transfer that reorders elements would like a buffer on the device.
#[test]
fn a_full_device_can_still_be_read_and_written() -> Result<()> {
    in_child("pool::a_full_device_can_still_be_read_and_written", |q| {
        let data = table(200 * 200, |at| at);
        q.pool().set_limit(Some(8 * data.len() + 1000))?;
        assert_holds(&Array::from_slice(q, "full", column_major([200, 200]), &data)?, &data);
        Ok(())
    })
}

/// The child's limit on its data leaves room for the second array only if the first one's block is gone.
#[test]
#[cfg(target_os = "linux")]
fn spare_memory_is_given_back_before_an_allocation_fails() -> Result<()> {
    in_child("pool::spare_memory_is_given_back_before_an_allocation_fails", |q| {
        if q.device().limits().memory.is_some() {
            println!("skipped on {}: the test of running out of memory covers it", q.device());
            return Ok(());
        }
        drop([bytes(q, 300 * MIB)?, bytes(q, 300 * MIB)?]);
        limit_data(512 * MIB);
        assert_filled(&bytes(q, 250 * MIB)?.slice(..10), 0);
        Ok(())
    })
}
