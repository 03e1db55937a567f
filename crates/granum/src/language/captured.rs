//! The copies that a kernel and its threads keep of what it captures.
//!
//! # Why the code that runs is as safe as the code that rustc checked
//!
//! rustc checks the borrows of the closure as the user wrote it, and the kernel holds that closure for as long as it
//! lives. What runs is another closure, on a copy of the captures to which it has `&mut`. It can do no more:
//!
//! - **It reaches nothing else.** It has no bytes, which `conjure` asserts, so it captures no variable. The written
//!   closure borrows the whole of each path that is copied, and no path goes through a user's `DerefMut`.
//! - **It changes an array only where the written closure borrows that mutably.** Both have the same assignments and
//!   the same `&mut`. The witness confirms that each call reaches the twin of the function that Rust calls, which has
//!   that function's signature, and that each macro is the one of `std`. A launch refuses a written array that it
//!   captures by two paths.
//! - **It changes nothing but elements.** Lowering refuses an assignment to a captured number, view or reference, so
//!   no thread's copy comes to differ from the original, and no handle moves.
//! - **No reference into a copy outlives it,** although its type may say `'static`. Lowering refuses a result that
//!   holds a reference, and device code has no `static mut`, no heap and no `Drop`. The only unmarked code that it
//!   calls is what formats a value that holds no reference.

use super::DeviceType;
use corosensei::stack::DefaultStack;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};

/// Captures of up to this size are copied on the stack that the thread has, and larger ones on one that fits them.
const STACK_BYTES: usize = 4096;
/// How many copies of the captures a stack must hold. A debug build makes several for each level of a nested type.
const COPIES: usize = 64;
/// The stack that code may use besides.
const OTHER_STACK_BYTES: usize = 8 << 20;

/// The captures of a kernel, as nested pairs.
pub trait Captures: DeviceType {
    /// The room that the kernel has for them within itself. It is copied whenever the kernel moves.
    type Room;
    /// The address of each captured variable, as nested pairs. A tape knows a number by that.
    type Addresses: Addresses;
}

pub trait Addresses: Copy {
    fn list(&self, all: &mut Vec<usize>);
}

impl Addresses for () {
    fn list(&self, _: &mut Vec<usize>) {}
}

impl<Rest: Addresses> Addresses for (usize, Rest) {
    fn list(&self, all: &mut Vec<usize>) {
        all.push(self.0);
        self.1.list(all);
    }
}

impl Captures for () {
    type Room = ();
    type Addresses = ();
}

impl<T: DeviceType, Rest: Captures> Captures for (T, Rest) {
    /// Enough for an array of rank 3, or for a reference to one of rank 1.
    type Room = ([u64; 12], Rest::Room);
    type Addresses = (usize, Rest::Addresses);
}

/// References to [`Captures`].
pub trait Borrows {
    type Values: Captures;
    fn flatten_all(&self) -> <Self::Values as DeviceType>::Flat;
    fn addresses(&self) -> <Self::Values as Captures>::Addresses;
}

impl Borrows for () {
    type Values = ();

    #[inline(always)]
    fn flatten_all(&self) {}

    #[inline(always)]
    fn addresses(&self) {}
}

impl<T: DeviceType, Rest: Borrows> Borrows for (&T, Rest) {
    type Values = (T, Rest::Values);

    #[inline(always)]
    fn flatten_all(&self) -> <Self::Values as DeviceType>::Flat {
        (T::flatten(self.0), self.1.flatten_all())
    }

    #[inline(always)]
    fn addresses(&self) -> <Self::Values as Captures>::Addresses {
        (T::granum_address(self.0), self.1.addresses())
    }
}

/// A value that a kernel captures.
pub struct Capture<'a, T>(pub(super) &'a T);

