//! Shows each device with its limits, and why any back end is unavailable.

use granum::{Result, prelude::*};

fn show(device: &Device, remark: &str) {
    let limits = device.limits();
    let size = |bytes: Option<usize>, shift: u32, unit: &str, otherwise: &str| {
        bytes.map_or(otherwise.into(), |bytes| format!("{} {unit}", bytes >> shift))
    };
    let answer = |has| if has { "yes" } else { "no" };
    println!("{device}: {}{remark}", device.description());
    println!("  memory           {}", size(limits.memory, 20, "MiB", "the host's"));
    println!("  largest array    {}", size(limits.largest_array, 20, "MiB", "what the host has room for"));
    println!("  team size        {}", limits.team_size);
    println!("  lanes            {}", limits.lanes.map_or("SIMD".into(), |lanes| lanes.to_string()));
    println!("  fast scratch     {}", size(limits.fast_scratch, 10, "KiB", "the caches"));
    println!("  f64              {}", answer(limits.has_f64));
    println!("  64-bit atomics   {}", answer(limits.has_64_bit_atomics));
    println!("  exact f32        {}", answer(limits.has_exact_f32));
}

fn main() -> Result<()> {
    let (all, automatic) = (Device::all(), Queue::auto()?);
    for device in &all {
        show(device, if device == automatic.device() { " (the automatic choice)" } else { "" });
    }
    let opencl = (0..).map_while(|number| format!("opencl:{number}").parse().ok());
    for device in opencl.filter(|device| !all.contains(device)) {
        show(&device, " (a card from above, through another driver)");
    }
    Device::unavailable().iter().for_each(|why| println!("{why}"));
    Ok(())
}
