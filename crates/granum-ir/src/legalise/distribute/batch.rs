//! Runs the trips of a simple loop in batches, whose loads are in flight together.
//!
//! A compiler moves no load above a check, so a loop with checks would wait for memory in every trip. A batch first
//! runs its trips *speculatively*: it makes their checks, and their loads from arrays that nothing writes, which has no
//! effect. If a check fails, the plain loop takes over at the batch's first trip, and faults where it would have
//! anyway.
//!
//! A loop whose length comes from data is *ragged*. It is usually short, so its last batch need not be full. That batch
//! still speculates on all its trips, and so may assume nothing about them.

use super::Distributor;
use super::outline::{FEW_TRIPS, Outline};
use crate::ir::{AccessId, Effect, Expr, Home, Kernel, Label, Scalar, Stmt, Val, walk};
use crate::prove::Proof;
use crate::source::view_words;
use std::collections::{HashMap, HashSet};

/// The trips of a batch.
const TRIPS: usize = 4;
/// Those that a ragged loop must still have for another batch. One trip is cheaper alone.
const FEWEST_TRIPS: usize = 2;
/// A longer body has loads enough of its own. Only those that give it indices run ahead, if one waits for another.
const SHORT_BODY: usize = 100;
const MOST_STATEMENTS: usize = 400;
/// Such a loop waits for memory most of the time, which only other threads can hide. So a kernel with no more
/// statements than this leaves registers for half of a processor's threads.
const SMALL_KERNEL: usize = 1500;
const RESIDENT_THREADS: usize = 1024;
/// Batches of a body with no more statements have so few loads that the compiler may join several.
const TINY: usize = 8;

/// What a loop does in each trip, given the trip's number.
pub(super) struct Trip<'t, 'a> {
    /// The kernel's register that is the number of the trip, if it has one.
    pub counter: Option<Val>,
    /// Assigns the loop's variables.
    pub enter: &'t dyn Fn(&mut Distributor<'a>, Val),
    pub body: &'t [Stmt<Effect>],
    /// Has the trip's effects. It is given the statements of the body that are still to run.
    pub run: Run<'t, 'a>,
}

type Run<'t, 'a> = &'t dyn Fn(&mut Distributor<'a>, Val, &[Stmt<Effect>]);

/// A body, split into the stages that may run ahead and the rest.
struct Speculation {
    /// Stage `k` needs `k` loads in a row.
    stages: Vec<Vec<Stmt<Effect>>>,
    rest: Vec<Stmt<Effect>>,
    is_ragged: bool,
    is_long: bool,
}

impl Speculation {
    /// Returns `None` if a batch would gain nothing.
    fn of(
        kernel: &Kernel,
        proof: Option<&Proof>,
        body: &[Stmt<Effect>],
        outline: &Outline,
        is_ragged: bool,
    ) -> Option<Speculation> {
        let Outline { statements, has_loops, assigned, changed } = outline;
        let is_long = *has_loops || *statements > SHORT_BODY;
        if *statements > MOST_STATEMENTS || is_long && !is_ragged {
            return None;
        }
        let indices = indices_of(kernel, body, assigned);
        let runs_ahead = |to| !is_long || indices.contains(to);

        let mut speculation = Speculation { stages: Vec::new(), rest: Vec::new(), is_ragged, is_long };
        let mut stage_of = HashMap::<Val, usize>::new();
        // Code may rely on the conditions of the exits before it, as may the proof.
        let certain = body.iter().position(|stmt| may_leave(proof, stmt)).unwrap_or(body.len());
        for stmt in &body[..certain] {
            let pure = match stmt {
                Stmt::Let(_, Expr::Get(local, _)) if changed.contains(&local.id) => None,
                Stmt::Let(_, expr) if is_ragged && !expr.is_defined(Val::constant) => None,
                // A check of the index says nothing about the place within the element.
                Stmt::Do(Effect::Load(_, cell)) if is_ragged && cell.offset.constant().is_none() => None,
                Stmt::Let(to, expr) => Some((*to, expr.operands(), 0)),
                Stmt::Do(Effect::Locate { element, index, shape, root, .. }) => {
                    Some((*element, [&index[..], shape, root].concat(), 0))
                }
                Stmt::Do(Effect::Load(to, cell)) if !kernel.arrays[cell.array].written && runs_ahead(to) => {
                    Some((*to, vec![cell.element, cell.offset], 1))
                }
                _ => None,
            };
            let staged = pure.and_then(|(to, operands, loads)| {
                let mut inner = operands.iter().filter(|operand| assigned.contains(operand));
                Some((
                    to,
                    loads + inner.try_fold(0, |stage, operand| Some(stage_of.get(operand).copied()?.max(stage)))?,
                ))
            });
            match staged {
                Some((to, stage)) => {
                    stage_of.insert(to, stage);
                    speculation.stages.resize_with(speculation.stages.len().max(stage + 1), Vec::new);
                    speculation.stages[stage].push(stmt.clone());
                }
                None => speculation.rest.push(stmt.clone()),
            }
        }
        speculation.rest.extend_from_slice(&body[certain..]);
        (speculation.stages.len() > if is_long { 2 } else { 1 }).then_some(speculation)
    }
}