impl<'a, T: DeviceType> Capture<'a, T> {
    /// Puts it in front of the other captures.
    #[inline(always)]
    pub fn before<Rest>(self, rest: Rest) -> ((&'a T, Rest),) {
        ((self.0, rest),)
    }
}

/// Takes a capture that rustc has already refused. The macro asks for a field of the result, whose type is unknown.
/// After an error rustc gives up on that silently, and so does not repeat the error wherever the captures are used.
pub trait Refused: Sized {
    fn before<Unknown>(self, _rest: impl Sized) -> Unknown {
        super::witness::never()
    }
}

impl<T> Refused for Capture<'_, T> {}

/// One thread's copy of values that something else keeps borrowed.
pub struct Copied<C: DeviceType>(pub(super) C::Flat);

impl<C: DeviceType> Copied<C> {
    /// # Safety
    /// The result, and what is taken from it, must not be used once `self` has moved.
    #[inline(always)]
    pub(crate) unsafe fn bind(&mut self) -> ManuallyDrop<C> {
        // SAFETY: the kernel's closure holds the borrows, the result is never dropped, and the caller keeps `self`.
        ManuallyDrop::new(unsafe { C::bind(&mut self.0) })
    }
}

/// A kernel's copy of the same. Its size depends on their number alone, so that a large table overflows no stack.
pub struct Captured<C: Captures> {
    inline: MaybeUninit<C::Room>,
    /// Where the copy is if it does not fit inline.
    outside: Address,
    /// The memory there, unless that belongs to another kernel.
    _block: Option<Block>,
    /// Another kernel's copy of this one has none.
    pub(super) addresses: Option<C::Addresses>,
    copy: PhantomData<Copied<C>>,
}

struct Address(*mut u8);

// SAFETY: it stands for a `Copied`, and `Captured` is `Send` only if that is.
unsafe impl Send for Address {}
// SAFETY: likewise.
unsafe impl Sync for Address {}

impl<C: Captures> Captured<C> {
    const BYTES: usize = size_of::<Copied<C>>();
    const IS_INLINE: bool = Self::BYTES <= size_of::<C::Room>() && align_of::<Copied<C>>() <= align_of::<C::Room>();

    #[inline(always)]
    fn at(outside: *mut u8, block: Option<Block>) -> Self {
        Captured {
            inline: MaybeUninit::uninit(),
            outside: Address(outside),
            _block: block,
            addresses: None,
            copy: PhantomData,
        }
    }

    #[inline(always)]
    pub fn of(borrows: impl Borrows<Values = C>) -> Self {
        let mut captured = if Self::IS_INLINE {
            Self::at(std::ptr::null_mut(), None)
        } else {
            let (block, start) = Block::new(Self::BYTES, align_of::<Copied<C>>());
            Self::at(start, Some(block))
        };
        captured.addresses = Some(borrows.addresses());
        let room = captured.as_mut_ptr();
        with_room::<C, _>(
            #[inline(always)]
            // SAFETY: the room has the size and the alignment of the copy.
            || unsafe { room.write(Copied(borrows.flatten_all())) },
        );
        captured
    }

    /// The same captures, for a kernel that is used within the life of `copy`.
    ///
    /// # Safety
    /// `copy` must stay in place, and be used in no other way, while the result is.
    #[inline(always)]
    pub(super) unsafe fn lent(copy: *mut Copied<C>) -> Self {
        if !Self::IS_INLINE {
            return Self::at(copy.cast(), None);
        }
        let mut captured = Self::at(std::ptr::null_mut(), None);
        // SAFETY: it fits, and a `Flat` may be copied bitwise.
        unsafe { captured.as_mut_ptr().write(copy.read()) };
        captured
    }

    #[inline(always)]
    pub(super) fn as_mut_ptr(&mut self) -> *mut Copied<C> {
        if Self::IS_INLINE { self.inline.as_mut_ptr().cast() } else { self.outside.0.cast() }
    }

