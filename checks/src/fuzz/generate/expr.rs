//! Expressions. Each can stand before a dot or beside an operator as it is.

use super::place::Access;
use super::types::{I32, Ty, USIZE};
use super::{Context, Exit, Generator};

impl Generator {
    pub(super) fn expr(&mut self, ty: &Ty) -> String {
        self.fuel -= 1;
        if self.fuel <= 0 || self.random.u8(..100) < 42 {
            return self.leaf(ty);
        }
        let special = match self.random.u8(..32) {
            0 | 1 => Some(format!("({})", self.branch(&mut |g| g.block(ty)))),
            2 | 3 => Some(format!("({})", self.matching(&mut |g| g.expr(ty)))),
            4 => Some(format!("({})", self.block(ty))),
            5 => Some(self.left_early(ty)),
            6 | 7 => Some(self.with_closure(ty)),
            8 => Some(self.consumed(ty)),
            9 | 10 | 16 => self.any_usage(ty),
            17 => self.cast_literal(ty),
            18 => Some(self.standard_expr(ty)),
            11 => self.change(ty),
            12..=15 => self.nested_value(ty),
            _ => None,
        };
        special.unwrap_or_else(|| self.operation(ty))
    }

    /// An expression, or a literal that has no type of its own.
    pub(super) fn hinted(&mut self, ty: &Ty) -> String {
        if ty.is_number() && self.one_in(3) { ty.digits(&mut self.random) } else { self.expr(ty) }
    }

    fn leaf(&mut self, ty: &Ty) -> String {
        if !self.one_in(6)
            && let Some((place, _)) = self.place(ty, Access::Read)
        {
            return place;
        }
        let number = Ty::number(&mut self.random);
        let data = self.place(&number, Access::Read).filter(|_| !self.one_in(3));
        match (ty, data) {
            (Ty::Integer(_) | Ty::Float(_), Some((data, _))) => format!("({data} as {ty})"),
            (Ty::Integer(_) | Ty::Float(_), None) => format!("({}{ty})", ty.digits(&mut self.random)),
            (Ty::Bool, Some((data, _))) => format!("({data} as u8 & 2 == 0)"),
            (Ty::Bool, None) => self.random.bool().to_string(),
            _ => self.construction(ty, 2),
        }
    }

    /// Statements and a value, in braces.
    pub(super) fn block(&mut self, ty: &Ty) -> String {
        self.scoped(|g| format!("{{ {}{} }}", g.statements(), g.expr(ty)))
    }

    /// A labelled block or a `loop`, which `break` gives its value.
    fn left_early(&mut self, ty: &Ty) -> String {
        let (label, counter, is_loop) = (self.fresh("'exit"), self.fresh("turns"), self.random.bool());
        self.scoped(|g| {
            g.context.exits.push(Exit { label: label.clone(), value: Some(ty.clone()), is_loop });
            if !is_loop {
                return format!("({label}: {{ {} {} }})", g.jump(), g.block(ty));
            }
            // The last value may not `continue`, or the loop would never end.
            let last = g.scoped(|g| {
                g.context.exits.clear();
                g.freeze();
                g.expr(ty)
            });
            let end = format!("{counter} += 1; if {counter} > 3 {{ break {last}; }}");
            format!("({{ let mut {counter} = 0u8; {label}: loop {{ {end} {}{} }} }})", g.jump(), g.statements())
        })
    }

    /// A closure with parameters of these types. Its body is a block, or statements if it has no result.
    pub(super) fn closure(&mut self, parameters: &[&Ty], result: Option<&Ty>) -> String {
        self.scoped(|g| {
            g.context = Context { returns: result.cloned(), exits: Vec::new(), can_meet: false, ..g.context.clone() };
            let patterns: Vec<_> = parameters.iter().map(|ty| format!("{}: {ty}", g.irrefutable(ty))).collect();
            match result {
                Some(ty) => format!("|{}| -> {ty} {}", patterns.join(", "), g.block(ty)),
                None => format!("|{}| {{ {} }}", patterns.join(", "), g.statements()),
            }
        })
    }

