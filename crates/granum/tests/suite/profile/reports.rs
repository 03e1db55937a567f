//! `Profiler`, the summary and the trace.

use super::*;
use granum::{Activity, ErrorKind, Profiler};
use serde_json::Value;
use std::{collections::BTreeMap, fs, thread, time::Duration};

#[test]
fn a_profiler_counts_the_work_since_its_start_and_waits_for_none_of_it() -> Result<()> {
    if child_argument().is_none() {
        let test = "profile::reports::a_profiler_counts_the_work_since_its_start_and_waits_for_none_of_it";
        each_device(|q| Ok(_ = Child::new(test, q).run()));
        return Ok(());
    }
    let q = Queue::auto()?;
    let earlier = Profiler::start();
    add(&q, "before", &mut Array::zeros(&q, "early", [LEN])?, LEN)?;
    let (profiler, start) = (Profiler::start(), q.record()?);
    workload(&q)?;
    let (end, profile) = (q.record()?, profiler.profile()?);

    let count = |activity, label| profile.entry(activity, label).map(|entry| (entry.calls, entry.bytes as usize));
    for (label, calls) in [("add", 3), (ODD, 1), ("step", 2), ("sum", 1), ("offsets", 1)] {
        assert_eq!(count(Activity::Kernel, label), Some((calls, 0)), "{label}");
        assert!(profile.entry(Activity::Kernel, label).unwrap().total > Duration::ZERO);
    }
    assert_eq!(profile.total(Activity::Kernel).calls, 8);
    assert_eq!([count(Activity::Region, "outer"), count(Activity::Region, "inner")], [Some((1, 0)), Some((3, 0))]);
    let (up, down) = if is_cpu(&q) { (Activity::Copy, Activity::Copy) } else { (Activity::Upload, Activity::Download) };
    assert_eq!([count(up, "x"), count(down, "y"), count(Activity::Allocation, "y")], [Some((1, BYTES)); 3]);
    assert_eq!(count(Activity::Zeroing, "y"), (!is_cpu(&q)).then_some((1, BYTES)));
    assert!(count(Activity::Compilation, "sum").is_some() && count(Activity::Compilation, "add").is_none());
    assert_eq!(profile.peak_memory, [(q.device().clone(), 2 * BYTES)]);
    assert!(profile.entries.is_sorted_by(|a, b| a.total >= b.total));
    assert!(profile.total(Activity::Kernel).total <= end.duration_since(&start)?);
    assert_eq!(earlier.profile()?.total(Activity::Kernel).calls, 9);

    // `check` runs nothing until someone waits.
    let mut y = Array::zeros(&q, "y", [LEN])?;
    let queued = q.record()?;
    let launch = add(&q, "too far", &mut y, LEN + 1);
    assert!(!is_check(&q) || !queued.is_done()?);
    assert_eq!(profiler.profile()?.entry(Activity::Kernel, "too far").map(|entry| entry.calls), Some(1));
    assert_eq!(launch.and_then(|()| q.fence()).unwrap_err().kind(), ErrorKind::Fault);
    Ok(())
}

#[test]
fn waiting_for_another_queue_is_no_part_of_the_time_of_work() -> Result<()> {
    if child_argument().is_none() {
        let test = "profile::reports::waiting_for_another_queue_is_no_part_of_the_time_of_work";
        each_device(|q| Ok(_ = Child::new(test, q).run()));
        return Ok(());
    }
    let (q, other) = (Queue::auto()?, Queue::auto()?);
    // Zeroing cannot fault, so the device does the waiting.
    let zeros = |q| Array::<u8, 1>::zeros(q, "zeros", [1 << 24]);
    let (profiler, start) = (Profiler::start(), q.record()?);
    let _before = zeros(&q)?;
    other.wait_for(&q.record()?)?;
    let _between = zeros(&other)?;
    q.wait_for(&other.record()?)?;
    let _after = zeros(&q)?;
    let elapsed = q.record()?.duration_since(&start)?;
    let zeroing = profiler.profile()?.total(Activity::Zeroing);
    assert_eq!(zeroing.calls, if is_cpu(&q) { 0 } else { 3 });
    assert!(zeroing.total <= elapsed, "{zeroing:?} in {elapsed:?}");
    Ok(())
}

