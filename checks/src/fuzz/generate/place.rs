//! Variables and their parts, and what the borrow checker allows of each.

use super::Generator;
use super::types::{Ty, USIZE};

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// For a view, that of its elements.
    pub ty: Ty,
    pub access: Access,
    /// The text of an element, with `#` for its index, and the extent.
    pub view: Option<(String, usize)>,
}

impl Variable {
    /// An element of a view is borrowed before its index is computed.
    fn is_element(&self) -> bool {
        self.view.is_some() || self.name.contains('[')
    }
}

impl Generator {
    pub(super) fn declare(&mut self, name: &str, ty: Ty, access: Access) {
        self.variables.push(Variable { name: name.into(), ty, access, view: None });
    }

    pub(super) fn declare_view(&mut self, name: &str, element: &str, ty: Ty, extent: usize, access: Access) {
        self.variables.push(Variable { name: name.into(), ty, access, view: Some((element.into(), extent)) });
    }

    /// The variables that no later one shadows, with their positions.
    pub(super) fn visible(&self) -> impl Iterator<Item = (usize, &Variable)> {
        let is_last =
            |(at, own): &(usize, &Variable)| self.variables[at + 1..].iter().all(|other| other.name != own.name);
        self.variables.iter().enumerate().filter(is_last).filter(|(_, variable)| variable.access > Access::Hidden)
    }

    /// The name for a new variable, which may shadow another.
    pub(super) fn variable_name(&mut self) -> String {
        let is_generated = |name: &String| name.starts_with('v') && name[1..].parse::<u32>().is_ok();
        let taken: Vec<_> = self.variables.iter().map(|variable| variable.name.clone()).filter(is_generated).collect();
        let stem = if self.one_in(8) { "V" } else { "v" };
        if !taken.is_empty() && self.one_in(5) { self.pick(&taken) } else { self.fresh(stem) }
    }

    pub(super) fn restrict(&mut self, variable: usize, access: Access) {
        self.variables[variable].access = self.variables[variable].access.min(access);
    }

    /// Lets the code that follows in this scope change nothing from before.
    pub(super) fn freeze(&mut self) {
        (0..self.variables.len()).for_each(|variable| self.restrict(variable, Access::Read));
        self.context.has_atomics = false;
    }

    /// A variable, or a part of one, with the position of that variable.
    pub(super) fn place(&mut self, ty: &Ty, access: Access) -> Option<(String, usize)> {
        let fits = |(_, variable): &(usize, &Variable)| variable.access >= access && variable.ty.holds(ty);
        let options: Vec<_> = self.visible().filter(fits).map(|(at, _)| at).collect();
        let root = self.random.choice(options)?;
        let variable = self.variables[root].clone();
        let path = self.scoped(|g| {
            let is_borrowed = access == Access::Write && variable.is_element();
            g.restrict(root, if is_borrowed { Access::Hidden } else { Access::Read });
            let (mut path, mut part) = (variable.name, variable.ty);
            if let Some((element, extent)) = variable.view {
                path = element.replace('#', &g.index(extent));
            }
            while part != *ty {
                (path, part) = match part {
                    Ty::Array(inner, len) => {
                        let index = g.index(len);
                        g.restrict(root, if access == Access::Write { Access::Hidden } else { Access::Read });
                        (format!("{path}[{index}]"), *inner)
                    }
                    _ => {
                        let fields: Vec<_> = part.fields().into_iter().filter(|field| field.1.holds(ty)).collect();
                        let (name, field) = g.pick(&fields);
                        (format!("{path}.{name}"), field)
                    }
                };
            }
            path
        });
        Some((path, root))
    }

    /// A place that may be assigned, of some type.
    pub(super) fn target(&mut self) -> Option<(String, usize, Ty)> {
        let writable = self.visible().filter(|(_, variable)| variable.access == Access::Write);
        let types: Vec<_> = writable.map(|(_, variable)| variable.ty.clone()).collect();
        let mut ty = self.random.choice(types)?;
        while self.random.bool() {
            ty = match ty {
                Ty::Array(inner, _) => *inner,
                _ => self.random.choice(ty.fields()).map_or(ty, |field| field.1),
            };
        }
        self.place(&ty, Access::Write).map(|(path, root)| (path, root, ty))
    }

    /// An index that the prover can bound, or one from data that is sometimes one too large.
    pub(super) fn index(&mut self, len: usize) -> String {
        match self.random.u8(..40) {
            0 if !self.context.must_not_panic => format!("(w.m[[i, 0]] as usize % {})", len + 1),
            1..20 => self.random.usize(..len).to_string(),
            20..24 => format!("{}.min({})", self.expr(&USIZE), len - 1),
            _ => format!("{} % {len}", self.expr(&USIZE)),
        }
    }
}
