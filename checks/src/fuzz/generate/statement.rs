//! Statements.

use super::place::Access;
use super::types::{F64, I64, Ty, U32, U64, USIZE};
use super::{Exit, Generator};
use crate::fuzz::marked::{COLUMNS, ROWS};

impl Generator {
    pub(super) fn statements(&mut self) -> String {
        (0..self.random.u8(..if self.fuel > 0 { 3 } else { 1 })).map(|_| self.statement()).collect()
    }

    pub(super) fn statement(&mut self) -> String {
        self.fuel -= 1;
        let special = match self.random.u8(..if self.fuel <= 0 { 5 } else { 32 }) {
            _ if self.fuel > 0 && self.context.can_meet && self.random.bool() => Some(self.team_statement()),
            0..3 => self.assignment(),
            3..5 => self.observation(),
            5..9 => self.update(),
            9 | 10 => Some(self.branch(&mut Self::body) + ";"),
            11 | 12 => Some(self.matching(&mut Self::body) + ";"),
            13 => self.walk(),
            14..16 => Some(self.repetition()),
            16 | 17 => Some(self.jump()),
            18 | 19 => self.borrow(),
            20 => self.exchange(),
            21 => self.assertion(),
            22 => self.with_views(),
            23 => Some(self.unusual_let()),
            24 | 25 => self.standard_statement(),
            _ => None,
        };
        match special {
            Some(text) => text + "\n",
            None if self.fuel <= 0 => String::new(),
            None => self.declaration() + "\n",
        }
    }

    pub(super) fn body(&mut self) -> String {
        self.scoped(|g| format!("{{ {}{} }}", g.statement(), g.statements()))
    }

    fn declaration(&mut self) -> String {
        let ty = self.any_type();
        if self.one_in(3) {
            let value = self.expr(&ty);
            return format!("let {} = {value};", self.irrefutable(&ty));
        }
        let (value, name, is_mutable) = (self.hinted(&ty), self.variable_name(), !self.one_in(3));
        self.declare(&name, ty.clone(), if is_mutable { Access::Write } else { Access::Read });
        format!("let {}{name}: {ty} = {value};", if is_mutable { "mut " } else { "" })
    }

    /// `let`-`else`, `?`, or a variable that gets its value later.
    fn unusual_let(&mut self) -> String {
        let (ty, name) = (self.any_type(), self.fresh("v"));
        let text = match (self.random.bool(), &self.context.returns) {
            (true, Some(Ty::Option(_))) => format!("let {name} = {}?;", self.expr(&Ty::Option(ty.clone().into()))),
            (true, _) => format!("let {name}; {};", self.branch(&mut |g| format!("{{ {name} = {}; }}", g.expr(&ty)))),
            (false, _) => {
                let (value, otherwise) = (self.expr(&ty), self.leave());
                return format!("let {} = ({{ {value} }}) else {{ {otherwise} }};", self.refutable(&ty));
            }
        };
        self.declare(&name, ty, Access::Read);
        text
    }

    fn assignment(&mut self) -> Option<String> {
        let (place, _, ty) = self.target()?;
        match self.target().filter(|_| self.one_in(5)) {
            Some((second, _, other)) => {
                Some(format!("({place}, {second}) = {};", self.expr(&Ty::Pair(ty.into(), other.into()))))
            }
            None => Some(format!("{place} = {};", self.hinted(&ty))),
        }
    }

    fn update(&mut self) -> Option<String> {
        let (place, root, ty) = self.target()?;
        let operator = match ty {
            Ty::Integer(_) if self.one_in(4) => self.pick(&["<<= $n", ">>= $n", "/= 3", "%= $t.max(1)"]),
            Ty::Integer(_) => self.pick(&["+= $h", "-= $h", "*= $h", "&= $h", "|= $h", "^= $h"]),
            Ty::Float(_) => self.pick(&["+= $h", "-= $h", "*= $h", "/= $h", "%= $h"]),
            Ty::Bool => self.pick(&["&= $b", "|= $b", "^= $b"]),
            Ty::Point => {
                return self.scoped(|g| {
                    g.restrict(root, Access::Hidden);
                    Some(format!("{place} *= {};", g.hinted(&F64)))
                });
            }
            _ => return Some(format!("{place} = {};", self.expr(&ty))),
        };
        Some(format!("{place} {};", self.fill(operator, &ty)))
    }

    /// Mixes a value into something that outlasts the block.
    fn observation(&mut self) -> Option<String> {
        let ((place, _), ty, name) = (self.place(&U64, Access::Write)?, self.any_type(), self.fresh("seen"));
        Some(format!("let {name} = {}; {place} ^= {name}.onto({});", self.expr(&ty), self.names))
    }

