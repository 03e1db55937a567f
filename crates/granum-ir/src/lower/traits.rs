//! Looks up the `impl`s of the traits of `std`, and does what the derives of `Clone` and `Default` do.

use super::value::{Place, Value};
use super::{Lowered, Lowerer};
use crate::ir::Val;
use crate::source::tree::FactId;
use crate::source::{Catalogue, Class, ClassOf, Describer, Entries, Fact, Identity, Kind, Method, Overload, Type};
use std::collections::HashSet;

/// The catalogue of a kernel. Most kernels need none, so entries wait until something is looked up.
#[derive(Default)]
pub(super) struct Lookup {
    catalogue: Catalogue,
    waiting: Vec<Entries>,
    /// The addresses of the entries and the classes that have been met.
    met: HashSet<usize>,
}

impl Lookup {
    pub fn add(&mut self, entries: Entries) {
        if self.met.insert(entries as usize) {
            self.waiting.push(entries);
        }
    }

    fn catalogue(&mut self) -> &Catalogue {
        self.waiting.drain(..).for_each(|entries| entries(&mut self.catalogue));
        &self.catalogue
    }
}

/// The name of a type, without the paths in it.
fn short_name(identity: Identity) -> String {
    let words = identity.name.split_inclusive(|c: char| !c.is_alphanumeric() && !"_:{}".contains(c));
    words.map(|word| word.rsplit("::").next().unwrap_or(word)).collect()
}

