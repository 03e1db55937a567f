//! The text of a [`Program`] and its instructions.

use super::operand::{NOWHERE, parse_word};
use super::{EffectText, Parsed, Parser, Text, Writer, keywords};
use crate::ir::{
    Address, Base, Fork, Instruction, Origin, Parameter, Program, Pseudo, Role, Split, Strand, Usage, Val, Watch,
};

keywords!(Role, "a role": Value "value", ReadOnly "read_only", Exclusive "exclusive", Shared "shared");
keywords!(Usage, "a usage": Read "read", Write "write", Atomic "atomic");

impl Text for Program {
    fn write(&self, w: &mut Writer) {
        w.word("program").flag("fast_math", self.fast_math).field("words", &self.kernel_words);
        w.field("threads", &self.threads).field("warp", &self.warp).field_or("least_blocks", &self.least_blocks, 0);
        if let Some(origin) = &self.origin {
            w.line().field("origin", &origin.label).field("at", &origin.start);
            w.show_locations(&origin.locations);
        }
        if !self.parameters.is_empty() {
            w.line().word("parameters").word("(");
            w.separated(&self.parameters, |w, parameter| _ = w.put(parameter)).attach(")");
        }
        w.locals(&self.locals).line().field("body", &self.body);
        w.line().field_or("rolled", &self.rolled, Vec::new());
        w.line().field_or("unrolled", &self.unrolled, Vec::new());
        w.line().field_or("hidden", &self.hidden, Vec::new());
    }

    fn parse(p: &mut Parser) -> Parsed<Program> {
        p.expect("program")?;
        let fast_math = p.flag("fast_math");
        let kernel_words = p.field("words")?;
        let threads = p.field("threads")?;
        let warp = p.field("warp")?;
        let least_blocks = p.field_or("least_blocks", 0)?;
        let origin = if p.flag("origin") { Some((p.take()?, p.field("at")?)) } else { None };
        let mut parameters = Vec::new();
        if p.flag("parameters") {
            p.expect("(")?;
            parameters = p.separated(")", Parser::take)?;
        }
        Ok(Program {
            fast_math,
            kernel_words,
            threads,
            warp,
            least_blocks,
            parameters,
            locals: p.locals()?,
            body: p.field("body")?,
            rolled: p.field_or("rolled", Vec::new())?,
            unrolled: p.field_or("unrolled", Vec::new())?,
            hidden: p.field_or("hidden", Vec::new())?,
            registers: p.definitions().len(),
            origin: origin.map(|(label, start)| Origin { label, start, locations: p.locations() }),
        })
    }
}

/// `w3` for a value, and `w0: read_only` for an address.
impl Text for Parameter {
    fn write(&self, w: &mut Writer) {
        w.word("w").attach(self.word);
        if self.role != Role::Value {
            w.attach(":").put(&self.role);
        }
    }

    fn parse(p: &mut Parser) -> Parsed<Parameter> {
        Ok(Parameter { word: parse_word(p)?, role: p.field_or(":", Role::Value)? })
    }
}

/// `[w0 + r5]`, or `[chip + r5]`.
impl Text for Address {
    fn write(&self, w: &mut Writer) {
        match self.base {
            Base::Word(word) => w.word("[").word("w").attach(word),
            Base::Chip => w.word("[").word("chip"),
        };
        w.field("+", &self.offset).attach("]");
    }

    fn parse(p: &mut Parser) -> Parsed<Address> {
        p.expect("[")?;
        let base = if p.flag("chip") { Base::Chip } else { Base::Word(parse_word(p)?) };
        let offset = p.field("+")?;
        p.expect("]")?;
        Ok(Address { base, offset })
    }
}

impl Text for Strand<Val> {
    fn write(&self, w: &mut Writer) {
        w.put(&self.iter().flat_map(|fork| [fork.split, fork.branch]).collect::<Vec<_>>());
    }

    fn parse(p: &mut Parser) -> Parsed<Strand<Val>> {
        let forks: Vec<Val> = p.take()?;
        if forks.len() != 2 * Split::ALL.len() {
            return p.error("a strand has two operands for each kind of split");
        }
        Ok(std::array::from_fn(|level| Fork { split: forks[2 * level], branch: forks[2 * level + 1] }))
    }
}

impl Text for Watch {
    fn write(&self, w: &mut Writer) {
        w.put(&self.usage).put(&self.access).put(&self.array).flag("scratch", self.is_scratch).put(&self.index);
        w.field("scalar", &self.scalar).field("strand", &self.strand).optional("loaded", &self.loaded);
        w.optional("repeats", &self.repeats);
    }

    fn parse(p: &mut Parser) -> Parsed<Watch> {
        Ok(Watch {
            usage: p.take()?,
            access: p.take()?,
            array: p.take()?,
            is_scratch: p.flag("scratch"),
            index: p.take()?,
            scalar: p.field("scalar")?,
            strand: p.field("strand")?,
            loaded: p.optional("loaded")?,
            repeats: p.optional("repeats")?,
        })
    }
}

