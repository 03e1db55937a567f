//! Lowering: runs the syntax tree symbolically and records what is left for run time.
//!
//! Every call is inlined. Structs, references, closures and iterators exist only here, as [`Value`]s and [`Place`]s;
//! the [`Kernel`] holds scalars. Whatever cannot be translated exactly is a [`Refusal`].

mod accumulation;
mod atomic;
mod call;
mod comparison;
mod control;
mod copy;
mod expr;
mod intrinsic;
mod iterator;
mod loan;
mod matching;
mod merge;
mod nested;
mod operator;
mod overflow;
mod pattern;
mod place;
mod reducer;
mod reference;
mod scatter;
mod shape;
mod slice;
mod soa;
mod stored;
mod table;
mod team;
mod traits;
mod unread;
mod value;
mod variable;
mod variant;
mod view;

pub use atomic::HALF_BITS;

use crate::ir::verify;
use crate::ir::{
    Access, AccessId, Analysis, Array, ArrayId, Builder, Effect, Func, Kernel, Label, LocalId, Location, Message,
    Position, Scalar, Site, SiteId, Source, Table, Tallies, Val,
};
use crate::source::tree::{Reach, Target, Var};
use crate::source::{Describer, Entries, Fact, Implementation, Reducer, Type};
use std::{collections::HashSet, fmt, rc::Rc};
use value::{Place, Value};

/// The most statements that a kernel may have after inlining.
const MAX_STATEMENTS: usize = 100_000;
/// The most calls that may be open at once.
const MAX_CALL_DEPTH: usize = 256;
/// The most bytes that the mutable variables of one thread may take.
const MAX_LOCAL_BYTES: usize = 256 << 10;
/// The most bytes of arrays and elements that the CPU may have to copy to a thread's stack, counting each place in the
/// inlined code once.
const MAX_COPIED_BYTES: usize = 512 << 10;
/// The most scalars that a launch may capture.
const MAX_CAPTURED_WORDS: usize = 1 << 22;
/// The most scalars that one `println!` or `panic!` may format.
pub(crate) const MAX_MESSAGE_WORDS: usize = 256;
/// The stack that [`lower`] needs at the greatest call depth, in a debug build.
pub const STACK_BYTES: usize = 256 << 20;

/// One call of a pattern. The words of a launch hold the captures of its parts in the order of these fields.
pub struct Request {
    pub index: Index,
    pub kernel: Closure,
    /// A scan's second kernel.
    pub output: Option<Closure>,
    /// Whether the second kernel's captures are a copy of the first one's, and so name the same arrays.
    pub shares_captures: bool,
    /// The type of the reducer itself, and its functions.
    pub reducer: Option<(Type, Reducer)>,
    /// The rank-0 view that receives the total of a reduction or a scan.
    pub target: Option<Type>,
    /// Whether the words end with the first index and the step of each axis.
    pub is_stepped: bool,
    pub fast_math: bool,
    /// Whether the code that lowering takes for unreachable is to fault. Otherwise it does nothing.
    pub traps: bool,
    /// Whether the kernel is to be differentiated, and never to run. Its exact sums are then plain ones.
    pub for_derivatives: bool,
    /// The `impl`s that every kernel can use.
    pub entries: Entries,
}

pub struct Closure {
    pub captures: Type,
    pub describe: Describer,
}

/// A kernel's parameter.
#[derive(Clone, Copy)]
pub enum Index {
    One(Scalar),
    Many(Scalar, usize),
    Team,
}

/// Why a kernel cannot run on any device.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub location: Location,
    pub reason: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.location, self.reason)
    }
}

/// Why an expression has no value.
enum Stop {
    /// Control left it by a jump or a fault, or [never comes there](Lowerer::unreachable).
    Diverged,
    Refused(Box<Refusal>),
}

type Lowered<T = Value> = Result<T, Stop>;

/// Turns a jump into `None`, where control flow joins again.
fn reached<T>(result: Lowered<T>) -> Lowered<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Diverged) => Ok(None),
        Err(refusal) => Err(refusal),
    }
}