    /// A copy on the stack, for which the caller must have made [room](with_room).
    #[inline(always)]
    pub(crate) fn copy(&self) -> Copied<C> {
        let copy: *const Copied<C> = if Self::IS_INLINE { self.inline.as_ptr().cast() } else { self.outside.0.cast() };
        // SAFETY: each constructor leaves a copy there, and a `Flat` may be copied bitwise.
        unsafe { copy.read() }
    }

    /// Lends `work` the values, on a stack that has room for them.
    #[inline(always)]
    pub(crate) fn with_values<R>(&self, work: impl FnOnce(&mut C) -> R) -> R {
        with_room::<C, _>(
            #[inline(always)]
            || {
                let mut copy = self.copy();
                // SAFETY: the copy stays in place while the values are lent.
                work(&mut *unsafe { copy.bind() })
            },
        )
    }

    pub(crate) fn addresses(&self) -> Vec<usize> {
        let mut all = Vec::new();
        self.addresses.inspect(|addresses| addresses.list(&mut all));
        all
    }

    #[inline]
    pub(crate) fn encode(&self, words: &mut [u64]) {
        self.with_values(|values| values.encode(words));
    }
}

thread_local! {
    /// What earlier launches have left, so that a repeated one allocates nothing.
    static SPARE_BLOCKS: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
    static SPARE_STACKS: RefCell<Vec<(DefaultStack, usize)>> = const { RefCell::new(Vec::new()) };
}

/// How many blocks, and how many stacks, a thread keeps. A scan has two kernels, and each may capture another.
const SPARES: usize = 4;

/// Memory on the heap. It has no type parameter, so that dropping it needs none of a kernel's borrows to be alive.
struct Block(Vec<u8>);

impl Block {
    /// A block, and an aligned address in it with room for `bytes`.
    fn new(bytes: usize, alignment: usize) -> (Block, *mut u8) {
        let mut memory = SPARE_BLOCKS.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_default();
        memory.reserve_exact(bytes + alignment);
        let start = memory.as_mut_ptr().map_addr(|address| address.next_multiple_of(alignment));
        (Block(memory), start)
    }
}

impl Drop for Block {
    #[inline(never)]
    fn drop(&mut self) {
        keep(&SPARE_BLOCKS, std::mem::take(&mut self.0));
    }
}

fn keep<T>(spares: &'static std::thread::LocalKey<RefCell<Vec<T>>>, spare: T) {
    let keep_if_few = |spares: &RefCell<Vec<T>>| {
        if spares.borrow().len() < SPARES {
            spares.borrow_mut().push(spare);
        }
    };
    // A thread that is ending has nowhere to keep it.
    spares.try_with(keep_if_few).ok();
}

/// Runs `work` on a stack that has room for copies of the captures `C`.
#[inline(always)]
pub(crate) fn with_room<C: DeviceType, R>(work: impl FnOnce() -> R) -> R {
    // rustc compiles only the branch that a constant takes, and the other is a third of a small kernel's code.
    if const { size_of::<Copied<C>>() <= STACK_BYTES } {
        on_this_stack(work)
    } else {
        on_large_stack(size_of::<Copied<C>>(), work)
    }
}

/// A debug build gives a function the stack of all that is inlined into it, also on a branch that is never taken.
#[cfg_attr(not(debug_assertions), inline(always))]
fn on_this_stack<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(never)]
fn on_large_stack<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    let needed = OTHER_STACK_BYTES + COPIES * bytes;
    let spare = SPARE_STACKS.try_with(|spare| spare.borrow_mut().pop()).ok().flatten();
    let (mut stack, size) = spare.filter(|&(_, size)| size >= needed).unwrap_or_else(|| {
        let stack = DefaultStack::new(needed);
        (stack.unwrap_or_else(|error| panic!("no memory for a kernel's {bytes} bytes of captures: {error}")), needed)
    });
    let result = corosensei::on_stack(&mut stack, work);
    keep(&SPARE_STACKS, (stack, size));
    result
}
