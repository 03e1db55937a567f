//! Nested ranges, scratch and `single`. Outside them all threads of a team compute the same values.

use super::place::Access;
use super::types::{Ty, U64, USIZE};
use super::{Context, Generator};
use crate::fuzz::marked::COLUMNS;

impl Generator {
    /// Generates the closure of a nested range. Its items may run in any order, so they change nothing outside.
    fn nested<R>(&mut self, has_lanes: bool, generate: impl FnOnce(&mut Self) -> R) -> R {
        self.scoped(|g| {
            g.freeze();
            g.context = Context { has_lanes, must_not_panic: true, ..Context::default() };
            generate(g)
        })
    }

    /// A way to share a range among the whole team, and whether it leaves the lanes free.
    fn level(&mut self) -> (&'static str, bool) {
        self.pick(&[("team.threads", true), ("team.all", false)])
    }

    /// A reduction, if the type has one whose result does not depend on the order.
    pub(super) fn nested_value(&mut self, ty: &Ty) -> Option<String> {
        let (level, has_lanes) = match self.context {
            Context { can_meet: true, .. } if self.random.bool() => self.level(),
            Context { has_lanes: true, .. } => ("team.lanes", false),
            _ => self.one_in(4).then_some(("simd", false))?,
        };
        let method = match ty {
            Ty::Integer(_) => "sum",
            Ty::Bool if level != "simd" => "any",
            _ => return None,
        };
        let range = self.pick(&["0..$t % 7", "$t % 3..70"]);
        let range = self.fill(range, &USIZE);
        Some(format!("{level}({range}).{method}({})", self.nested(has_lanes, |g| g.closure(&[&USIZE], Some(ty)))))
    }

    pub(super) fn team_statement(&mut self) -> String {
        let ((level, has_lanes), name, j) = (self.level(), self.fresh("shared"), self.fresh("j"));
        match self.random.u8(..7) {
            0 => "team.barrier();".into(),
            1 | 2 => self.nested(has_lanes, |g| {
                g.declare(&j, USIZE, Access::Read);
                g.declare(&format!("w.y[[i, {j}]]"), U64, Access::Write);
                format!("{level}(0..{COLUMNS}).for_each(|{j}: usize| {});", g.body())
            }),
            3 | 4 => {
                let ty = self.any_type();
                let closure = self.nested(true, |g| {
                    g.declare_row();
                    g.closure(&[], Some(&ty))
                });
                self.declare(&name, ty, Access::Read);
                format!("let {name} = team.single({closure});")
            }
            kind => {
                let item = self.nested(has_lanes, |g| g.closure(&[&USIZE], Some(&U64)));
                self.declare_view(&name, &format!("{name}[#]"), U64, 9, Access::Read);
                let fill = match kind {
                    5 => format!("for_each(|{j}| {name}[{j}] = ({item})({j}))"),
                    _ => format!("scan(Sum, {item}, |{j}, before| {name}[{j}] = before)"),
                };
                format!("let mut {name} = team.scratch::<u64, 1>([9]); {level}(1..9).{fill};")
            }
        }
    }
}
