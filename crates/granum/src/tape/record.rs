//! Keeps the values that derivatives will need.
//!
//! A value stays where it is until a later call overwrites it, and is copied only then. A *segment* keeps just what its
//! calls take from outside, and is replayed when the others are needed.

use super::call::{Argument, Call};
use super::window::{Placement, Window};
use crate::error::Result;
use crate::queue::Queue;
use granum_ir::derivative::Operand;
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

#[derive(Default)]
pub(super) struct Recorder<'a> {
    pub blocks: Vec<Block<'a>>,
    /// For each allocation, the values that are still in it.
    in_place: HashMap<u64, Vec<Weak<RefCell<Window>>>>,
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
                // SAFETY: as the caller promises.
                values.push(if is_kept { unsafe { self.keep(q, holder) }? } else { None });
            }
            let entry = Entry { call: call.clone(), values };
            match self.segment() {
                Some(segment) => segment.entries.push(entry),
                None => self.blocks.push(Block::Entry(entry)),
            }
        }
        for argument in calls.iter().flat_map(|call| call.among(&call.usage().writes)) {
            if let Holder::Changing(window, _) = holder(argument) {
                self.rescue(q, &window)?;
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
        let result = unsafe { self.keep(q, holder) }?;
        let Some(Block::Entry(entry)) = self.blocks.last_mut() else { unreachable!("the call has been noted") };
        entry.values.push(result);
        Ok(())
    }

    unsafe fn keep(&mut self, q: &Queue, holder: Holder) -> Result<Option<Kept>> {
        let window = match holder {
            Holder::Absent => return Ok(None),
            Holder::Fixed(kept) => return Ok(Some(kept)),
            // Its owner may change or free it unseen.
            Holder::Changing(window, _) if window.memory.is_imported() => {
                // SAFETY: as the caller promises.
                return unsafe { window.duplicate(q) }.map(|copy| Some(Rc::new(RefCell::new(copy))));
            }
            Holder::Changing(window, _) => window,
        };
        drop(window.memory.hold_writes());
        let others = self.in_place.entry(window.memory.id).or_default();
        let same = others.iter().filter_map(Weak::upgrade).find(|other| other.borrow().placement == window.placement);
        Ok(Some(same.unwrap_or_else(|| {
            let kept = Rc::new(RefCell::new(window));
            others.push(Rc::downgrade(&kept));
            kept
        })))
    }

    /// Copies the values that a write to the window may destroy. No change may have gone unseen.
    pub fn rescue(&mut self, q: &Queue, written: &Window) -> Result<()> {
        let Some(all) = self.in_place.get_mut(&written.memory.id) else { return Ok(()) };
        let _held = written.memory.hold_writes();
        while let Some(position) = all
            .iter()
            .position(|kept| kept.upgrade().is_none_or(|kept| kept.borrow().placement.may_overlap(&written.placement)))
        {
            if let Some(kept) = all[position].upgrade() {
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
