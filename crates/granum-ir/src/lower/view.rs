//! Views: elements, slices and atomics.

use super::value::{Place, Value};
use super::{Lowered, Lowerer, State};
use crate::ir::{Access, AccessId, Array, ArrayId, AtomicOp, Cell, Effect, Home, Message, Scalar, Val};
use crate::source::{Kind, Type, view_words};
use std::rc::Rc;

/// A box within an array.
#[derive(Clone)]
pub(super) struct View {
    pub array: ArrayId,
    element: Rc<Type>,
    /// The index in the array of this view's first element.
    corner: Vec<Val>,
    axes: Vec<Axis>,
    is_distinct: bool,
}

#[derive(Clone, Copy)]
struct Axis {
    /// Its number in the array.
    root: usize,
    extent: Val,
    /// The distance in the array from one index to the next.
    step: Val,
}

impl View {
    pub fn shape(&self) -> Vec<Val> {
        self.axes.iter().map(|axis| axis.extent).collect()
    }

    /// The same view, with other operands for its extents. They must be equal to the old ones.
    pub fn with_shape(&self, shape: &[Val]) -> View {
        let axes = self.axes.iter().zip(shape).map(|(&axis, &extent)| Axis { extent, ..axis });
        View { axes: axes.collect(), ..self.clone() }
    }
}

