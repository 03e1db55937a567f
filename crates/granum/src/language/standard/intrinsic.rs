//! What device code cannot spell. [`Intrinsic`](granum_ir::source::Intrinsic) says what each does.
//!
//! One with an empty body is never reached by the native copy.

use crate::language::fact;
use crate::language::number::Primitive;
use crate::language::witness::types;
use granum_ir::source::{BinaryOp, Method, UnaryOp};
use granum_macros::kernel_std;

/// Declares the functions, each after its intrinsic and the facts that it needs.
macro_rules! intrinsics {
    ($($(#[doc = $doc:literal])* [$($intrinsic:tt)*] $function:item)*) => {$(
        #[kernel_std]
        #[intrinsic($($intrinsic)*)]
        $function
    )*};
}

intrinsics! {
    /// Takes a value for one of another type, which lowering holds in the same form.
    [Same] pub fn recast<A, B>(value: A) -> B {}
    [Undefined] pub fn undefined<T>() -> T {}

    [Binary(BinaryOp::Add)] pub fn plus<T>(a: T, b: T) -> T {}
    [Binary(BinaryOp::Sub)] pub fn minus<T>(a: T, b: T) -> T {}
    [Binary(BinaryOp::Min)] pub fn least<T>(a: T, b: T) -> T {}
    [Binary(BinaryOp::Max)] pub fn greatest<T>(a: T, b: T) -> T {}
    [Binary(BinaryOp::Div)] pub fn quotient<T>(a: T, divisor: T) -> T {}
    [Binary(BinaryOp::Rem)] pub fn remainder<T>(a: T, divisor: T) -> T {}
    [Binary(BinaryOp::Shl)] pub fn shift_left<T>(a: T, bits: T) -> T {}
    [Binary(BinaryOp::Shr)] pub fn shift_right<T>(a: T, bits: T) -> T {}
    [Unary(UnaryOp::CountOnes)] pub fn ones<T>(a: T) -> T {}
    [Unary(UnaryOp::LeadingZeros)] pub fn zeros_in_front<T>(a: T) -> T {}
    [Unary(UnaryOp::ReverseBits)] pub fn reversed_bits<T>(a: T) -> T {}
    [Power] pub fn power<T>(base: T, exponent: u32) -> T {}
    [Unsigned] pub fn unsigned<T>(a: T) -> T {}
    [IsScalar] pub fn is_scalar<T>(value: T) -> bool {}

    /// `value`, to which a tape gives the derivative of `other`. A shortcut for special arguments needs it.
    [Carry] pub fn carry<T>(value: T, other: T) -> T { value }
    [IsDifferentiated] pub fn is_differentiated() -> bool { false }

    [CastLike] pub fn cast_like<A: Primitive, B: Primitive>(value: A, like: B) -> B {
        B::from_word(A::SCALAR.cast(value.to_word(), B::SCALAR))
    }
    [BitcastLike] pub fn bits_like<A: Primitive, B: Primitive>(value: A, like: B) -> B {
        B::from_word(value.to_word())
    }

    [Default, types::<T, T>()] pub fn default_of<T: Default>() -> T { T::default() }
    [Overloaded(Method::From), types::<T, S>()] pub fn convert<T, S>(value: S) -> T {}
    /// `into_iter`. Its result is never a reference.
    [Overloaded(Method::IntoIter), types::<I, I>()] pub fn own<I: IntoIterator>(items: I) -> I::IntoIter {}
    [IsOverloaded(Method::Sum), types::<S, T>()] pub fn has_own_sum<S, T>() -> bool {}
    [Overloaded(Method::Sum), types::<S, I::Item>()] pub fn own_sum<S, I: Iterator>(items: I) -> S {}
    [IsOverloaded(Method::Product), types::<P, T>()] pub fn has_own_product<P, T>() -> bool {}
    [Overloaded(Method::Product), types::<P, I::Item>()] pub fn own_product<P, I: Iterator>(items: I) -> P {}
    [Overloaded(Method::FromIterator), types::<C, I::Item>()] pub fn own_collection<C, I: Iterator>(items: I) -> C {}

    [IsStateless] pub fn is_stateless<F>(function: &F) -> bool {}
    [Count] pub fn count_while(count: usize, goes_on: impl FnMut(usize) -> bool) -> bool {}

    [Length] pub fn length<S>(items: S) -> usize {}
    [Item] pub fn item<S, R>(items: S, position: usize) -> R {}
    [Part] pub fn part<S, R>(items: S, start: usize, len: usize) -> R {}
    [Moved] pub fn moved_item<T>(items: &[T], position: usize) -> T {}
    [IsWithin] pub fn is_within<T, I>(items: &[T], index: &I) -> bool {}
    [Start] pub fn start_within<T, I>(items: &[T], range: &I) -> usize {}
    [FromFn, fact::length(K)] pub fn tabulate<T, const K: usize>(item: impl FnMut(usize) -> T) -> [T; K] {}
}
