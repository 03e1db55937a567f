//! The race detector for kernels with fences.
//!
//! A use happens before another if the kernel's own structure orders them, as in [`race`](super::race), or if a chain
//! of *edges* leads from one to the other. An edge is a release, then an atomic that changes a scalar, then any atomic
//! on that scalar, then an acquire. Which uses an edge will order is not known when they are made, so this detector
//! keeps them all until the next write.

use super::race::concurrency;
use crate::ir::{AccessId, ArrayId, Fence, Race, Split, Strand, Usage, Watch};
use std::collections::{HashMap, HashSet};

/// A point in the run.
#[derive(Clone, Copy)]
struct Moment {
    strand: Strand<u32>,
    time: u64,
}

impl Moment {
    fn owner(&self) -> u32 {
        self.strand[Split::Owners as usize].branch
    }

    /// Whether it comes first on every device, without any edge.
    fn precedes(&self, later: &Moment) -> bool {
        self.time < later.time && concurrency(&self.strand, &later.strand).is_none()
    }
}

/// The release with which an edge begins, and its atomic.
type Edge = (Moment, Moment);

/// A scalar: its array, its number there, and its team if it is scratch.
type Scalar = (ArrayId, u64, Option<u32>);

#[derive(Clone, Copy)]
struct Passed {
    at: Moment,
    is_device_wide: bool,
}

/// What one index of a launch, or one team, has done.
#[derive(Default)]
struct Owner {
    releases: Vec<Passed>,
    acquires: Vec<Passed>,
    /// Its atomics on scalars that had publications.
    sightings: Vec<(Moment, Scalar)>,
}

#[derive(Default)]
struct History {
    /// For each [`Usage`].
    uses: [Vec<(Moment, AccessId)>; 3],
    /// For each owner, its atomics that have changed the scalar after a release.
    publications: HashMap<u32, Vec<Moment>>,
}

#[derive(Default)]
pub(super) struct FencedDetector {
    owners: HashMap<u32, Owner>,
    scalars: HashMap<Scalar, History>,
    time: u64,
}

impl FencedDetector {
    fn now(&mut self, strand: Strand<u32>) -> Moment {
        self.time += 1;
        Moment { strand, time: self.time }
    }

    pub fn pass(&mut self, fence: Fence, strand: Strand<u32>) {
        // The acquire comes first, so that the release passes on what it has acquired.
        let [acquire, release] =
            [(); 2].map(|()| Passed { at: self.now(strand), is_device_wide: fence.is_device_wide });
        let owner = self.owners.entry(acquire.at.owner()).or_default();
        owner.acquires.extend(fence.acquires.then_some(acquire));
        owner.releases.extend(fence.releases.then_some(release));
    }

    /// As [`Detector::observe`](super::race::Detector::observe).
    pub fn observe(&mut self, watch: &Watch, scalar: u64, strand: Strand<u32>, repeats: bool) -> Result<(), Race> {
        let now = self.now(strand);
        let scalar = (watch.array, scalar, watch.is_scratch.then_some(now.owner()));
        let overwrites = watch.usage == Usage::Write && !repeats;
        for usage in
            [Usage::Read, Usage::Write, Usage::Atomic].into_iter().filter(|&usage| overwrites || usage != watch.usage)
        {
            for (earlier, access) in
                self.scalars.get(&scalar).into_iter().flat_map(|history| &history.uses[usage as usize])
            {
                if let Some(between) = concurrency(&earlier.strand, &strand).filter(|_| !self.has_path(earlier, now)) {
                    return Err(Race { between, uses: [(*access, usage), (watch.access, watch.usage)] });
                }
            }
        }

        let history = self.scalars.entry(scalar).or_default();
        if overwrites {
            *history = History::default();
        }
        let alike = &mut history.uses[watch.usage as usize];
        alike.pop_if(|(earlier, _)| earlier.precedes(&now));
        alike.push((now, watch.access));
        if watch.usage == Usage::Atomic && watch.repeats.is_some() {
            let owner = self.owners.entry(now.owner()).or_default();
            owner.sightings.extend((!history.publications.is_empty()).then_some((now, scalar)));
            if !repeats && !owner.releases.is_empty() {
                history.publications.entry(now.owner()).or_default().push(now);
            }
        }
        Ok(())
    }

    /// Follows the edges backwards from `end`. Most paths have one, so it looks first at those from the owner of
    /// `start`.
    fn has_path(&self, start: &Moment, end: Moment) -> bool {
        let mut pending = vec![end];
        let mut seen = HashSet::new();
        while let Some(end) = pending.pop() {
            let leaves_start =
                |(release, publication): Edge| start.precedes(&release) || start.time == publication.time;
            if self.edges_to(end, Some(start.owner())).any(leaves_start) {
                return true;
            }
            pending.extend(
                self.edges_to(end, None)
                    .map(|(release, _)| release)
                    .filter(|release| start.time < release.time && seen.insert(release.time)),
            );
        }
        false
    }

