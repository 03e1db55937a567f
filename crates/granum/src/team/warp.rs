//! Warps: runs of a team's threads that exchange values without memory.

use super::Team;
use crate::language::DeviceType;
use crate::reducer::{All, Any, BitOr, Reducer};
use granum_ir::source::Fact;
use granum_macros::{DeviceType, builtin, device};
use std::marker::PhantomData;

/// `WIDTH` consecutive threads of a team, from a multiple of `WIDTH`. [`Team::warp`] gives it.
///
/// The kernel chooses the width, so it means the same on every device. A GPU passes the values in registers if its own
/// warps are at least as wide, and otherwise through scratch. All threads of a warp must reach each method that takes a
/// value together, or the kernel faults; other warps need not. None of them is a barrier for memory.
///
/// ```
/// # use granum::prelude::*;
/// # let q = Queue::auto()?;
/// let a = Array::from_fn(&q, "a", row_major([8, 32]), kernel!(|[row, column]| row * column))?;
/// let mut sums = Array::<usize, 1>::zeros(&q, "sums", [8])?;
/// q.parallel_for("a warp for each row", Teams::new(2).size(128), kernel!(|team| {
///     let warp = team.warp::<32>();
///     let row = 4 * team.league_rank() + warp.number();
///     let sum = warp.reduce(Sum, a[[row, warp.rank()]]);
///     if warp.rank() == 0 {
///         sums[row] = sum;
///     }
/// }))?;
/// assert_eq!(sums.host()?[3], 3 * 496);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias("tiled_partition", "sub_group", "wavefront"))]
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Warp<const WIDTH: usize> {
    team: Team,
}

impl Team {
    /// Makes the default size of a team a multiple of the width.
    #[builtin(Team)]
    fn admit_warps(&self, _width: usize) {}

    /// `from` wraps around.
    #[builtin(Team, Fact::Type(T::ty()))]
    fn shuffle_in_warps<T: DeviceType + Copy>(&self, width: usize, value: T, from: usize) -> T {
        self.receive(Some(width), value, from % width)
    }
}

#[device]
impl Team {
    /// This thread's warp. `WIDTH` is a power of two up to 64. It is a fault if the policy gives the team a size that
    /// is no multiple of it.
    #[track_caller]
    pub fn warp<const WIDTH: usize>(&self) -> Warp<WIDTH> {
        let width = Warp::<WIDTH>::CHECKED_WIDTH;
        self.admit_warps(width);
        let size = self.size();
        assert!(
            size.is_multiple_of(width),
            "a team of {size} threads has no warps of {width}; make its size a multiple of that"
        );
        Warp { team: *self }
    }
}

impl<const WIDTH: usize> Warp<WIDTH> {
    const CHECKED_WIDTH: usize = {
        assert!(WIDTH.is_power_of_two() && WIDTH <= 64, "the width of a warp must be 1, 2, 4, 8, 16, 32 or 64");
        WIDTH
    };
}

/// A shuffle passes a value alone, without the accumulator of an exact sum.
struct Rounding<T, R>(PhantomData<(T, R)>);

impl<T, R: Reducer<T>> Rounding<T, R> {
    const FIRST_DISTANCE: usize = {
        assert!(R::EXACT.is_none(), "a warp cannot join exact sums; use `team.reduce` or `team.scan`");
        1
    };
}

#[device]
impl<const WIDTH: usize> Warp<WIDTH> {
    /// The number of this thread in its warp, below `WIDTH`.
    pub fn rank(&self) -> usize {
        self.team.rank() % WIDTH
    }

    /// The number of this warp in its team.
    pub fn number(&self) -> usize {
        self.team.rank() / WIDTH
    }

    /// The value of the thread of this rank, which each thread picks for itself. A rank that is not below `WIDTH` is a
    /// fault.
    #[doc(alias = "shfl")]
    #[track_caller]
    pub fn shuffle<T: DeviceType + Copy>(&self, value: T, rank: usize) -> T {
        let width = WIDTH;
        assert!(rank < width, "a warp of {width} threads has no rank {rank}; use a lower one");
        self.team.shuffle_in_warps(WIDTH, value, rank)
    }

    /// Gives every thread the value of the thread of this rank.
    #[track_caller]
    pub fn broadcast<T: DeviceType + Copy>(&self, value: T, rank: usize) -> T {
        self.shuffle(value, rank)
    }

