//! How many levels of `[T; K]` an element has, as a type.
//!
//! In a `Soa`, the column of a field with `L` levels is a view of rank `L + 1`. Generic code cannot write that sum, so
//! each depth spells it out here, and passes it to a column that is generic over its rank.

use super::DeviceType;

/// A number of levels of arrays.
#[doc(hidden)]
pub struct Depth<const LEVELS: usize>;

/// A column that can be read, at any rank.
pub trait SharedColumn {
    type OfRank<const N: usize>: DeviceType + Copy;
    fn of_rank<const N: usize>(self) -> Self::OfRank<N>;
}

/// A column that can be written, at any rank.
pub trait UniqueColumn {
    type OfRank<const N: usize>: DeviceType;
    fn of_rank<const N: usize>(self) -> Self::OfRank<N>;
}

pub trait Nesting {
    const LEVELS: usize;
    type Deeper: Nesting;
    type Shared<C: SharedColumn>: DeviceType + Copy;
    type Unique<C: UniqueColumn>: DeviceType;
    fn shared<C: SharedColumn>(column: C) -> Self::Shared<C>;
    fn unique<C: UniqueColumn>(column: C) -> Self::Unique<C>;
}

macro_rules! depths {
    ($($levels:literal $deeper:literal),*) => {$(
        impl Nesting for Depth<$levels> {
            const LEVELS: usize = $levels;
            type Deeper = Depth<$deeper>;
            type Shared<C: SharedColumn> = C::OfRank<{ $levels + 1 }>;
            type Unique<C: UniqueColumn> = C::OfRank<{ $levels + 1 }>;

            #[inline(always)]
            fn shared<C: SharedColumn>(column: C) -> Self::Shared<C> {
                column.of_rank()
            }

            #[inline(always)]
            fn unique<C: UniqueColumn>(column: C) -> Self::Unique<C> {
                column.of_rank()
            }
        }
    )*};
}
depths!(0 1, 1 2, 2 3, 3 4, 4 5, 5 6, 6 7, 7 8, 8 8);
