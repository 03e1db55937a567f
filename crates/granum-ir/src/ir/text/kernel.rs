//! The text of a [`Kernel`]: its tables, its functions and its effects.

use super::operand::{NOWHERE, numbered};
use super::{EffectText, Parsed, Parser, Text, Writer, keywords};
use crate::ir::{
    Access, Accumulation, Analysis, Array, AtomicOp, BinaryOp, Cell, Critical, Effect, Exchange, Fence, Func, Handle,
    Home, Kernel, Level, Message, Nested, Reduction, Site, Table, Val,
};
use crate::source::tree::Stream;

keywords!(Level, "a level": Threads "threads", Lanes "lanes", All "all", Grid "grid", Simd "simd");
keywords!(Stream, "a stream": Stdout "stdout", Stderr "stderr");

impl Text for Kernel {
    fn write(&self, w: &mut Writer) {
        w.show_locations(&self.locations);
        w.word("kernel").flag("team", self.is_team).flag("fast_math", self.fast_math).field("words", &self.words);
        w.field_or("stack", &self.stack_bytes, 0).field_or("at", &self.start, NOWHERE);
        w.optional("sees_team_size", &self.analysis.sees_team_size);
        w.put(&self.arrays).put(&self.sites).put(&self.accesses).locals(&self.locals);
        w.line().field("body", &self.body);
        w.line().optional("reduction", &self.reduction);
        w.line().optional("output", &self.output);
        w.line().optional("finish", &self.finish);
    }

    fn parse(p: &mut Parser) -> Parsed<Kernel> {
        p.expect("kernel")?;
        let is_team = p.flag("team");
        let fast_math = p.flag("fast_math");
        let words = p.field("words")?;
        let stack_bytes = p.field_or("stack", 0)?;
        let start = p.field_or("at", NOWHERE)?;
        let sees_team_size = p.optional("sees_team_size")?;
        let mut kernel = Kernel {
            is_team,
            fast_math,
            words,
            stack_bytes,
            start,
            arrays: p.take()?,
            sites: p.take()?,
            accesses: p.take()?,
            tallies: Vec::new(),
            uploads: Vec::new(),
            steps: Vec::new(),
            pins_written: false,
            locals: p.locals()?.into_iter().collect(),
            body: p.field("body")?,
            reduction: p.optional("reduction")?,
            output: p.optional("output")?,
            finish: p.optional("finish")?,
            definitions: p.definitions(),
            locations: p.locations(),
            analysis: Analysis::default(),
        };
        // The analysis indexes the tables, so a broken kernel goes without. The verifier says what is wrong with it.
        if crate::ir::verify::kernel(&kernel).is_ok() {
            kernel.analysis = Analysis::of(&kernel, sees_team_size);
        }
        Ok(kernel)
    }
}

/// A line for each entry, in order: `site0 = ..`.
impl<Id: Handle, T: Text> Text for Table<Id, T> {
    fn write(&self, w: &mut Writer) {
        self.enumerate().for_each(|(id, entry)| _ = w.line().put(&id).field("=", entry));
    }

    fn parse(p: &mut Parser) -> Parsed<Self> {
        let mut table = Table::new();
        while numbered(p.peek(), Id::PREFIX).is_some() {
            p.expect(&format!("{}{}", Id::PREFIX, table.len()))?;
            table.push(p.field("=")?);
        }
        Ok(table)
    }
}

impl Text for Array {
    fn write(&self, w: &mut Writer) {
        match &self.home {
            Home::Captured(first) => w.word("view").word("w").attach(first),
            Home::Scratch { shape, per_thread, location } => {
                w.field("scratch", shape).flag("per_thread", *per_thread).field_or("at", location, NOWHERE)
            }
        };
        w.field("rank", &self.rank).field("element", &self.element_size);
        w.field_or("narrowest", &self.narrowest_scalar, self.element_size).flag("written", self.written);
    }

    fn parse(p: &mut Parser) -> Parsed<Array> {
        let home = if p.flag("view") {
            Home::Captured(p.token_as("a word", |token| numbered(token, "w"))?)
        } else {
            let shape = p.field("scratch")?;
            Home::Scratch { shape, per_thread: p.flag("per_thread"), location: p.field_or("at", NOWHERE)? }
        };
        let rank = p.field("rank")?;
        let element_size = p.field("element")?;
        Ok(Array {
            home,
            rank,
            element_size,
            narrowest_scalar: p.field_or("narrowest", element_size)?,
            floats: Vec::new(),
            written: p.flag("written"),
        })
    }
}

impl Text for Access {
    fn write(&self, w: &mut Writer) {
        w.put(&self.array).put(&self.site).field_or("starts", &self.starts, Vec::new());
        w.flag("distinct", self.is_distinct);
    }

    fn parse(p: &mut Parser) -> Parsed<Access> {
        Ok(Access {
            array: p.take()?,
            site: p.take()?,
            starts: p.field_or("starts", Vec::new())?,
            is_distinct: p.flag("distinct"),
        })
    }
}

