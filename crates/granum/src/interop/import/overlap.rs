//! Whether strided views of one memory have a byte in common.

use std::cmp::Reverse;
use std::ops::Range;

/// The search gives up after so many steps. The parts that slicing makes of one array take a few.
const MOST_STEPS: usize = 10_000;

/// The bytes of a view that is not empty.
#[derive(Clone, Debug)]
pub(super) struct Bytes {
    lowest: u64,
    /// Those that have several indices, with the bytes of an element as one more. The shortest step comes first.
    axes: Vec<Axis>,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    step: u64,
    last_index: u64,
}

impl Axis {
    fn reach(self) -> u64 {
        self.step * self.last_index
    }
}

impl Bytes {
    /// `axes` has each extent, which is above zero, and each stride in elements. It is `None` if the addresses would
    /// wrap, or span more than an allocation can.
    pub fn of(start: u64, element_size: usize, axes: impl Iterator<Item = (usize, isize)>) -> Option<Bytes> {
        let mut bytes = Bytes { lowest: start, axes: vec![Axis { step: 1, last_index: element_size as u64 - 1 }] };
        let mut span = element_size as u64;
        for (extent, stride) in axes.filter(|&(extent, _)| extent > 1) {
            let step = stride.unsigned_abs().checked_mul(element_size)? as u64;
            let last_index = extent as u64 - 1;
            let reach = step.checked_mul(last_index)?;
            span = span.checked_add(reach)?;
            if stride < 0 {
                bytes.lowest = bytes.lowest.checked_sub(reach)?;
            }
            bytes.axes.push(Axis { step, last_index });
        }
        bytes.lowest.checked_add(span).filter(|_| span <= isize::MAX as u64)?;
        bytes.axes.sort_by_key(|axis| axis.step);
        Some(bytes)
    }

    pub fn addresses(&self) -> Range<u64> {
        self.lowest..self.lowest + self.axes.iter().map(|axis| axis.reach()).sum::<u64>() + 1
    }

    /// Whether each axis steps over all that the faster ones reach, so that no two indices give one element.
    pub fn is_nested(&self) -> bool {
        let beyond = |reach: u64, axis: &Axis| (axis.step > reach).then_some(reach + axis.reach());
        self.axes.iter().filter(|axis| axis.last_index > 0).try_fold(0, beyond).is_some()
    }

    /// Unsure means yes.
    pub fn may_meet(&self, other: &Bytes) -> bool {
        let ours = self.addresses();
        let theirs = other.addresses();
        if ours.end <= theirs.start || theirs.end <= ours.start {
            return false;
        }
        // They meet if steps up from our lowest byte and down from their highest cover the distance between the two.
        let mut axes: Vec<_> = self.axes.iter().chain(&other.axes).copied().filter(|axis| axis.step > 0).collect();
        axes.sort_by_key(|axis| Reverse(axis.step));
        axes.dedup_by(|next, kept| {
            let is_same = next.step == kept.step;
            kept.last_index += if is_same { next.last_index } else { 0 };
            is_same
        });
        may_cover(&axes, theirs.end - 1 - ours.start, &mut { MOST_STEPS })
    }
}

/// Whether some index of each axis gives a sum of `distance`, or the steps run out.
fn may_cover(axes: &[Axis], distance: u64, steps_left: &mut usize) -> bool {
    let Some((axis, faster)) = axes.split_first() else { return distance == 0 };
    let reach: u64 = faster.iter().map(|axis| axis.reach()).sum();
    let least = distance.saturating_sub(reach).div_ceil(axis.step);
    let most = axis.last_index.min(distance / axis.step);
    (least..=most).any(|index| {
        *steps_left = steps_left.saturating_sub(1);
        *steps_left == 0 || may_cover(faster, distance - index * axis.step, steps_left)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    /// A view, and the address of each byte of each of its elements.
    fn random_view(random: &mut fastrand::Rng) -> (Bytes, Vec<u64>) {
        let size = random.choice([1, 2, 3, 8]).unwrap();
        let start = random.u64(1000..1040);
        let axes: Vec<_> = (0..random.usize(0..4)).map(|_| (random.usize(1..5), random.isize(-9..10))).collect();
        let mut addresses = Vec::from_iter(start..start + size as u64);
        for &(extent, stride) in &axes {
            let along =
                |at: u64| (0..extent as i64).map(move |k| at.strict_add_signed(k * stride as i64 * size as i64));
            addresses = addresses.into_iter().flat_map(along).collect();
        }
        (Bytes::of(start, size, axes.into_iter()).unwrap(), addresses)
    }

    #[test]
    fn small_views_meet_just_where_brute_force_says() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut interleaved = 0;
        for _ in 0..5000 {
            let (a, listed) = random_view(&mut random);
            let (b, others) = random_view(&mut random);
            let set = BTreeSet::from_iter(listed.iter().copied());
            assert_eq!(a.addresses(), *set.first().unwrap()..set.last().unwrap() + 1, "{a:?}");
            assert!(!a.is_nested() || set.len() == listed.len(), "{a:?}");
            let meet = others.iter().any(|address| set.contains(address));
            assert_eq!(a.may_meet(&b), meet, "{a:?} and {b:?}");
            interleaved += usize::from(!meet && a.addresses().contains(&b.lowest));
        }
        assert!(interleaved > 100);
    }

    #[test]
    fn the_parts_of_a_large_array_are_told_apart() {
        const N: isize = 10_000;
        let part = |first: isize, axes: [(isize, isize); 3]| {
            let axes = axes.into_iter().map(|(extent, stride)| (extent as usize, stride));
            Bytes::of(4096 + 8 * first as u64, 8, axes).unwrap()
        };
        let halves = [(N, N * N), (N, N), (N / 2, 1)];
        assert!(!part(0, halves).may_meet(&part(N / 2, halves)));
        assert!(part(0, halves).may_meet(&part(N / 2 - 1, halves)));
        let alternate = [(N, N * N), (N, N), (N / 2, 2)];
        assert!(!part(0, alternate).may_meet(&part(1, alternate)));
        assert!(part(0, halves).is_nested() && part(0, alternate).is_nested());
    }
}