impl EffectText for Instruction {
    fn results(&self) -> Vec<Val> {
        Instruction::results(self)
    }

    fn write(&self, w: &mut Writer) {
        match self {
            Instruction::Load { from, volatile, .. } => w.word("load").flag("volatile", *volatile).put(from),
            Instruction::Store { to, value } => w.field("store", to).next(value),
            Instruction::WideLoad { from, .. } => w.field("wide_load", from),
            Instruction::WideStore { to, values } => w.field("wide_store", to).next(values),
            Instruction::Atomic { op, at, value, .. } => w.field("atomic", op).put(at).next(value),
            Instruction::Vote { condition, .. } => w.field("vote", condition),
            Instruction::Barrier => w.word("barrier"),
            Instruction::GroupBarrier { width } => w.word("group_barrier").field("width", width),
            Instruction::GroupVote { condition, width, .. } => w.field("group_vote", condition).field("width", width),
            Instruction::Shuffle { value, from, width, .. } => {
                w.field("shuffle", value).field("from", from).field("width", width)
            }
            Instruction::Combine { op, at, value, .. } => w.field("combine", op).put(at).next(value),
            Instruction::Fence => w.word("fence"),
            Instruction::Watch(watch) => w.field("watch", &**watch),
            Instruction::WatchFence(fence, strand) => w.field("watch_fence", fence).field("strand", &**strand),
            Instruction::Pseudo(pseudo) => match &**pseudo {
                Pseudo::Offset { view, unit_axis, index, .. } => {
                    w.word("offset").word("w").attach(view).put(index).optional("unit_axis", unit_axis)
                }
                Pseudo::Scatter { op, array, at, value } => w.field("scatter", op).put(array).put(at).next(value),
                Pseudo::Accumulate { op, at, value } => w.field("accumulate", op).put(at).next(value),
                Pseudo::NextIndex => w.word("next_index"),
                Pseudo::Fault { site, words, location } => {
                    w.field("fault", site).put(words).field_or("at", location, NOWHERE)
                }
                Pseudo::Print { site, words, location } => {
                    w.field("print", site).put(words).field_or("at", location, NOWHERE)
                }
            },
        };
    }

    fn parse(name: &str, results: &[Val], p: &mut Parser) -> Parsed<Option<Instruction>> {
        let result = p.one_result(results);
        let pseudo = |pseudo| Instruction::Pseudo(Box::new(pseudo));
        Ok(Some(match name {
            "load" => Instruction::Load { to: result?, volatile: p.flag("volatile"), from: p.take()? },
            "store" => Instruction::Store { to: p.take()?, value: p.field(",")? },
            "wide_load" => Instruction::WideLoad { to: results.to_vec(), from: p.take()? },
            "wide_store" => Instruction::WideStore { to: p.take()?, values: p.field(",")? },
            "atomic" => Instruction::Atomic { old: result?, op: p.take()?, at: p.take()?, value: p.field(",")? },
            "vote" => Instruction::Vote { any: result?, condition: p.take()? },
            "barrier" => Instruction::Barrier,
            "group_barrier" => Instruction::GroupBarrier { width: p.field("width")? },
            "group_vote" => Instruction::GroupVote { any: result?, condition: p.take()?, width: p.field("width")? },
            "shuffle" => {
                Instruction::Shuffle { to: result?, value: p.take()?, from: p.field("from")?, width: p.field("width")? }
            }
            "combine" => Instruction::Combine { to: result?, op: p.take()?, at: p.take()?, value: p.field(",")? },
            "fence" => Instruction::Fence,
            "watch" => Instruction::Watch(Box::new(p.take()?)),
            "watch_fence" => Instruction::WatchFence(p.take()?, Box::new(p.field("strand")?)),
            "offset" => pseudo(Pseudo::Offset {
                to: result?,
                view: parse_word(p)?,
                index: p.take()?,
                unit_axis: p.optional("unit_axis")?,
            }),
            "scatter" => {
                pseudo(Pseudo::Scatter { op: p.take()?, array: p.take()?, at: p.take()?, value: p.field(",")? })
            }
            "accumulate" => pseudo(Pseudo::Accumulate { op: p.take()?, at: p.take()?, value: p.field(",")? }),
            "next_index" => pseudo(Pseudo::NextIndex),
            "fault" => {
                pseudo(Pseudo::Fault { site: p.take()?, words: p.take()?, location: p.field_or("at", NOWHERE)? })
            }
            "print" => {
                pseudo(Pseudo::Print { site: p.take()?, words: p.take()?, location: p.field_or("at", NOWHERE)? })
            }
            _ => return Ok(None),
        }))
    }
}