impl Lowerer<'_> {
    pub(super) fn find(&mut self, method: Method, subject: Identity, right: Identity) -> Option<Describer> {
        self.lookup.catalogue().find(method, subject, right)
    }

    pub(super) fn class(&mut self, class: ClassOf) -> Class {
        let class = class();
        self.lookup.add(class.entries);
        class
    }

    /// Enters the `impl`s that the classes within a type bring.
    pub(super) fn meet(&mut self, ty: &Type) {
        match ty.of_values() {
            Type::Record(kind, fields) => {
                if let Some(class) = kind.class().filter(|&class| self.lookup.met.insert(class as usize)) {
                    self.class(class);
                }
                fields.iter().for_each(|field| self.meet(&field.ty));
            }
            Type::Array { element, .. } | Type::View { element, .. } | Type::Slice { element, .. } => {
                self.meet(element)
            }
            Type::Ref(target) => self.meet(target),
            _ => {}
        }
    }

    /// The use of a trait that a fact records, unless that is built in.
    pub(super) fn overload(&mut self, fact: FactId) -> Option<Overload> {
        let facts = self.frame.facts.clone();
        self.overload_in(&facts[fact])
    }

    pub(super) fn overload_in(&mut self, fact: &Fact) -> Option<Overload> {
        let Fact::Operator(overload) = fact else { unreachable!("the macro recorded the use of a trait") };
        overload().inspect(|overload| self.lookup.add(overload.entries))
    }

    pub(super) fn refuse_unmarked<T>(&self, ty: Identity, name: &str) -> Lowered<T> {
        let ty = short_name(ty);
        let generic = if ty.contains('<') {
            ", and if it has that already, name the type here without a type parameter"
        } else {
            ""
        };
        self.refuse(format!("device code has no `impl {name}` for `{ty}`; put `#[granum::device]` on yours{generic}"))
    }

    /// What a type has for a method that can be derived: a marked `impl`, or `None` for the derived one.
    pub(super) fn derivable(&mut self, kind: Kind, method: Method, name: &str) -> Lowered<Option<Describer>> {
        let Some(class) = kind.class().map(|class| self.class(class)) else { return Ok(None) };
        let marked = self.find(method, class.identity, class.identity);
        if marked.is_some() || class.derived.contains(&method) {
            return Ok(marked);
        }
        self.refuse(format!(
            "device code has no `impl {name}` for `{}`; put `#[granum::device]` on yours, or derive it in an attribute \
             below the one that derives `DeviceType` or `Element`",
            short_name(class.identity)
        ))
    }

    pub(super) fn clone_of(&mut self, place: Place) -> Lowered {
        self.each_place(place, &mut |l, place| match place
            .kind()
            .map(|kind| l.derivable(kind, Method::Clone, "Clone"))
            .transpose()?
            .flatten()
        {
            Some(describe) => l.borrow(place).and_then(|this| l.invoke(describe(), vec![this])),
            None => l.read(&place).and_then(|copy| l.require_derived_clone(&copy).map(|()| copy)),
        })
    }

    /// Rust may copy a value in place of cloning its parts, so their `clone` must be no more than that.
    fn require_derived_clone(&mut self, value: &Value) -> Lowered<()> {
        let Value::Aggregate(kind, _) = value else { return Ok(()) };
        if self.derivable(*kind, Method::Clone, "Clone")?.is_some() {
            return self
                .refuse("a part of this value has a `Clone` of its own; derive that, or clone the parts one by one");
        }
        value.parts().try_for_each(|part| self.require_derived_clone(part))
    }

    /// `Default::default` of a type.
    pub(super) fn default_of(&mut self, identity: Identity) -> Lowered {
        if let Some(describe) = self.find(Method::Default, identity, identity) {
            return self.invoke(describe(), Vec::new());
        }
        match self.lookup.catalogue().find_type(identity).cloned() {
            Some(ty) => self.default_like(&Value::zeroed(&ty)),
            None => self.refuse(format!(
                "device code does not know the `Default` of `{}` here; add the bound `DeviceType` to the type parameter",
                short_name(identity)
            )),
        }
    }

    pub(super) fn zero_of(&mut self, identity: Identity, item: Identity) -> Lowered {
        let is_of_std = item.name.strip_prefix('&').unwrap_or(item.name) == identity.name;
        match self.lookup.catalogue().find_type(identity) {
            Some(number @ Type::Scalar(_)) if is_of_std => Ok(Value::zeroed(number)),
            _ => self.refuse_unmarked(identity, "Sum` or `impl Product"),
        }
    }

    /// The default of the type of a value whose scalars are zero.
    fn default_like(&mut self, blank: &Value) -> Lowered {
        let Value::Aggregate(kind, fields) = blank else {
            return if blank.is_plain() {
                Ok(blank.clone())
            } else {
                self.refuse("a reference has no default in device code")
            };
        };
        if let Some(describe) = self.derivable(*kind, Method::Default, "Default")? {
            return self.invoke(describe(), Vec::new());
        }
        let field = |(position, (name, part)): (usize, &(_, Value))| {
            let value = match kind {
                Kind::Enum(class) if position == 0 => Value::Scalar(Val::u32(class().default_variant)),
                Kind::Enum(_) => part.clone(),
                _ => self.default_like(part)?,
            };
            Ok((*name, value))
        };
        Ok(Value::Aggregate(*kind, fields.iter().enumerate().map(field).collect::<Lowered<_>>()?))
    }

    /// `From::from`.
    pub(super) fn convert(&mut self, Overload { subject, right, .. }: &Overload, value: Value) -> Lowered {
        if subject.id == right.id {
            return Ok(value);
        } else if let Some(describe) = self.find(Method::From, *subject, *right) {
            return self.invoke(describe(), vec![value]);
        }
        let target = self.lookup.catalogue().find_type(*subject).cloned();
        // No other crate than `std` can convert between these.
        match (target, &value) {
            (Some(Type::Scalar(ty)), Value::Scalar(scalar)) => Ok(Value::Scalar(self.b.cast(*scalar, ty))),
            (Some(Type::Array { .. }), Value::Aggregate(Kind::Tuple, _)) => Ok(Value::array(value.parts().cloned())),
            (Some(Type::Record(Kind::Tuple, _)), Value::Aggregate(Kind::Array, _)) => {
                Ok(Value::tuple(value.parts().cloned()))
            }
            _ => self.refuse_unmarked(*subject, &format!("From<{}>", short_name(*right))),
        }
    }
}
