//! Copies between any layouts, strides and devices, and resizing.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};
use std::{array::from_fn, fmt::Debug, iter::StepBy, ops::Range};

/// An array, and the same elements in a vector.
struct Mirrored<T, const N: usize> {
    array: Array<T, N>,
    model: Vec<T>,
}

/// Indices along each axis.
type Part<const N: usize> = [StepBy<Range<usize>>; N];

/// The row-major positions of a part, in row-major order.
fn positions<const N: usize>(shape: [usize; N], part: &Part<N>) -> Vec<usize> {
    (0..N).fold(vec![0], |outer, axis| {
        outer.iter().flat_map(|at| part[axis].clone().map(move |i| at * shape[axis] + i)).collect()
    })
}

/// A random part of this shape. One in three is as tight as can be, so that axes merge.
fn random_part<const N: usize>(random: &mut Random, shape: [usize; N]) -> ([usize; N], Part<N>) {
    let is_tight = random.below(3) == 0;
    let axes = shape.map(|extent| match is_tight || random.below(2) == 0 {
        true => (extent, (0..extent).step_by(1)),
        false => {
            let (start, step) = (random.below(3), 1 + random.below(2));
            (start + extent * step + random.below(2), (start..start + extent * step).step_by(step))
        }
    });
    (axes.each_ref().map(|axis| axis.0), axes.map(|axis| axis.1))
}

impl<T: Element + PartialEq + Debug, const N: usize> Mirrored<T, N> {
    fn random(q: &Queue, random: &mut Random, shape: [usize; N], value: fn(u64) -> T) -> Result<Self> {
        let (layout, model) =
            ([row_major, column_major][random.below(2)], table(shape.iter().product(), |_| value(random.bits())));
        Ok(Mirrored { array: Array::from_slice(q, "array", layout(shape), &model)?, model })
    }

    /// Notes a copy from a part of `source`, and compares all elements.
    #[track_caller]
    fn expect(&mut self, to: &Part<N>, source: &[T], from: Vec<usize>) {
        positions(self.array.shape(), to).into_iter().zip(from).for_each(|(to, from)| self.model[to] = source[from]);
        assert_holds(&self.array, &self.model);
    }
}

/// Copies a random part of an array on one device to a random part of one on another. Either may be a host's copy.
fn copy_at_random<T: Element + PartialEq + Debug, const N: usize, S: granum::Selection<N, N>>(
    queues: [&Queue; 3],
    random: &mut Random,
    shape: [usize; N],
    select: fn(Part<N>) -> S,
    value: fn(u64) -> T,
) -> Result<()> {
    let [(to_shape, to), (from_shape, from)] = [(); 2].map(|()| random_part(random, shape));
    let [target, source, runner] = [(); 3].map(|()| queues[random.below(5).saturating_sub(2)]);
    let (mut target, source) =
        (Mirrored::random(target, random, to_shape, value)?, Mirrored::random(source, random, from_shape, value)?);
    let whole = || from_shape.map(|extent| (0..extent).step_by(1));
    let source_view = if random.below(5) == 0 { source.array.host()? } else { source.array.slice(select(whole())) };
    let source_view = source_view.slice(select(from.clone()));
    match random.below(5) {
        0 => target.array.host_mut()?.slice_mut(select(to.clone())).copy_from(&source_view)?,
        _ => runner.copy(&mut target.array.slice_mut(select(to.clone())), &source_view)?,
    }
    target.expect(&to, &source.model, positions(from_shape, &from));
    Ok(())
}

