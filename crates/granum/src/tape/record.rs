//! Keeps the values that derivatives will need.
//!
//! A value stays where it is until a later call overwrites it, and is copied only then. A *segment* keeps just what its
//! calls take from outside, and is replayed when the others are needed.

use super::call::{Argument, Call};
use super::window::{Placement, Window};
use crate::error::Result;
use crate::queue::Queue;
use granum_ir::derivative::Operand;
use granum_ir::prove::Reach;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::{Rc, Weak};

/// So many steps are recorded in full, and a longer loop is cut into at most so many segments.
const BRANCHING: usize = 32;

/// The values of a view at one time.
pub(super) type Kept = Rc<RefCell<Window>>;

/// Where the values of an argument are, just before its call.
#[derive(Clone)]
pub(super) enum Holder {
    /// In memory that later calls may write. The flag says that its variable is all zeros.
    Changing(Window, bool),
    Fixed(Kept),
    /// Nowhere: it is all zeros, or nothing reads it.
    Absent,
}

impl Holder {
    /// That of a user's view.
    pub fn of(window: &Window) -> Holder {
        Holder::Changing(window.clone(), window.memory.is_all_zero())
    }
}

pub(super) struct Entry<'a> {
    pub call: Rc<Call<'a>>,
    /// For each argument. A rule's result may follow.
    pub values: Vec<Option<Kept>>,
}

#[derive(Default)]
pub(super) struct Segment<'a> {
    /// Each has the values of the views that no earlier one loads, unless their variable `is_blank`.
    pub entries: Vec<Entry<'a>>,
    /// The first entry of each time step.
    pub steps: Vec<usize>,
    /// For each variable, whether it was all zeros when the segment first met it.
    pub is_blank: HashMap<usize, bool>,
    loaded: HashSet<(usize, Placement)>,
}

pub(super) enum Block<'a> {
    Entry(Entry<'a>),
    Segment(Box<Segment<'a>>),
}

/// A call, and the operand of which it is said.
type Use<'a> = (Rc<Call<'a>>, Operand);

/// Values that their array still holds.
struct InPlace<'a> {
    placement: Placement,
    kept: Weak<RefCell<Window>>,
    /// The part that is needed, unless it is the whole, apart from what `readers` add to that.
    reach: Option<Reach>,
    readers: Vec<Use<'a>>,
}

impl InPlace<'_> {
    /// A history in one array needs no copies, if each step reads other rows than later ones write.
    fn survives(&mut self, written: &Placement, writer: Option<(&Call, Operand)>) -> bool {
        if !self.placement.may_overlap(written) {
            return true;
        }
        let mut is_apart = || {
            let (call, operand) = writer.filter(|_| self.placement == *written && self.reach.is_some())?;
            let writes = call.reach(operand, true)?;
            let needed = self.reach.as_mut()?;
            self.readers
                .iter()
                .try_for_each(|(call, operand)| call.reach(*operand, false).map(|reach| needed.extend(&reach)))?;
            self.readers.clear();
            Some(!needed.meets(&writes))
        };
        is_apart().unwrap_or(false)
    }
}

#[derive(Default)]
pub(super) struct Recorder<'a> {
    pub blocks: Vec<Block<'a>>,
    /// For each allocation, the values that are still in it.
    in_place: HashMap<u64, Vec<InPlace<'a>>>,
    /// Whether calls go to the last block, which is a segment.
    pub is_in_segment: bool,
}

/// The steps in each segment of a loop, unless it is short. Each level of segments costs one replay.
pub(super) fn interval(steps: usize) -> Option<usize> {
    let levels = (steps > BRANCHING).then(|| (steps - 1).ilog(BRANCHING) + 1)?;
    let segments = (2..BRANCHING).find(|segments| segments.saturating_pow(levels) >= steps).unwrap_or(BRANCHING);
    Some(steps.div_ceil(segments))
}

impl<'a> Recorder<'a> {
    pub fn begin_segment(&mut self) {
        self.blocks.push(Block::Segment(Box::default()));
        self.is_in_segment = true;
    }