    fn repetition(&mut self) -> String {
        let (label, counter, kind) = (self.fresh("'repeat"), self.fresh("turns"), self.random.u8(..6));
        self.scoped(|g| {
            let head = match kind {
                0 => {
                    let condition = g.scoped(|g| {
                        g.context.exits.clear();
                        g.expr(&Ty::Bool)
                    });
                    format!(
                        "let mut {counter} = 0u8; {label}: while {{ {counter} += 1; {counter} }} < 4 && {condition}"
                    )
                }
                1 => {
                    let (iterator, item) = g.iterator();
                    return format!("{iterator}.for_each({});", g.closure(&[&item], None));
                }
                _ => {
                    let (iterator, item) = g.iterator();
                    format!("{label}: for {} in {iterator}", g.irrefutable(&item))
                }
            };
            g.context.exits.push(Exit { label, value: None, is_loop: true });
            format!("{head} {}", g.body())
        })
    }

    /// A short loop along a view, which a GPU runs in batches.
    fn walk(&mut self) -> Option<String> {
        let views = self.visible().filter_map(|(_, variable)| Some((variable.view.clone()?, variable.ty.clone())));
        let views: Vec<_> = views.filter(|((_, extent), ty)| *extent == ROWS && *ty == I64).collect();
        let (((element, _), _), (sum, _)) = (self.random.choice(views)?, self.place(&U64, Access::Write)?);
        let [label, step, seen] = ["'walk", "step", "seen"].map(|stem| self.fresh(stem));
        let steps =
            self.fill(&format!("($k % 3..{ROWS} - $k % 7)"), &USIZE) + self.pick(&["", "", ".rev()", ".step_by(2)"]);
        let direct = element.replace('#', &step);
        let index = self.pick(&[step.clone(), format!("{ROWS} - 1 - {step}"), format!("{direct} as usize % {ROWS}")]);
        self.scoped(|g| {
            let head = format!("{label}: for {step} in {steps} {{ let {seen} = {};", element.replace('#', &index));
            g.declare(&step, USIZE, Access::Read);
            g.declare(&seen, I64, Access::Read);
            g.context.exits.push(Exit { label, value: None, is_loop: true });
            let more = if g.random.bool() { g.statement() } else { String::new() };
            Some(format!("{head} {sum} = ({sum} ^ {seen} as u64).rotate_left(5); {more} }}"))
        })
    }

    pub(super) fn jump(&mut self) -> String {
        format!("if {} {{ {} }}", self.expr(&Ty::Bool), self.leave())
    }

    fn leave(&mut self) -> String {
        let (jump, value) = match self.random.choice(self.context.exits.clone()) {
            Some(Exit { label, is_loop: true, .. }) if self.random.bool() => (format!("continue {label}"), None),
            Some(Exit { label, value, .. }) => (format!("break {label}"), value),
            None => ("return".into(), self.context.returns.clone()),
        };
        format!("{jump} {};", value.map_or(String::new(), |ty| self.expr(&ty)))
    }

    /// A block that changes a place through a reference.
    fn borrow(&mut self) -> Option<String> {
        let ((place, root, ty), name) = (self.target()?, self.fresh("lent"));
        self.scoped(|g| {
            g.restrict(root, Access::Hidden);
            g.context.can_meet &= !place.starts_with("w.");
            Some(match ty {
                Ty::Array(item, _) if g.random.bool() => {
                    g.declare(&format!("(*{name})"), *item, Access::Write);
                    format!("for {name} in &mut {place} {}", g.body())
                }
                _ => {
                    g.declare(&format!("(*{name})"), ty, Access::Write);
                    format!("{{ let {name} = &mut {place}; {} }}", g.body())
                }
            })
        })
    }

    fn exchange(&mut self) -> Option<String> {
        let (place, root, ty) = self.target()?;
        self.scoped(|g| {
            g.restrict(root, Access::Hidden);
            match ty {
                Ty::Array(_, len) => Some(format!("{place}.swap({}, {});", g.index(len), g.index(len))),
                _ => {
                    g.place(&ty, Access::Write).map(|(other, _)| format!("std::mem::swap(&mut {place}, &mut {other});"))
                }
            }
        })
    }

    /// One that fails for a few rows.
    fn assertion(&mut self) -> Option<String> {
        let template = self.pick(&[
            "assert!($n % 16 != 3, \"odd {:?} and {:>5}\", { $s }, { $n });",
            "assert_ne!({ $n % 16 }, 5);",
            "if $n % 16 == 7 { unreachable!(\"{:.2}\", { $g }) }",
        ]);
        (!self.context.must_not_panic).then(|| self.fill(template, &U32))
    }

    fn with_views(&mut self) -> Option<String> {
        if self.context.has_atomics && self.random.bool() {
            return self.scoped(|g| {
                g.context.has_atomics = false;
                Some(format!("w.bins.atomic_add({}, {});", g.index(COLUMNS), g.hinted(&U32)))
            });
        }
        self.visible().find(|(_, variable)| variable.name == "w.a")?;
        let (name, choice) = (self.fresh("chosen"), self.fill("if $b { &w.a } else { &w.b }", &I64));
        self.declare_view(&name, &format!("{name}[#]"), I64, ROWS, Access::Read);
        Some(format!("let {name} = {choice};"))
    }
}