#[test]
fn any_parts_on_any_devices_are_copied_exactly() {
    each_device(|q| {
        let (host, other, mut random) = (open("cpu:2")?, open("check:8")?, Random::new(21));
        let queues = [q, &host, &other];
        for round in 0..25 {
            case(format_args!("round {round}"), || {
                let [a, b, c] = [(); 3].map(|()| [0, 1, 2, 3, 5, 17, 70][random.below(7).max(random.below(7))]);
                copy_at_random(queues, &mut random, [a * b], |[a]| a, |bits| bits as u8)?;
                copy_at_random(queues, &mut random, [a, b], |[a, b]| (a, b), |bits| bits as u16)?;
                copy_at_random(queues, &mut random, [b, c], |[a, b]| (a, b), |bits| [bits, !bits])?;
                copy_at_random(queues, &mut random, [c, a], |[a, b]| (a, b), |bits| [bits as u8; 3])?;
                copy_at_random(queues, &mut random, [a, b % 4, c % 18], |[a, b, c]| (a, b, c), |bits| bits)?;
                // This element has padding, and is longer than any unit.
                let (shape, element) =
                    ([2, 2, 1 + a % 2, 2, 2, 2, 2, 2], |bits| (bits % 2 == 0, bits as u32, [bits as u16; 5]));
                copy_at_random(queues, &mut random, shape, |[a, b, c, d, e, f, g, h]| (a, b, c, d, e, f, g, h), element)
            });
        }
        Ok(())
    });
}

/// Converts the layout on the device, and compares on the host through the array's own strides.
fn assert_transposes<T: Element + PartialEq + Debug, const N: usize>(
    q: &Queue,
    shape: [usize; N],
    value: fn(usize) -> T,
) -> Result<()> {
    let data = table(shape.iter().product(), value);
    for (first, second) in [(row_major(shape), column_major(shape)), (column_major(shape), row_major(shape))] {
        let mut to = Array::zeros(q, "to", second)?;
        to.copy_from(&Array::from_slice(q, "from", first, &data)?)?;
        assert_holds(&to, &data);
        let host = to.host()?;
        let index =
            |at: usize| from_fn::<_, N, _>(|axis| at / shape[axis + 1..].iter().product::<usize>() % shape[axis]);
        assert!(data.iter().enumerate().all(|(at, value)| host[index(at)] == *value), "{shape:?}");
    }
    Ok(())
}

/// These are large enough for tiles, for several threads, and for a transfer to be reordered on the device.
#[test]
fn layouts_of_large_arrays_are_converted() {
    each_device(|q| {
        let long = lasting(q, 1531, 513);
        assert_transposes(q, [long, 131], |at| at as f64)?;
        assert_transposes(q, [33, long], |at| [at as u64, 1])?;
        assert_transposes(q, [3, 45 * long], |at| at as u32)?;
        assert_transposes(q, [lasting(q, 130, 17), 2, 1, 1, 2, 2, 65], |at| at as u8)?;
        if q.device().is_gpu() {
            // Over the size of one piece of a transfer.
            assert_transposes(q, [3001, 3001], |at| at)?;
        }
        let odd = table((1 << 20) + 13, |at| (at % 251) as u8);
        let mut copy = Array::zeros(q, "copy", [odd.len()])?;
        copy.copy_from(&upload(q, "odd", &odd)?)?;
        assert_holds(&copy, &odd);
        Ok(())
    });
}

#[test]
fn a_copy_within_an_array_reads_all_before_it_writes() {
    each_device(|q| {
        let mut random = Random::new(22);
        for round in 0..60 {
            let mut x = Mirrored::random(q, &mut random, [9, 12], |bits| bits as u32)?;
            let (extents, old) = ([(); 2].map(|()| random.below(5)), x.model.clone());
            let [from, to] = [(); 2].map(|()| {
                extents
                    .map(|extent| (random.below(2 + (4 - extent) * 2), 1 + random.below(2), extent))
                    .map(|(start, step, extent)| (start..start + extent * step).step_by(step))
            });
            let select = |[a, b]: &Part<2>| (a.clone(), b.clone());
            match round % 3 {
                0 => x.array.host_mut()?.copy_within(select(&from), select(&to))?,
                _ => x.array.copy_within(select(&from), select(&to))?,
            }
            x.expect(&to, &old, positions([9, 12], &from));
        }
        let mut square = Array::from_slice(q, "square", [3, 3], &table(9, |at| at))?;
        square.copy_within((1, ..), (.., 0))?;
        assert_holds(&square, &[3, 1, 2, 4, 4, 5, 5, 7, 8]);
        assert_invalid(&error_of(square.copy_within((0, 1..), (1, ..))), &["\"square\"", "[2]", "[3]"]);
        assert!(panics(|| square.copy_within((3, ..), (0, ..))));
        Ok(())
    });
}

