//! Loads and stores, in the [`Pattern`] that their addresses allow.

use super::{Printer, Type, emit, value};
use crate::ir::{Scalar, Val};
use crate::vectorise::access::Pattern;
use crate::vectorise::routine::{Address, Memory};
use crate::vectorise::shape::{Shape, UNIFORM};
use std::fmt::Display;

/// The most scalars that a lane loads or stores at once. Transposing more takes more shuffles for each.
const ROW: usize = 4;
/// The lanes of a load that is [prefetched](Printer::prefetch_records) are at most this many bytes apart.
const LARGEST_RECORD: u64 = 256;
const PREFETCH_BYTES: i64 = 2048;
/// So many loads in a row share the prefetches for their lanes.
const PREFETCH_TURNS: usize = 3;

/// For each place of a vector in memory, the field and the lane that it belongs to.
type Owners = Vec<Option<(usize, usize)>>;

/// An access of the lanes to adjacent scalars.
struct Site {
    /// That of the vector of one of the scalars, in memory.
    ty: Type,
    count: usize,
    at: Address,
    class: String,
}

impl Printer<'_> {
    pub(super) fn class_of(&mut self, memory: Memory) -> String {
        self.alias_class(match memory {
            Memory::Shared(word) | Memory::Own(word) => format!("word {word}"),
            Memory::Input(_) | Memory::Words | Memory::Constants => "input".into(),
        })
    }

    fn base(&mut self, memory: Memory) -> String {
        match memory {
            Memory::Input(word) | Memory::Shared(word) | Memory::Own(word) => self.word(word, None),
            Memory::Words => "%words".into(),
            Memory::Constants => "@constants".into(),
        }
    }

    /// The address of the first lane, or of the one that runs. An inactive lane's may be anywhere, so none is `inbounds`.
    pub(super) fn pointer(&mut self, at: Address) -> String {
        let base = self.base(at.memory);
        let offset = self.scalar(at.offset);
        value!(self, "getelementptr i8, ptr {base}, i64 {offset}")
    }

    fn displaced(&mut self, pointer: &str, scalar: Scalar, by: i64) -> String {
        if by == 0 {
            pointer.into()
        } else {
            value!(self, "getelementptr {}, ptr {pointer}, i64 {by}", Type::of(scalar))
        }
    }

    /// From the type in memory to `ty`. Any byte but zero is true, so no race can make a `bool` invalid.
    pub(super) fn of_stored(&mut self, ty: Type, stored: String) -> String {
        if ty == ty.stored() { stored } else { value!(self, "icmp ne {} {stored}, zeroinitializer", ty.stored()) }
    }

    pub(super) fn stored(&mut self, ty: Type, name: String) -> String {
        if ty == ty.stored() { name } else { value!(self, "zext {ty} {name} to {}", ty.stored()) }
    }

    pub(super) fn plain_load(&mut self, ty: Type, pointer: &str, class: &str) -> String {
        value!(self, "load {ty}, ptr {pointer}, align {}{class}", ty.scalar.bytes())
    }

    pub(super) fn plain_store(&mut self, ty: Type, name: &str, pointer: &str, class: &str) {
        emit!(self, "store {ty} {name}, ptr {pointer}, align {}{class}", ty.scalar.bytes());
    }

    pub(super) fn load(&mut self, to: &[Val], from: Address) {
        let names = self.loaded(to[0].ty, to.len(), from);
        self.registers.extend(to.iter().copied().zip(names));
    }

    pub(super) fn loaded(&mut self, scalar: Scalar, count: usize, from: Address) -> Vec<String> {
        let pattern = Pattern::of(self.shape(from.offset), scalar, count, false, !self.is_masked());
        let pattern = pattern.for_load_on(self.machine);
        let ty = if pattern == Pattern::Uniform { Type::of(scalar) } else { self.wide(scalar) };
        let site = Site { ty: ty.stored(), count, at: from, class: self.class_of(from.memory) };
        let loaded: Vec<_> = match pattern {
            Pattern::Uniform => {
                let first = self.pointer(from);
                let load = |field| {
                    let pointer = self.displaced(&first, site.ty.scalar, field as i64);
                    self.plain_load(site.ty, &pointer, &site.class)
                };
                (0..site.count).map(load).collect()
            }
            Pattern::Interleaved(stride) => self.load_interleaved(&site, stride),
            Pattern::Rows => self.load_rows(&site),
            Pattern::Gathered => {
                let gather = |field| {
                    let pointers = self.pointers(&site, field);
                    self.gather(site.ty, &pointers, &site.class)
                };
                (0..site.count).map(gather).collect()
            }
        };
        let settle = |mut name: String| {
            // LLVM takes what a racing load gives for `undef`, which could pass a check as one number and be used as another.
            if matches!(from.memory, Memory::Shared(_)) {
                name = value!(self, "freeze {} {name}", site.ty);
            }
            self.of_stored(ty, name)
        };
        loaded.into_iter().map(settle).collect()
    }

    pub(super) fn store(&mut self, to: Address, values: &[Val]) {
        let scalar = values[0].ty;
        let is_uniform = values.iter().chain([&to.offset]).all(|&value| self.shape(value) == UNIFORM);
        let ty = if is_uniform { Type::of(scalar) } else { self.wide(scalar) };
        let site = Site { ty: ty.stored(), count: values.len(), at: to, class: self.class_of(to.memory) };
        let stored = |&value: &Val| {
            let name = self.operand(value, ty);
            self.stored(ty, name)
        };
        let fields: Vec<_> = values.iter().map(stored).collect();
        if is_uniform {
            let first = self.pointer(to);
            for (field, name) in fields.iter().enumerate() {
                let pointer = self.displaced(&first, site.ty.scalar, field as i64);
                self.plain_store(site.ty, name, &pointer, &site.class);
            }
            return;
        }
        self.store_vectors(to, site.ty, &fields);
    }

    /// `ty` is that of each field, in memory.
    pub(super) fn store_vectors(&mut self, to: Address, ty: Type, fields: &[String]) {
        let site = Site { ty, count: fields.len(), at: to, class: self.class_of(to.memory) };
        match Pattern::of(self.shape(to.offset), ty.scalar, fields.len(), true, !self.is_masked()) {
            Pattern::Interleaved(stride) => self.store_interleaved(&site, stride, fields),
            Pattern::Rows => self.store_rows(&site, fields),
            Pattern::Uniform | Pattern::Gathered => {
                for (field, name) in fields.iter().enumerate() {
                    let pointers = self.pointers(&site, field);
                    self.scatter(site.ty, name, &pointers, &site.class);
                }
            }
        }
    }

    fn pointers(&mut self, site: &Site, field: usize) -> String {
        let base = self.base(site.at.memory);
        let base = self.displaced(&base, site.ty.scalar, field as i64);
        let offsets = self.vector(site.at.offset);
        value!(self, "getelementptr i8, ptr {base}, {} {offsets}", self.wide(Scalar::U64))
    }

    /// The text of a masked move. It stores `value` if there is one, and otherwise loads, with zero in the other lanes.
    fn masked(&mut self, name: &str, ty: Type, at: (&str, bool), mask: &str, value: Option<&str>) -> String {
        let (pointer, is_vector) = at;
        let (pointer_type, pointer_suffix) = match is_vector {
            true => (format!("<{} x ptr>", ty.lanes), format!("v{}p0", ty.lanes)),
            false => ("ptr".into(), "p0".into()),
        };
        let function = format!("llvm.masked.{name}.{}.{pointer_suffix}", ty.suffix());
        let alignment = ty.scalar.bytes().to_string();
        let mask_type = ty.with(Scalar::Bool);
        let place: [(&dyn Display, &str); 3] = [(&pointer_type, pointer), (&"i32", &alignment), (&mask_type, mask)];
        let data: [(&dyn Display, &str); 1] = [(&ty, value.unwrap_or("zeroinitializer"))];
        match value {
            Some(_) => self.call("void", &function, &[&data[..], &place].concat()),
            None => self.call(ty, &function, &[&place[..], &data].concat()),
        }
    }

    pub(super) fn gather(&mut self, ty: Type, pointers: &str, class: &str) -> String {
        let mask = self.mask();
        let call = self.masked("gather", ty, (pointers, true), &mask, None);
        value!(self, "{call}{class}")
    }

    pub(super) fn scatter(&mut self, ty: Type, name: &str, pointers: &str, class: &str) {
        let mask = self.mask();
        let call = self.masked("scatter", ty, (pointers, true), &mask, Some(name));
        emit!(self, "{call}{class}");
    }

    /// The memory of an interleaved access is `|stride|` vectors. For each, this gives its address and its owners.
    fn pieces(&mut self, site: &Site, stride: i64) -> Vec<(String, Owners)> {
        let lanes = self.lanes;
        let step = stride.unsigned_abs() as usize;
        let first = self.pointer(site.at);
        let lowest = stride.min(0) * (lanes as i64 - 1);
        let owner = |place: usize| {
            let lane = if stride < 0 { lanes - 1 - place / step } else { place / step };
            (place % step < site.count).then_some((place % step, lane))
        };
        let piece = |number: usize| {
            let pointer = self.displaced(&first, site.ty.scalar, lowest + (number * lanes) as i64);
            (pointer, (number * lanes..(number + 1) * lanes).map(owner).collect())
        };
        (0..step).map(piece).collect()
    }

    /// Which places of a piece belong to active lanes.
    fn piece_mask(&mut self, owners: &[Option<(usize, usize)>]) -> String {
        let ty = self.wide(Scalar::Bool);
        if !self.is_masked() {
            return ty.constant(|place| owners[place].is_some().into());
        }
        let mask = self.mask();
        let sources = owners.iter().map(|owner| Some(owner.map_or(ty.lanes, |(_, lane)| lane)));
        self.shuffle(ty, &mask, "zeroinitializer", sources)
    }

    fn load_interleaved(&mut self, site: &Site, stride: i64) -> Vec<String> {
        let pieces = self.pieces(site, stride);
        let mut sources = vec![vec![None; self.lanes]; site.count];
        let mut loaded = Vec::new();
        for (number, (pointer, owners)) in pieces.iter().enumerate() {
            for (place, &(field, lane)) in
                owners.iter().enumerate().filter_map(|(place, owner)| Some((place, owner.as_ref()?)))
            {
                sources[field][lane] = Some((number, place));
            }
            // The gaps between two lanes are part of the array, but those after the last may not be.
            let is_within =
                pieces[number + 1..].iter().flat_map(|later| &later.1).chain(owners.last()).any(Option::is_some);
            loaded.push(if is_within && !self.is_masked() {
                self.plain_load(site.ty, pointer, &site.class)
            } else {
                let mask = self.piece_mask(owners);
                let call = self.masked("load", site.ty, (pointer, false), &mask, None);
                let piece = value!(self, "{call}{}", site.class);
                // LLVM 22 folds a later `select` on the same mask into the load, and so moves the load behind stores.
                let may_move = self.is_masked() && !matches!(site.at.memory, Memory::Input(_));
                if may_move { value!(self, "freeze {} {piece}", site.ty) } else { piece }
            });
        }
        sources.iter().map(|sources| self.assemble(site.ty, &loaded, sources)).collect()
    }

    fn store_interleaved(&mut self, site: &Site, stride: i64, fields: &[String]) {
        for (pointer, owners) in self.pieces(site, stride) {
            let piece = self.assemble(site.ty, fields, &owners);
            if !self.is_masked() && owners.iter().all(Option::is_some) {
                self.plain_store(site.ty, &piece, &pointer, &site.class);
            } else if owners.iter().any(Option::is_some) {
                let mask = self.piece_mask(&owners);
                let call = self.masked("store", site.ty, (&pointer, false), &mask, Some(&piece));
                emit!(self, "{call}{}", site.class);
            }
        }
    }

    /// The address of each lane. An inactive one gets that of the first active one.
    fn lane_pointers(&mut self, site: &Site) -> Vec<String> {
        let offset = site.at.offset;
        if let (Shape::Linear(stride), false) = (self.shape(offset), self.is_masked()) {
            let first = self.pointer(site.at);
            return (0..self.lanes)
                .map(|lane| self.displaced(&first, Scalar::U8, stride.wrapping_mul(lane as i64)))
                .collect();
        }
        let offsets = self.recomputed(offset).unwrap_or_else(|| self.extracted(offset));
        let base = self.base(site.at.memory);
        offsets.iter().map(|offset| value!(self, "getelementptr i8, ptr {base}, i64 {offset}")).collect()
    }

    fn extracted(&mut self, offset: Val) -> Vec<String> {
        let ty = self.wide(Scalar::U64);
        let mut offsets = self.vector(offset);
        if self.is_masked() {
            let lane = self.first_active_lane();
            let valid = self.in_lane(Scalar::U64, Shape::Varying, &offsets, &lane);
            let valid = self.spread(ty, UNIFORM, valid);
            let mask = self.mask();
            offsets = value!(self, "select {} {mask}, {ty} {offsets}, {ty} {valid}", ty.with(Scalar::Bool));
        }
        (0..ty.lanes).map(|lane| self.slice(ty, &offsets, lane, 1)).collect()
    }

    /// Cuts the fields into runs whose length is a power of two: the first of each, and the type of a lane's part.
    fn columns(&self, site: &Site) -> Vec<(usize, Type)> {
        let mut columns = Vec::new();
        let mut first = 0;
        while first < site.count {
            let lanes = 1 << (site.count - first).min(ROW).min(self.lanes).ilog2();
            columns.push((first, Type { lanes, ..site.ty }));
            first += lanes;
        }
        columns
    }

    /// Loads that each pick one field of neighbouring records go back and forth over the same lines, in which the
    /// processor sees no stream to fetch ahead. A prefetch of any address is harmless.
    fn prefetch_records(&mut self, site: &Site, pointers: &[String]) {
        let Shape::Linear(stride) = self.shape(site.at.offset) else { return };
        if site.count > 1 || stride.unsigned_abs() > LARGEST_RECORD || matches!(site.at.memory, Memory::Own(_)) {
            return;
        }
        self.prefetch_turn = (self.prefetch_turn + 1) % PREFETCH_TURNS;
        for pointer in pointers.iter().skip(self.prefetch_turn).step_by(PREFETCH_TURNS) {
            let ahead = self.displaced(pointer, Scalar::U8, stride.signum() * PREFETCH_BYTES);
            // For reading, into all levels of the cache for data.
            let arguments: [(&dyn Display, &str); _] = [(&"ptr", &ahead), (&"i32", "0"), (&"i32", "3"), (&"i32", "1")];
            let call = self.call("void", "llvm.prefetch.p0", &arguments);
            emit!(self, "{call}");
        }
    }

    fn load_rows(&mut self, site: &Site) -> Vec<String> {
        let pointers = self.lane_pointers(site);
        self.prefetch_records(site, &pointers);
        let mut fields = Vec::new();
        for (first, row) in self.columns(site) {
            let load = |pointer: &String| {
                let pointer = self.displaced(pointer, row.scalar, first as i64);
                self.plain_load(row, &pointer, &site.class)
            };
            let rows: Vec<_> = pointers.iter().map(load).collect();
            let stack = |start| self.concatenate(row, rows.iter().skip(start).step_by(row.lanes).cloned().collect());
            let stacks = (0..row.lanes).map(stack).collect();
            fields.extend(self.transpose(site.ty, stacks));
        }
        fields
    }

    fn store_rows(&mut self, site: &Site, fields: &[String]) {
        let pointers = self.lane_pointers(site);
        let columns = self.columns(site);
        let transposed = |&(first, row): &(usize, Type)| self.transpose(site.ty, fields[first..][..row.lanes].to_vec());
        let stacks: Vec<_> = columns.iter().map(transposed).collect();
        for (lane, pointer) in pointers.iter().enumerate() {
            for (&(first, row), stacks) in columns.iter().zip(&stacks) {
                let part = self.slice(site.ty, &stacks[lane % row.lanes], lane - lane % row.lanes, row.lanes);
                let pointer = self.displaced(pointer, row.scalar, first as i64);
                self.plain_store(row, &part, &pointer, &site.class);
            }
        }
    }
}
