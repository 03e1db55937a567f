//! `Teams`. Unlike the other policies it gives its kernel a [`Team`], and so lies above that.

use crate::policy::{Described, Policy, describe};
use crate::team::Team;
use granum_ir::ir::Domain;
use granum_ir::legalise::MAX_THREADS;

/// A league of teams. The kernel runs once on each thread of each team, and gets a [`Team`].
#[doc(alias("TeamPolicy", "WorkDiv"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Teams {
    league: usize,
    size: Option<usize>,
    pub(crate) lanes: Option<usize>,
}

impl Teams {
    /// `league` teams of the size that [`Queue::team_sizes`](crate::Queue::team_sizes) recommends.
    pub fn new(league: usize) -> Self {
        Teams { league, size: None, lanes: None }
    }

    /// Sets the threads of a team: 1 to 1024, on the CPU too. Some OpenCL devices allow fewer.
    pub fn size(self, threads: usize) -> Self {
        Teams { size: Some(threads), ..self }
    }

    /// Hints at how many lanes should share each [`Team::lanes`] range. It never changes what the kernel means.
    pub fn lanes(self, lanes: usize) -> Self {
        Teams { lanes: Some(lanes), ..self }
    }
}

#[diagnostic::do_not_recommend]
impl Policy for Teams {
    type Index = Team;
    type Steps = ();

    fn steps(&self) {}

    fn domain(self) -> Result<Described, String> {
        if let Some(size) = self.size.filter(|size| !(1..=MAX_THREADS).contains(size)) {
            return Err(format!("its teams have {size} threads; use a size from 1 to {MAX_THREADS}"));
        }
        Ok(Described(Domain { team_size: self.size, lanes: self.lanes, ..describe(&[0], &[self.league as u64])? }))
    }
}

/// The sizes that teams can have for one kernel on one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TeamSizes {
    /// The largest that runs.
    pub max: usize,
    /// The one that a policy without a size gets.
    pub recommended: usize,
}
