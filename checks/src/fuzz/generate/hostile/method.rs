//! Several methods of one name, of which Rust calls the first that fits the receiver.
//!
//! For a receiver of type `T` it tries `T`, `&T` and `&mut T`, an inherent method before a trait's at each step, and
//! then goes on with `*T`. Two traits at one step are an error, so the generator gives each its own.

use super::observed;
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::item::{DEVICE, Receiver};
use crate::fuzz::generate::types::{Ty, U32, USIZE};

/// What the methods are called on.
enum Subject {
    Value(Ty),
    Range,
    /// `w.r[i]`, an `Item` that the kernel may change.
    Element,
    /// The array `w.a`. The methods are for this type: its own, or the view that it dereferences to.
    View(&'static str),
}

#[derive(Clone)]
struct Signature {
    name: &'static str,
    argument: Option<Ty>,
    result: Ty,
    /// The steps at which a trait of std has this method: `""` for `T`, `"&"` for `&T` and so on.
    taken: &'static [&'static str],
    /// Whether the result is for a `for` loop.
    is_iterated: bool,
}

/// One of the methods.
struct Rival {
    /// `None` for an inherent method.
    in_trait: Option<String>,
    /// Whether the `impl` is for `T`, `&T` or `&mut T`.
    target: Receiver,
    receiver: Receiver,
}

impl Rival {
    fn step(&self) -> String {
        [self.receiver.borrow(), self.target.borrow()].concat()
    }
}

impl Subject {
    fn ty(&self) -> String {
        match self {
            Subject::Value(ty) => ty.to_string(),
            Subject::Range => "std::ops::Range<usize>".into(),
            Subject::Element => Ty::Item.to_string(),
            Subject::View(ty) => ty.to_string(),
        }
    }

    fn value_type(&self) -> Option<&Ty> {
        match self {
            Subject::Value(ty) => Some(ty),
            Subject::Element => Some(&Ty::Item),
            _ => None,
        }
    }

    /// The methods that std or Granum has for it, or for other types.
    fn known_methods(&self) -> Vec<Signature> {
        let method = |name, argument: Option<&Ty>, result: &Ty, taken| Signature {
            name,
            argument: argument.cloned(),
            result: result.clone(),
            taken,
            is_iterated: false,
        };
        let sizes = [method("len", None, &USIZE, &[]), method("is_empty", None, &Ty::Bool, &[])];
        let iterator = |name, item: &Ty, taken| Signature {
            is_iterated: true,
            ..method(name, None, &Ty::Array(item.clone().into(), 2), taken)
        };
        let ty = match self {
            Subject::Value(ty) => ty,
            Subject::View(_) => {
                return [&sizes[..], &[method("shape", None, &Ty::Array(USIZE.into(), 1), &[])]].concat();
            }
            Subject::Element => {
                let names = ["min", "abs", "sqrt", "iter", "iter_mut", "scalars_mut", "slice", "sum", "atomic_add"];
                return names.into_iter().map(|name| method(name, None, &U32, &[])).chain(sizes).collect();
            }
            Subject::Range => {
                return vec![
                    method("len", None, &USIZE, &["&"]),
                    method("is_empty", None, &Ty::Bool, &[]),
                    method("count", None, &USIZE, &[""]),
                    iterator("rev", &USIZE, &[""]),
                    iterator("clone", &USIZE, &["&"]),
                ];
            }
        };
        let unary = |name| method(name, None, ty, &[]);
        let binary = |name| method(name, Some(ty), ty, &[]);
        let ordered = ["min", "max"].map(|name| method(name, Some(ty), ty, &[""]));
        let mut methods = vec![method("clone", None, ty, &["&", "&&"])];
        match ty {
            Ty::Integer(_) => {
                methods.extend(["midpoint", "wrapping_add", "saturating_sub"].map(binary));
                methods.extend(["swap_bytes", "to_be"].map(unary));
                methods.extend(["count_ones", "leading_ones"].map(|name| method(name, None, &U32, &[])));
                methods.extend(ordered);
            }
            Ty::Float(_) => {
                methods.extend(["midpoint", "copysign"].map(binary));
                methods.extend(["abs", "floor", "recip", "next_up"].map(unary));
            }
            Ty::Array(item, _) => methods.extend(sizes.into_iter().chain([iterator("iter", item, &[])])),
            Ty::Option(value) => {
                methods.push(method("is_some", None, &Ty::Bool, &[]));
                methods.push(method("unwrap_or", Some(value), value, &[]));
                methods.extend(["or", "xor"].map(binary));
            }
            _ => methods.extend(sizes.into_iter().chain(ordered).chain([unary("abs"), binary("add")])),
        }
        methods
    }
}

