//! Turns the adjoint of a stencil from a scatter into a gather.
//!
//! Index `s` of an adjoint adds to the element `s + shift`, for a few shifts. So a thread for the element `p` can run
//! the part of the adjoint that concerns each shift, for the index `p - shift`, and needs no atomics.
//!
//! Where an index wraps around or is clamped, the shift is a guess. The gather then takes what the guess gets right, and
//! another launch scatters the rest, which is the edges.

use super::copy::Copier;
use super::prune::{exposed_loads, prune};
use super::tree::{Memory, Op, Owner, Place, Role, Tree, any, visit, visit_mut};
use super::{Operand, word};
use crate::ir::{ArrayId, BinaryOp, Builder, Expr, Kernel, Scalar, Source, Stmt, Val};
use std::collections::{BTreeMap, HashMap};

/// No index or extent of a gather may reach this, so that shifts can be taken modulo 2^32.
pub const LARGEST_GATHER: u64 = 1 << 30;
/// The most statements of a gather.
const MOST_STATEMENTS: usize = 20_000;

/// How a position on one axis follows from the launch's index.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Uniform,
    /// This axis of the launch, plus something uniform.
    Shifted(usize),
    /// Any other function of this axis alone.
    Bent(usize),
}

pub(super) struct Gatherer<'a> {
    b: &'a Builder<Op>,
    kernel: &'a Kernel,
    index: &'a [Val],
    adjoint: &'a [Stmt<Op>],
    /// The `Let`s of integers that follow from the index and the words, in order.
    arithmetic: Tree,
    forms: HashMap<Val, Form>,
}

/// The accumulations into one array, all of which can be gathered.
pub(super) struct Stencil {
    pub array: ArrayId,
    /// For each axis of the launch, the array's axis that follows it.
    pub axes: Vec<usize>,
    /// Each place, with the guessed shift for each axis of the launch on which it is bent.
    places: BTreeMap<Place, Vec<Option<i64>>>,
    /// Whether the gather stores every scalar, and so need not read any.
    pub overwrites: bool,
}

fn shadow(array: ArrayId) -> Memory {
    Memory { owner: Owner::Operand(Operand::Array(array)), role: Role::Shadow }
}

impl<'a> Gatherer<'a> {
    pub fn new(b: &'a Builder<Op>, kernel: &'a Kernel, index: &'a [Val], adjoint: &'a [Stmt<Op>]) -> Self {
        let forms = index
            .iter()
            .enumerate()
            .filter(|pair| pair.1.ty.width() >= 32)
            .map(|(axis, &at)| (at, Form::Shifted(axis)));
        let mut gatherer = Gatherer { b, kernel, index, adjoint, arithmetic: Vec::new(), forms: forms.collect() };
        visit(adjoint, &mut |stmt| {
            if let Stmt::Let(to, expr) = stmt
                && let Some(form) = gatherer.form_of(to.ty, expr)
            {
                gatherer.forms.insert(*to, form);
                gatherer.arithmetic.push(stmt.clone());
            }
        });
        gatherer
    }

    fn form(&self, value: Val) -> Option<Form> {
        if value.register().is_some() { self.forms.get(&value).copied() } else { Some(Form::Uniform) }
    }

    fn form_of(&self, ty: Scalar, expr: &Expr) -> Option<Form> {
        use Form::*;
        let forms: Vec<_> = expr.operands().into_iter().map(|operand| self.form(operand)).collect::<Option<_>>()?;
        let mut axes =
            forms.iter().filter_map(|&form| if let Shifted(axis) | Bent(axis) = form { Some(axis) } else { None });
        match (expr, &forms[..], axes.next()) {
            // Compilers may round a float differently in two places.
            _ if ty.is_float() => None,
            (_, _, None) => Some(Uniform),
            (Expr::Binary(BinaryOp::Add | BinaryOp::Sub, ..), &[form @ Shifted(_), Uniform], _)
            | (Expr::Binary(BinaryOp::Add, ..), &[Uniform, form @ Shifted(_)], _) => Some(form),
            (Expr::Cast(_), &[form], _) if ty.width() >= 32 => Some(form),
            (_, _, Some(axis)) => axes.all(|other| other == axis).then_some(Bent(axis)),
        }
    }

    /// The shift of a position for an index far from the edges, if it does not depend on the sizes.
    fn guess(&self, position: Val) -> Option<i64> {
        let shift = |index: u64, size: u64| {
            let mut known: HashMap<_, _> = self.index.iter().map(|&at| (at, index)).collect();
            let read = |known: &HashMap<Val, u64>, value: Val| match value.source {
                Source::Word(_) => Some(size & value.ty.mask()),
                _ => value.constant().or_else(|| known.get(&value).copied()),
            };
            for stmt in &self.arithmetic {
                let Stmt::Let(to, expr) = stmt else { unreachable!("it has nothing else") };
                known.insert(*to, expr.evaluate(to.ty, |value| read(&known, value))?);
            }
            Some(known[&position].wrapping_sub(index).cast_signed())
        };
        shift(1000, 3001).filter(|&first| Some(first) == shift(2001, 5000) && first.unsigned_abs() < LARGEST_GATHER)
    }

