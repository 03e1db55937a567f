//! Particles that enter a rod, and are scattered forwards or backwards until they leave it or are absorbed.
//!
//! Usage: `monte_carlo [PARTICLES]`. It checks the shares that leave against the exact ones, within its error bars.

use granum::{Result, prelude::*};

/// In mean free paths.
const LENGTH: f64 = 3.0;
/// The chance that a collision is not an absorption.
const SCATTERING: f64 = 0.8;
const CELLS: usize = 6;

#[derive(Clone, Copy, DeviceType)]
enum Fate {
    Reflected,
    Transmitted,
    Absorbed { depth: f64 },
}

#[granum::device]
fn history(mut rng: Rng) -> Fate {
    let (mut depth, mut direction) = (0.0, 1.0);
    loop {
        depth -= direction * (1.0 - rng.uniform::<f64>()).ln();
        if depth < 0.0 {
            return Fate::Reflected;
        } else if depth >= LENGTH {
            return Fate::Transmitted;
        } else if rng.uniform::<f64>() >= SCATTERING {
            return Fate::Absorbed { depth };
        }
        direction = if rng.range(0..2) == 0 { 1.0 } else { -1.0 };
    }
}

/// The shares that are reflected and transmitted, from the two equations for the flux in each direction.
fn exact() -> [f64; 2] {
    let (decay, backwards) = ((1.0 - SCATTERING).sqrt(), SCATTERING / 2.0);
    let (sinh, cosh) = ((decay * LENGTH).sinh(), (decay * LENGTH).cosh());
    [backwards * sinh, decay].map(|share| share / (decay * cosh + (1.0 - backwards) * sinh))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let particles = std::env::args().nth(1).map_or(Ok(10_000_000), |count| count.parse::<u64>());
    let particles = particles.ok().filter(|&count| count >= 100).ok_or("the particles are a number from 100 up")?;
    let q = Queue::auto()?;
    let mut absorbed = Array::<u64, 1>::zeros(&q, "absorbed", [CELLS])?;
    let mut tally = Scatter::new(&mut absorbed, Sum);
    let follow = kernel!(|particle: u64| match history(Rng::new(42, [0, particle])) {
        Fate::Reflected => [1u64, 0],
        Fate::Transmitted => [0, 1],
        Fate::Absorbed { depth } => {
            tally.add((depth / LENGTH * CELLS as f64) as usize, 1);
            [0, 0]
        }
    });
    let (leaving, absorbed) = (q.parallel_reduce("histories", 0..particles, Sum, follow)?, absorbed.to_vec()?);

    println!("{particles} particles on {}, absorbed by depth: {absorbed:?}", q.device());
    assert_eq!(leaving.iter().chain(&absorbed).sum::<u64>(), particles, "some particles are lost");
    for ((name, count), exact) in ["reflected", "transmitted"].into_iter().zip(leaving).zip(exact()) {
        let (share, bar) = (count as f64 / particles as f64, (exact * (1.0 - exact) / particles as f64).sqrt());
        println!("{name}: {share:.5} ± {bar:.5}, exactly {exact:.5}");
        assert!((share - exact).abs() < 4.0 * bar, "the estimate is wrong");
    }
    Ok(())
}