impl Generator {
    pub(super) fn rival_methods(&mut self) -> String {
        let number = Ty::number(&mut self.random);
        let subject = match self.random.u8(..14) {
            0..3 => Subject::Value(self.structure("Clone, Copy")),
            3 | 4 => Subject::Value(self.enumeration("Clone, Copy, PartialEq, Eq, PartialOrd, Ord", false)),
            5..8 => Subject::Value(number),
            8 => Subject::Value(Ty::Array(number.into(), 3)),
            9 => Subject::Value(Ty::Option(number.into())),
            10 => Subject::Range,
            11 | 12 => Subject::Element,
            _ => Subject::View(self.pick(&["View<i64, 1>", "View<i64, 1>", "Array<i64, 1>"])),
        };
        let is_own = matches!(subject, Subject::Value(Ty::Own(_)));
        let is_known = self.one_in(2) || !is_own && self.random.bool();
        let signature = match is_known {
            true => self.pick(&subject.known_methods()),
            false => Signature {
                name: "measure",
                argument: self.random.bool().then_some(U32),
                result: Ty::number(&mut self.random),
                taken: &[],
                is_iterated: false,
            },
        };
        let rivals = self.rivals(&subject, &signature, if is_known { 1 } else { 2 });
        for (number, rival) in rivals.iter().enumerate() {
            self.add_rival(&subject, &signature, rival, number > 0);
        }

        let mut text = match &subject {
            Subject::Value(ty) => format!("let mut x: {ty} = {};\n", self.made_from("a", ty)),
            Subject::Range => "let mut x = a as usize % 3..b as usize % 7;\n".into(),
            Subject::Element | Subject::View(_) => String::new(),
        };
        let call = self.rival_call(&subject, &signature, &rivals);
        text += &match signature.is_iterated {
            true => format!("for item in {call} {{ {} }}", observed("item.digest()")),
            false => observed(&format!("{call}.digest()")),
        };
        if matches!(subject, Subject::Value(_)) { text + &observed("x") } else { text }
    }

    /// The first is one that every call can reach.
    fn rivals(&mut self, subject: &Subject, signature: &Signature, least: usize) -> Vec<Rival> {
        let count = least + self.random.usize(..2);
        let mut rivals: Vec<Rival> = Vec::new();
        // The steps may run out, so the number of tries is limited.
        for _ in 0..50 {
            let is_inherent = matches!(subject, Subject::Value(Ty::Own(_))) && self.random.bool();
            let rival = Rival {
                in_trait: (!is_inherent).then(|| self.fresh("Rival")),
                target: if is_inherent || self.random.bool() { Receiver::Value } else { self.pick(&Receiver::ALL) },
                receiver: self.pick(&Receiver::ALL),
            };
            let step = rival.step();
            let clashes = |other: &Rival| match other.in_trait {
                None => is_inherent,
                Some(_) => !is_inherent && other.step() == step,
            };
            let is_free = !rivals.iter().any(clashes) && (is_inherent || !signature.taken.contains(&step.as_str()));
            let is_reached = !rivals.is_empty() || rival.target == Receiver::Value || rival.receiver == Receiver::Value;
            let is_callable = !matches!(subject, Subject::View(_)) || matches!(step.as_str(), "&" | "&&");
            if rivals.len() < count && is_free && is_reached && is_callable {
                rivals.push(rival);
            }
        }
        rivals
    }