impl Text for Site {
    fn write(&self, w: &mut Writer) {
        match &self.message {
            Message::Text(text) => w.field("text", text),
            Message::Panic(_) => w.word("panic"),
            Message::Print(stream, _) => w.field("print", stream),
            Message::Index { array } => w.field("index", array),
            Message::OffsetIndex { array } => w.field("offset_index", array),
            Message::Slice { array } => w.field("slice", array),
            Message::LocalIndex => w.word("local_index"),
            Message::DivergentBarrier => w.word("divergent_barrier"),
        };
        w.field_or("words", &self.words, 0).field_or("at", &self.location, NOWHERE);
    }

    fn parse(p: &mut Parser) -> Parsed<Site> {
        let list_words = |words: &[u64]| format!("{words:?}");
        let message = match p.token_as("a message", Some)? {
            "text" => Message::Text(p.take()?),
            "panic" => Message::Panic(list_words),
            "print" => Message::Print(p.take()?, list_words),
            "index" => Message::Index { array: p.take()? },
            "offset_index" => Message::OffsetIndex { array: p.take()? },
            "slice" => Message::Slice { array: p.take()? },
            "local_index" => Message::LocalIndex,
            "divergent_barrier" => Message::DivergentBarrier,
            other => return p.error(format!("`{other}` is not a kind of message")),
        };
        Ok(Site { message, words: p.field_or("words", 0)?, location: p.field_or("at", NOWHERE)? })
    }
}

impl Text for Func {
    fn write(&self, w: &mut Writer) {
        w.parameters(&self.parameters).put(&self.body).field_or("->", &self.results, Vec::new());
    }

    fn parse(p: &mut Parser) -> Parsed<Func> {
        Ok(Func { parameters: p.parameters()?, body: p.take()?, results: p.field_or("->", Vec::new())? })
    }
}

/// The identity, and then the other fields. `adds` lists the positions of the scalars that are only added.
impl Text for Reduction {
    fn write(&self, w: &mut Writer) {
        w.put(&self.identity).field("join", &self.join).flag("cascaded", self.is_cascaded).flag("exact", self.is_exact);
        let added: Vec<_> = (0..self.adds.len()).filter(|&scalar| self.adds[scalar]).collect();
        w.field_or("adds", &added, Vec::new());
    }

    fn parse(p: &mut Parser) -> Parsed<Reduction> {
        let identity: Func = p.take()?;
        let join = p.field("join")?;
        let is_cascaded = p.flag("cascaded");
        let is_exact = p.flag("exact");
        let added: Vec<usize> = p.field_or("adds", Vec::new())?;
        let adds = (0..identity.results.len()).map(|scalar| added.contains(&scalar)).collect();
        Ok(Reduction { identity, join, is_cascaded, is_exact, adds })
    }
}

/// `array0[r1]`, or with an offset `array0[r1 + 4u64]`.
impl Text for Cell {
    fn write(&self, w: &mut Writer) {
        w.put(&self.array).attach("[").put(&self.element).field_or("+", &self.offset, Val::size(0)).attach("]");
    }

    fn parse(p: &mut Parser) -> Parsed<Cell> {
        let cell = Cell { array: p.take()?, element: p.field("[")?, offset: p.field_or("+", Val::size(0))? };
        p.expect("]")?;
        Ok(cell)
    }
}

impl Text for AtomicOp {
    fn write(&self, w: &mut Writer) {
        match (self, self.arithmetic()) {
            (_, Some(op)) => w.put(&op),
            (AtomicOp::CompareExchange(expected), _) => w.field("compare_exchange", expected).attach(","),
            _ => w.word("swap"),
        };
    }

    fn parse(p: &mut Parser) -> Parsed<AtomicOp> {
        if let Some(expected) = p.optional("compare_exchange")? {
            p.expect(",")?;
            return Ok(AtomicOp::CompareExchange(expected));
        }
        p.token_as("an atomic operation", |token| match token {
            "swap" => Some(AtomicOp::Swap),
            _ => AtomicOp::of(BinaryOp::from_keyword(token)?),
        })
    }
}

impl Text for Fence {
    fn write(&self, w: &mut Writer) {
        w.flag("acquires", self.acquires).flag("releases", self.releases).flag("device", self.is_device_wide);
    }

    fn parse(p: &mut Parser) -> Parsed<Fence> {
        Ok(Fence { acquires: p.flag("acquires"), releases: p.flag("releases"), is_device_wide: p.flag("device") })
    }
}

impl Text for Exchange {
    fn write(&self, w: &mut Writer) {
        match self {
            Exchange::Reduce(reduction) => w.field("reduce", reduction),
            Exchange::Scan(reduction) => w.field("scan", reduction),
            Exchange::Broadcast(rank) => w.field("broadcast", rank),
            Exchange::Single(body) => w.field("single", body),
            Exchange::Shuffle { width, from } => w.field("shuffle", from).field("width", width),
        };
    }