#[test]
fn differing_shapes_are_an_error_that_shows_both() {
    each_device(|q| {
        let (mut wide, tall) =
            (Array::full(q, "wide", [2, 3], 1u8)?, Array::full(&elsewhere(q)?, "tall", [3, 2], 2u8)?);
        assert_invalid(&error_of(q.copy(&mut wide, &tall)), &["\"tall\" of shape [3, 2]", "\"wide\" of shape [2, 3]"]);
        assert_filled(&wide, 1);
        Ok(())
    });
}

#[test]
fn a_fill_of_a_part_leaves_the_gaps() {
    each_device(|q| {
        let mut x = Array::<u16, 2>::zeros(q, "x", [3, 4])?;
        x.slice_mut((.., (0..4).step_by(3))).fill(1)?;
        x.host_mut()?.slice_mut(((0..=2).step_by(2), 1..3)).fill(2)?;
        assert_holds(&x, &[1, 2, 2, 1, 1, 0, 0, 1, 1, 2, 2, 1]);
        Ok(())
    });
}

#[test]
fn resizing_keeps_the_overlap_and_the_order_and_zeroes_the_rest() {
    each_device(|q| {
        let mut random = Random::new(23);
        for layout in [row_major, column_major] {
            let mut x = Array::<u32, 3>::zeros(q, "x", layout([1, 1, 1]))?;
            for _ in 0..20 {
                let (old, new) = (x.shape(), [(); 3].map(|()| random.below(5)));
                let data = table(x.len(), |at| 1 + at as u32);
                x.host_mut()?.copy_from_slice(&data)?;
                x.resize(new)?;
                let common = from_fn(|axis| (0..old[axis].min(new[axis])).step_by(1));
                let mut resized = Mirrored { model: vec![0; new.iter().product()], array: x };
                resized.expect(&common, &data, positions(old, &common));
                x = resized.array;
                assert_eq!((x.label(), x.strides()), ("x", Array::<u32, 3>::zeros(q, "like", layout(new))?.strides()));
            }
            let before = x.to_vec()?;
            assert_invalid(&error_of(x.resize([usize::MAX; 3])), &["\"x\""]);
            assert_holds(&x, &before);
        }
        Ok(())
    });
}

/// On the CPU the launch itself fails, and `?` stops what follows.
#[test]
fn no_copy_or_resize_behind_a_fault_changes_anything() {
    type Action = fn(&mut Array<u32, 1>, &Array<u32, 1>, &mut [u32]) -> Result<()>;
    let actions: [Action; 6] = [
        |kept, written, _| kept.copy_from(written),
        |kept, _, _| kept.copy_from_slice(&[9; 4]),
        |kept, _, _| kept.slice_mut((0..4).step_by(2)).copy_from_slice(&[9; 2]),
        |kept, _, _| kept.copy_within(0..3, 1..4),
        |kept, _, _| kept.resize([2]),
        |_, written, host| written.copy_to_slice(host),
    ];
    each_device(|q| {
        for action in actions {
            let (mut kept, mut written, mut host) =
                (upload(q, "kept", &[1, 2, 3, 4])?, upload(q, "written", &[0; 4])?, [5; 4]);
            let outcome = overrun(q, &mut written).and_then(|()| action(&mut kept, &written, &mut host));
            assert_eq!(wait_for_error(q, outcome).kind(), ErrorKind::Fault);
            q.salvage(&kept);
            assert_eq!((kept.to_vec()?, host), (vec![1, 2, 3, 4], [5; 4]));
        }
        Ok(())
    });
}
