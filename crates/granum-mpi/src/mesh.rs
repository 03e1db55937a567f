//! `IndexHalo`.

use crate::comm::Comm;
use crate::error::invalid;
use crate::links::{Direction, Links, deal};
use crate::signature::hash_of;
use granum::{Array, Bins, Element, Reducer, Result, Sum, View, kernel, region};
use std::collections::HashMap;
use std::{cell::OnceCell, fmt, ops::Range};

/// The ghosts of an unstructured mesh. It serves any number of arrays, each of which has an element for every item that
/// the rank owns, and then one for every ghost.
///
/// ```
/// # use granum::prelude::*;
/// # use granum_mpi::IndexHalo;
/// granum_mpi::run(|comm| {
///     // A ring of vertices, of which each rank owns two and needs the next.
///     let first = 2 * comm.rank() as u64;
///     let next = (first + 2) % (2 * comm.size() as u64);
///     let halo = IndexHalo::new(comm, &[first, first + 1], &[next])?;
///     let mut height = Array::from_slice(comm.queue(), "height", [3], &[first, first + 1, 0])?;
///     halo.exchange(&mut height)?;
///     assert_eq!(height.host()?[2], next);
///     Ok(())
/// });
/// ```
#[doc(alias("VecScatter", "Import", "Export"))]
pub struct IndexHalo<'c> {
    pub(crate) links: Links<'c>,
    owned: usize,
    /// The position of each element that is sent, and of each that is received.
    pub(crate) sources: Array<usize, 1>,
    targets: Array<usize, 1>,
    /// For each owned item, its places among the sources.
    copies: OnceCell<Bins>,
}

impl<'c> IndexHalo<'c> {
    /// Finds the owner of each ghost. Items are named by any numbers, in any order. This is [collective](Comm), and no
    /// rank sees all numbers.
    ///
    /// # Errors
    /// If an item is owned twice, or a ghost by nobody.
    pub fn new(comm: &'c Comm, owned: &[u64], ghosts: &[u64]) -> Result<Self> {
        let name = "`IndexHalo::new`";
        let mut wanted = vec![Vec::new(); comm.size()];
        let mut targets = wanted.clone();
        for (target, (owner, source)) in (owned.len()..).zip(find_owners(comm, name, owned, ghosts)?) {
            wanted[owner].push(source);
            targets[owner].push(target);
        }
        let sources = deal(comm, name, Ok(wanted))?;
        let upload = |positions: Vec<usize>| Array::from_slice(comm.queue(), "halo", [positions.len()], &positions);
        let prepare =
            || Ok(((upload(sources.concat())?, upload(targets.concat())?), sources.iter().map(Vec::len).collect()));
        let ((sources, targets), links) = Links::new(comm, name, prepare())?;
        Ok(IndexHalo::with(links, owned.len(), sources, targets))
    }

    /// The targets must be the positions behind the owned ones, each once.
    pub(crate) fn with(links: Links<'c>, owned: usize, sources: Array<usize, 1>, targets: Array<usize, 1>) -> Self {
        IndexHalo { links, owned, sources, targets, copies: OnceCell::new() }
    }

    /// The positions of the items that this rank owns.
    pub fn owned(&self) -> Range<usize> {
        0..self.owned
    }

    /// The positions of its ghosts. An array ends with them.
    pub fn ghosts(&self) -> Range<usize> {
        self.owned..self.owned + self.targets.len()
    }

    /// Copies into each ghost the element of its owner. This is [collective](Comm).
    ///
    /// # Errors
    /// If the view does not end with the [`ghosts`](Self::ghosts), or is not on the rank's device.
    pub fn exchange<T: Element>(&self, view: &mut View<T, 1>) -> Result<()> {
        let _region = region("exchange");
        let q = self.links.comm.queue();
        let IndexHalo { sources, targets, .. } = self;
        let incoming =
            self.links.carry("`exchange` of an `IndexHalo`", view.label(), Direction::Forwards, |buffer| {
                self.check_len(view)?;
                q.parallel_for("pack", 0..sources.len(), kernel!(|k| buffer[k] = view[sources[k]]))
            })?;
        q.parallel_for("unpack", 0..targets.len(), kernel!(|k| view[targets[k]] = incoming[k]))
    }

