//! Cases that legalise a kernel for one launch.
//!
//! | Option | Meaning |
//! |---|---|
//! | `extents`, `lower`, `tile`, `first_fastest`, `team_size`, `lanes` | The domain |
//! | `words` | The captures. A view is its address, its origin, its extents and its strides. |
//! | `unproved` | Takes the general variant |
//! | `small_words` | Makes constants of the small words that shape the code |
//! | `warp`, `processors`, `most_threads`, `chip_bytes`, `no_float_atomics`, `unfair`, `watches` | The target |

use crate::case::{Case, Outcome, show};
use granum_ir::ir::{Domain, Kernel, MAX_RANK, verify};
use granum_ir::legalise::{
    MAX_THREADS, SmallWords, Target, Variant, configure, dead_code, distribute, legalise, team_shape,
};
use granum_ir::prove::prove;
use std::sync::Arc;

struct Launch {
    kernel: Kernel,
    target: Target,
    variant: Variant,
    blocks: u64,
    rank: usize,
}

fn target(case: &Case) -> Outcome<Target> {
    Ok(Target {
        warp: case.option("warp")?.unwrap_or(32),
        processors: case.option("processors")?.unwrap_or(100),
        most_threads: case.option("most_threads")?.unwrap_or(MAX_THREADS),
        chip_bytes: case.option("chip_bytes")?.unwrap_or(48 << 10),
        local_bytes: usize::MAX,
        adds_floats: !case.flag("no_float_atomics"),
        is_fair: !case.flag("unfair"),
        always_votes: false,
        lacks: &[],
        watches_for_races: case.flag("watches"),
    })
}

pub fn domain(case: &Case) -> Outcome<Domain> {
    let axes = |values: Vec<u64>| -> [u64; MAX_RANK] { std::array::from_fn(|axis| *values.get(axis).unwrap_or(&0)) };
    let extents = case.list("extents")?;
    Ok(Domain {
        rank: extents.len(),
        extents: axes(extents),
        lower: axes(case.list("lower")?),
        tile: axes(case.list("tile")?),
        first_fastest: case.option("first_fastest")?,
        team_size: case.option("team_size")?,
        lanes: case.option("lanes")?,
        chunk: None,
    })
}

fn launch(case: &Case) -> Outcome<Launch> {
    let kernel: Kernel = case.parse(verify::kernel)?;
    let target = target(case)?;
    let domain = domain(case)?;
    let mut words = case.list("words")?;
    words.resize(kernel.words, 0);
    let team_size = if kernel.is_team { team_shape(&kernel, &target, &domain).0 } else { 1 };
    let proof = (!case.flag("unproved")).then(|| Arc::new(prove(&kernel, &words, &domain, team_size)));
    let small_words = if case.flag("small_words") { SmallWords::of(&kernel, &words) } else { SmallWords::default() };
    let geometry =
        configure(&kernel, &target, &domain, proof, small_words, &mut words).ok_or("the scratch is too large")?;
    Ok(Launch { kernel, target, variant: geometry.variant, blocks: geometry.blocks, rank: domain.rank })
}

/// Only the layout of the launch.
pub fn geometry(case: &Case) -> Outcome {
    let Launch { variant: Variant { size, unroll, tiled, .. }, blocks, .. } = launch(case)?;
    Ok(format!("{blocks} {} of {size} threads, unrolled by {unroll}", if tiled { "tiles" } else { "blocks" }))
}

/// The first pass. Its dead code is left out, because there is too much of it to read.
pub fn distribute(case: &Case) -> Outcome {
    let Launch { kernel, target, variant, rank, .. } = launch(case)?;
    let programs = distribute::programs(&kernel, &target, &variant, rank, None);
    programs.into_iter().map(|program| show(&dead_code::remove(program), verify::program)).collect()
}

/// All passes.
pub fn whole(case: &Case) -> Outcome {
    let Launch { kernel, target, variant, rank, .. } = launch(case)?;
    let programs = legalise(&kernel, &target, &variant, rank, case.option::<String>("label")?.as_deref());
    programs.iter().map(|program| show(program, verify::program)).collect()
}
