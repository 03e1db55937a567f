//! Kokkos tools and Nsight. `tool.c` stands for both, and is built with the C compiler that Rust links with.

use super::*;
use std::{fs, path::PathBuf, process::Command, thread};
use tempfile::TempDir;

/// A folder, and the library in it.
fn build_tool(name: &str) -> (TempDir, PathBuf) {
    build_tool_with(name, "")
}

fn build_tool_with(name: &str, definitions: &str) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let (source, library) = (folder.path().join("tool.c"), folder.path().join(name));
    fs::write(&source, [definitions, include_str!("tool.c")].join("\n")).unwrap();
    let compiler = std::env::var_os("CC").unwrap_or("cc".into());
    assert!(
        Command::new(compiler).args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status().unwrap().success()
    );
    (folder, library)
}

fn calls(output: &Output) -> Vec<&str> {
    output.stdout.lines().filter_map(|line| Some(line.split_once("tool ")?.1)).collect()
}

#[test]
fn a_kokkos_tool_hears_of_everything_in_order() -> Result<()> {
    if child_argument().is_some() {
        return workload(&Queue::auto()?);
    }
    let (_folder, tool) = build_tool("tool.so");
    each_device(|q| {
        let name = q.device().to_string();
        let (family, number) = name.split_once(':').unwrap_or((&name, "0"));
        let (space, kind, number) = match (family, number.parse::<u32>().unwrap()) {
            ("cuda", number) => ("Cuda", 2, number),
            ("hip", number) => ("HIP", 3, number),
            ("opencl", number) => ("SYCL (OpenCL)", 7, number),
            ("check", _) => ("Cuda (check)", 9, 0),
            _ => ("Host", 6, 0),
        };
        let id = kind << 24 | number << 17 | 1;
        let mut expected = format!(
            "init|-||20240906\nargs|0.5||2\npush|outer||1\nallocate|x|{space}|{BYTES}\ncopy|x|Host to {space}|{BYTES}\n"
        );
        if !is_cpu(q) {
            expected += &format!(
                "fence|granum::Queue::fence||{id}\nparallel_for|Kokkos::View::initialization [y] via memset||{id}\n"
            );
        }
        expected += &format!("allocate|y|{space}|{BYTES}\n");
        expected += &format!("push|inner||2\nparallel_for|add||{id}\npop|-||2\n").repeat(3);
        expected += &format!("parallel_for|\"odd\"\\||{id}\n");
        expected += &format!("parallel_for|step||{id}\n").repeat(2);
        expected +=
            &format!("parallel_reduce|sum||{id}\nparallel_scan|offsets||{id}\ncopy|y|{space} to Host|{BYTES}\n");
        expected += &format!("fence|granum::Queue::fence||{id}\n").repeat(if is_cpu(q) { 1 } else { 2 });
        expected += &format!("deallocate|y|{space}|{BYTES}\ndeallocate|x|{space}|{BYTES}\npop|-||1\nfinalize|-||0");

        let child = Child::new("profile::listeners::a_kokkos_tool_hears_of_everything_in_order", q);
        let child = child.env("KOKKOS_TOOLS_LIBS", format!("{};for the tool to load", tool.display()));
        assert_eq!(calls(&child.env("KOKKOS_TOOLS_ARGS", " program\t0.5").run()), expected.lines().collect::<Vec<_>>());
        Ok(())
    });
    Ok(())
}

