//! Checks that each conflict that is reported happens, and that those of kernels with linear indices are found.

use super::execute::{Touch, Trace};
use super::{Launch, tight_launch};
use crate::ir::text::from_text;
use crate::ir::{Domain, Kernel, Split};
use crate::prove::conflict::{Conflict, Suspects};
use std::collections::HashMap;

fn find(kernel: &Kernel, words: &[u64], domain: &Domain) -> Option<Conflict> {
    Suspects::of(kernel)?.find_conflict(kernel, words, domain)
}

/// Returns whether a conflict was confirmed among indices or teams, and within a team.
fn check(seed: u64) -> [bool; 2] {
    let launch @ Launch { kernel, words, domain, team_size } = &tight_launch(seed);
    let team_size = kernel.is_team.then_some(*team_size);
    let domain = &Domain { team_size, ..*domain };
    let found = Suspects::of(kernel).and_then(|suspects| suspects.search(kernel, words, domain));
    let Some(Conflict { race, element, .. }) = found else { return [false; 2] };
    let mut is_confirmed = false;
    for data in [seed, !seed, seed + 1] {
        let trace = Trace::of(launch, data);
        let [first, second] = race.uses.map(|(access, usage)| {
            // Where both arms of a branch make the use, the access is that of the first.
            let array = |access| kernel.accesses[access].array;
            let is_named = |touch: &&Touch| {
                (array(touch.access), touch.usage) == (array(access), usage) && touch.root == element[..]
            };
            trace.touches.iter().filter(is_named).collect::<Vec<_>>()
        });
        let index = |touch: &Touch, level: usize| touch.items[level].as_ref().map(|item| item.index.clone());
        let are_rivals = |a: &Touch, b: &Touch| match race.between {
            Split::Owners => a.owner != b.owner,
            Split::Threads => a.owner == b.owner && a.rank != b.rank,
            Split::Items => index(a, 0) != index(b, 0),
            Split::Lanes => index(a, 1) != index(b, 1),
        };
        let happens = first.iter().any(|a| second.iter().any(|b| a.offset == b.offset && are_rivals(a, b)));
        assert!(happens || !trace.is_whole, "false proof for seed {seed}: {race:?} on {element:?} does not happen");
        is_confirmed |= happens;
    }
    assert!(
        !is_confirmed || find(kernel, words, domain).is_some(),
        "false proof for seed {seed}: {race:?} is ruled out"
    );
    [race.between == Split::Owners, race.between != Split::Owners].map(|is_kind| is_kind && is_confirmed)
}

pub(super) fn check_programs(count: u64) {
    let [of_owners, in_teams] = super::tally((0..count).map(check));
    println!("of {count} programs, {of_owners} had a conflict between indices or teams, and {in_teams} within a team");
    assert!(of_owners > count / 200 && in_teams > count / 5000, "a search that finds nothing would pass");
}

/// An index into the array: for each of its axes, a factor for each axis of the launch, and a constant.
type Linear = Vec<(Vec<i64>, i64)>;

/// `y[written] = y[read] + 1.0`, perhaps only where the sum of the indices is even.
struct Update {
    read: Linear,
    written: Linear,
    is_coloured: bool,
}

impl Update {
    fn random(random: &mut fastrand::Rng) -> Update {
        let rank = random.usize(1..=3);
        let is_flat = rank > 1 && random.u8(..4) == 0;
        let mut linear = || {
            let mut axes: Vec<_> = (0..rank).collect();
            if random.u8(..4) == 0 {
                random.shuffle(&mut axes);
            }
            let axis = |own: usize| {
                let factor = random.choice(if rank == 1 { &[-3, -1, 0, 1, 1, 2, 3, 5][..] } else { &[1] }).unwrap();
                let reach = if rank == 1 { 40 } else { 2 };
                ((0..rank).map(|axis| factor * i64::from(axis == own)).collect(), random.i64(-reach..=reach))
            };
            let whole: Linear = axes.into_iter().map(axis).collect();
            let flatten = |(factors, constant): (Vec<i64>, i64), (own, more): (Vec<i64>, i64)| {
                (factors.iter().zip(own).map(|(factor, own)| (factor << 14) + own).collect(), (constant << 14) + more)
            };
            if is_flat { whole.into_iter().reduce(flatten).into_iter().collect() } else { whole }
        };
        Update { read: linear(), written: linear(), is_coloured: random.u8(..3) == 0 }
    }

    fn rank(&self) -> usize {
        self.read[0].0.len()
    }

