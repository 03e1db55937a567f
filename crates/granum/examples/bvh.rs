//! A bounding-volume hierarchy over spheres, whose boxes are built from the leaves to the root in one launch.
//!
//! The spheres are sorted along a Morton curve. Each leaf then climbs, and picks as its parent the split beside it at
//! which the codes differ least (Apetrei, 2014). Of the two children of a node, the first to arrive stops and the
//! second goes on. An atomic that releases and acquires lets it read what the first has written.
//!
//! Every sphere then looks for those that it touches, and the program compares that with brute force.
//!
//! Usage: `bvh [SPHERES]`

use granum::{MemoryOrder::AcqRel, Result, prelude::*};

/// Each level of the tree takes one bit of a 64-bit code.
const MOST_DEPTH: usize = 64;

#[derive(Clone, Copy, Element)]
struct Sphere {
    centre: [f32; 3],
    radius: f32,
}

#[derive(Clone, Copy, Element)]
struct Bounds {
    low: [f32; 3],
    high: [f32; 3],
}

#[granum::device]
impl Sphere {
    /// With a margin for rounding.
    fn bounds(self) -> Bounds {
        let reach = self.radius + 1e-6;
        Bounds { low: self.centre.map(|x| x - reach), high: self.centre.map(|x| x + reach) }
    }

    fn touches(self, other: Sphere) -> bool {
        let squared: f32 = (0..3).map(|axis| (self.centre[axis] - other.centre[axis]).powi(2)).sum();
        squared <= (self.radius + other.radius).powi(2)
    }

    /// Interleaves ten bits of each coordinate, which lie between 0 and 1.
    fn morton_code(self) -> u64 {
        let cell = self.centre.map(|x| (x * 1024.0) as u64);
        (0..30).map(|bit| (cell[bit % 3] >> (bit / 3) & 1) << bit).sum()
    }
}

#[granum::device]
impl Bounds {
    fn union(self, other: Bounds) -> Bounds {
        let low = std::array::from_fn(|axis| self.low[axis].min(other.low[axis]));
        Bounds { low, high: std::array::from_fn(|axis| self.high[axis].max(other.high[axis])) }
    }

    fn overlaps(self, other: Bounds) -> bool {
        (0..3).all(|axis| self.low[axis] <= other.high[axis] && other.low[axis] <= self.high[axis])
    }
}

/// Node `k` splits its leaves between `k` and `k + 1`. The leaves are the nodes behind those.
#[derive(DeviceType)]
struct Tree {
    spheres: Array<Sphere, 1>,
    bounds: Array<Bounds, 1>,
    children: Array<usize, 2>,
    root: Array<usize, 0>,
}

impl Tree {
    /// There must be at least one sphere.
    fn build(q: &Queue, mut spheres: Array<Sphere, 1>) -> Result<Tree> {
        let leaves = spheres.len();
        let splits = leaves - 1;
        // The low bits make the codes distinct.
        let mut codes = Array::from_fn(q, "codes", [leaves], kernel!(|[i]| spheres[i].morton_code() << 32 | i as u64))?;
        q.sort_by_key(&mut codes, &mut spheres)?;

        let mut bounds = Array::<Bounds, 1>::zeros(q, "bounds", [splits + leaves])?;
        let mut children = Array::zeros(q, "children", [splits, 2])?;
        let mut root = Array::zeros(q, "root", [])?;
        // For each node, one more than the outermost leaf of the child that came first.
        let mut far_ends = Array::<usize, 1>::zeros(q, "far ends", [splits])?;
        let climb = kernel!(|leaf: usize| {
            let difference = |split: usize| codes[split] ^ codes[split + 1];
            let mut node = splits + leaf;
            let mut first = leaf;
            let mut last = leaf;
            bounds[node] = spheres[leaf].bounds();
            while first > 0 || last < splits {
                let is_left = first == 0 || last < splits && difference(last) < difference(first - 1);
                let parent = if is_left { last } else { first - 1 };
                children[[parent, usize::from(!is_left)]] = node;
                let sibling = far_ends.ordered(AcqRel).atomic_swap(parent, 1 + if is_left { first } else { last });
                if sibling == 0 {
                    return;
                } else if is_left {
                    last = sibling - 1;
                } else {
                    first = sibling - 1;
                }
                node = parent;
                bounds[node] = bounds[children[[node, 0]]].union(bounds[children[[node, 1]]]);
            }
            root[[]] = node;
        });
        q.parallel_for("climb", 0..leaves, climb)?;
        Ok(Tree { spheres, bounds, children, root })
    }
}

#[granum::device]
impl Tree {
    /// Visits the number of each sphere that touches this one.
    fn each_touching(&self, sphere: Sphere, mut visit: impl FnMut(usize)) {
        let splits = self.children.extent(0);
        let mut pending = [self.root[[]]; MOST_DEPTH + 1];
        let mut len = 1;
        while len > 0 {
            len -= 1;
            let node = pending[len];
            if !self.bounds[node].overlaps(sphere.bounds()) {
                continue;
            } else if node < splits {
                pending[len] = self.children[[node, 0]];
                pending[len + 1] = self.children[[node, 1]];
                len += 2;
            } else if self.spheres[node - splits].touches(sphere) {
                visit(node - splits);
            }
        }
    }
}

fn main() -> Result<()> {
    let argument = std::env::args().nth(1).unwrap_or_else(|| "20000".into());
    let Ok(count @ 1..) = argument.parse::<u32>() else {
        eprintln!("{argument:?} is no number of spheres; use one from 1 to {}", u32::MAX);
        std::process::exit(2);
    };
    let count = count as usize;
    let q = Queue::auto()?;
    let spacing = (count as f32).cbrt().recip();
    let scatter = kernel!(|[i]: [usize; 1]| {
        let mut rng = Rng::new(1, [0, i as u64]);
        Sphere { centre: [rng.uniform(), rng.uniform(), rng.uniform()], radius: spacing * rng.range(0.1..1.0) }
    });
    let tree = Tree::build(&q, Array::from_fn(&q, "spheres", [count], scatter)?)?;

    // Each way gives the number of spheres that one touches, and the sum of their numbers.
    let compare = kernel!(|i: usize| {
        let sphere = tree.spheres[i];
        let mut by_tree = [0; 2];
        tree.each_touching(sphere, |j| by_tree = [by_tree[0] + 1, by_tree[1] + j]);
        let touching = (0..count).filter(|&j| tree.spheres[j].touches(sphere));
        let by_force = touching.fold([0; 2], |[found, sum], j| [found + 1, sum + j]);
        (by_tree[0] - 1, by_tree == by_force)
    });
    let (contacts, agree) = q.parallel_reduce("compare", 0..count, (Sum, All), compare)?;
    assert!(agree, "the tree and brute force find different spheres");
    println!("{count} spheres on {}: {} pairs touch, as brute force finds", q.device(), contacts / 2);
    Ok(())
}
