//! Writes random kernels that compile, end, and mean the same on every device.
//!
//! They leave out only what the promises leave open: the bits of a NaN, the sign of `min(0.0, -0.0)`, and the functions
//! that have an error in ulp. They overflow freely, so they need a release build.

mod expr;
mod operation;
mod pattern;
mod place;
mod statement;
mod team;
mod types;

use super::marked::{COLUMNS, ROWS};
use place::{Access, Variable};
use types::{F64, I64, Ty, U8, U64, USIZE};

/// The outermost statements of a kernel, and about how many expressions and statements each has, or a function.
const STATEMENTS: usize = 4;
const FUEL: i32 = 8;

struct Generator {
    random: fastrand::Rng,
    /// Once this is spent, only leaves are generated.
    fuel: i32,
    names: usize,
    variables: Vec<Variable>,
    functions: Vec<Function>,
    context: Context,
}

/// It takes a value, a mutable reference and a view.
#[derive(Clone)]
struct Function {
    name: String,
    value: Ty,
    lent: Ty,
    result: Ty,
}

/// What the code at one point may do.
#[derive(Clone, Default)]
struct Context {
    /// What `return` takes, if anything.
    returns: Option<Ty>,
    exits: Vec<Exit>,
    /// Whether it may change what other indices see.
    has_atomics: bool,
    /// Whether all threads of a team are here together.
    can_meet: bool,
    has_lanes: bool,
    /// Several items of a nested range could fail, and which is reported is open.
    must_not_panic: bool,
}

/// A loop or a labelled block.
#[derive(Clone)]
struct Exit {
    label: String,
    value: Option<Ty>,
    is_loop: bool,
}

/// The source of a program that compares the kernels of these seeds with plain Rust.
pub fn program(seeds: impl Iterator<Item = u64>) -> String {
    let (mut marked, mut plain, mut cases) = (String::new(), String::new(), String::new());
    for seed in seeds {
        let mut generator = Generator::new(seed);
        for number in 0..generator.random.usize(..5) / 2 {
            let function = generator.function(format!("function{seed}_{number}"));
            marked += &format!("#[granum::device]\n{function}\n");
            plain += &format!("{function}\n");
        }
        let is_team = generator.random.u8(..4) == 0;
        let body = generator.kernel(is_team);
        let (size, lanes) = (generator.pick(&[1, 2, 3, 5, 33]), generator.pick(&[1, 2, 8]));
        let launch = match is_team {
            true => format!(
                "let first = rows.start;\nq.parallel_for(label, Teams::new(rows.len()).size({size}).lanes({lanes}), \
                 kernel!(|team| {{ let i = first + team.league_rank();\n{body} }}))"
            ),
            false => format!("q.parallel_for(label, rows, kernel!(|i| {{\n{body} }}))"),
        };
        let parameters = "q: &Queue, label: &str, w: &mut World, rows: std::ops::Range<usize>";
        marked += &format!("pub fn seed{seed}({parameters}) -> granum::Result<()> {{\n{launch}\n}}\n");
        plain += &format!("pub fn seed{seed}(w: &mut World, i: usize) {{ let team = Team;\n{body} }}\n");
        cases += &format!("Case {{ seed: {seed}, kernel: marked::seed{seed}, plain: plain::seed{seed} }},\n");
    }
    format!(
        "#![allow(warnings, arithmetic_overflow, unconditional_panic, overflowing_literals)]\n\
         use granum_checks::fuzz::compare::{{self, Case}};\n\
         fn main() -> std::process::ExitCode {{ compare::main(&[\n{cases}]) }}\n\
         mod marked {{ use granum_checks::fuzz::marked::*;\n{marked}}}\n\
         mod plain {{ use granum_checks::fuzz::plain::*;\n{plain}}}\n"
    )
}

impl Generator {
    fn new(seed: u64) -> Generator {
        let (variables, functions, context) = Default::default();
        Generator { random: fastrand::Rng::with_seed(seed), fuel: 0, names: 0, variables, functions, context }
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())].clone()
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.random.u32(..n) == 0
    }

    fn any_type(&mut self) -> Ty {
        Ty::any(&mut self.random, 2)
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// Undoes afterwards what `generate` did to the variables and the context.
    fn scoped<R>(&mut self, generate: impl FnOnce(&mut Self) -> R) -> R {
        let before = (self.variables.clone(), self.context.clone());
        let result = generate(self);
        (self.variables, self.context) = before;
        result
    }

    fn function(&mut self, name: String) -> String {
        let function = Function { name, value: self.any_type(), lent: self.any_type(), result: self.any_type() };
        let Function { name, value, lent, result } = &function;
        self.fuel = FUEL;
        let body = self.scoped(|g| {
            g.context = Context { returns: Some(result.clone()), must_not_panic: true, ..Context::default() };
            g.declare("value", value.clone(), Access::Write);
            g.declare("(*lent)", lent.clone(), Access::Write);
            g.declare_view("view", "view[#]", I64, ROWS, Access::Read);
            g.block(result)
        });
        let text = format!("fn {name}(mut value: {value}, lent: &mut {lent}, view: &View<i64, 1>) -> {result} {body}");
        self.functions.push(function);
        text
    }

    fn kernel(&mut self, is_team: bool) -> String {
        self.fuel = 0;
        self.context = Context { has_atomics: !is_team, can_meet: is_team, has_lanes: is_team, ..Context::default() };
        let pair =
            Ty::Pair(Ty::Option(Ty::Integer("u16").into()).into(), Ty::Array(Ty::Integer("isize").into(), 2).into());
        let inputs = [("w.a[i]", I64), ("w.f[i]", F64), ("w.item", Ty::Item), ("w.shape", Ty::Shape), ("w.pair", pair)];
        for (name, ty) in inputs.into_iter().chain([("i", USIZE)]) {
            self.declare(name, ty, Access::Read);
        }
        self.declare_view("w.a", "w.a[#]", I64, ROWS, Access::Read);
        self.declare_view("w.b", "w.b.slice(2..7)[#]", I64, 5, Access::Read);
        self.declare_view("w.p", "w.p[#]", Ty::Item, ROWS, Access::Read);
        let row = self.pick(&["w.m[[i, #]]", "w.m.slice((i, ..))[#]"]);
        self.declare_view("w.m", row, U8, COLUMNS, Access::Read);
        if !is_team {
            self.declare_row();
        }
        self.declare("hash", U64, Access::Write);
        let (outer, mut body) = (self.variables.len(), String::from("let mut hash = 0u64;\n"));
        for _ in 0..2 {
            let (name, ty) = (self.fresh("v"), Ty::any(&mut self.random, 1));
            body += &format!("let mut {name} = {};\n", self.expr(&ty));
            self.declare(&name, ty, Access::Write);
        }
        for _ in 0..STATEMENTS {
            self.fuel = FUEL;
            body += &self.statement();
        }
        let locals = self.visible().filter(|(at, variable)| *at >= outer && variable.view.is_none());
        body.extend(locals.map(|(_, variable)| format!("hash = {}.onto(hash);\n", variable.name)));
        body + if is_team { "team.single(|| w.y[[i, 3]] ^= hash);" } else { "w.y[[i, 3]] ^= hash;" }
    }

    /// The outputs that belong to this index.
    fn declare_row(&mut self) {
        self.declare_view("w.y", "w.y[[i, #]]", U64, COLUMNS, Access::Write);
        self.declare("w.r[i]", Ty::Item, Access::Write);
    }
}
