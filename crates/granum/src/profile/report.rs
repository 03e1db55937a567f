//! The totals of a profiler, and their table.

use crate::device::Device;
use std::{fmt, time::Duration};

/// What a [`ProfileEntry`] measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// A launch of any pattern, on the device's clock. Fills, and copies within a GPU, are kernels too.
    Kernel,
    /// A [`region`](crate::region), on its thread's clock. It covers a GPU's work only if it waits for that.
    Region,
    /// A transfer from the host to a GPU, on the device's clock.
    Upload,
    /// A transfer from a GPU to the host, on the device's clock.
    Download,
    /// A copy within the host's memory.
    Copy,
    /// The host's time to get the memory of an array.
    Allocation,
    /// Clearing a new array on a GPU, on the device's clock.
    Zeroing,
    /// Analysing a kernel at its first launch, or making a GPU's code for it, from the kernel cache if that has it.
    Compilation,
}

impl Activity {
    pub(super) fn name(self) -> &'static str {
        match self {
            Activity::Kernel => "KERNEL",
            Activity::Region => "REGION",
            Activity::Upload => "UPLOAD",
            Activity::Download => "DOWNLOAD",
            Activity::Copy => "COPY",
            Activity::Allocation => "ALLOCATION",
            Activity::Zeroing => "ZEROING",
            Activity::Compilation => "COMPILATION",
        }
    }

    pub(super) fn marked(self, label: &str) -> String {
        if self == Activity::Kernel { label.into() } else { format!("{label} ({})", self.name()) }
    }
}

/// The total of all work of one kind that has one label.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfileEntry {
    /// The kind of work.
    pub activity: Activity,
    /// That of the kernel, the region or the array.
    pub label: String,
    /// How often it happened.
    pub calls: u64,
    /// The time of all calls together.
    pub total: Duration,
    /// What all calls moved, allocated or cleared.
    pub bytes: u64,
}

impl ProfileEntry {
    pub(super) fn new(activity: Activity, label: &str) -> Self {
        ProfileEntry { activity, label: label.into(), calls: 0, total: Duration::ZERO, bytes: 0 }
    }

    /// On one line, and with nothing that would steer a terminal.
    fn name(&self) -> String {
        let visible = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
        self.activity.marked(&self.label.chars().map(visible).collect::<String>())
    }
}

/// Where the time went, from [`Profiler::profile`](crate::Profiler::profile). It displays as a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// The longest first.
    pub entries: Vec<ProfileEntry>,
    /// The time since the profiler started.
    pub elapsed: Duration,
    /// The most bytes that arrays took at once, on each device that allocated or freed one. Devices that share a
    /// [`MemoryPool`](crate::MemoryPool) are listed as one.
    pub peak_memory: Vec<(Device, usize)>,
}

impl Profile {
    /// The entry of this kind and label, if there was such work.
    pub fn entry(&self, activity: Activity, label: &str) -> Option<&ProfileEntry> {
        self.entries.iter().find(|entry| entry.activity == activity && entry.label == label)
    }

    /// The sum of all entries of one kind, with an empty label. Work that overlaps, as that of two queues may, adds up.
    pub fn total(&self, activity: Activity) -> ProfileEntry {
        let mut sum = ProfileEntry::new(activity, "");
        for entry in self.entries.iter().filter(|entry| entry.activity == activity) {
            (sum.calls, sum.total, sum.bytes) =
                (sum.calls + entry.calls, sum.total + entry.total, sum.bytes + entry.bytes);
        }
        sum
    }
}

/// Longer names push their row out of line.
const WIDEST_NAME: usize = 60;

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names = self.entries.iter().map(|entry| entry.name().chars().count());
        let width = names.max().unwrap_or(0).clamp(32, WIDEST_NAME);
        let table = |f: &mut fmt::Formatter,
                     rows: &[&ProfileEntry],
                     [title, left, right]: [&str; 3],
                     last: &dyn Fn(&ProfileEntry) -> [f64; 2]| {
            writeln!(f, "{title:width$} {:>12} {:>8} {:>12} {left:>10} {right:>8}", "total s", "calls", "mean s")?;
            for entry in rows {
                let (name, total, calls, [left, right]) =
                    (entry.name(), entry.total.as_secs_f64(), entry.calls, last(entry));
                writeln!(
                    f,
                    "{name:width$} {total:12.6} {calls:8} {:12.7} {left:10.3} {right:8.3}",
                    total / calls as f64
                )?;
            }
            writeln!(f)
        };
        let kernels = self.total(Activity::Kernel);
        let percent =
            |part: Duration, whole: Duration| if whole.is_zero() { 0.0 } else { 100.0 * part.div_duration_f64(whole) };
        let (work, rest): (Vec<_>, Vec<_>) =
            self.entries.iter().partition(|entry| matches!(entry.activity, Activity::Kernel | Activity::Region));
        table(f, &work, ["Kernels and regions", "% kernels", "% run"], &|entry| {
            [kernels.total, self.elapsed].map(|whole| percent(entry.total, whole))
        })?;
        table(f, &rest, ["Memory and compiling", "MB", "% run"], &|entry| {
            [entry.bytes as f64 / 1e6, percent(entry.total, self.elapsed)]
        })?;

        let seconds = |time: Duration| format!("{:12.6} s", time.as_secs_f64());
        let mut line = |name: &str, value: String| writeln!(f, "{name:width$} {value}");
        line("Total time", seconds(self.elapsed))?;
        line("Time in kernels", seconds(kernels.total))?;
        line("Time outside kernels", seconds(self.elapsed.saturating_sub(kernels.total)))?;
        line("Share of kernels", format!("{:12.2} %", percent(kernels.total, self.elapsed)))?;
        line("Calls of kernels", format!("{:12}", kernels.calls))?;
        for (name, activity) in [
            ("Uploads", Activity::Upload),
            ("Downloads", Activity::Download),
            ("Copies on the host", Activity::Copy),
            ("Allocations", Activity::Allocation),
            ("Zeroing", Activity::Zeroing),
        ] {
            if let ProfileEntry { calls: calls @ 1.., total, bytes, .. } = self.total(activity) {
                line(name, format!("{} for {:.3} MB in {calls}", seconds(total), bytes as f64 / 1e6))?;
            }
        }
        line("Compile time", seconds(self.total(Activity::Compilation).total))?;
        self.peak_memory.iter().try_for_each(|(device, bytes)| {
            line(&format!("Peak memory on {device}"), format!("{:12.3} MB", *bytes as f64 / 1e6))
        })
    }
}
