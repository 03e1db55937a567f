//! Which devices are here, and how they rank.

use crate::backend::gpu::card::{Class, Facts};
use crate::device::{Api, Device, Kind};
use crate::error::{Error, Result};
use granum_ir::legalise::Feature;

/// A card that can be used.
#[derive(Clone, Copy)]
pub(super) struct Card<'a> {
    pub api: Api,
    pub number: usize,
    pub facts: &'a Facts,
}

/// Best first. The host's own devices come between the second and the third.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grade {
    Discrete,
    Integrated,
    /// A GPU that cannot run ordinary programs.
    Limited,
    Other,
}

impl Card<'_> {
    pub fn device(&self) -> Device {
        Device(Kind::Card(self.api, self.number))
    }

    /// What the card lacks that most programs need.
    pub fn lacks(&self) -> Option<&'static str> {
        let needs = [(Feature::F64, "`f64`"), (Feature::Fence, "the fence that reductions and scans need")];
        needs.into_iter().find(|(feature, _)| self.facts.target.lacks.contains(feature)).map(|(_, name)| name)
    }

    pub fn grade(&self) -> Grade {
        match self.facts.class {
            Class::Other => Grade::Other,
            _ if self.lacks().is_some() => Grade::Limited,
            Class::Integrated => Grade::Integrated,
            Class::Discrete => Grade::Discrete,
        }
    }

    /// Whether this is `better` again, through an OpenCL driver.
    fn repeats(&self, better: &Card) -> bool {
        // The tiles of one card have one slot, but a driver shows no device twice. And an OpenCL driver need not say
        // where a card is, so two of them are trusted to show different cards unless both do.
        let is_comparable = better.api != Api::OpenCl
            || better.facts.platform != self.facts.platform && better.facts.slot.and(self.facts.slot).is_some();
        self.api == Api::OpenCl && is_comparable && better.facts.may_be(self.facts)
    }
}

/// Each card of a back end, or why it cannot be used. This starts the driver.
pub(super) fn cards_of(api: Api) -> Result<Vec<Result<Card<'static>>>> {
    let card = |number| Ok(Card { api, number, facts: api.cards().facts(number)? });
    Ok((0..api.cards().count()?).map(card).collect())
}

/// The cards, best first, each under the best driver that shows it. They must come in the order of [`Api::ALL`].
pub(super) fn ranked<'a>(cards: impl IntoIterator<Item = Card<'a>>) -> Vec<Card<'a>> {
    let mut cards: Vec<_> = cards.into_iter().collect();
    // Of two drivers for one card, one that can run ordinary programs wins, and then the first.
    cards.sort_by_key(|card| card.grade() >= Grade::Limited);
    let mut kept: Vec<Card> = Vec::new();
    for card in cards {
        if !kept.iter().any(|better| card.repeats(better)) {
            kept.push(card);
        }
    }
    kept.sort_by_key(Card::grade);
    kept
}

/// The ranked cards, with the host's devices in their places.
fn with_host(cards: &[Card]) -> Vec<Device> {
    let (gpus, others) = cards.split_at(cards.partition_point(|card| card.grade() < Grade::Limited));
    let host = [Kind::Cpu(None), Kind::Serial].map(Device);
    let check = Device(Kind::Check(None));
    gpus.iter().map(Card::device).chain(host).chain(others.iter().map(Card::device)).chain([check]).collect()
}

impl Device {
    /// The devices that can be used here, best first: the discrete GPUs of CUDA, HIP and OpenCL, then the integrated
    /// ones, `cpu`, `serial`, GPUs that lack `f64` or cannot reduce, OpenCL's other devices, and `check`.
    ///
    /// A card that several drivers show is listed once, under the best. Its other names still parse.
    pub fn all() -> Vec<Device> {
        with_host(&ranked(Api::ALL.into_iter().flat_map(cards_of).flatten().flatten()))
    }

    /// Why each back end that shows no device, and each card that cannot be used, is missing from [`all`](Self::all),
    /// and what to install.
    pub fn unavailable() -> Vec<Error> {
        let problems = |api| match cards_of(api) {
            Ok(cards) => cards.into_iter().filter_map(Result::err).collect(),
            Err(error) => vec![error],
        };
        Api::ALL.into_iter().flat_map(problems).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::check::Check;
    use crate::backend::gpu::card::{AMD, NVIDIA};

    const INTEL: u32 = 0x8086;

    /// The names of these cards, each with its vendor and its bus, as they rank. A vendor of 0 stands for a CPU, and
    /// each card has a driver of its own.
    fn names(cards: &[(Api, usize, u32, Option<u32>)]) -> String {
        let describe = |&(_, number, vendor, bus): &(Api, usize, u32, Option<u32>)| Facts {
            name: String::new(),
            class: if vendor == 0 { Class::Other } else { Class::Discrete },
            target: Check::target(1),
            memory_bytes: 0,
            largest_array: 0,
            platform: number,
            vendor,
            slot: bus.map(|bus| [0, bus, 0]),
        };
        let facts: Vec<_> = cards.iter().map(describe).collect();
        let cards = cards.iter().zip(&facts).map(|(&(api, number, ..), facts)| Card { api, number, facts });
        with_host(&ranked(cards)).iter().map(Device::to_string).collect::<Vec<_>>().join(" ")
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