    fn segment(&mut self) -> Option<&mut Segment<'a>> {
        match self.blocks.last_mut() {
            Some(Block::Segment(segment)) if self.is_in_segment => Some(segment),
            _ => None,
        }
    }

    /// Begins the step with this number of a loop that has segments of `interval` steps.
    pub fn begin_step(&mut self, step: usize, interval: usize) {
        if step.is_multiple_of(interval) {
            self.begin_segment();
        }
        let segment = self.segment().expect("the first step has begun one");
        segment.steps.push(segment.entries.len());
    }

    /// Lists calls that are about to be made as one.
    ///
    /// # Safety
    /// Nothing else may write the windows of the holders meanwhile.
    pub unsafe fn note(
        &mut self,
        q: &Queue,
        calls: &[Rc<Call<'a>>],
        holder: &dyn Fn(&Argument) -> Holder,
    ) -> Result<()> {
        for call in calls {
            let mut values = Vec::new();
            for argument in &call.arguments {
                let holder = holder(argument);
                let is_kept = match self.segment() {
                    Some(segment) => segment.takes(call, argument, &holder),
                    None => call.usage().needs.contains(&argument.operand),
                };
                let reader = (!self.is_in_segment).then(|| (call.clone(), argument.operand));
                // SAFETY: as the caller promises.
                values.push(if is_kept { unsafe { self.keep(q, holder, reader) }? } else { None });
            }
            let entry = Entry { call: call.clone(), values };
            match self.segment() {
                Some(segment) => segment.entries.push(entry),
                None => self.blocks.push(Block::Entry(entry)),
            }
        }
        for call in calls {
            for argument in call.among(&call.usage().writes) {
                if let Holder::Changing(window, _) = holder(argument) {
                    self.rescue(q, &window, Some((call, argument.operand)))?;
                }
            }
        }
        Ok(())
    }

    /// Keeps the result of the last call, which is a rule that needs it.
    ///
    /// # Safety
    /// As for [`note`](Self::note).
    pub unsafe fn note_result(&mut self, q: &Queue, holder: Holder) -> Result<()> {
        if self.is_in_segment {
            return Ok(());
        }
        // SAFETY: as the caller promises.
        let result = unsafe { self.keep(q, holder, None) }?;
        let Some(Block::Entry(entry)) = self.blocks.last_mut() else { unreachable!("the call has been noted") };
        entry.values.push(result);
        Ok(())
    }

    /// Without a reader, all elements are needed.
    unsafe fn keep(&mut self, q: &Queue, holder: Holder, reader: Option<Use<'a>>) -> Result<Option<Kept>> {
        let window = match holder {
            Holder::Absent => return Ok(None),
            Holder::Fixed(kept) => return Ok(Some(kept)),
            Holder::Changing(window, _) => window,
        };
        drop(window.memory.hold_writes());
        // Its owner may change or free it, once the import has ended.
        let is_imported = window.memory.is_imported();
        let all = self.in_place.entry(window.memory.id).or_default();
        let is_same = |(position, other): (usize, &InPlace)| {
            Some((position, other.kept.upgrade().filter(|_| other.placement == window.placement)?))
        };
        let (position, kept) = match all.iter().enumerate().find_map(is_same) {
            Some(found) => found,
            None => {
                let placement = window.placement.clone();
                // SAFETY: as the caller promises.
                let kept = Rc::new(RefCell::new(if is_imported { unsafe { window.duplicate(q) }? } else { window }));
                all.push(InPlace {
                    placement,
                    kept: Rc::downgrade(&kept),
                    reach: Some(Reach::default()),
                    readers: Vec::new(),
                });
                (all.len() - 1, kept)
            }
        };
        match reader.filter(|_| !is_imported) {
            Some(reader) => all[position].readers.push(reader),
            None => all[position].reach = None,
        }
        Ok(Some(kept))
    }

    /// Copies the values that a write to the window may destroy. No change may have gone unseen.
    pub fn rescue(&mut self, q: &Queue, written: &Window, writer: Option<(&Call, Operand)>) -> Result<()> {
        let Some(all) = self.in_place.get_mut(&written.memory.id) else { return Ok(()) };
        let _held = written.memory.hold_writes();
        for position in (0..all.len()).rev() {
            if all[position].survives(&written.placement, writer) {
                continue;
            } else if let Some(kept) = all[position].kept.upgrade().filter(|_| !written.memory.is_imported()) {
                // SAFETY: writes are held.
                let copy = unsafe { kept.borrow().duplicate(q) }?;
                kept.replace(copy);
            }
            all.swap_remove(position);
        }
        Ok(())
    }
}

impl Segment<'_> {
    /// Whether a replay needs the argument's values from outside.
    fn takes(&mut self, call: &Call, argument: &Argument, holder: &Holder) -> bool {
        let is_zero = matches!(holder, Holder::Changing(_, true) | Holder::Absent);
        let is_blank = *self.is_blank.entry(argument.id()).or_insert(is_zero);
        !is_blank
            && call.usage().loads.contains(&argument.operand)
            && self.loaded.insert((argument.id(), argument.placement.clone()))
    }

    /// The variables of the arguments that `operands` selects in each call.
    pub fn variables(&self, operands: impl for<'c> Fn(&'c Call) -> &'c [Operand]) -> HashSet<usize> {
        self.entries.iter().flat_map(|entry| entry.call.among(operands(&entry.call))).map(Argument::id).collect()
    }
}