    /// Adds each ghost to the element of its owner, in the order of the ranks, and zeroes it. This is
    /// [collective](Comm).
    ///
    /// # Errors
    /// As [`exchange`](Self::exchange).
    pub fn sum_ghosts<T: Element>(&self, view: &mut View<T, 1>) -> Result<()>
    where
        Sum: Reducer<T>,
    {
        let _region = region("sum_ghosts");
        let q = self.links.comm.queue();
        let IndexHalo { sources, targets, .. } = self;
        let incoming =
            self.links.carry("`sum_ghosts` of an `IndexHalo`", view.label(), Direction::Backwards, |buffer| {
                self.check_len(view)?;
                if self.copies.get().is_none() {
                    _ = self.copies.set(q.bin("halo", sources.len(), self.owned, kernel!(|k| sources[k]))?);
                }
                q.parallel_for("pack", 0..targets.len(), kernel!(|k| buffer[k] = view[targets[k]]))
            })?;
        let copies = self.copies.get().expect("packing has made them");
        let add = kernel!(|item: usize| {
            for &copy in copies.row(item).iter() {
                view[item] = Sum.join(view[item], incoming[copy as usize]);
            }
        });
        q.parallel_for("add ghosts", self.owned(), add)?;
        view.slice_mut(self.ghosts()).fill(Sum.identity())
    }

    fn check_len<T: Element>(&self, view: &View<T, 1>) -> Result<()> {
        let Range { start: owned, end } = self.ghosts();
        if view.len() == end {
            return Ok(());
        }
        let problem = format!(
            "{:?} has {} elements, and the halo {owned} owned ones and {} ghosts",
            view.label(),
            view.len(),
            end - owned
        );
        Err(invalid(format!("{problem}; give it {end}")))
    }
}

/// The rank that owns each ghost, and its position there. Each number has a *registry*: a rank that follows from the
/// number, and that its owner tells and the others ask.
fn find_owners(comm: &Comm, name: &str, owned: &[u64], ghosts: &[u64]) -> Result<Vec<(usize, usize)>> {
    let registry = |item: u64| (hash_of(item) % comm.size() as u64) as usize;
    let by_registry = |items: &[u64]| {
        let mut lists = vec![Vec::new(); comm.size()];
        items.iter().enumerate().for_each(|(position, &item)| lists[registry(item)].push((item, position)));
        lists
    };
    let claims = deal(comm, name, Ok(by_registry(owned)))?;
    let questions = deal(comm, name, Ok(by_registry(ghosts)))?;
    let answer = || {
        let mut owners = HashMap::new();
        for (rank, claims) in claims.iter().enumerate() {
            for &(item, position) in claims {
                if let Some((other, _)) = owners.insert(item, (rank, position)) {
                    return Err(invalid(format!(
                        "item {item} is owned by rank {other} and again by rank {rank}; list it once"
                    )));
                }
            }
        }
        let answer = |rank: usize, &(item, ghost): &(u64, usize)| match owners.get(&item) {
            Some(&owner) => Ok((ghost, owner)),
            None => {
                Err(invalid(format!("item {item} is a ghost of rank {rank}, but no rank owns it; give it an owner")))
            }
        };
        questions
            .iter()
            .enumerate()
            .map(|(rank, asked)| asked.iter().map(|asked| answer(rank, asked)).collect())
            .collect()
    };
    let mut owners = vec![(0, 0); ghosts.len()];
    deal(comm, name, answer())?.into_iter().flatten().for_each(|(ghost, owner)| owners[ghost] = owner);
    Ok(owners)
}

impl fmt::Debug for IndexHalo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("IndexHalo")
            .field("owned", &self.owned())
            .field("ghosts", &self.ghosts())
            .finish_non_exhaustive()
    }
}