struct Lowerer<'a> {
    b: &'a Builder<Effect>,
    frame: Frame,
    traps: bool,
    for_derivatives: bool,
    depth: usize,
    at: Location,
    scope: Scope,
    /// The open blocks that a jump can leave, innermost last.
    exits: Vec<Exit>,
    words: usize,
    copied_bytes: usize,
    arrays: Table<ArrayId, Array>,
    accesses: Table<AccessId, Access>,
    sites: Table<SiteId, Site>,
    tallies: Vec<Tallies>,
    uploads: Vec<ArrayId>,
    lookup: traits::Lookup,
    openings: variable::Openings,
    pins: reference::Pins,
    loans: loan::Loans,
    /// Every use of mutable state so far, and whether it was a write.
    touched: Vec<(State, bool)>,
    /// How many `&mut` references to array elements are in scope.
    element_borrows: usize,
    sees_team_size: Option<Location>,
    widest_warp: usize,
    /// The results of collectives that all threads of a team share.
    team_wide: Vec<Val>,
    long_read: Option<copy::LongRead>,
    /// The registers that only say when a check for overflow applies.
    guards: HashSet<Val>,
    /// How many statements are such checks or guards.
    overflow_statements: usize,
}

/// One inlined call.
#[derive(Clone)]
struct Frame {
    facts: Rc<[Fact]>,
    /// `None` in the kernel's `std`.
    file: Option<&'static str>,
    /// Otherwise its code counts as part of the line that calls it.
    has_own_lines: bool,
    /// Whether the nearest function that is not of the kernel's `std` checks for overflow.
    user_checks: bool,
    checks_overflow: bool,
    /// `None` until a variable is declared.
    variables: Vec<Option<Place>>,
    /// For each open target, the positions in `exits` of its `break` and its `continue`.
    targets: Vec<(Target, usize, usize)>,
    /// That of a closure which borrows mutable variables.
    loan: Option<Rc<loan::Loan>>,
}

impl Frame {
    fn define(&mut self, var: Var, place: Option<Place>) {
        self.variables.resize(self.variables.len().max(var + 1), None);
        self.variables[var] = place;
    }
}

struct Exit {
    label: Label,
    /// For each jump, its value and an empty block before it, in which to assign that value.
    arrivals: Vec<(Label, Value)>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Local(LocalId),
    Array(ArrayId),
    /// A part of a variable that is not a scalar, by its address.
    Open(usize),
}

/// What the code being lowered may do.
#[derive(Clone, Copy, Default)]
struct Scope {
    /// Names the enclosing construct in which the threads of a team cannot meet.
    apart: Option<&'static str>,
    in_lanes: bool,
    /// Whether effects happen equally often for every team size.
    shared_out: bool,
    /// Locals below this number belong to code outside a construct that one lane or thread runs for the others.
    frozen_locals: usize,
    /// Locals below this number belong to code outside the enclosing nested range.
    outer_locals: usize,
    /// Names the enclosing construct that may run more than once, and so may have no effects.
    pure: Option<&'static str>,
}

/// Lowers the parts of a launch into one kernel.
pub fn lower(request: &Request) -> Result<Kernel, Refusal> {
    let builder = Builder::default();
    let at = match (request.kernel.describe)().body {
        Implementation::Source { tree, file, .. } => Location { file, line: tree.line },
        _ => unreachable!("a kernel has source"),
    };
    let frame = Frame {
        facts: Rc::new([]),
        file: None,
        has_own_lines: false,
        user_checks: false,
        checks_overflow: false,
        variables: Vec::new(),
        targets: Vec::new(),
        loan: None,
    };
    let mut lowerer = Lowerer {
        b: &builder,
        frame,
        traps: request.traps,
        for_derivatives: request.for_derivatives,
        depth: 0,
        at,
        scope: Scope::default(),
        exits: Vec::new(),
        words: 0,
        copied_bytes: 0,
        arrays: Table::new(),
        accesses: Table::new(),
        sites: Table::new(),
        tallies: Vec::new(),
        uploads: Vec::new(),
        lookup: traits::Lookup::default(),
        openings: variable::Openings::default(),
        pins: reference::Pins::default(),
        loans: loan::Loans::default(),
        touched: Vec::new(),
        element_borrows: 0,
        sees_team_size: None,
        widest_warp: 0,
        team_wide: Vec::new(),
        long_read: None,
        guards: HashSet::new(),
        overflow_statements: 0,
    };
    lowerer.lookup.add(request.entries);
    lowerer.kernel(request).map_err(|stop| match stop {
        Stop::Refused(refusal) => *refusal,
        Stop::Diverged => unreachable!("functions end every jump"),
    })
}

