//! Which device [`Queue::auto`](crate::Queue::auto) takes.

use super::survey::{Card, Grade, cards_of, ranked};
use crate::device::{Api, Device, Kind};
use crate::error::{Error, Result};
use crate::settings;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

impl Device {
    /// The device that the environment variable `GRANUM_DEVICE` names, or `None` if that leaves the choice to Granum.
    ///
    /// # Errors
    /// If the name is malformed, or the device is unavailable.
    pub fn from_env() -> Result<Option<Device>> {
        settings::device().map(|_| Device::automatic()).transpose()
    }

    /// The device of this process, by its rank among those that a launcher started on the node.
    pub(crate) fn automatic() -> Result<Device> {
        Device::of_rank(settings::local_rank()?.map_or(0, |local| local.rank))
    }

    /// The device that `GRANUM_DEVICE` names. Without a number there, the ranks of a node take the best cards in turn.
    pub(crate) fn of_rank(rank: usize) -> Result<Device> {
        let Some(name) = settings::device() else {
            return Ok(choose(&Api::ALL, Grade::Integrated, rank)?.unwrap_or(Device(Kind::Cpu(None))));
        };
        let in_setting = |error: Error| Error::new(error.kind(), format!("GRANUM_DEVICE: {error}"));
        if let Some(api) = Api::named(&name)
            && cards_of(api).is_ok_and(|cards| cards.iter().any(Result::is_ok))
            && let Some(device) = choose(&[api], Grade::Other, rank)?
        {
            return Ok(device);
        }
        name.parse().map_err(in_setting)
    }
}

/// The rank's card from these back ends, unless all are below the grade `worst`. Says why a better one was not taken.
fn choose(apis: &[Api], worst: Grade, rank: usize) -> Result<Option<Device>> {
    let shown = survey(apis);
    let cards = ranked(shown.iter().flatten().copied());
    let Some(best) = cards.first().filter(|best| best.grade() <= worst) else {
        let problems = shown.iter().filter_map(|card| card.as_ref().err()).map(Error::to_string);
        let limited = cards.iter().filter(|card| card.grade() == Grade::Limited).filter_map(|card| {
            let device = card.device();
            Some(format!("{device} lacks {}; to use it even so, set GRANUM_DEVICE={device}", card.lacks()?))
        });
        warn(problems.chain(limited).collect(), &Device(Kind::Cpu(None)));
        return Ok(None);
    };

    // Back ends may lay arrays out and round differently, so the ranks get cards of one.
    let peers: Vec<_> = cards.iter().filter(|card| card.api == best.api && card.grade() == best.grade()).collect();
    let (card, is_shared) = match settings::kokkos_device_id()? {
        Some(number) => (numbered(best.api, number)?, false),
        None => (peers[rank % peers.len()].device(), rank >= peers.len()),
    };
    // A card that comes later is missed only when ranks have to share one.
    let is_taken = |shown: &Result<Card>| shown.as_ref().is_ok_and(|shown| shown.device() == card);
    let missed = shown.iter().take_while(|shown| is_shared || best.grade() != Grade::Discrete || !is_taken(shown));
    warn(missed.filter_map(|card| card.as_ref().err()).map(Error::to_string).collect(), &card);
    Ok(Some(card))
}

/// The cards of each back end, up to the first that has a good one, so that no driver starts in vain. An error stands
/// for a card, or a driver, that is there but cannot be used.
fn survey(apis: &[Api]) -> Vec<Result<Card<'static>>> {
    let mut shown = Vec::new();
    for &api in apis.iter().filter(|api| !api.cards().is_absent()) {
        shown.extend(cards_of(api).unwrap_or_else(|error| vec![Err(error)]));
        if shown.iter().flatten().any(|card| card.grade() == Grade::Discrete) {
            break;
        }
    }
    shown
}

/// The card that `KOKKOS_DEVICE_ID` names.
fn numbered(api: Api, number: usize) -> Result<Device> {
    let facts = api.cards().facts(number);
    let facts = facts.map_err(|error| Error::new(error.kind(), format!("KOKKOS_DEVICE_ID: {error}")))?;
    Ok(Card { api, number, facts }.device())
}

/// Speaks once in a process.
fn warn(problems: Vec<String>, taken: &Device) {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if !problems.is_empty() && !HAS_WARNED.swap(true, Relaxed) {
        // One write keeps the lines of different ranks apart.
        let lines: String = problems.iter().map(|problem| format!("granum: {problem}\n")).collect();
        eprint!("{}", lines + &format!("granum: running on {taken}; set GRANUM_DEVICE to choose a device\n"));
    }
}