    fn with_closure(&mut self, ty: &Ty) -> String {
        let other = self.any_type();
        let option = Ty::Option(other.clone().into());
        match (self.random.u8(..6), ty) {
            (0..3, Ty::Array(inner, len)) => {
                format!(
                    "{}.map({})",
                    self.expr(&Ty::Array(other.clone().into(), *len)),
                    self.closure(&[&other], Some(inner))
                )
            }
            (3.., Ty::Array(inner, len)) => {
                format!("std::array::from_fn::<{inner}, {len}, _>({})", self.closure(&[&USIZE], Some(inner)))
            }
            (0..3, Ty::Option(inner)) => {
                format!("{}.map({})", self.expr(&option), self.closure(&[&other], Some(inner)))
            }
            (3.., Ty::Option(_)) => format!("{}.and_then({})", self.expr(&option), self.closure(&[&other], Some(ty))),
            (0, _) => {
                format!("{}.map_or({}, {})", self.expr(&option), self.expr(ty), self.closure(&[&other], Some(ty)))
            }
            (1, _) => {
                format!("{}.unwrap_or_else({})", self.expr(&Ty::Option(ty.clone().into())), self.closure(&[], Some(ty)))
            }
            (2, _) => format!("twice({}, {})", self.expr(ty), self.closure(&[ty], Some(ty))),
            _ => {
                let ([call, first], arguments) = (["call", "first"].map(|stem| self.fresh(stem)), self.expr(ty));
                format!(
                    "({{ let {first} = {arguments}; let mut {call} = {}; {call}({first}); {call}({first}) }})",
                    self.closure(&[ty], Some(ty))
                )
            }
        }
    }

    /// An iterator of a few items, and their type. It holds no borrows.
    pub(super) fn iterator(&mut self) -> (String, Ty) {
        let (integer, item, len) = (Ty::integer(&mut self.random), self.any_type(), self.random.usize(1..4));
        let (mut text, mut item) = match self.random.u8(..7) {
            0 | 1 => (self.fill("(0..$t % 5)", &integer), integer),
            2 => (self.fill("($t % 3..=$t % 6)", &integer), integer),
            3 => (self.fill("($T::MAX - 3..=$T::MAX)", &integer), integer),
            4 => (format!("{}.into_iter()", self.expr(&Ty::Array(item.clone().into(), len))), item),
            5 => (format!("({{ {} }}).iter().copied()", self.expr(&Ty::Array(item.clone().into(), len))), item),
            _ => (self.fill("($t % 4..$t % 8)", &I32), I32),
        };
        // Only some ranges know their length, which `rev` needs after another adaptor.
        if self.one_in(3) {
            text += ".rev()";
        }
        if self.one_in(4) {
            text += &self.fill(".step_by($k % 3 + 1)", &USIZE);
        }
        match self.random.u8(..6) {
            0 => (text, item) = (text + ".enumerate()", Ty::Pair(USIZE.into(), item.into())),
            1 => (text, item) = (text + &self.fill(".zip($t % 3..4)", &I32), Ty::Pair(item.into(), I32.into())),
            _ => {}
        }
        (text, item)
    }

    fn consumed(&mut self, ty: &Ty) -> String {
        let (mut iterator, mut item) = self.iterator();
        self.scoped(|g| {
            if g.one_in(3) {
                // Two closures are alive at once.
                g.freeze();
                let mapped = g.any_type();
                (iterator, item) = (format!("{iterator}.map({})", g.closure(&[&item], Some(&mapped))), mapped);
            }
            match ty {
                Ty::Bool => format!("{iterator}.{}({})", g.pick(&["any", "all"]), g.closure(&[&item], Some(ty))),
                _ => format!("{iterator}.fold({}, {})", g.expr(ty), g.closure(&[ty, &item], Some(ty))),
            }
        })
    }

    /// An expression that also changes a variable.
    fn change(&mut self, ty: &Ty) -> Option<String> {
        let is_method = matches!(ty, Ty::Integer(_)) && self.random.bool();
        let (place, root) = self.place(if is_method { &Ty::Item } else { ty }, Access::Write)?;
        self.scoped(|g| {
            g.restrict(root, Access::Hidden);
            Some(match is_method {
                true => format!("({place}.advance({}) as {ty})", g.hinted(&I32)),
                false => format!("({{ let old = std::mem::replace(&mut {place}, {}); old }})", g.hinted(ty)),
            })
        })
    }
}
