//! What a run without data knows of a value, and the reads that it comes from.

use super::trace::{Identity, Use};

/// A value that is chosen among more reads than this is taken for a copy of the first ones only.
const MOST_ORIGINALS: usize = 16;

#[derive(Clone, Copy, Default)]
pub(super) struct Value {
    /// `None` if the value is *opaque*: nothing is known of it.
    pub identity: Option<Identity>,
    /// The reads of suspect arrays that it is computed from.
    origin: Option<usize>,
    /// The scalars of which it may be a plain copy.
    originals: Option<usize>,
    /// The position in the trace of the comparison that decides it, if it is a known condition.
    pub comparison: Option<usize>,
}

impl Value {
    pub fn of(identity: Option<Identity>) -> Value {
        Value { identity, ..Value::default() }
    }

    pub fn known(bits: u64) -> Value {
        Value::of(Some(Identity::Bits(bits)))
    }

    pub fn bits(self) -> Option<u64> {
        if let Some(Identity::Bits(bits)) = self.identity { Some(bits) } else { None }
    }

    pub fn has_origin(self) -> bool {
        self.origin.is_some()
    }
}

/// A read counts only once its value has an effect.
enum Origin {
    Read(Box<Use>),
    Both(usize, usize),
    Counted,
}

/// What the values of one run refer to.
#[derive(Default)]
pub(super) struct Sources {
    origins: Vec<Origin>,
    originals: Vec<Vec<Identity>>,
}

impl Sources {
    /// The result of a read of the scalar that held `content` before the launch.
    pub fn read(&mut self, read: Use, content: Identity) -> Value {
        self.origins.push(Origin::Read(Box::new(read)));
        self.originals.push(vec![content]);
        Value { origin: Some(self.origins.len() - 1), originals: Some(self.originals.len() - 1), ..Value::default() }
    }

    /// An opaque value that depends on each of `inputs`, and that is one of `choices` if there are any.
    pub fn derive(&mut self, inputs: &[Value], choices: &[Value]) -> Value {
        let origin = inputs.iter().filter_map(|input| input.origin).reduce(|first, second| {
            self.origins.push(Origin::Both(first, second));
            self.origins.len() - 1
        });
        let all = choices.iter().filter_map(|choice| choice.originals).flat_map(|list| &self.originals[list]);
        let all: Vec<_> = all.copied().take(MOST_ORIGINALS).collect();
        let originals = (!all.is_empty()).then_some(self.originals.len());
        self.originals.extend(originals.map(|_| all));
        Value { origin, originals, ..Value::default() }
    }

    pub fn may_be_copy(&self, value: Value, content: Identity) -> bool {
        value.originals.is_some_and(|list| self.originals[list].contains(&content))
    }

    /// Adds the reads that a value comes from, now that it has an effect.
    pub fn count(&mut self, value: Value, uses: &mut Vec<Use>) {
        let mut pending = Vec::from_iter(value.origin);
        while let Some(origin) = pending.pop() {
            match std::mem::replace(&mut self.origins[origin], Origin::Counted) {
                Origin::Read(read) => uses.push(*read),
                Origin::Both(first, second) => pending.extend([first, second]),
                Origin::Counted => {}
            }
        }
    }
}
