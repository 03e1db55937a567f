//! Emits single instructions, and finds the words that the host adds to a launch.

use crate::ir::{Address, AtomicOp, Base, Builder, Instruction, Pseudo, Scalar, Val};

/// The words that follow a kernel's own. Its methods take the constants of [`word`](super::layout::word).
#[derive(Clone, Copy)]
pub(super) struct HostWords {
    first: usize,
}

impl HostWords {
    pub fn after(kernel_words: usize) -> HostWords {
        HostWords { first: kernel_words }
    }

    pub fn value(self, word: usize) -> Val {
        Val::word(Scalar::U64, self.first + word)
    }

    /// A place in the memory whose address is this word.
    pub fn memory(self, word: usize, offset: Val) -> Address {
        Address { base: Base::Word(self.first + word), offset }
    }

    pub fn fixed(self, word: usize, offset: usize) -> Address {
        self.memory(word, Val::size(offset))
    }
}

impl Builder<Instruction> {
    pub(super) fn displaced(&self, address: Address, bytes: Val) -> Address {
        Address { offset: self.add(address.offset, self.cast(bytes, address.offset.ty)), ..address }
    }

    pub(super) fn load(&self, ty: Scalar, from: Address, volatile: bool) -> Val {
        let to = self.register(ty);
        self.effect(Instruction::Load { to, from, volatile });
        to
    }

    pub(super) fn store(&self, to: Address, value: Val) {
        self.effect(Instruction::Store { to, value });
    }

    /// Returns the old value.
    pub(super) fn atomic(&self, op: AtomicOp, at: Address, value: Val) -> Val {
        let old = self.register(value.ty);
        self.effect(Instruction::Atomic { old, op, at, value });
        old
    }

    pub(super) fn shuffle(&self, value: Val, from: Val, width: usize) -> Val {
        if width == 1 || value.constant().is_some() {
            return value;
        }
        let to = self.register(value.ty);
        self.effect(Instruction::Shuffle { to, value, from, width });
        to
    }

    pub(super) fn group_vote(&self, condition: Val, width: usize) -> Val {
        if width == 1 {
            return condition;
        }
        let any = self.register(Scalar::Bool);
        self.effect(Instruction::GroupVote { any, condition, width });
        any
    }

    pub(super) fn vote(&self, condition: Val) -> Val {
        let any = self.register(Scalar::Bool);
        self.effect(Instruction::Vote { any, condition });
        any
    }

    pub(super) fn pseudo(&self, pseudo: Pseudo) {
        self.effect(Instruction::Pseudo(Box::new(pseudo)));
    }
}