/// The registers that a body has `assigned` and computes its indices from.
fn indices_of(kernel: &Kernel, body: &[Stmt<Effect>], assigned: &HashSet<Val>) -> HashSet<Val> {
    let mut pending = Vec::<Val>::new();
    walk(body, &mut |stmt| {
        if let Stmt::Do(Effect::Locate { root, .. }) = stmt {
            pending.extend(root);
        }
    });
    let mut found = HashSet::new();
    while let Some(value) = pending.pop() {
        if let Some(register) = value.register().filter(|_| assigned.contains(&value) && found.insert(value)) {
            pending.extend(kernel.definitions[register].iter().flat_map(Expr::operands));
        }
    }
    found
}

fn may_leave(proof: Option<&Proof>, stmt: &Stmt<Effect>) -> bool {
    if let Some(arm) = proof.and_then(|proof| proof.passed_check(stmt)) {
        return arm.iter().any(|inner| may_leave(proof, inner));
    }
    let mut found = false;
    walk(std::slice::from_ref(stmt), &mut |stmt| {
        found |= matches!(stmt, Stmt::Break(_) | Stmt::Do(Effect::Fault { .. }));
    });
    found
}

impl<'a> Distributor<'a> {
    /// A loop of `trips` trips. `counts` are the operands of the kernel that they come from.
    pub(super) fn repeat(&mut self, trips: Val, counts: &[Val], trip: Trip<'_, 'a>) {
        let b = self.b;
        let period = self.period_of_counted(trips.ty, counts, trip.body);
        let plain = |d: &mut Self, number: Val| {
            d.poll(number, period);
            (trip.enter)(d, number);
            (trip.run)(d, number, trip.body);
        };
        let is_short = counts.iter().all(|&count| self.value(count).constant().is_some_and(|count| count <= FEW_TRIPS));
        let is_ragged = counts.iter().any(|&count| self.kernel.analysis.comes_from_data(count));
        // Quick loops count in 32 bits, and leave the rest of a longer one to the plain loop.
        let most = self.most_unpolled_trips(period);
        let quick = || b.cast(b.min(trips, trips.like(most.into())), Scalar::U32);
        let done = Outline::of(trip.body).filter(|_| !is_short).and_then(|outline| {
            match Speculation::of(self.kernel, self.variant.proof.as_deref(), trip.body, &outline, is_ragged) {
                Some(speculation) => Some(self.batches(quick(), trips.ty, &trip, &speculation)),
                None => self.unchecked_trips(quick, &trip, &outline),
            }
        });
        match done {
            Some(done) => self.share_rolled(done, trips, Val::u32(1), plain),
            None => b.count(trips, |number| plain(self, number)),
        }
    }

