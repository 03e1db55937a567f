//! How the CPU gives a kernel each of its arguments in a part of a launch.

use super::fold;
use super::point::{Point, Points};
use crate::backend::cpu::Part;
use crate::language::device_type::DeviceType;
use crate::reducer::Reducer;
use granum_ir::lower::Index;

/// The parameter of a kernel: a [`Point`] or a team.
pub trait Argument: Sized {
    const KIND: Index;
    fn each(part: &Part, kernel: impl FnMut(Self));
    fn fold<T: DeviceType + Copy>(part: &Part, reducer: &impl Reducer<T>, kernel: impl FnMut(Self) -> T) -> T;
}

impl Part<'_> {
    #[inline(always)]
    pub(crate) fn points<P: Point>(&self) -> Points<P> {
        let (lower, extents) = P::from_words(self.lower, self.extents);
        Points { lower, extents, positions: self.positions.clone(), first_fastest: self.first_fastest }
    }
}

impl<P: Point> Argument for P {
    const KIND: Index = P::KIND;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn each(part: &Part, mut kernel: impl FnMut(P)) {
        part.points().each(&mut kernel);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fold<T: DeviceType + Copy>(part: &Part, reducer: &impl Reducer<T>, mut kernel: impl FnMut(P) -> T) -> T {
        fold::reduce::<false, _, _, _>(&part.points(), reducer, &mut kernel, || {})
    }
}
