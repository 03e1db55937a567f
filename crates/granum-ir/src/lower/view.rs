//! Views: elements and slices.

use super::reference::Time;
use super::shape::Join;
use super::slice::Span;
use super::value::{Place, Value};
use super::{Lowered, Lowerer, State};
use crate::ir::{Access, AccessId, Array, ArrayId, BinaryOp, Cell, Effect, Home, Message, Scalar, Val};
use crate::source::tree::Reach;
use crate::source::{Kind, Method, Type, view_words};
use std::rc::Rc;

/// A box within an array.
#[derive(Clone)]
pub(super) struct View {
    pub array: ArrayId,
    pub element: Rc<Type>,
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

/// Which element a place lies in.
pub(super) struct Origin {
    pub view: View,
    index: Vec<Val>,
    /// When the native copy took a plain reference to it, if it has.
    pub pinned: Option<Time>,
}

impl Origin {
    /// As [`combine`](super::shape::combine).
    pub fn combine(&self, all: &[&Origin], join: Join) -> Option<Origin> {
        all.iter().all(|other| other.pinned.is_some() == self.pinned.is_some()).then_some(())?;
        let view = self.view.combine(&all.iter().map(|origin| &origin.view).collect::<Vec<_>>(), join)?;
        let on_axis = |axis: usize| join(&all.iter().map(|origin| origin.index[axis]).collect::<Vec<_>>());
        let pinned = all.iter().filter_map(|origin| origin.pinned).min();
        Some(Origin { view, index: (0..self.index.len()).map(on_axis).collect(), pinned })
    }
}

impl View {
    /// As [`combine`](super::shape::combine).
    pub fn combine(&self, all: &[&View], join: Join) -> Option<View> {
        let roots = |view: &View| view.axes.iter().map(|axis| axis.root).collect::<Vec<_>>();
        let is_alike = |other: &&View| {
            (other.array, other.is_distinct, roots(other)) == (self.array, self.is_distinct, roots(self))
        };
        all.iter().all(is_alike).then_some(())?;
        let mut join = |part: &dyn Fn(&View) -> Val| join(&all.iter().map(|view| part(view)).collect::<Vec<_>>());
        let corner = (0..self.corner.len()).map(|k| join(&|view| view.corner[k])).collect();
        let axis = |(k, axis): (usize, &Axis)| Axis {
            root: axis.root,
            extent: join(&|view| view.axes[k].extent),
            step: join(&|view| view.axes[k].step),
        };
        Some(View { corner, axes: self.axes.iter().enumerate().map(axis).collect(), ..self.clone() })
    }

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
            floats: scalars.into_iter().filter(|(_, scalar)| self.for_derivatives && scalar.is_float()).collect(),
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

    pub(super) fn captured_slice(&mut self, element: &Type, element_size: usize) -> View {
        let element = Box::new(element.clone());
        let view = self.captured_view(&Type::View { element, element_size, rank: 1, is_distinct: false });
        self.uploads.push(view.array);
        view
    }

    pub(super) fn elements_in(&self, view: &View) -> Val {
        view.axes.iter().fold(Val::size(1), |len, axis| self.b.mul(len, axis.extent))
    }

    /// The index of the element at a position in row-major order, which is in range.
    pub(super) fn unravel(&self, view: &View, position: Val) -> Vec<Val> {
        let b = self.b;
        let mut index = vec![position; view.axes.len()];
        for (number, axis) in view.axes.iter().enumerate().skip(1).rev() {
            // No division may see a zero, even where it never runs.
            let extent = b.max(axis.extent, Val::size(1));
            index[number - 1] = b.div(index[number], extent);
            index[number] = b.rem(index[number], extent);
        }
        index
    }

    /// Elements that a view of rank 1 has.
    pub(super) fn window_of_view(&self, view: &View, start: Val, len: Val) -> View {
        let mut part = view.with_shape(&[len]);
        let Axis { root, step, .. } = view.axes[0];
        part.corner[root] = self.b.add(part.corner[root], self.b.mul(start, step));
        part
    }