    /// Runs batches over at most `batched` trips, whose numbers have this type. Returns how many are done.
    fn batches(&mut self, batched: Val, ty: Scalar, trip: &Trip<'_, 'a>, speculation: &Speculation) -> Val {
        let b = self.b;
        let &Speculation { is_ragged, is_long, .. } = speculation;
        // The condition of each further trip keeps a compiler from mixing long ones, which would double their
        // registers.
        let least = match (is_ragged, is_long) {
            (true, true) => 1,
            (true, false) => FEWEST_TRIPS,
            (false, _) => TRIPS,
        };
        if is_long && !self.kernel.is_team && self.kernel.analysis.statements <= SMALL_KERNEL && self.least_blocks == 0
        {
            self.least_blocks = RESIDENT_THREADS / self.variant.threads();
        }
        let size = Val::u32(TRIPS);
        let spare = Val::u32(TRIPS - least);
        let done = b.variable(Val::u32(0));
        b.block(|failed| {
            b.count(b.div(b.add(batched, spare), size), |batch| {
                self.rolled.extend((trip.body.len() > TINY || is_ragged).then_some(batch));
                let first = b.mul(batch, size);
                let numbers = std::array::from_fn(|k| {
                    let exists = if k >= least { b.lt(b.add(first, Val::u32(k)), batched) } else { Val::TRUE };
                    (b.add(b.cast(first, ty), Val::bits(ty, k as u64)), exists)
                });
                self.batch(trip, speculation, numbers, failed);
                b.set(done, b.add(first, size));
            });
        });
        b.get(done)
    }

    /// The check of a slice's index in a ragged batch. A trip that the loop lacks will often be past the end of the slice,
    /// as of a row of a sparse matrix, and need only stay within the array.
    fn slice_fits(&self, access: AccessId, [index, shape, root]: [&[Val]; 3], exists: Val) -> Val {
        let b = self.b;
        let Home::Captured(first) = self.kernel.arrays[self.kernel.accesses[access].array].home else {
            return self.is_within(index, shape);
        };
        let fits = b.all(self.fits(access, index, shape));
        if exists == Val::TRUE {
            return fits;
        }
        let extent = |axis| Val::word(Scalar::U64, first + view_words::extent(axis));
        let whole: Vec<_> = (0..root.len()).map(extent).collect();
        b.and(self.is_within(root, &whole), b.or(fits, b.not(exists)))
    }

    /// Each trip comes with whether the loop has it.
    fn batch(&mut self, trip: &Trip<'_, 'a>, speculation: &Speculation, numbers: [(Val, Val); TRIPS], failed: Label) {
        let b = self.b;
        let mut values = numbers.map(|(number, _)| {
            (trip.enter)(self, number);
            self.values.clone()
        });
        for stage in &speculation.stages {
            let mut passes = Val::TRUE;
            for (values, (_, exists)) in values.iter_mut().zip(numbers) {
                std::mem::swap(&mut self.values, values);
                for stmt in stage {
                    self.go_to(stmt);
                    match stmt {
                        Stmt::Do(Effect::Locate { element, access, index, shape, root }) => {
                            let fits = match speculation.is_ragged {
                                true if index != root => self.slice_fits(*access, [index, shape, root], exists),
                                true => self.is_within(index, shape),
                                false => b.all(self.fits(*access, index, shape)),
                            };
                            passes = b.and(passes, fits);
                            self.place(*element, *access, self.all_values(root));
                        }
                        _ => self.statement(stmt),
                    }
                }
                std::mem::swap(&mut self.values, values);
            }
            b.leave_if(b.not(passes), failed);
        }
        for ((number, exists), values) in numbers.into_iter().zip(values) {
            self.values = values;
            b.when(exists, || (trip.run)(self, number, &speculation.rest));
        }
    }
}