    /// The edges that lead to `end`, from one owner or from all.
    fn edges_to(&self, end: Moment, publisher: Option<u32>) -> impl Iterator<Item = Edge> {
        let owner = self.owners.get(&end.owner());
        let sightings =
            owner.into_iter().flat_map(|owner| owner.sightings.iter().rev().map(move |sighting| (owner, sighting)));
        let acquired = sightings.filter_map(move |(owner, (sighting, scalar))| {
            let acquires =
                owner.acquires.iter().filter(|acquire| sighting.precedes(&acquire.at) && acquire.at.precedes(&end));
            Some((sighting, &self.scalars[scalar].publications, acquires.map(|acquire| acquire.is_device_wide).max()?))
        });
        acquired.flat_map(move |(sighting, publications, is_device_wide)| {
            let of_one = publisher.and_then(|publisher| publications.get(&publisher));
            let of_all = publisher.is_none().then(|| publications.values()).into_iter().flatten();
            let seen =
                of_one.into_iter().chain(of_all).flatten().filter(|publication| publication.time < sighting.time);
            seen.flat_map(move |publication| {
                let reaches = move |release: &Passed| {
                    release.is_device_wide && is_device_wide || publication.owner() == end.owner()
                };
                let releases = self.owners[&publication.owner()].releases.iter().rev();
                releases
                    .filter(move |release| reaches(release) && release.at.precedes(publication))
                    .map(|release| (release.at, *publication))
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Fork, Val};

    #[derive(Clone, Copy)]
    enum Step {
        Pass(Fence),
        /// With the scalar, and whether it stays as it was.
        Use(Usage, u64, bool),
    }

    /// Teams of two threads, one after another. Scalars 0 and 1 are flags, and 2 and 3 are data.
    fn random_run(random: &mut fastrand::Rng) -> Vec<(Moment, Step)> {
        let mut strand = Strand::<u32>::default();
        let step = |time| {
            match random.u8(..12) {
                0 => strand[Split::Owners as usize].branch += 1,
                1 => strand[Split::Threads as usize].split += 1,
                2 | 3 => strand[Split::Threads as usize].branch ^= 1,
                _ => {}
            }
            let [acquires, releases, is_device_wide, changes] = [(); 4].map(|()| random.u8(..5) > 0);
            let step = match random.u8(..10) {
                0 => Step::Use(if random.bool() { Usage::Read } else { Usage::Write }, random.u64(2..4), false),
                1..5 => Step::Use(Usage::Atomic, random.u64(..2), !changes),
                _ => Step::Pass(Fence { acquires, releases, is_device_wide }),
            };
            (Moment { strand, time }, step)
        };
        (0..60).map(step).collect()
    }

    /// For each step, a bit for each that happens before it.
    fn happens_before(run: &[(Moment, Step)]) -> Vec<u64> {
        let before = |later: usize| (0..later).filter(move |&earlier| run[earlier].0.precedes(&run[later].0));
        let mut all = Vec::<u64>::new();
        for (now, &(at, step)) in run.iter().enumerate() {
            let mut direct: Vec<_> = before(now).collect();
            if let Step::Pass(Fence { acquires: true, is_device_wide, .. }) = step {
                for (sighting, publication) in
                    before(now).flat_map(|sighting| (0..sighting).map(move |other| (sighting, other)))
                {
                    let is_seen = matches!(
                        (run[publication].1, run[sighting].1),
                        (Step::Use(Usage::Atomic, changed, false), Step::Use(Usage::Atomic, read, _)) if changed == read
                    );
                    let is_near = run[publication].0.owner() == at.owner();
                    let reaches = |fence: Fence| fence.releases && (is_near || fence.is_device_wide && is_device_wide);
                    direct.extend(
                        before(publication)
                            .filter(|&k| is_seen && matches!(run[k].1, Step::Pass(fence) if reaches(fence))),
                    );
                }
            }
            all.push(direct.into_iter().fold(0, |bits, earlier| bits | all[earlier] | 1 << earlier));
        }
        all
    }

    #[test]
    fn the_first_race_is_the_one_that_the_whole_order_gives() {
        let mut races = 0;
        let mut spared = 0;
        for seed in 0..10_000 {
            let run = random_run(&mut fastrand::Rng::with_seed(seed));
            let order = happens_before(&run);
            let mut detector = FencedDetector::default();
            for (now, &(at, step)) in run.iter().enumerate() {
                let (usage, scalar, repeats) = match step {
                    Step::Use(usage, scalar, repeats) => (usage, scalar, repeats),
                    Step::Pass(fence) => {
                        detector.pass(fence, at.strand);
                        continue;
                    }
                };
                let conflicts = |&earlier: &usize| matches!(run[earlier].1, Step::Use(other, same, _) if same == scalar && (other != usage || usage == Usage::Write));
                let rivals = || (0..now).filter(conflicts).filter(|&earlier| !run[earlier].0.precedes(&at));
                let is_race = rivals().any(|earlier| order[now] >> earlier & 1 == 0);
                let zero = Val::FALSE;
                let watch = Watch {
                    access: AccessId::new(now),
                    usage,
                    array: ArrayId::new(0),
                    is_scratch: false,
                    scalar: zero,
                    index: Vec::new(),
                    strand: [Fork { split: zero, branch: zero }; 4],
                    loaded: None,
                    repeats: Some(zero),
                };
                assert_eq!(detector.observe(&watch, scalar, at.strand, repeats).is_err(), is_race, "seed {seed}");
                if is_race {
                    races += 1;
                    break;
                }
                spared += rivals().count();
            }
        }
        assert!(races > 500 && spared > 500, "{races} races, and {spared} pairs that edges order");
    }
}