#[test]
fn the_summary_is_printed_at_exit_with_work_that_nobody_waited_for() -> Result<()> {
    if child_argument().is_some() {
        let (_open, q) = (granum::region("open"), Queue::auto()?);
        workload(&q)?;
        let mut y = Array::zeros(&q, "y", [LEN])?;
        add(&q, "add", &mut y, LEN)?;
        // On Windows `exit` runs no handlers.
        return if cfg!(windows) { Ok(()) } else { std::process::exit(0) };
    }
    each_device(|q| {
        let child =
            || Child::new("profile::reports::the_summary_is_printed_at_exit_with_work_that_nobody_waited_for", q);
        assert!(!child().run().stderr.contains("REGION"));
        let table = child().env("GRANUM_PROFILE", "summary").run().stderr;
        let row = |name: &str| -> Vec<f64> {
            let found = table.lines().find_map(|line| line.strip_prefix(&format!("{name}  ")));
            let words = found.unwrap_or_else(|| panic!("no {name} in {table}")).split_whitespace();
            words.filter_map(|word| word.parse().ok()).collect()
        };
        let (run, kernels) = (row("Total time")[0], row("Time in kernels")[0]);
        for (name, calls) in
            [("add", 4.0), (r#""odd"\\n\u{1b}[2J*/größe"#, 1.0), ("inner (REGION)", 3.0), ("open (REGION)", 1.0)]
        {
            let &[total, counted, mean, of_kernels, of_run] = &row(name)[..] else { panic!("{table}") };
            // Each figure is rounded.
            let is_share = |percent: f64, whole: f64| {
                (percent / 100.0 * whole - total).abs() < 2e-6 + 1e-5 * whole + percent * 1e-8
            };
            assert!(counted == calls && (mean * calls - total).abs() < 2e-6, "{name} in {table}");
            assert!(is_share(of_kernels, kernels) && is_share(of_run, run), "{name} in {table}");
        }
        assert_eq!((row("Calls of kernels"), row("y (ALLOCATION)")[3]), (vec![9.0], 0.016));
        assert_eq!(row(&format!("Peak memory on {}", q.device())), [0.016]);
        assert!((row("Time outside kernels")[0] + kernels - run).abs() < 2e-6 && row("Compile time")[0] > 0.0);
        Ok(())
    });
    Ok(())
}

#[test]
fn a_trace_leaves_alone_a_file_that_another_process_is_writing() -> Result<()> {
    if child_argument().is_some() {
        return workload(&Queue::auto()?);
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    fs::write(&path, "[1,").unwrap();
    let theirs = fs::File::open(&path).unwrap();
    theirs.lock().unwrap();
    let child =
        Child::new("profile::reports::a_trace_leaves_alone_a_file_that_another_process_is_writing", &open("serial")?);
    child.env("GRANUM_PROFILE", format!("trace:{}", path.display())).run();
    drop(theirs);
    assert_eq!(fs::read_to_string(&path).unwrap(), "[1,");
    let own = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).find(|own| *own != path).unwrap();
    assert!(own.extension().is_some_and(|extension| extension == "json"), "{own:?}");
    assert!(serde_json::from_slice::<Vec<Value>>(&fs::read(own).unwrap()).unwrap().len() > 1);
    Ok(())
}

#[test]
fn a_trace_has_a_track_for_each_queue_and_thread() -> Result<()> {
    // More than a queue keeps unread.
    const LAUNCHES: usize = 300;
    if child_argument().is_some() {
        let second = || -> Result<()> {
            let (_region, q) = (granum::region("aside"), Queue::auto()?);
            let mut y = Array::zeros(&q, "z", [1])?;
            (0..LAUNCHES).try_for_each(|_| add(&q, "many", &mut y, 1))
        };
        let q = Queue::auto()?;
        let second = thread::Builder::new().name(ODD.into()).spawn(second).unwrap();
        return workload(&q).and(second.join().unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a, b: c.json");
    each_device(|q| {
        let child = Child::new("profile::reports::a_trace_has_a_track_for_each_queue_and_thread", q);
        child.env("GRANUM_PROFILE", format!("trace:{}", file.display())).run();
        let events: Vec<Value> = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let named = |name: &str| events.iter().filter(|event| event["name"] == name).collect::<Vec<_>>();
        let titles = named("thread_name")
            .into_iter()
            .map(|event| (event["tid"].as_u64(), event["args"]["name"].as_str().unwrap()));
        let titles: BTreeMap<_, _> = titles.collect();
        let track = |name: &str| titles[&named(name)[0]["tid"].as_u64()];
        assert!(track("add").starts_with(&format!("queue 1 on {}", q.device())) && track(ODD) == track("add"));
        assert!(track("many").starts_with("queue 2 on") && named("many").len() == LAUNCHES);
        assert!(track("aside (REGION)") == format!("thread {ODD}") && track("outer (REGION)").starts_with("thread "));
        assert_eq!(named("x (ALLOCATION)")[0]["args"]["bytes"], BYTES);
        assert_eq!(named(&format!("arrays on {}", q.device())).len(), 6);

        let bounds = |event: &Value| {
            let [start, duration] = ["ts", "dur"].map(|key| (event[key].as_f64().unwrap() * 1e3).round() as u64);
            (start, start + duration)
        };
        let slices: Vec<_> = events.iter().filter(|event| event["ph"] == "X").collect();
        for (a, b) in
            slices.iter().flat_map(|a| slices.iter().map(move |b| (a, b))).filter(|(a, b)| a["tid"] == b["tid"])
        {
            let ((start, end), (later, last)) = (bounds(a), bounds(b));
            assert!(!(start < later && later < end && end < last), "{a} and {b} overlap");
        }
        // Both clocks agree on what came first.
        assert!(
            bounds(named("add")[0]).0 >= bounds(named("outer (REGION)")[0]).0
                && bounds(named("sum")[0]).0 >= bounds(named("add")[2]).1
        );
        Ok(())
    });
    Ok(())
}

#[test]
fn a_setting_that_cannot_be_followed_fails_every_queue() -> Result<()> {
    if child_argument().is_some() {
        let _region = granum::region("harmless");
        (0..2).for_each(|_| println!("> {:?}", Queue::auto().unwrap_err()));
        return Ok(());
    }
    let folder = tempfile::tempdir().unwrap();
    let absent = folder.path().join("no/such").display().to_string();
    for (variable, value, message) in [
        ("GRANUM_PROFILE", "table".into(), "InvalidInput: GRANUM_PROFILE has \"table\"; use `summary`".into()),
        (
            "GRANUM_PROFILE",
            format!("trace:{absent}"),
            format!("Io: GRANUM_PROFILE: cannot write the trace to {absent:?}"),
        ),
        ("KOKKOS_TOOLS_LIBS", absent.clone(), format!("InvalidInput: KOKKOS_TOOLS_LIBS: cannot load {absent:?}")),
    ] {
        let child =
            Child::new("profile::reports::a_setting_that_cannot_be_followed_fails_every_queue", &open("serial")?);
        let output = child.env(variable, value).run();
        assert_eq!(output.lines(&format!("> {message}")).len(), 2, "{}", output.stdout);
    }
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn a_trace_that_does_not_fit_says_so() -> Result<()> {
    if child_argument().is_some() {
        return workload(&Queue::auto()?);
    }
    let child = Child::new("profile::reports::a_trace_that_does_not_fit_says_so", &open("serial")?);
    let stderr = child.env("GRANUM_PROFILE", "trace:/dev/full").run().stderr;
    assert!(stderr.contains("cannot write the trace to \"/dev/full\": No space left"), "{stderr}");
    Ok(())
}
