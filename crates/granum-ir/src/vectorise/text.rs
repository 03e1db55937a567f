//! The [text](crate::ir::text) of a [`Routine`] and its operations.
//!
//! ```text
//! routine words 4
//! body {
//!     parallel r0: u64 from 0u64 to w2 along axis 0 lanes 8 {
//!         r1: u64 = mul r0, 8u64
//!         r2: f32, r3: f32 = load [input w0 + r1]
//!         store [shared w3 + r1], [r3, r2]
//!     }
//! }
//! ```

use super::routine::{Address, Memory, Op, Parallel, Purpose, Routine, locals};
use crate::ir::text::{EffectText, Parsed, Parser, Text, Writer, lists, parse_word};
use crate::ir::{LocalId, Val};

lists!(u8, Memory, LocalId);

impl Text for Routine {
    fn write(&self, w: &mut Writer) {
        w.word("routine").field("words", &self.kernel_words).field_or("constants", &self.constants, Vec::new());
        w.locals(&locals(&self.body)).line().field("body", &self.body);
    }

    fn parse(p: &mut Parser) -> Parsed<Routine> {
        p.expect("routine")?;
        let kernel_words = p.field("words")?;
        let constants = p.field_or("constants", Vec::new())?;
        p.locals()?;
        Ok(Routine { kernel_words, constants, body: p.field("body")? })
    }
}

impl Text for Memory {
    fn write(&self, w: &mut Writer) {
        match *self {
            Memory::Input(word) => w.word("input").word("w").attach(word),
            Memory::Shared(word) => w.word("shared").word("w").attach(word),
            Memory::Own(word) => w.word("own").word("w").attach(word),
            Memory::Words => w.word("words"),
            Memory::Constants => w.word("constants"),
        };
    }

    fn parse(p: &mut Parser) -> Parsed<Memory> {
        Ok(match p.token_as("a kind of memory", Some)? {
            "input" => Memory::Input(parse_word(p)?),
            "shared" => Memory::Shared(parse_word(p)?),
            "own" => Memory::Own(parse_word(p)?),
            "words" => Memory::Words,
            "constants" => Memory::Constants,
            other => return p.error(format!("`{other}` is no kind of memory")),
        })
    }
}

/// `[input w0 + r5]`, or `[input w0 + r5 for access2]`.
impl Text for Address {
    fn write(&self, w: &mut Writer) {
        w.field("[", &self.memory).field("+", &self.offset).optional("for", &self.access).attach("]");
    }

    fn parse(p: &mut Parser) -> Parsed<Address> {
        let address = Address { memory: p.field("[")?, offset: p.field("+")?, access: p.optional("for")? };
        p.expect("]")?;
        Ok(address)
    }
}

impl Text for Purpose {
    fn write(&self, w: &mut Writer) {
        match self {
            Purpose::Axis(axis) => w.field("axis", axis),
            Purpose::Nested(location) => w.field("range", location),
            Purpose::Loop(location) => w.field("loop", location),
            Purpose::Teams => w.word("teams"),
            Purpose::Threads => w.word("threads"),
            Purpose::Upkeep => w.word("upkeep"),
        };
    }

    fn parse(p: &mut Parser) -> Parsed<Purpose> {
        Ok(match p.token_as("a purpose", Some)? {
            "axis" => Purpose::Axis(p.take()?),
            "range" => Purpose::Nested(p.take()?),
            "loop" => Purpose::Loop(p.take()?),
            "teams" => Purpose::Teams,
            "threads" => Purpose::Threads,
            "upkeep" => Purpose::Upkeep,
            other => return p.error(format!("`{other}` is no purpose of a loop")),
        })
    }
}

impl Text for Parallel {
    fn write(&self, w: &mut Writer) {
        w.definition(self.counter).field("from", &self.start).field("to", &self.end).field("along", &self.purpose);
        w.optional("partials", &self.partials).field_or("disjoint", &self.disjoint, Vec::new());
        w.field_or("lanes", &self.lanes, 1).field_or("private", &self.private, Vec::new());
        w.flag("cold", self.is_cold).put(&self.body);
    }

    fn parse(p: &mut Parser) -> Parsed<Parallel> {
        Ok(Parallel {
            counter: p.definition()?,
            start: p.field("from")?,
            end: p.field("to")?,
            purpose: p.field("along")?,
            partials: p.optional("partials")?,
            disjoint: p.field_or("disjoint", Vec::new())?,
            lanes: p.field_or("lanes", 1)?,
            private: p.field_or("private", Vec::new())?,
            is_cold: p.flag("cold"),
            body: p.take()?,
        })
    }
}

impl EffectText for Op {
    fn results(&self) -> Vec<Val> {
        if matches!(self, Op::Parallel(_)) { Vec::new() } else { self.outputs().to_vec() }
    }

    fn write(&self, w: &mut Writer) {
        match self {
            Op::Load(_, from) => w.field("load", from),
            Op::Store(to, values) => w.field("store", to).next(values),
            Op::Atomic { op, at, value, .. } => w.field("atomic", op).put(at).next(value),
            Op::AtomicLoad(_, from) => w.field("atomic_load", from),
            Op::Accumulate { op, at, value, is_atomic } => {
                w.word("accumulate").flag("atomic", *is_atomic).put(op).put(at).next(value)
            }
            Op::Fence => w.word("fence"),
            Op::Zero(at, bytes) => w.field("zero", at).next(bytes),
            Op::Residue { at, old, addend, .. } => w.field("residue", at).next(old).next(addend),
            Op::Fault(site, words) => w.field("fault", site).put(words),
            Op::Print(site, words) => w.field("print", site).put(words),
            Op::Poll => w.word("poll"),
            Op::Rare => w.word("rare"),
            Op::Parallel(parallel) => w.field("parallel", &**parallel),
            Op::EachLane(body) => w.field("each_lane", body),
        };
    }

    fn parse(name: &str, results: &[Val], p: &mut Parser) -> Parsed<Option<Op>> {
        let result = p.one_result(results);
        Ok(Some(match name {
            "load" => Op::Load(results.to_vec(), p.take()?),
            "store" => Op::Store(p.take()?, p.field(",")?),
            "atomic" => Op::Atomic { old: result?, op: p.take()?, at: p.take()?, value: p.field(",")? },
            "atomic_load" => Op::AtomicLoad(result?, p.take()?),
            "accumulate" => {
                Op::Accumulate { is_atomic: p.flag("atomic"), op: p.take()?, at: p.take()?, value: p.field(",")? }
            }
            "fence" => Op::Fence,
            "zero" => Op::Zero(p.take()?, p.field(",")?),
            "residue" => Op::Residue { owed: result?, at: p.take()?, old: p.field(",")?, addend: p.field(",")? },
            "fault" => Op::Fault(p.take()?, p.take()?),
            "print" => Op::Print(p.take()?, p.take()?),
            "poll" => Op::Poll,
            "rare" => Op::Rare,
            "parallel" => Op::Parallel(Box::new(p.take()?)),
            "each_lane" => Op::EachLane(p.take()?),
            _ => return Ok(None),
        }))
    }
}