    /// One that `may_be_unseen` is sometimes private to a module, or in a trait that is not in scope.
    fn add_rival(&mut self, subject: &Subject, signature: &Signature, rival: &Rival, may_be_unseen: bool) {
        let ty = subject.ty();
        let is_blanket = rival.in_trait.is_some() && rival.target == Receiver::Value && self.one_in(5);
        let mut inputs = Vec::from_iter(signature.argument.as_ref().map(|_| "argument"));
        match subject {
            _ if is_blanket => {}
            Subject::Value(_) | Subject::Element => inputs.push("self"),
            Subject::Range => inputs.push("self.end"),
            Subject::View(_) => inputs.push("self[1]"),
        }
        let mut body = self.distinct_body(&inputs, &signature.result);
        if let Some(ty) = subject.value_type()
            && rival.step() == "&mut "
            && !is_blanket
        {
            body = format!("{{ let result = {body}; *self = {}; result }}", self.constant_value(ty));
        }
        let head = format!(
            "fn {}({}self{}) -> {}",
            signature.name,
            rival.receiver.borrow(),
            parameter(signature),
            signature.result
        );
        let mark = self.mark();
        let text = match &rival.in_trait {
            None => format!("{mark}impl {ty} {{ {head} {body} }}"),
            Some(name) => {
                let (declared, defined) = match inputs.iter().any(|input| input.starts_with("self")) {
                    true => (format!("{head};"), format!("{head} {body}")),
                    false => (format!("{head} {body}"), String::new()),
                };
                // A view has no size, and so no method that takes it by value.
                let (sized, unsized_too) =
                    if rival.receiver == Receiver::Value { (": Sized", "") } else { ("", " + ?Sized") };
                let implementor = match is_blanket {
                    true => format!(
                        "pub trait {name}Tag {{}} impl {name}Tag for {ty} {{}}\n\
                         {mark}impl<T: {name}Tag{unsized_too}> {name} for T"
                    ),
                    false => format!("{mark}impl {name} for {}{ty}", rival.target.borrow()),
                };
                format!("{mark}pub trait {name}{sized} {{ {declared} }}\n{implementor} {{ {defined} }}")
            }
        };
        if may_be_unseen && self.one_in(6) {
            self.add_module(&text);
        } else {
            self.add_item(&text);
        }
    }

    fn rival_call(&mut self, subject: &Subject, signature: &Signature, rivals: &[Rival]) -> String {
        let name = signature.name;
        let argument = signature.argument.as_ref().map_or(String::new(), |ty| self.made_from("b", ty));
        let mut receivers = vec!["x"];
        match subject {
            Subject::Element => receivers = vec!["w.r[i]", "w.r[i]", "(&mut w.r[i])"],
            Subject::View("View<i64, 1>") => receivers = vec!["w.a", "(&w.a)", "(&*w.a)"],
            Subject::View(_) => receivers = vec!["w.a", "(&w.a)"],
            // References are ordered too, so `(&x).min(y)` would want a reference for `y`.
            Subject::Value(_) if !signature.taken.contains(&"") => {
                receivers.extend(["x", "(&mut x)"]);
                if matches!(subject, Subject::Value(Ty::Integer(_))) && name == "measure" {
                    // The literal takes its type from the `impl` that Rust finds.
                    receivers.push("7");
                }
                if !rivals.iter().any(|rival| rival.step().contains("mut")) {
                    receivers.extend(["(&x)", "(&x)", "(&&x)"]);
                }
            }
            _ => {}
        }
        let first = &rivals[0];
        match (&first.in_trait, subject, self.random.u8(..8)) {
            (None, _, 0) => format!("{}::{name}({}x, {argument})", subject.ty(), first.step()),
            (Some(bound), Subject::Value(_), 0) => format!("{bound}::{name}({}x, {argument})", first.step()),
            (Some(bound), Subject::Value(_), 1) if first.target == Receiver::Value => {
                let passed = if signature.argument.is_some() { "argument" } else { "" };
                let head = format!("fn generic<T: {bound}>(mut x: T{}) -> {}", parameter(signature), signature.result);
                self.add_item(&format!("{DEVICE}{head} {{ x.{name}({passed}) }}"));
                format!("generic(x, {argument})")
            }
            _ => format!("{}.{name}({argument})", self.pick(&receivers)),
        }
    }
}

/// The parameter after the receiver, if there is one.
fn parameter(signature: &Signature) -> String {
    signature.argument.as_ref().map_or(String::new(), |ty| format!(", argument: {ty}"))
}