    /// `is_blank` says that the array's shadow has no memory yet.
    pub fn stencil(&self, array: ArrayId, is_blank: bool) -> Option<Stencil> {
        let entry = &self.kernel.arrays[array];
        let part = prune(self.adjoint, &|memory| memory == shadow(array));
        let exposed = exposed_loads(&part);
        let is_awkward = |stmt: &Stmt<Op>| match stmt {
            Stmt::Do(Op::Load(to, place)) => exposed.contains(to) && matches!(place.memory.owner, Owner::Operand(_)),
            _ => matches!(stmt, Stmt::Do(Op::Repeat(_) | Op::Take(..))),
        };
        (!entry.written && !any(&part, is_awkward)).then_some(())?;

        let mut places = Vec::new();
        let mut statements = 0;
        visit(&part, &mut |stmt| {
            statements += 1;
            if let Stmt::Do(Op::Update(place, ..)) = stmt {
                places.extend((place.memory == shadow(array)).then_some(place));
            }
        });
        let followed = |place: &Place| -> Option<Vec<Option<usize>>> {
            let axis = |&at| {
                self.form(at)
                    .map(|form| if let Form::Shifted(axis) | Form::Bent(axis) = form { Some(axis) } else { None })
            };
            place.index.iter().map(axis).collect::<Option<_>>().filter(|_| place.offset.constant().is_some())
        };
        let pattern = followed(places.first()?)?;
        let axes: Vec<_> = (0..self.index.len())
            .map(|own| pattern.iter().position(|&axis| axis == Some(own)))
            .collect::<Option<_>>()?;
        let is_regular = pattern.iter().flatten().count() == axes.len()
            && places.iter().all(|&place| followed(place).as_ref() == Some(&pattern));
        (is_regular && statements * places.len() <= MOST_STATEMENTS * entry.floats.len()).then_some(())?;

        let is_all_floats = entry.floats.iter().map(|float| float.1.bytes()).sum::<usize>() == entry.element_size;
        let overwrites = is_blank && is_all_floats && axes.len() == entry.rank;
        let is_pointwise = |place: &&Place| axes.iter().zip(self.index).all(|(&axis, &own)| place.index[axis] == own);
        (overwrites || !places.iter().all(is_pointwise)).then_some(())?;
        let guesses = |place: &Place| {
            let guess = |&axis: &usize| match self.form(place.index[axis]) {
                Some(Form::Bent(_)) => self.guess(place.index[axis]).map(Some),
                _ => Some(None),
            };
            Some((place.clone(), axes.iter().map(guess).collect::<Option<_>>()?))
        };
        Some(Stencil { array, places: places.into_iter().map(guesses).collect::<Option<_>>()?, axes, overwrites })
    }

    /// The adjoint, with `replacement` in the place of each accumulation into the arrays.
    pub fn rewritten(&self, stencils: &[&Stencil], replacement: &dyn Fn(&Stencil, &Place, Val)) -> Tree {
        let mut tree = self.adjoint.to_vec();
        let mut replace = |stmt: &mut Stmt<Op>| {
            if let Stmt::Do(Op::Update(place, _, value)) = stmt
                && let Some(stencil) = stencils.iter().find(|stencil| shadow(stencil.array) == place.memory)
            {
                let (mut new, ()) = self.b.capture(|| {
                    self.b.only_if(Val::TRUE, || {
                        replacement(stencil, place, *value);
                        Vec::new()
                    });
                });
                *stmt = new.remove(0);
            }
        };
        visit_mut(&mut tree, &mut replace);
        tree
    }

    /// Whether a place is where its guessed shifts say. `name` gives its registers.
    fn is_as_guessed(&self, stencil: &Stencil, place: &Place, name: impl Fn(Val) -> Val) -> Val {
        let b = self.b;
        let axes = stencil.places[place].iter().zip(&stencil.axes).zip(self.index);
        b.all(axes.filter_map(|((&guess, &axis), &own)| {
            Some(
                b.eq(name(place.index[axis]), b.add(b.cast(own, Scalar::U64), Val::number(Scalar::U64, guess?.into()))),
            )
        }))
    }

    /// The scatter of what the guesses get wrong.
    pub fn edges(&self, stencils: &[&Stencil]) -> Tree {
        let b = self.b;
        let rest = self.rewritten(stencils, &|stencil, place, value| {
            b.only_if(b.not(self.is_as_guessed(stencil, place, |value| value)), || {
                b.effect(Op::Update(place.clone(), BinaryOp::Add, value));
                Vec::new()
            });
        });
        let (tree, ()) = b.capture(|| {
            let mut copier = Copier::new(b, HashMap::new());
            copier.copy(&self.arithmetic);
            let places = stencils.iter().flat_map(|stencil| stencil.places.keys().map(move |place| (stencil, place)));
            let is_inside =
                b.all(places.map(|(stencil, place)| self.is_as_guessed(stencil, place, |value| copier.value(value))));
            b.only_if(b.not(is_inside), || {
                b.splice(rest);
                Vec::new()
            });
        });
        prune(&super::copy::tidy(b, &tree), &|memory| stencils.iter().any(|stencil| shadow(stencil.array) == memory))
    }

