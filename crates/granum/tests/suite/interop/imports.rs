//! Views of someone else's memory. An array of Granum stands in for that, and is left alone meanwhile.

use super::foreign::each_open_device;
use crate::support::*;
use granum::{Graph, Import, ImportMut, Result, prelude::*};

struct Memory {
    q: Queue,
    array: Array<u32, 1>,
    start: *mut u32,
}

impl Memory {
    /// Each element holds its position.
    fn new(q: &Queue, len: usize) -> Result<Memory> {
        let mut array = upload(q, "memory", &table(len, |k| k as u32))?;
        let start = q.with_raw(&mut array, |raw| raw.pointer)?;
        Ok(Memory { q: q.clone(), array, start })
    }

    fn read(&self, label: &str, first: usize, shape: [usize; 2], strides: [isize; 2]) -> Result<Import<u32, 2>> {
        // SAFETY: the tests stay within the array, unless the import is refused or empty.
        unsafe { Import::from_raw_parts(&self.q, label, shape, strides, self.start.wrapping_add(first)) }
    }

    fn write(&self, label: &str, first: usize, shape: [usize; 2], strides: [isize; 2]) -> Result<ImportMut<u32, 2>> {
        // SAFETY: as above.
        unsafe { ImportMut::from_raw_parts(&self.q, label, shape, strides, self.start.wrapping_add(first)) }
    }
}

fn add(q: &Queue, to: &mut View<u32, 2>, from: &View<u32, 2>) -> Result<()> {
    q.parallel_for("add", to.indices(), kernel!(|at| to[at] += from[at]))
}

#[test]
fn kernels_and_copies_reach_just_the_elements_of_any_strides() {
    each_open_device(|q| {
        let layouts =
            [(0usize, [5, 6], [14, 2]), (80, [5, 6], [-2, -14]), (6, [1, 6], [isize::MIN, 4]), (4, [5, 1], [8, 0])];
        for (first, shape, strides) in layouts {
            let memory = Memory::new(q, 90)?;
            let position = |k: usize| {
                let [i, j] = [k / shape[1], k % shape[1]].map(|index| index as isize);
                first.strict_add_signed(i * strides[0] + j * strides[1])
            };
            let positions = table(shape[0] * shape[1], position);
            let odd = memory.read("odd", first + 1, shape, strides)?;
            let repeated = memory.read("repeated", 89, shape, [0, 0])?;
            let mut even = memory.write("even", first, shape, strides)?;
            assert_holds(&even, &table(positions.len(), |k| positions[k] as u32));
            assert_eq!(odd.host()?[[shape[0] - 1, 0]], position(positions.len() - shape[1]) as u32 + 1);
            even.copy_from_slice(&table(positions.len(), |k| 1000 * k as u32))?;
            add(q, &mut even, &odd)?;
            add(&Queue::new(q.device())?, &mut even, &repeated)?;
            drop(even);

            let mut expected = table(90, |k| k as u32);
            positions.iter().enumerate().for_each(|(k, &at)| expected[at] = (1000 * k + at + 1 + 89) as u32);
            assert_holds(&memory.array, &expected);
        }
        Ok(())
    });
}

#[test]
fn imports_share_memory_only_if_all_just_read_it() {
    each_open_device(|q| {
        let memory = Memory::new(q, 16)?;
        let left = memory.read("left", 0, [4, 2], [4, 1])?;
        let again = memory.read("again", 0, [2, 4], [1, 4])?;
        let right = memory.write("right", 2, [4, 2], [4, 1])?;
        let last_row = || memory.write("row", 12, [1, 2], [4, 1]);
        assert_invalid(&error_of(last_row()), &["\"row\" overlaps \"left\"", "\"row\" is written", "copy"]);
        assert_invalid(
            &error_of(memory.read("cell", 7, [1, 1], [0, 0])),
            &["overlaps \"right\"", "\"right\" is written"],
        );
        assert!(memory.write("empty", 0, [0, 4], [4, 1])?.is_empty());
        drop((left, again, right));
        assert_holds(&*last_row()?, &[12, 13]);

        assert_invalid(&error_of(memory.write("folded", 0, [3, 3], [2, 1])), &["[2, 1]", "two indices may give one"]);
        assert_invalid(&error_of(memory.read("vast", 0, [2, 2], [isize::MAX, 1])), &["\"vast\"", "leave the memory"]);
        assert_invalid(&error_of(memory.read("long", 0, [1 << 61, 2], [0, 0])), &["\"long\"", "bytes"]);
        Ok(())
    });
}

#[test]
fn a_graph_follows_imports_of_the_same_strides() {
    each_open_device(|q| {
        let memory = Memory::new(q, 12)?;
        let mut old = memory.write("old", 3, [2, 2], [-2, -1])?;
        let mut new = memory.write("new", 7, [2, 2], [-2, -1])?;
        let mut graph = Graph::new(q);
        graph.parallel_for("double", new.indices(), kernel!(|at| new[at] = 2 * old[at]))?;
        let mut run = |old: &ImportMut<u32, 2>, new: &mut ImportMut<u32, 2>| graph.run((old, new));
        for _ in 0..3 {
            run(&old, &mut new)?;
            std::mem::swap(&mut old, &mut new);
        }
        assert_invalid(&error_of(run(&old, &mut memory.write("other", 8, [2, 2], [2, 1])?)), &["[2, 1], not [-2, -1]"]);
        drop((old, new));
        assert_holds(&memory.array, &[0, 4, 8, 12, 0, 8, 16, 24, 8, 9, 10, 11]);
        Ok(())
    });
}

#[test]
fn a_queue_on_the_stream_of_another_keeps_its_order() {
    each_open_device(|q| {
        let len = lasting(q, 1 << 22, 100);
        let mut memory = Memory::new(q, len)?;
        let stream = q.foreign(|foreign| Ok(foreign.stream()))?;
        // SAFETY: `q` and its stream outlast the other queues.
        unsafe {
            memory.q = Queue::from_stream(q.device(), stream)?;
            increment(q, &mut memory.array)?;
            increment(&memory.q, &mut memory.write("on its stream", 0, [1, len], [0, 1])?.slice_mut((0, ..)))?;
            memory.q = Queue::new(q.device())?;
            memory.q.wait_for_stream(stream)?;
            let mut beside = memory.write("beside it", 0, [1, len], [0, 1])?;
            increment(&memory.q, &mut beside.slice_mut((0, ..)))?;
            memory.q.precede_stream(stream)?;
            assert_holds(&memory.array, &table(len, |k| k as u32 + 3));

            assert_invalid(&error_of(Queue::from_stream(q.device(), 2 as _)), &["default stream of each thread"]);
            if is_cpu(q) {
                assert_invalid(&error_of(Queue::from_stream(q.device(), 64 as _)), &["has no streams", "0x40"]);
                assert_invalid(&error_of(q.wait_for_raw_event(64 as _)), &["has no streams", "0x40"]);
            }
        }
        Ok(())
    });
}