    /// The value of the thread whose rank differs from this one's in the bits of `mask`, which must be below `WIDTH`.
    #[doc(alias = "shfl_xor")]
    #[track_caller]
    pub fn shuffle_xor<T: DeviceType + Copy>(&self, value: T, mask: usize) -> T {
        self.shuffle(value, self.rank() ^ mask)
    }

    /// The value of the thread whose rank is lower by `distance`, or this one's own if there is none.
    #[doc(alias = "shfl_up")]
    #[track_caller]
    pub fn shuffle_up<T: DeviceType + Copy>(&self, value: T, distance: usize) -> T {
        let rank = self.rank();
        self.team.shuffle_in_warps(WIDTH, value, rank.checked_sub(distance).unwrap_or(rank))
    }

    /// The value of the thread whose rank is higher by `distance`, or this one's own if there is none.
    #[doc(alias = "shfl_down")]
    #[track_caller]
    pub fn shuffle_down<T: DeviceType + Copy>(&self, value: T, distance: usize) -> T {
        let rank = self.rank();
        self.team.shuffle_in_warps(WIDTH, value, if distance < WIDTH - rank { rank + distance } else { rank })
    }

    /// Has bit `k` set if the condition holds on the thread of rank `k`.
    #[track_caller]
    pub fn ballot(&self, condition: bool) -> u64 {
        if WIDTH <= 32 {
            self.reduce(BitOr, u32::from(condition) << self.rank()).into()
        } else {
            self.reduce(BitOr, u64::from(condition) << self.rank())
        }
    }

    /// Whether the condition holds on some thread.
    #[track_caller]
    pub fn any(&self, condition: bool) -> bool {
        self.reduce(Any, condition)
    }

    /// Whether it holds on every thread.
    #[track_caller]
    pub fn all(&self, condition: bool) -> bool {
        self.reduce(All, condition)
    }

    /// Gives every thread the join of all values. They are joined in pairs, and then pairs of those, so a sum has the
    /// same bits on every device. The reducer need not be commutative, and cannot be exact.
    #[track_caller]
    pub fn reduce<T: DeviceType + Copy, R: Reducer<T>>(&self, reducer: R, value: T) -> T {
        // Around a loop, all warps of the team would vote on whether to go on.
        let value = self.join_pairs(&reducer, value, Rounding::<T, R>::FIRST_DISTANCE);
        let value = self.join_pairs(&reducer, value, 2);
        let value = self.join_pairs(&reducer, value, 4);
        let value = self.join_pairs(&reducer, value, 8);
        let value = self.join_pairs(&reducer, value, 16);
        self.join_pairs(&reducer, value, 32)
    }

    /// Gives each thread the join of the values of all threads of lower rank. The reducer is as for
    /// [`reduce`](Self::reduce).
    #[track_caller]
    pub fn scan<T: DeviceType + Copy, R: Reducer<T>>(&self, reducer: R, value: T) -> T {
        let value = self.join_earlier(&reducer, value, Rounding::<T, R>::FIRST_DISTANCE);
        let value = self.join_earlier(&reducer, value, 2);
        let value = self.join_earlier(&reducer, value, 4);
        let value = self.join_earlier(&reducer, value, 8);
        let value = self.join_earlier(&reducer, value, 16);
        let value = self.join_earlier(&reducer, value, 32);
        let before = self.shuffle_up(value, 1);
        if self.rank() == 0 { reducer.identity() } else { before }
    }

    #[track_caller]
    fn join_pairs<T: DeviceType + Copy>(&self, reducer: &impl Reducer<T>, value: T, distance: usize) -> T {
        if distance >= WIDTH {
            return value;
        }
        let other = self.team.shuffle_in_warps(WIDTH, value, self.rank() ^ distance);
        let (left, right) = if self.rank() & distance == 0 { (value, other) } else { (other, value) };
        reducer.join(left, right)
    }

    #[track_caller]
    fn join_earlier<T: DeviceType + Copy>(&self, reducer: &impl Reducer<T>, value: T, distance: usize) -> T {
        if distance >= WIDTH {
            return value;
        }
        let earlier = self.shuffle_up(value, distance);
        if self.rank() >= distance { reducer.join(earlier, value) } else { value }
    }
}