    fn parse(p: &mut Parser) -> Parsed<Exchange> {
        Ok(match p.token_as("an exchange", Some)? {
            "reduce" => Exchange::Reduce(p.take()?),
            "scan" => Exchange::Scan(p.take()?),
            "broadcast" => Exchange::Broadcast(p.take()?),
            "single" => Exchange::Single(p.take()?),
            "shuffle" => Exchange::Shuffle { from: p.take()?, width: p.field("width")? },
            other => return p.error(format!("`{other}` is not an exchange")),
        })
    }
}

impl EffectText for Effect {
    fn results(&self) -> Vec<Val> {
        match self {
            Effect::Locate { element: to, .. } | Effect::Load(to, _) | Effect::Atomic(to, ..) => vec![*to],
            Effect::Collective { results, .. } => results.clone(),
            Effect::Nested(nested) => nested.results.clone(),
            _ => Vec::new(),
        }
    }

    fn write(&self, w: &mut Writer) {
        match self {
            Effect::Locate { access, index, shape, root, .. } => {
                w.field("locate", access).put(index).field("in", shape).field_or("root", root, index.clone())
            }
            Effect::Load(_, cell) => w.field("load", cell),
            Effect::Store(cell, value) => w.field("store", cell).next(value),
            Effect::Accumulate(Accumulation { access, cell, op, value, overflow, was_atomic }) => w
                .field("accumulate", access)
                .put(op)
                .put(cell)
                .next(value)
                .optional("checked", overflow)
                .flag("was_atomic", *was_atomic),
            Effect::Critical(critical) => {
                w.field("critical", &critical.access).put(&critical.element).put(&critical.body)
            }
            Effect::Atomic(_, op, cell, value) => w.field("atomic", op).put(cell).next(value),
            Effect::Scatter(cells, reduction) => {
                w.word("scatter").separated(cells, |w, (cell, value)| _ = w.put(cell).field("=", value));
                w.field("reduction", reduction)
            }
            Effect::Clear { array, site } => w.field("clear", array).put(site),
            Effect::Overflow { op, left, right, when, site } => {
                w.field("overflow", site).put(op).put(left).next(right).field_or("when", when, Val::TRUE)
            }
            Effect::Rare => w.word("rare"),
            Effect::Fence(fence) => w.field("fence", fence),
            Effect::Fault { site, words } => w.field("fault", site).put(words),
            Effect::Print { site, words } => w.field("print", site).put(words),
            Effect::Barrier { site } => w.field("barrier", site),
            Effect::Nested(nested) => {
                w.field("nested", &nested.level).put(&nested.site);
                w.field("from", &nested.lower).field("counts", &nested.counts).put(&nested.body);
                w.optional("reduction", &nested.reduction).optional("output", &nested.output)
            }
            Effect::Collective { site, exchange, values, .. } => w.field("collective", site).put(values).put(exchange),
        };
    }

    fn parse(name: &str, results: &[Val], p: &mut Parser) -> Parsed<Option<Effect>> {
        Ok(Some(match name {
            "locate" => {
                let access = p.take()?;
                let index: Vec<Val> = p.take()?;
                let shape = p.field("in")?;
                let root = p.field_or("root", index.clone())?;
                Effect::Locate { element: p.one_result(results)?, access, index, shape, root }
            }
            "load" => Effect::Load(p.one_result(results)?, p.take()?),
            "store" => Effect::Store(p.take()?, p.field(",")?),
            "accumulate" => Effect::Accumulate(Accumulation {
                access: p.take()?,
                op: p.take()?,
                cell: p.take()?,
                value: p.field(",")?,
                overflow: p.optional("checked")?,
                was_atomic: p.flag("was_atomic"),
            }),
            "critical" => {
                Effect::Critical(Box::new(Critical { access: p.take()?, element: p.take()?, body: p.take()? }))
            }
            "atomic" => Effect::Atomic(p.one_result(results)?, p.take()?, p.take()?, p.field(",")?),
            "scatter" => Effect::Scatter(p.separated("reduction", |p| Ok((p.take()?, p.field("=")?)))?, p.take()?),
            "clear" => Effect::Clear { array: p.take()?, site: p.take()? },
            "overflow" => Effect::Overflow {
                site: p.take()?,
                op: p.take()?,
                left: p.take()?,
                right: p.field(",")?,
                when: p.field_or("when", Val::TRUE)?,
            },
            "rare" => Effect::Rare,
            "fence" => Effect::Fence(p.take()?),
            "fault" => Effect::Fault { site: p.take()?, words: p.take()? },
            "print" => Effect::Print { site: p.take()?, words: p.take()? },
            "barrier" => Effect::Barrier { site: p.take()? },
            "nested" => Effect::Nested(Box::new(Nested {
                level: p.take()?,
                site: p.take()?,
                lower: p.field("from")?,
                counts: p.field("counts")?,
                body: p.take()?,
                reduction: p.optional("reduction")?,
                output: p.optional("output")?,
                results: results.to_vec(),
            })),
            "collective" => Effect::Collective {
                site: p.take()?,
                values: p.take()?,
                exchange: p.take()?,
                results: results.to_vec(),
            },
            _ => return Ok(None),
        }))
    }
}
