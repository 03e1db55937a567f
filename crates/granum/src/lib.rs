//! Write a kernel once, as a closure in safe Rust, and run it on CPU threads with SIMD or on a GPU.
//!
//! ```
//! use granum::prelude::*;
//!
//! let q = Queue::auto()?; // the best device, or the one that GRANUM_DEVICE names
//! let (n, a) = (1000, 2.5);
//! let x = Array::from_fn(&q, "x", [n], kernel!(|[i]| i as f64))?;
//! let mut y = Array::<f64, 1>::zeros(&q, "y", [n])?;
//!
//! q.parallel_for("axpy", 0..n, kernel!(|i| y[i] += a * x[i]))?;
//! let sum = q.parallel_reduce("sum", 0..n, Sum, kernel!(|i| y[i]))?;
//! assert_eq!(sum, 1_248_750.0);
//! # Ok::<(), granum::Error>(())
//! ```
//!
//! A [`Queue`] runs [kernels](kernel!) over a [`Policy`]: a range, a box of ranges, or [`Teams`]. Kernels reach data
//! through the [`View`] of an [`Array`]. A bad index or a panic in a kernel is an [`Error`] on every device.

#![warn(missing_docs)]

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("Granum needs a 64-bit little-endian target, because host and device share the layout of data");

// The macros' output names this crate.
extern crate self as granum;

mod algorithm;
mod array;
mod backend;
mod cache;
mod container;
mod copy;
mod device;
mod discovery;
mod error;
mod fork;
mod interop;
mod language;
mod loader;
pub mod math;
mod order;
mod panic_hook;
mod pattern;
mod policy;
mod profile;
mod queue;
mod random;
mod reducer;
mod settings;
mod soa;
mod sync;
mod tape;
mod team;
mod work;

pub use algorithm::Bins;
pub use array::{
    Array, Distinct, Iter, IterMut, Layout, MemoryOrder, Ordered, Scatter, Selection, Shape, Slice, SliceMut, View,
    ViewIndex, column_major, fence, row_major,
};
pub use container::{Bitset, BoundedVec, HashMap, Insertion, OffsetArray, OffsetIndex, Patches, Ragged};
pub use device::Device;
pub use discovery::DeviceLimits;
pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "dlpark-0_10")]
pub use interop::DlpackElement;
pub use interop::{Foreign, Import, ImportMut, RawView, Replacement, c_status};
#[cfg(feature = "npy")]
pub use interop::{NpyElement, NpyHeader};
pub use language::{Body, DeviceType, Element, Integer, Kernel, Number, Real};
pub use order::Order;
pub use pattern::{Arrays, Graph, Loans, TeamSizes, Teams};
pub use policy::{Dynamic, MdRange, Policy, Ranges};
pub use profile::{Activity, Profile, ProfileEntry, Profiler, Region, region};
pub use queue::{Event, MemoryPool, PoolStats, Queue, Traffic};
pub use random::Rng;
pub use reducer::exact::{ExactSum, ExactTotal};
pub use reducer::{All, Any, BitAnd, BitOr, Location, Max, MaxLoc, Min, MinLoc, Product, Reducer, Sum};
pub use soa::{HostSoa, HostSoaMut, Row, Soa, SoaView};
pub use tape::{Gradients, Point, Rule, Tangents, Tape, Variables, check_gradient};
pub use team::{Grid, Nested, Scratch, Simd, Team, Warp, simd};

/// Makes a [`Kernel`] of a closure.
///
/// The closure borrows what it uses, as any closure does, and all of that must be a [`DeviceType`]. It may call
/// functions marked [`#[device]`](macro@device). `kernel!(fast_math |i| ..)` lets the device fuse and approximate
/// floating-point operations. `docs/language.md` in the repository lists what a body may contain.
///
/// ```
/// # use granum::prelude::*;
/// # let q = Queue::auto()?;
/// let mut squares = Array::<usize, 1>::zeros(&q, "squares", [4])?;
/// q.parallel_for("square", 0..4, kernel!(|i| squares[i] = i * i))?;
/// assert_eq!(squares.to_vec()?, [0, 1, 4, 9]);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias = "KOKKOS_LAMBDA")]
pub use granum_macros::kernel;

/// Lets kernels call a function, the methods of an `impl` block or a trait, or a `macro_rules!`. The host still can
/// too.
///
/// ```
/// # use granum::prelude::*;
/// #[granum::device]
/// fn slope(u: &View<f64, 1>, i: usize) -> f64 {
///     u[i + 1] - u[i]
/// }
///
/// # let q = Queue::auto()?;
/// let u = Array::from_slice(&q, "u", [3], &[1.0, 4.0, 9.0])?;
/// assert_eq!(q.parallel_reduce("steepest", 0..2, Max, kernel!(|i| slope(&u, i)))?, 5.0);
/// assert_eq!(slope(&u.host()?, 0), 3.0);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias("KOKKOS_FUNCTION", "KOKKOS_INLINE_FUNCTION", "ALPAKA_FN_ACC"))]
pub use granum_macros::device;

/// Implements [`trait@DeviceType`] for a struct or an enum whose fields are device types.
pub use granum_macros::DeviceType;

