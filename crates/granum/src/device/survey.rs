//! Which devices are here, and which is the best.

use super::{Api, Device, Kind};
use crate::backend::gpu::card::Facts;
use crate::{Error, Result};
use std::sync::Once;

/// Every card that a driver shows, best first. A driver is loaded only when its turn comes.
fn cards() -> impl Iterator<Item = Result<(Kind, &'static Facts)>> {
    Api::ALL.into_iter().flat_map(|api| {
        let numbers = 0..api.cards().count().unwrap_or(0);
        numbers.map(move |number| Ok((Kind::Card(api, number), api.cards().facts(number)?)))
    })
}

/// Orders the cards and the host's devices, without the cards that a better driver shows too.
fn ranked<'a>(cards: impl Iterator<Item = (Kind, &'a Facts)>) -> Vec<Device> {
    let mut kept: Vec<(Kind, &Facts)> = Vec::new();
    for (kind, facts) in cards {
        // One driver may show several parts of a card, and OpenCL is the only one that may not say where a card is.
        let is_twin = |&(earlier, same): &(Kind, &Facts)| {
            let is_native = !matches!(earlier, Kind::Card(Api::OpenCl, _));
            matches!(kind, Kind::Card(Api::OpenCl, _))
                && same.may_be(facts)
                && (is_native || same.slot.is_some() && facts.slot.is_some())
        };
        if !kept.iter().any(is_twin) {
            kept.push((kind, facts));
        }
    }
    let those = |is_gpu| kept.iter().filter(move |card| card.1.is_gpu == is_gpu).map(|card| card.0);
    those(true)
        .chain([Kind::Cpu(None), Kind::Serial])
        .chain(those(false))
        .chain([Kind::Check(None)])
        .map(Device)
        .collect()
}

impl Device {
    /// The devices that can be used here, best first: the GPUs of CUDA, HIP and OpenCL, then `cpu`, `serial`, OpenCL's
    /// other devices and `check`.
    ///
    /// A card that several drivers show is listed once, under the best. Its other names still parse.
    pub fn all() -> Vec<Device> {
        ranked(cards().flatten())
    }

    /// Why each back end that shows no device, and each card that cannot be used, is missing from [`all`](Self::all),
    /// and what to install.
    pub fn unavailable() -> Vec<Error> {
        let absent = Api::ALL.into_iter().filter_map(|api| api.cards().count().err());
        absent.chain(cards().filter_map(Result::err)).collect()
    }

    /// The device that `GRANUM_DEVICE` names, or else the best.
    pub(crate) fn automatic() -> Result<Device> {
        if let Some(name) = std::env::var_os("GRANUM_DEVICE").filter(|name| !name.is_empty()) {
            let parsed = name.to_string_lossy().parse();
            return parsed.map_err(|error: Error| Error::new(error.kind(), format!("GRANUM_DEVICE: {error}")));
        }
        static WARNING: Once = Once::new();
        let warn = |error: Error| WARNING.call_once(|| eprintln!("granum: {error}"));
        let gpu = cards().filter_map(|card| card.map_err(warn).ok()).find(|card| card.1.is_gpu);
        Ok(ranked(gpu.into_iter()).swap_remove(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::check::Check;
    use crate::backend::gpu::card::{AMD, NVIDIA};

    const INTEL: u32 = 0x8086;

    /// The names of these cards, each with its vendor and its bus, as they rank. A vendor of 0 stands for a CPU.
    fn names(cards: &[(Api, usize, u32, Option<u32>)]) -> String {
        let describe = |&(api, number, vendor, bus): &(Api, usize, u32, Option<u32>)| {
            let (name, target, slot) = (String::new(), Check::target(1), bus.map(|bus| [0, bus, 0]));
            let facts = Facts { name, is_gpu: vendor != 0, target, memory_bytes: 0, largest_array: 0, vendor, slot };
            (Kind::Card(api, number), facts)
        };
        let cards: Vec<_> = cards.iter().map(describe).collect();
        let devices = ranked(cards.iter().map(|(kind, facts)| (*kind, facts)));
        devices.iter().map(Device::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn opencl_on_a_cpu_comes_after_the_native_cpu() {
        assert_eq!(names(&[(Api::OpenCl, 0, 0, None)]), "cpu serial opencl:0 check");
    }

    #[test]
    fn a_card_is_listed_once() {
        let native = [(Api::Cuda, 0, NVIDIA, Some(1)), (Api::Cuda, 1, NVIDIA, Some(1)), (Api::Hip, 0, AMD, Some(2))];
        let opencl =
            [(NVIDIA, Some(1)), (NVIDIA, Some(3)), (AMD, None), (INTEL, Some(4)), (INTEL, Some(4)), (INTEL, None)];
        let opencl = opencl.into_iter().enumerate().map(|(number, (vendor, bus))| (Api::OpenCl, number, vendor, bus));
        let listed = names(&native.into_iter().chain(opencl).collect::<Vec<_>>());
        assert_eq!(listed, "cuda:0 cuda:1 hip:0 opencl:1 opencl:3 opencl:5 cpu serial check");
    }
}