#[test]
fn a_kokkos_tool_gets_only_what_it_can_take() -> Result<()> {
    if let Some(fences) = child_argument() {
        let q = Queue::auto()?;
        let mut y = Array::zeros(&q, "", [LEN])?;
        let queued = q.record()?;
        add(&q, &"ö".repeat(200), &mut y, LEN)?;
        assert!(!is_check(&q) || queued.is_done()? == (fences == "fences"));
        let launch = add(&q, "a\0b", &mut y, LEN + 1);
        assert!(launch.and_then(|()| q.fence()).is_err());
        let work = || (0..20).try_for_each(|_| add(&q, "shared", &mut Array::zeros(&q, "z", [1])?, 1).and(q.fence()));
        thread::scope(|scope| {
            [(); 3].map(|()| scope.spawn(work)).into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
        // These end outermost first, or not at all.
        let mut deep = table(600, |_| granum::region("deep"));
        deep.drain(..300);
        thread::spawn(|| std::process::exit(0)).join().unwrap();
    }
    let (_folder, tool) = build_tool("tool.so");
    each_device(|q| {
        let child = || {
            Child::new("profile::listeners::a_kokkos_tool_gets_only_what_it_can_take", q)
                .env("KOKKOS_TOOLS_LIBS", &tool)
        };
        for output in [child().argument("fences").run(), child().env("TOOL_DECLINES_FENCES", "1").run()] {
            let count = |start: &str| calls(&output).iter().filter(|call| call.starts_with(start)).count();
            let long = format!("parallel_for|{}|", "ö".repeat(127));
            assert_eq!(["allocate|unnamed|", &long, "parallel_for|a\\0b|", "finalize"].map(count), [1; 4]);
            assert_eq!(["parallel_for|shared|", "push|deep|", "pop|"].map(count), [60, 500, 500]);
        }
        Ok(())
    });
    Ok(())
}

#[test]
fn a_kokkos_tool_can_ask_for_a_fence() -> Result<()> {
    if child_argument().is_some() {
        let q = Queue::auto()?;
        let mut y = Array::zeros(&q, "y", [LEN])?;
        let queued = q.record()?;
        add(&q, "add", &mut y, LEN)?;
        assert!(queued.is_done()?);
        return Ok(());
    }
    for definitions in ["", "#define BY_POINTER"] {
        let (_folder, tool) = build_tool_with("tool.so", definitions);
        each_device(|q| {
            let child = Child::new("profile::listeners::a_kokkos_tool_can_ask_for_a_fence", q);
            child
                .env("KOKKOS_TOOLS_LIBS", &tool)
                .env("TOOL_DECLINES_FENCES", "1")
                .env("TOOL_ASKS_FOR_FENCES", "1")
                .run();
            Ok(())
        });
    }
    Ok(())
}

#[test]
fn a_kokkos_tool_that_exits_in_a_hook_does_not_hang() -> Result<()> {
    if child_argument().is_some() {
        let (_open, q) = (granum::region("open"), Queue::auto()?);
        add(&q, "fatal", &mut Array::zeros(&q, "y", [LEN])?, LEN)?;
        panic!("the tool did not exit");
    }
    let (_folder, tool) = build_tool("tool.so");
    each_device(|q| {
        let child = Child::new("profile::listeners::a_kokkos_tool_that_exits_in_a_hook_does_not_hang", q);
        assert!(calls(&child.env("KOKKOS_TOOLS_LIBS", &tool).run()).last().unwrap().starts_with("allocate|y|"));
        Ok(())
    });
    Ok(())
}

#[test]
fn under_nsight_kernels_have_labels_and_lines_and_regions_are_ranges() -> Result<()> {
    if child_argument().is_some() {
        let (_outer, q) = (granum::region("outer"), Queue::auto()?);
        let (mut y, _inner) = (Array::zeros(&q, "y", [LEN])?, granum::region("inner"));
        ["add", ODD].into_iter().try_for_each(|label| add(&q, label, &mut y, LEN))?;
        assert_holds(&y, &[2; LEN]);
        return Ok(());
    }
    let (folder, _) = build_tool("libnvtx3interop.so.1");
    let others = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
    each_device(|q| {
        let dump = tempfile::tempdir().unwrap();
        let child =
            Child::new("profile::listeners::under_nsight_kernels_have_labels_and_lines_and_regions_are_ranges", q);
        let child = child.env("LD_LIBRARY_PATH", format!("{}:{others}", folder.path().display()));
        let output = child.env("GRANUM_PROFILE", "nsight").env("GRANUM_DUMP", dump.path()).run();
        assert_eq!(calls(&output), ["range|outer||0", "range|inner||1", "range ends|-||1", "range ends|-||0"]);
        if is_cpu(q) {
            return Ok(());
        }
        let sources: Vec<_> = dumped(dump.path()).iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        for name in [" granum_add(", " granum__odd_____2J__gr__e("] {
            let source = sources.iter().find(|source| source.contains(name)).expect(name);
            let lines: Vec<_> = source.lines().collect();
            for (site, code) in [("load", "= *(GLOBAL const u64*)"), ("store", "  *(GLOBAL u64*)")] {
                let directive = format!("#line {} {:?}", SOURCE.locate(site).rsplit_once(':').unwrap().1, SOURCE.file);
                assert!(
                    lines.windows(2).any(|pair| pair[0] == directive && pair[1].contains(code)),
                    "{site}: {source}"
                );
            }
        }
        Ok(())
    });
    Ok(())
}