/// Implements [`trait@Element`] and [`trait@DeviceType`] for a `Copy` struct or enum whose fields are elements.
pub use granum_macros::Element;

/// Implements [`trait@Row`] for a struct that is an [`trait@Element`].
pub use granum_macros::Row;

/// What most programs need: `use granum::prelude::*`.
pub mod prelude {
    pub use crate::Order::{Left, Right};
    pub use crate::{
        All, Any, Array, BitAnd, BitOr, Body, Device, DeviceType, Element, ExactSum, Integer, Kernel, Max, MaxLoc,
        MdRange, Min, MinLoc, Number, Order, Policy, Product, Queue, Real, Reducer, Rng, Row, Scatter, Scratch, Slice,
        SliceMut, Soa, SoaView, Sum, Team, Teams, View, column_major, kernel, row_major, simd,
    };
}

/// What the macros' output and `granum-mpi` need. It is not a stable interface, and using it by hand can break memory
/// safety.
#[doc(hidden)]
pub mod __private {
    pub use crate::array::element_access::{At, Held, Indexed, IndexedMut, Plainly};
    pub use crate::array::located::{Located, Projected, Within, load};
    pub use crate::backend::cpu::cores::Cores;
    pub use crate::interop::messages;
    #[cfg(feature = "nalgebra-0_35")]
    pub use crate::interop::nalgebra::functions as nalgebra;
    pub use crate::language::caller::{Caller, formatted};
    pub use crate::language::captured::{Captured, Refused};
    pub use crate::language::device_type::{Checked, Outlined, OwnType, record, tuple};
    pub use crate::language::element::{EnumVisitor, with_field_types};
    pub use crate::language::excuse::{Hiding, excuse};
    pub use crate::language::explain::{Unmarked, UnmarkedIndex, UnmarkedMethod};
    pub use crate::language::kernel::kernel;
    pub use crate::language::makeup::{Makeup, Member};
    pub use crate::language::nesting::Depth;
    pub use crate::language::overflow::checks_overflow;
    pub use crate::language::overload::{self, identity, op};
    pub use crate::language::standard::attempt::{FromResidual, Try};
    pub use crate::language::standard::conversion::CollectTwins;
    pub use crate::language::standard::functions as library;
    pub use crate::language::standard::generic_float;
    pub use crate::language::{capture, fact, method, stored_enum, witness::*};
    pub use crate::language::{partial, usage};
    pub use crate::profile::end_kokkos_tool;
    pub use crate::reducer::summand::Summand;
    pub use crate::soa::row::{Column, ColumnMut, Cursor, FieldLayout};
    pub use crate::{__indexed as indexed, __register as register};
    pub use granum_ir::ir::Scalar;
    pub use granum_ir::source::{Catalogue, Class, Def, Entries, Family, Implementation, Intrinsic, Kind, Method};
    pub use granum_ir::source::{Receiver, Type, tree};
    pub use {granum_macros::resume, inventory};

    pub mod settings {
        pub use crate::settings::{device, mpi_device_pointers, threads};
    }

    pub mod twins {
        pub use crate::array::element_access::{Indexed as _, IndexedMut as _};
        pub use crate::array::located::Fields as _;
        #[cfg(feature = "num-complex-0_4")]
        pub use crate::interop::complex::functions::twins::*;
        #[cfg(feature = "half-2")]
        pub use crate::interop::half::twins::*;
        #[cfg(feature = "nalgebra-0_35")]
        pub use crate::interop::nalgebra::twins::*;
        pub use crate::language::explain::{
            DeviceApi as _, DeviceHeap as _, DeviceMethod as _, DeviceStd as _, DeviceText as _,
        };
        pub use crate::language::explain::{DeviceIndex as _, DeviceIndexMut as _, MissingTwin as _};
        pub use crate::language::explain::{NamesVariants as _, Remedy as _};
        pub use crate::language::fact::{NoOutline as _, Outline as _};
        pub use crate::language::lacking::twins::*;
        pub use crate::language::method::{DistinctResults as _, NoOperand as _, NoStep as _};
        pub use crate::language::number::ArithmeticTwins as _;
        pub use crate::language::overload::{Behind as _, NoEvidence as _, Unmarked as _, Unresolved as _};
        pub use crate::language::standard::twins::*;
        pub use crate::language::witness::Described as _;
    }
}

/// The programs in the manual are tests.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/tutorial.md")]
#[doc = include_str!("../../../docs/guide.md")]
#[doc = include_str!("../../../docs/language.md")]
#[doc = include_str!("../../../docs/sums.md")]
#[doc = include_str!("../../../docs/teams.md")]
#[doc = include_str!("../../../docs/ordering.md")]
#[doc = include_str!("../../../docs/debugging.md")]
#[doc = include_str!("../../../docs/porting.md")]
#[doc = include_str!("../../../docs/data.md")]
#[doc = include_str!("../../../docs/algorithms.md")]
#[doc = include_str!("../../../docs/functions.md")]
#[doc = include_str!("../../../docs/gradients.md")]
#[doc = include_str!("../../../docs/profiling.md")]
struct Manual;