    pub(super) fn element(&mut self, view: &View, index: &[Val], reach: Reach) -> Lowered<Place> {
        let (cell, access) = self.locate(view, index)?;
        let pinned = (reach == Reach::Pinned).then(|| self.pins.pin(view.array, self.b.register_count()));
        let origin = Rc::new(Origin { view: view.clone(), index: index.to_vec(), pinned });
        Ok(Place::Element { cell, ty: view.element.clone(), access, origin })
    }

    /// The same place, with an element that is not located looked up again.
    pub(super) fn located(&mut self, place: Place) -> Lowered<Place> {
        let Place::Unlocated { offset, ty, origin } = place else { return Ok(place) };
        let (cell, access) = self.locate(&origin.view, &origin.index)?;
        Ok(Place::Element { cell: Cell { offset, ..cell }, ty, access, origin })
    }

    pub(super) fn note_use(&mut self, origin: &Origin) {
        if let Some(made) = origin.pinned {
            self.pins.note_use(origin.view.array, self.at, made);
        }
    }

    /// An element of an `OffsetArray`, which is a struct of a view and the index at which that starts.
    pub(super) fn offset_element(&mut self, array: &Value, index: &[Val], reach: Reach) -> Lowered<Place> {
        let b = self.b;
        let parts = array.parts().collect::<Vec<_>>();
        let [Value::View(view), starts] = parts[..] else { unreachable!("no other struct can be indexed") };
        let starts = self.flatten(starts.clone())?;
        let position = index.iter().zip(&starts).map(|(&index, &start)| b.cast(b.sub(index, start), Scalar::U64));
        let element = self.element(view, &position.collect::<Vec<_>>(), reach)?;
        let Place::Element { access, .. } = element else { unreachable!("an element has an access") };
        let access = &mut self.accesses[access];
        let site = &mut self.sites[access.site];
        (site.message, site.words) = (Message::OffsetIndex { array: view.array }, 3 * starts.len());
        access.starts = starts;
        Ok(element)
    }

    fn locate(&mut self, view: &View, index: &[Val]) -> Lowered<(Cell, AccessId)> {
        let b = self.b;
        let array = view.array;
        self.copy_bytes(self.arrays[array].element_size)?;
        let mut root = view.corner.clone();
        for (axis, &i) in view.axes.iter().zip(index) {
            root[axis.root] = b.add(root[axis.root], b.mul(i, axis.step));
        }
        let message = if self.uploads.contains(&array) { Message::LocalIndex } else { Message::Index { array } };
        let site = self.site(message, 2 * index.len());
        let access = self.accesses.push(Access { array, site, starts: Vec::new(), is_distinct: view.is_distinct });
        let element = b.register(Scalar::U64);
        b.effect(Effect::Locate { element, access, index: index.to_vec(), shape: view.shape(), root });
        Ok((Cell { array, element, offset: Val::size(0) }, access))
    }

    pub(super) fn admit_write(&mut self, array: ArrayId) -> Lowered<()> {
        if self.uploads.contains(&array) {
            return self.refuse("a kernel can only read a slice or a `Vec` that it captures; write to an `Array`");
        }
        self.admit_effect("write to an array")?;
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
        let len = || self.elements_in(&view);
        match name {
            "shape" => Ok(Value::scalars(&view.shape())),
            "len" => Ok(Value::Scalar(len())),
            "is_empty" => Ok(Value::Scalar(b.is(len(), 0))),
            "extent" => {
                let extent =
                    self.index(Place::Value(Value::scalars(&view.shape())), arguments[0].clone(), Reach::Copied)?;
                self.read(&extent)
            }
            "indices" => {
                let range =
                    |extent| Value::range(Some(Value::Scalar(Val::size(0))), Some(Value::Scalar(extent)), false);
                Ok(Value::array(view.shape().into_iter().map(range)))
            }
            "alias" => Ok(Value::View(view.clone())),
            "distinct" => Ok(Value::View(Rc::new(View { is_distinct: true, ..(*view).clone() }))),
            "bits_mut" => {
                Ok(Value::View(Rc::new(View { element: Rc::new(Type::Scalar(Scalar::U16)), ..(*view).clone() })))
            }
            "slice" | "slice_mut" => self.slice(&view, &arguments[0]),
            "block" | "block_mut" => self.block_of(&view, &arguments[0], &arguments[1]),
            _ => self.atomic(name, &view, arguments),
        }
    }