    /// The indices are shifted far enough to be positive.
    fn kernel(&self) -> Kernel {
        let rank = self.rank();
        let mut registers = 0..;
        let mut text = String::new();
        let parameters: Vec<_> = registers.by_ref().take(rank).map(|axis| format!("r{axis}: u64")).collect();
        let mut emit = |ty: &str, expr: String| {
            let register = format!("r{}", registers.next().unwrap());
            text += &format!("{register}: {ty} = {expr}\n");
            register
        };
        let mut sum = |factors: &[i64], constant: i64| {
            factors.iter().enumerate().fold(format!("{constant}u64"), |sum, (axis, &factor)| {
                let term = emit("u64", format!("mul r{axis}, {}u64", factor as u64));
                emit("u64", format!("add {sum}, {term}"))
            })
        };
        let [read, written] = [&self.read, &self.written].map(|index| {
            index.iter().map(|(factors, constant)| sum(factors, constant + (1 << 50))).collect::<Vec<_>>()
        });
        let total = sum(&vec![i64::from(self.is_coloured); rank], 0);
        let colour = emit("u64", format!("rem {total}, 2u64"));
        let is_due = emit("bool", format!("eq {colour}, 0u64"));
        let axes = read.len();
        let shape = vec![format!("{}u64", u64::MAX); axes].join(", ");
        from_text(&format!(
            "kernel words 20
            array0 = view w0 rank {axes} element 8 written
            site0 = index array0 words {}
            access0 = array0 site0
            access1 = array0 site0
            body ({}) {{ {text} if {is_due} {{
                r100: u64 = locate access0 [{}] in [{shape}]
                r101: f64 = load array0[r100]
                r102: f64 = add r101, 1.0f64
                r103: u64 = locate access1 [{}] in [{shape}]
                store array0[r103], r102
            }} }}",
            2 * axes,
            parameters.join(", "),
            read.join(", "),
            written.join(", "),
        ))
        .unwrap()
    }

    /// Two indices race if one reads what the other writes, or if they write different values to one element.
    fn races(&self, extents: &[u64]) -> bool {
        let at = |linear: &Linear, index: &[i64]| -> Vec<i64> {
            let dot = |factors: &[i64]| factors.iter().zip(index).map(|(factor, i)| factor * i).sum::<i64>();
            linear.iter().map(|(factors, constant)| dot(factors) + constant).collect()
        };
        let index = |number: u64| -> Vec<i64> {
            (0..extents.len())
                .map(|axis| (number / extents[..axis].iter().product::<u64>() % extents[axis]) as i64)
                .collect()
        };
        let all = (0..extents.iter().product()).map(index);
        let indices: Vec<_> = all.filter(|index| !self.is_coloured || index.iter().sum::<i64>() % 2 == 0).collect();
        let mut writers = HashMap::<_, Vec<_>>::new();
        indices.iter().for_each(|index| writers.entry(at(&self.written, index)).or_default().push(index));
        let differ = |all: &Vec<&Vec<i64>>| all.iter().any(|index| at(&self.read, index) != at(&self.read, all[0]));
        let is_written_by_another = |index: &Vec<i64>| {
            writers.get(&at(&self.read, index)).is_some_and(|all| all.iter().any(|&own| own != index))
        };
        writers.values().any(differ) || indices.iter().any(is_written_by_another)
    }
}

#[test]
fn linear_updates_get_the_verdict_of_brute_force_at_any_size() {
    let mut verdicts = [0; 2];
    let mut misses = 0;
    for seed in 0..5000 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let update = Update::random(random);
        let kernel = update.kernel();
        let rank = update.rank();
        let is_refused = |extents: &[u64]| {
            let extents = std::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(0));
            find(&kernel, &[0; 20], &Domain { rank, extents, ..Domain::default() }).is_some()
        };
        // The search learns how an access moves from a neighbour of the same colour.
        let least = if update.is_coloured { 4 } else { 1 };
        let extents: Vec<_> = (0..rank).map(|_| random.u64(least..[120, 12, 7][rank - 1])).collect();
        let races = update.races(&extents);
        assert!(races || !is_refused(&extents), "a false alarm for seed {seed}");
        // A larger launch has all the indices of a smaller one.
        let larger = vec![if rank == 1 { 1 << 40 } else { 10_000 }; rank];
        let is_missed = races && !(is_refused(&extents) && is_refused(&larger));
        assert!(update.is_coloured || !is_missed, "a miss for seed {seed}");
        misses += usize::from(is_missed);
        verdicts[usize::from(races)] += 1;
    }
    assert!(verdicts.iter().all(|&count| count > 500), "{verdicts:?}");
    // With colours, it may miss a pair that meets only in one corner of a small box.
    assert!(misses * 1000 < verdicts[1], "{misses} of {} races were missed", verdicts[1]);
}