    /// The parameters and the statements of a loop over the elements of arrays that have one shape and the same `axes`.
    pub fn gather(&self, stencils: &[&Stencil]) -> (Vec<Val>, Tree) {
        let b = self.b;
        let element: Vec<_> = self.index.iter().map(|_| b.register(Scalar::U64)).collect();
        let (tree, ()) = b.capture(|| {
            let mut at_zero = Copier::new(b, self.index.iter().map(|&at| (at, at.like(0))).collect());
            at_zero.copy(&self.arithmetic);
            let mut narrowed = HashMap::new();
            // For each scalar that this thread owns, a variable, and for each shift, the places and their variables.
            let mut sums = BTreeMap::new();
            let mut shifts = BTreeMap::<Vec<Val>, BTreeMap<&Place, Place>>::new();
            for stencil in stencils {
                let floats = &self.kernel.arrays[stencil.array].floats;
                let mut sum_of = |mut own: Place| {
                    stencil.axes.iter().zip(&element).for_each(|(&axis, &at)| own.index[axis] = at);
                    let ty = floats
                        .iter()
                        .find(|float| Val::size(float.0) == own.offset)
                        .expect("only floats have adjoints")
                        .1;
                    let new = || {
                        let sum = Place::local(b.local(ty, 1), Val::u32(0));
                        b.effect(Op::Store(sum.clone(), Val::bits(ty, 0)));
                        (*stencil, ty, sum)
                    };
                    sums.entry(own).or_insert_with(new).2.clone()
                };
                for (place, guesses) in &stencil.places {
                    let shift = guesses.iter().zip(&stencil.axes).map(|(guess, &axis)| match *guess {
                        Some(guess) => Val::number(Scalar::I64, guess.into()),
                        None => {
                            let wide = at_zero.value(place.index[axis]);
                            *narrowed.entry(wide).or_insert_with(|| b.cast(b.cast(wide, Scalar::I32), Scalar::I64))
                        }
                    });
                    shifts
                        .entry(shift.collect())
                        .or_default()
                        .insert(place, sum_of(place.map(|value| at_zero.value(value))));
                }
                for &(offset, _) in floats.iter().filter(|_| stencil.overwrites) {
                    sum_of(Place::of(Operand::Array(stencil.array), Role::Shadow, &element, offset));
                }
            }
            for (shift, places) in &shifts {
                b.only_if(self.has_index(&element, shift), || {
                    self.contribution(stencils, &element, shift, places);
                    Vec::new()
                });
            }
            for (own, (stencil, ty, sum)) in sums {
                // The other axes select a component, which a branch that is never taken may get wrong.
                let others = own.index.iter().enumerate().filter(|(axis, _)| !stencil.axes.contains(axis));
                let extent = |axis| word::of_view(self.kernel, stencil.array, axis);
                b.only_if(b.all(others.map(|(axis, &at)| b.lt(at, extent(axis)))), || {
                    let sum = b.load(ty, sum);
                    b.effect(if stencil.overwrites {
                        Op::Store(own.clone(), sum)
                    } else {
                        Op::Update(own.clone(), BinaryOp::Add, sum)
                    });
                    Vec::new()
                });
            }
        });
        let is_kept = |memory| stencils.iter().any(|stencil| shadow(stencil.array) == memory);
        (element, prune(&super::copy::tidy(b, &tree), &is_kept))
    }

    /// Adds to each place's variable what the index at this shift from the element gives it.
    fn contribution(&self, stencils: &[&Stencil], element: &[Val], shift: &[Val], sums: &BTreeMap<&Place, Place>) {
        let b = self.b;
        let part = self.rewritten(stencils, &|stencil, place, value| {
            let Some(sum) = sums.get(place) else { return };
            let value = b.select(self.is_as_guessed(stencil, place, |value| value), value, value.like(0));
            b.effect(Op::Update(sum.clone(), BinaryOp::Add, value));
        });
        let part = prune(&part, &|memory| sums.values().any(|sum| sum.memory == memory));
        let source =
            |(axis, &own): (usize, &Val)| (own, b.cast(b.sub(b.cast(element[axis], Scalar::I64), shift[axis]), own.ty));
        Copier::new(b, self.index.iter().enumerate().map(source).collect()).copy(&part);
    }

    /// Whether the launch has the index at this shift from the element.
    fn has_index(&self, element: &[Val], shift: &[Val]) -> Val {
        let b = self.b;
        b.all(self.index.iter().enumerate().flat_map(|(axis, own)| {
            let source = b.sub(b.cast(element[axis], Scalar::I64), shift[axis]);
            let lower = b.cast(b.of_word(word::lower(self.kernel, axis), own.ty), Scalar::I64);
            let end = b.add(lower, b.cast(word::extent(self.kernel, axis), Scalar::I64));
            [b.le(lower, source), b.lt(source, end)]
        }))
    }
}