    /// The elements of a view of rank 1 from `first` on, as a row-major box.
    fn block_of(&mut self, line: &View, first: &Value, shape: &Value) -> Lowered {
        let b = self.b;
        let Axis { root, extent, step } = line.axes[0];
        let first = self.scalar(first.clone())?;
        let mut block = View { axes: Vec::new(), ..self.window_of_view(line, first, extent) };
        let mut len = Val::size(1);
        let mut fits = b.le(first, extent);
        for extent in self.flatten(shape.clone())?.into_iter().rev() {
            block.axes.insert(0, Axis { root, extent, step: b.mul(len, step) });
            let (product, overflows) = b.overflowing(BinaryOp::Mul, len, extent);
            fits = b.and(fits, b.not(overflows));
            len = product;
        }
        self.require(b.and(fits, b.le(len, b.sub(extent, first))), "a block does not fit its array")?;
        Ok(Value::View(Rc::new(block)))
    }

    /// The scalars of an element that is about to be updated atomically.
    pub(super) fn cells(&mut self, view: &View, index: &Value) -> Lowered<Vec<Cell>> {
        self.admit_scatter(&view.element)?;
        let index = self.flatten(index.clone())?;
        let (cell, _) = self.locate(view, &index)?;
        self.admit_write(cell.array)?;
        let scalars = view.element.scalars().expect("elements are made of scalars");
        Ok(scalars.into_iter().map(|(offset, _)| Cell { offset: Val::size(offset), ..cell }).collect())
    }

    /// The first index, the last and the number of those of a range with `step_by` or `rev`.
    fn progression(&mut self, indices: &Value) -> Lowered<(Val, Val, Val)> {
        let b = self.b;
        let extent = self.of_iterator(Method::Extent, vec![indices.clone().lent()])?;
        let [is_inhabited, last] = self.flatten(extent)?[..] else { unreachable!("an extent has these two") };
        let mut at = |position| {
            let index = self.of_iterator(Method::At, vec![indices.clone().lent(), Value::Scalar(position)])?;
            self.scalar(index)
        };
        Ok((at(Val::size(0))?, at(last)?, b.select(is_inhabited, b.add(last, Val::size(1)), Val::size(0))))
    }

    /// The step of such a range, and whether it goes down.
    fn pace(&mut self, indices: &Value) -> Lowered<(Val, bool)> {
        let Some(inner) = indices.field("inner") else { return Ok((Val::size(1), false)) };
        let (step, is_reversed) = self.pace(inner)?;
        Ok(match indices.field("step") {
            Some(own) => (self.b.mul(step, self.scalar(own.clone())?), is_reversed),
            None => (step, !is_reversed),
        })
    }

    fn slice(&mut self, view: &View, selection: &Value) -> Lowered {
        let b = self.b;
        let selectors = match selection {
            Value::Aggregate(Kind::Tuple | Kind::Array, _) => selection.parts().collect(),
            _ => vec![selection],
        };
        let mut slice = View { axes: Vec::new(), ..view.clone() };
        for (position, (&Axis { root, extent, step }, selector)) in view.axes.iter().zip(selectors).enumerate() {
            let require = |l: &mut Self, within, start, end| {
                l.check(within, Message::Slice { array: view.array }, &[Val::size(position), start, end, extent])
            };
            let start = if selector.field("inner").is_some() {
                let (first, last, count) = self.progression(selector)?;
                let (stride, is_reversed) = self.pace(selector)?;
                let (low, high) = if is_reversed { (last, first) } else { (first, last) };
                require(self, b.or(b.is(count, 0), b.lt(high, extent)), low, b.add(high, Val::size(1)))?;
                let stride = if is_reversed { b.neg(stride) } else { stride };
                slice.axes.push(Axis { root, extent: count, step: b.mul(step, stride) });
                first
            } else {
                let Span { start, end, is_within, .. } = self.span(selector, extent)?;
                require(self, is_within, start, end)?;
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
