//! Teams, as a kernel sees them. The code here is what the CPU runs; `granum-ir` lowers the same methods for GPUs.

mod nested;
mod scratch;
mod warp;

pub use nested::{Grid, Nested, Simd, simd};
pub use scratch::Scratch;
pub use warp::Warp;

use crate::array::MemoryOrder;
use crate::backend::cpu::Part;
use crate::backend::cpu::fiber::{Member, Values};
use crate::language::DeviceType;
use crate::policy::Argument;
use crate::policy::fold::{self, inlined};
use crate::policy::point::Points;
use crate::reducer::exact::sums;
use crate::reducer::{Reducer, describe_reducer, identity};
use granum_ir::lower::Index;
use granum_ir::source::{Fact, Type};
use granum_macros::{builtin, device};

/// One thread of one team: the parameter of a kernel over [`Teams`](crate::Teams).
///
/// The threads of a team share [scratch](Self::scratch), and meet at [barriers](Self::barrier) and collectives. All of
/// them must reach each of those together: otherwise the kernel faults. Code outside a [`lanes`](Self::lanes) loop
/// takes effect once for each thread, whatever the number of lanes.
///
/// ```
/// # use granum::prelude::*;
/// # let q = Queue::auto()?;
/// let a = Array::full(&q, "a", [4, 100], 0.5)?;
/// let mut sums = Array::<f64, 1>::zeros(&q, "sums", [4])?;
/// q.parallel_for("row sums", Teams::new(4), kernel!(|team| {
///     let row = team.league_rank();
///     let sum = team.threads(0..100).sum(|column| a[[row, column]]);
///     team.single(|| sums[row] = sum);
/// }))?;
/// assert_eq!(sums.to_vec()?, [50.0; 4]);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Team {
    league_rank: usize,
    league_size: usize,
    /// `None` in a team of one thread.
    member: Option<Member>,
}

impl Team {
    #[inline(always)]
    fn rank_and_size(&self) -> (usize, usize) {
        self.member.map_or((0, 1), |member| (member.rank, member.size))
    }

    /// Runs the part's thread of one team.
    #[inline(always)]
    fn run<T>(part: &Part, league_rank: usize, kernel: &mut impl FnMut(Team) -> T) -> T {
        let member = part.member;
        let value = kernel(Team { league_rank, league_size: part.extents[0] as usize, member });
        if let Some(member) = member {
            member.end_team();
        }
        value
    }

    /// The number of this team, below [`league_size`](Self::league_size).
    #[builtin(Team)]
    pub fn league_rank(&self) -> usize {
        self.league_rank
    }

    /// The number of teams.
    #[builtin(Team)]
    pub fn league_size(&self) -> usize {
        self.league_size
    }

    /// The number of this thread, below [`size`](Self::size).
    #[doc(alias = "team_rank")]
    #[builtin(Team)]
    pub fn rank(&self) -> usize {
        self.rank_and_size().0
    }

    /// The number of threads in each team.
    #[doc(alias = "team_size")]
    #[builtin(Team)]
    pub fn size(&self) -> usize {
        self.rank_and_size().1
    }

    /// Holds for one thread of the whole launch.
    #[doc(alias = "oncePerGrid")]
    #[builtin(Team)]
    pub fn is_first(&self) -> bool {
        self.league_rank == 0 && self.rank_and_size().0 == 0
    }

    /// Waits for all threads of the team, and makes their writes so far visible to each other.
    #[doc(alias("team_barrier", "syncBlockThreads"))]
    #[builtin(Team)]
    pub fn barrier(&self) {
        if let Some(member) = self.member {
            member.barrier();
        }
    }

    /// Runs `body` on one thread of the team, and gives its value to all. It may not assign to outer variables.
    #[doc(alias("PerTeam", "oncePerBlock"))]
    #[builtin(Team, Fact::Type(T::ty()))]
    pub fn single<T: DeviceType + Copy>(&self, body: impl FnOnce() -> T) -> T {
        match self.member {
            None => body(),
            Some(member) => {
                member.exchange::<T, _>("single", None, |values| values.fill(Some(body()))).expect("filled")
            }
        }
    }

    /// Gives every thread the join of all threads' values.
    #[builtin(Team, Fact::Reducer(describe_reducer::<T, R>()))]
    pub fn reduce<T: DeviceType + Copy, R: Reducer<T>>(&self, reducer: R, value: T) -> T {
        self.join_one(&reducer, value).1
    }

    /// Gives each thread the join of the values of all threads of lower rank.
    #[builtin(Team, Fact::Reducer(describe_reducer::<T, R>()))]
    pub fn scan<T: DeviceType + Copy, R: Reducer<T>>(&self, reducer: R, value: T) -> T {
        self.join_one(&reducer, value).0
    }

    #[inline(always)]
    #[track_caller]
    fn join_one<T: DeviceType + Copy>(&self, reducer: &impl Reducer<T>, value: T) -> (T, T) {
        let sums = &mut sums::empty(reducer);
        self.rounded_prefix_and_total(reducer, sums::add(reducer, sums, value), sums)
    }