impl Lowerer<'_> {
    /// A view of the whole of a new array.
    pub(super) fn whole_view(&mut self, ty: &Type, home: Home, shape: Vec<Val>) -> View {
        let Type::View { element, element_size, rank, is_distinct } = ty else { unreachable!("the type is a view") };
        let scalars = element.scalars().expect("elements are made of scalars");
        let narrowest_scalar = scalars.iter().map(|(_, scalar)| scalar.bytes()).min().unwrap_or(1);
        let array = self.arrays.push(Array {
            home,
            element_size: *element_size,
            narrowest_scalar,
            rank: *rank,
            written: false,
        });
        View {
            array,
            element: Rc::new((**element).clone()),
            corner: vec![Val::size(0); *rank],
            axes: shape
                .into_iter()
                .enumerate()
                .map(|(root, extent)| Axis { root, extent, step: Val::size(1) })
                .collect(),
            is_distinct: *is_distinct,
        }
    }

    pub(super) fn captured_view(&mut self, ty: &Type) -> View {
        let (first, &Type::View { rank, .. }) = (self.words, ty) else { unreachable!("the type is a view") };
        self.words += view_words::count(rank);
        let shape = (0..rank).map(|axis| Val::word(Scalar::U64, first + view_words::extent(axis)));
        self.whole_view(ty, Home::Captured(first), shape.collect())
    }

    pub(super) fn element(&mut self, view: &View, index: &[Val]) -> Lowered<Place> {
        let (cell, access) = self.locate(view, index)?;
        Ok(Place::Element { cell, ty: view.element.clone(), access })
    }

    /// An element of an `OffsetArray`, which is a struct of a view and the index at which that starts.
    pub(super) fn offset_element(&mut self, array: &Value, index: &[Val]) -> Lowered<Place> {
        let b = self.b;
        let parts = array.parts().collect::<Vec<_>>();
        let [Value::View(view), starts] = parts[..] else { unreachable!("no other struct can be indexed") };
        let starts = self.flatten(starts.clone())?;
        let position = index.iter().zip(&starts).map(|(&index, &start)| b.cast(b.sub(index, start), Scalar::U64));
        let element = self.element(view, &position.collect::<Vec<_>>())?;
        let Place::Element { access, .. } = element else { unreachable!("an element has an access") };
        let access = &mut self.accesses[access];
        let site = &mut self.sites[access.site];
        (site.message, site.words) = (Message::OffsetIndex { array: view.array }, 3 * starts.len());
        access.starts = starts;
        Ok(element)
    }

    fn locate(&mut self, view: &View, index: &[Val]) -> Lowered<(Cell, AccessId)> {
        if self.scope.in_operator {
            return self.refuse("an operator's `impl` cannot access the elements of a view; use a method instead");
        }
        let b = self.b;
        let array = view.array;
        self.copy_bytes(self.arrays[array].element_size)?;
        let mut root = view.corner.clone();
        for (axis, &i) in view.axes.iter().zip(index) {
            root[axis.root] = b.add(root[axis.root], b.mul(i, axis.step));
        }
        let site = self.site(Message::Index { array }, 2 * index.len());
        let access = self.accesses.push(Access { array, site, starts: Vec::new(), is_distinct: view.is_distinct });
        let element = b.register(Scalar::U64);
        b.effect(Effect::Locate { element, access, index: index.to_vec(), shape: view.shape(), root });
        Ok((Cell { array, element, offset: Val::size(0) }, access))
    }

    pub(super) fn admit_write(&mut self, access: AccessId) -> Lowered<()> {
        self.admit_effect("write to an array")?;
        let array = self.accesses[access].array;
        self.arrays[array].written = true;
        self.touched.push((State::Array(array), true));
        Ok(())
    }

    pub(super) fn view_method(&mut self, name: &str, view: Value, arguments: &[Value]) -> Lowered {
        let b = self.b;
        let view = match view {
            Value::View(view) => view,
            Value::Scatter(scatter) => return self.scatter(&scatter, &arguments[0], arguments[1].clone()),
            _ => unreachable!("only views have these twins"),
        };
        let len = || view.shape().into_iter().fold(Val::size(1), |len, extent| b.mul(len, extent));
        match name {
            "shape" => Ok(Value::scalars(&view.shape())),
            "len" => Ok(Value::Scalar(len())),
            "is_empty" => Ok(Value::Scalar(b.is(len(), 0))),
            "extent" => {
                let extent = self.index(Place::Value(Value::scalars(&view.shape())), arguments[0].clone())?;
                self.read(&extent)
            }
            "indices" => {
                let range =
                    |extent| Value::range(Some(Value::Scalar(Val::size(0))), Some(Value::Scalar(extent)), false);
                Ok(Value::array(view.shape().into_iter().map(range)))
            }
            "alias" => Ok(Value::View(view.clone())),
            "distinct" => Ok(Value::View(Rc::new(View { is_distinct: true, ..(*view).clone() }))),
            "slice" | "slice_mut" => self.slice(&view, &arguments[0]),
            _ => self.atomic(name, &view, arguments),
        }
    }

    /// The scalars of an element that is about to be updated atomically.
    pub(super) fn cells(&mut self, view: &View, index: &Value) -> Lowered<Vec<Cell>> {
        self.admit_scatter(&view.element)?;
        let index = self.flatten(index.clone())?;
        let (cell, access) = self.locate(view, &index)?;
        self.admit_write(access)?;
        let scalars = view.element.scalars().expect("elements are made of scalars");
        Ok(scalars.into_iter().map(|(offset, _)| Cell { offset: Val::size(offset), ..cell }).collect())
    }

    fn atomic(&mut self, name: &str, view: &View, arguments: &[Value]) -> Lowered {
        let b = self.b;
        let cells = self.cells(view, &arguments[0])?;
        let values = self.flatten(arguments[arguments.len() - 1].clone())?;
        let op = match name {
            "atomic_add" | "atomic_sub" => AtomicOp::Add,
            "atomic_min" => AtomicOp::Min,
            "atomic_max" => AtomicOp::Max,
            "atomic_and" => AtomicOp::And,
            "atomic_or" => AtomicOp::Or,
            "atomic_xor" => AtomicOp::Xor,
            "atomic_swap" => AtomicOp::Swap,
            "atomic_compare_exchange" => AtomicOp::CompareExchange(self.scalar(arguments[1].clone())?),
            _ => unreachable!("the view method `{name}` has a twin but no lowering"),
        };
        let old: Vec<_> = values.iter().map(|value| b.register(value.ty)).collect();
        for ((cell, value), &old) in cells.into_iter().zip(values).zip(&old) {
            b.effect(Effect::Atomic(old, op, cell, if name == "atomic_sub" { b.neg(value) } else { value }));
        }
        let value = Value::assemble(&view.element, &old);
        let AtomicOp::CompareExchange(expected) = op else { return Ok(value) };
        let failed = b.cast(b.ne(b.to_word(old[0]), b.to_word(expected)), Scalar::U32);
        Ok(Value::either(failed, ["Ok", "Err"].map(|variant| (variant, Value::tuple([value.clone()])))))
    }

    fn slice(&mut self, view: &View, selection: &Value) -> Lowered {
        let b = self.b;
        let selectors = match selection {
            Value::Aggregate(Kind::Struct | Kind::Array, _) => selection.parts().collect(),
            _ => vec![selection],
        };
        let mut slice = View { axes: Vec::new(), ..view.clone() };
        for (position, (&Axis { root, extent, step }, selector)) in view.axes.iter().zip(selectors).enumerate() {
            let require = |l: &mut Self, within, start, end| {
                l.check(within, Message::Slice { array: view.array }, &[Val::size(position), start, end, extent])
            };
            let start = if let Value::Iter(indices) = selector {
                let ([first, last, stride], count) = (self.progression(indices), self.length(indices));
                require(self, b.or(b.is(count, 0), b.lt(last, extent)), first, b.add(last, Val::size(1)))?;
                slice.axes.push(Axis { root, extent: count, step: b.mul(step, stride) });
                first
            } else {
                let (start, end, inclusive) = match *selector {
                    Value::Aggregate(Kind::Range { inclusive }, _) => {
                        let mut bound =
                            |name, or| selector.field(name).map_or(Ok(or), |bound| self.scalar(bound.clone()));
                        (bound("start", Val::size(0))?, bound("end", extent)?, inclusive)
                    }
                    _ => self.scalar(selector.clone()).map(|index| (index, index, true))?,
                };
                let within = if inclusive { b.lt(end, extent) } else { b.le(end, extent) };
                let end = b.add(end, Val::size(inclusive.into()));
                require(self, b.and(within, b.le(start, end)), start, end)?;
                if matches!(selector, Value::Aggregate(..)) {
                    slice.axes.push(Axis { root, extent: b.sub(end, start), step });
                }
                start
            };
            slice.corner[root] = b.add(slice.corner[root], b.mul(start, step));
        }
        Ok(Value::View(Rc::new(slice)))
    }
}