impl Lowerer<'_> {
    fn kernel(mut self, request: &Request) -> Lowered<Kernel> {
        let words: usize = request.output.iter().chain([&request.kernel]).map(|part| part.captures.words()).sum();
        if words > MAX_CAPTURED_WORDS {
            return self.refuse(format!(
                "it captures {words} numbers, and the limit is {MAX_CAPTURED_WORDS}; put a large table in an `Array`"
            ));
        }
        let mut parts = request.output.iter().chain([&request.kernel]);
        if let Some(name) = parts.find_map(|part| part.captures.unknown_field()) {
            return self.refuse(format!(
                "it calls a method of a struct that is not a device type, and so can take only fields that are; \
                 `{name}` is used and is not one; derive `DeviceType` for it, or pass the method what it needs"
            ));
        }
        let captures = self.captured(&request.kernel.captures);
        let output = request.output.as_ref().map(|output| match request.shares_captures {
            true => {
                self.words += output.captures.words();
                (captures.clone(), output.describe)
            }
            false => (self.captured(&output.captures), output.describe),
        });
        let admitted = request.reducer.as_ref().map(|(ty, reducer)| (ty, self.admit_reducer(reducer)));
        let reducer = admitted.as_ref().map(|(ty, reducer)| (self.captured(ty), reducer));
        let target = request.target.as_ref().map(|ty| self.captured(ty));

        let functions = reducer.as_ref().map(|&(_, functions)| functions);
        let scalars = functions.map_or(Ok(Vec::new()), |reducer| self.state_scalars(reducer))?;
        let index = match request.index {
            Index::One(ty) => vec![ty],
            Index::Many(ty, rank) => vec![ty; rank],
            Index::Team => Vec::new(),
        };
        let stepped_axes = if request.is_stepped { index.len() } else { 0 };
        let steps: Vec<_> = (0..stepped_axes).map(|axis| self.words + 2 * axis + 1).collect();
        self.words += 2 * stepped_axes;
        let b = self.b;
        let parameter = |counters: &[Val]| {
            let mut index = counters[..index.len()].to_vec();
            for (index, &word) in index.iter_mut().zip(&steps) {
                let [first, step] = [word - 1, word].map(|word| Val::word(index.ty, word));
                *index = b.add(first, b.mul(b.sub(*index, first), step));
            }
            match request.index {
                Index::One(_) => Value::Scalar(index[0]),
                Index::Many(..) => Value::scalars(&index),
                Index::Team => Value::Team,
            }
        };

        let scope = Scope { pure: output.is_some().then_some("a scan's first kernel"), ..Scope::default() };
        let body = self.function(scope, &index, &scalars, |l, index| {
            let value = l.invoke((request.kernel.describe)(), vec![captures, parameter(index)])?;
            functions.map_or(Ok(value.clone()), |reducer| l.widen(reducer, value))
        })?;
        let output = output.zip(functions).map(|((captures, describe), reducer)| {
            self.function(Scope::default(), &[&index[..], &scalars].concat(), &[], |l, inputs| {
                let pair = Value::tuple([parameter(inputs), l.round(reducer, &inputs[index.len()..])?]);
                l.invoke(describe(), vec![captures, pair])
            })
        });
        let finish = target.zip(functions).map(|(view, reducer)| {
            self.function(Scope::default(), &scalars, &[], |l, total| {
                let total = l.round(reducer, total)?;
                let place = l.index(Place::Value(view), Value::scalars(&[]), Reach::Copied)?;
                l.write(&place, total).map(|()| Value::unit())
            })
        });
        let reduction = reducer.map(|(state, reducer)| self.reduction(state, reducer)).transpose()?;
        if reduction.is_some() {
            self.notice_team_size();
        }

        if let Some(&(_, at)) = self.pins.across_barriers.iter().find(|(array, _)| self.is_written(*array)) {
            self.at = at;
            return self.refuse(
                "this reference to an element was taken before a barrier, and other threads may write the array; copy the value, or index again after the barrier",
            );
        }
        let locals = self.b.locals();
        let bytes: usize = locals.iter().map(|local| local.len * local.ty.bytes()).sum();
        if bytes > MAX_LOCAL_BYTES {
            return self.refuse(format!(
                "its variables take {bytes} bytes, and the limit is {MAX_LOCAL_BYTES}; keep large arrays in scratch"
            ));
        }
        let mut kernel = Kernel {
            body,
            is_team: matches!(request.index, Index::Team),
            reduction,
            output: output.transpose()?,
            finish: finish.transpose()?,
            fast_math: request.fast_math,
            words: self.words,
            stack_bytes: bytes + self.copied_bytes + 8 * self.words,
            pins_written: self.pins.arrays.iter().any(|&array| self.is_written(array)),
            uploads: std::mem::take(&mut self.uploads),
            steps,
            arrays: std::mem::take(&mut self.arrays),
            accesses: std::mem::take(&mut self.accesses),
            sites: std::mem::take(&mut self.sites),
            tallies: std::mem::take(&mut self.tallies),
            locals,
            definitions: self.b.definitions(),
            start: self.at,
            locations: self.b.locations(),
            analysis: Analysis::default(),
        };
        if kernel.body.results.iter().any(|&result| kernel.is_team_wide(result, &self.team_wide)) {
            return self.refuse(
                "every thread returns the result of a collective, so the reduction would count it once for each \
                 thread; return `team.once(reducer, value)`",
            );
        }
        unread::accumulate_unread_atomics(&mut kernel);
        verify::after("lowering", &kernel, verify::kernel);
        kernel.analysis = Analysis::of(&kernel, self.sees_team_size);
        // Asking for warps sets the size of a team, even if they exchange nothing.
        kernel.analysis.widest_warp = self.widest_warp;
        Ok(kernel)
    }

    /// Lowers `body` as a function of its own, whose value has the scalars `results`.
    fn function(
        &mut self,
        scope: Scope,
        parameters: &[Scalar],
        results: &[Scalar],
        body: impl FnOnce(&mut Self, &[Val]) -> Lowered,
    ) -> Lowered<Func> {
        let b = self.b;
        let parameters: Vec<_> = parameters.iter().map(|&ty| b.register(ty)).collect();
        let outer = std::mem::replace(&mut self.scope, scope);
        let (mut body, values) = b.capture(|| {
            let value = body(self, &parameters)?;
            self.flatten(value)
        });
        self.scope = outer;
        self.fill_holes(&mut body);
        let results = reached(values)?.unwrap_or_else(|| results.iter().map(|&ty| Val::bits(ty, 0)).collect());
        Ok(Func { parameters, body, results })
    }

    /// The scalars of a value that passes between threads.
    fn scalars_of(&self, ty: &Type) -> Lowered<Vec<Scalar>> {
        match ty.scalars() {
            Some(scalars) => Ok(scalars.into_iter().map(|(_, scalar)| scalar).collect()),
            None => self.refuse("a value that is reduced or passed between threads cannot hold references or views"),
        }
    }

    fn refuse<T>(&self, reason: impl Into<String>) -> Lowered<T> {
        Err(Stop::Refused(Box::new(Refusal { location: self.at, reason: reason.into() })))
    }

    fn site(&mut self, message: Message, words: usize) -> SiteId {
        self.sites.push(Site { location: self.at, message, words })
    }

    /// Faults unless the condition holds.
    fn check(&mut self, condition: Val, message: Message, words: &[Val]) -> Lowered<()> {
        if condition != Val::TRUE {
            let b = self.b;
            let site = self.site(message, words.len());
            b.when(b.not(condition), || b.effect(Effect::Fault { site, words: words.to_vec() }));
        }
        if condition == Val::FALSE { Err(Stop::Diverged) } else { Ok(()) }
    }

    /// Ends a path that no thread takes, such as one that uses a field of an inactive variant. A mistake in that
    /// judgement would skip the user's code, so `check` faults here.
    fn unreachable<T>(&mut self) -> Lowered<T> {
        if self.traps {
            self.require(
                Val::FALSE,
                "Granum took this code for unreachable, which is a bug in Granum; please report it",
            )?;
        }
        Err(Stop::Diverged)
    }

    fn require(&mut self, condition: Val, text: &'static str) -> Lowered<()> {
        self.check(condition, Message::Text(text), &[])
    }

    /// Admits something that outlasts the thread: a write to an array, or output.
    fn admit_effect(&mut self, what: &str) -> Lowered<()> {
        if let Some(construct) = self.scope.pure {
            return self.refuse(format!("{construct} may run more than once, so it cannot {what}"));
        }
        if !self.scope.shared_out {
            self.notice_team_size();
        }
        Ok(())
    }

    /// An array of a discarded attempt at a loop is not.
    fn is_written(&self, array: ArrayId) -> bool {
        self.arrays.get(array).is_some_and(|array| array.written)
    }

    fn copy_bytes(&mut self, bytes: usize) -> Lowered<()> {
        self.copied_bytes += bytes;
        if self.copied_bytes > MAX_COPIED_BYTES {
            return self.refuse(format!(
                "its arrays and the elements that it indexes take {} bytes, and the limit is {MAX_COPIED_BYTES}; use \
                 smaller elements in an array of higher rank, or scratch",
                self.copied_bytes
            ));
        }
        Ok(())
    }

    fn notice_team_size(&mut self) {
        self.sees_team_size.get_or_insert(self.at);
    }
}

fn position(position: Position) -> Val {
    Val { ty: Scalar::U64, source: Source::Position(position) }
}