    /// `sums` are the exact ones of `value`, and become those of the prefix.
    #[inline(always)]
    #[track_caller]
    fn rounded_prefix_and_total<T: DeviceType + Copy, R: Reducer<T>>(
        &self,
        reducer: &R,
        value: T,
        sums: &mut [u64],
    ) -> (T, T) {
        let (prefix, total) = self.prefix_and_total(reducer, value);
        if const { R::EXACT.is_none() } {
            return (prefix, total);
        }
        let mut all = sums.to_vec();
        sums.fill(0);
        if let Some(member) = self.member {
            member.exchange::<T, [*mut [u64]; 2]>("exact sums", [&raw mut *sums, &raw mut *all], |values| {
                // SAFETY: each thread is suspended, and has lent these two lists. One thread's are in use at a time.
                let lists = |rank| values.get(rank).map(|list| unsafe { &mut *list });
                let mut running = sums::empty(reducer);
                for [before, own] in (0..member.size).map(lists) {
                    before.copy_from_slice(&running);
                    sums::merge(reducer, &mut running, own);
                }
                (0..member.size).map(lists).for_each(|[_, all]| all.copy_from_slice(&running));
            });
        }
        (sums::round(reducer, sums, prefix), sums::round(reducer, &mut all, total))
    }

    #[inline(always)]
    #[track_caller]
    fn prefix_and_total<T: DeviceType + Copy>(&self, reducer: &impl Reducer<T>, value: T) -> (T, T) {
        let Some(member) = self.member else { return (identity(reducer), value) };
        member.exchange::<T, _>("join", (value, value), |values| {
            let ranks = Points::<usize>::whole(0, member.size as u64);
            let keep_prefix = |rank, prefix| values.set(rank, (prefix, prefix));
            let total = fold::scan(&ranks, reducer, identity(reducer), &mut |rank| values.get(rank).0, keep_prefix);
            (0..member.size).for_each(|rank| values.set(rank, (values.get(rank).0, total)));
        })
    }

    /// Gives every thread the value of the thread of this rank.
    #[builtin(Team, Fact::Type(T::ty()))]
    pub fn broadcast<T: DeviceType + Copy>(&self, value: T, rank: usize) -> T {
        assert!(rank < self.rank_and_size().1, "`broadcast` names a rank that is not below the team's size");
        self.receive(None, value, rank)
    }

    /// The value of the thread at this position in the team, or in the warp if there is a width.
    #[inline(always)]
    #[track_caller]
    fn receive<T: DeviceType + Copy>(&self, width: Option<usize>, value: T, from: usize) -> T {
        let send = |values: &Values<(T, usize, T)>| {
            for to in 0..values.len() {
                let (own, from, _) = values.get(to);
                values.set(to, (own, from, values.get(from).0));
            }
        };
        match self.member {
            None => value,
            Some(member) => member.exchange_in::<T, _>(width, "broadcast", (value, from, value), send).2,
        }
    }

    /// `value` on one thread of the team, and the identity on the others. Return this from a reduction's kernel to
    /// count a value that the whole team shares once.
    #[builtin(Team, Fact::Reducer(describe_reducer::<T, R>()))]
    pub fn once<T: DeviceType + Copy, R: Reducer<T>>(&self, reducer: R, value: T) -> T {
        if self.rank_and_size().0 == 0 { value } else { identity(&reducer) }
    }
}

#[device]
impl Team {
    /// As [`fence`](crate::fence()), but only towards the threads of this team. It waits for none of them.
    #[doc(alias = "threadfence_block")]
    pub fn fence(&self, order: MemoryOrder) {
        order.fence(false);
    }
}

impl std::fmt::Debug for Team {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Team")
            .field("league_rank", &self.league_rank)
            .field("rank", &self.rank())
            .finish_non_exhaustive()
    }
}

impl Argument for Team {
    const KIND: Index = Index::Team;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn each(part: &Part, mut kernel: impl FnMut(Team)) {
        for league_rank in part.positions.start as usize..part.positions.end as usize {
            Team::run(part, league_rank, &mut kernel);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fold<T: DeviceType + Copy>(part: &Part, reducer: &impl Reducer<T>, mut kernel: impl FnMut(Team) -> T) -> T {
        let mut value = inlined(
            #[inline(always)]
            |league_rank| {
                let own = Team::run(part, league_rank, &mut kernel);
                Team { league_rank, league_size: part.extents[0] as usize, member: part.member }
                    .prefix_and_total(reducer, own)
                    .1
            },
        );
        let total = fold::in_order(&part.points(), reducer, identity(reducer), &mut value);
        // Every thread has the total, which must count once.
        if part.member.is_none_or(|member| member.rank == 0) { total } else { identity(reducer) }
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: lowering knows the team without any words, and a team never leaves its kernel.
unsafe impl DeviceType for Team {
    type Flat = Team;
    type Owned = Team;
    const WORDS: usize = 0;

    fn flatten(&self) -> Team {
        *self
    }

    unsafe fn bind(flat: &mut Team) -> Team {
        *flat
    }

    fn ty() -> Type {
        Type::Team
    }

    fn encode(&self, _: &mut [u64]) {}
}
