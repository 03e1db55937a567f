//! The program as a user runs it.

mod common;

use std::{
    fs,
    process::{Command, Output},
};

use tempfile::TempDir;

/// A fresh folder to run the program in.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
        }
        Folder(folder)
    }

    fn run(&self, device: &str, args: &[&str]) -> Output {
        self.command(device, args).output().unwrap()
    }

    fn command(&self, device: &str, args: &[&str]) -> Command {
        // The variable finds the program when the tests run away from the build.
        let program = std::env::var("CARGO_BIN_EXE_granum-tpc").unwrap_or(env!("CARGO_BIN_EXE_granum-tpc").into());
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("GRANUM_DEVICE", device).args(args);
        command
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// Runs the program in a folder in which `event.txt` holds `text`.
fn run(device: &str, text: &str, args: &[&str]) -> Output {
    Folder::with(&[("event.txt", text)]).run(device, args)
}

#[track_caller]
fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn assert_fails(output: Output, status: i32, message: &str) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{stderr}");
    assert!(stderr.contains(message), "{stderr}");
    assert!(output.stdout.is_empty());
}

fn case(name: &str) -> (&'static str, &'static str) {
    common::CASES.into_iter().find(|case| case.0 == name).map(|(_, text, csv)| (text, csv)).unwrap()
}

#[test]
fn csv_prints_the_clusters() {
    let (text, expected) = case("touching");
    for device in common::devices() {
        assert_eq!(stdout(run(&device.to_string(), text, &["event.txt", "--csv"])), expected, "on {device}");
    }
}

#[test]
fn events_prints_one_line_of_json() {
    let (text, _) = case("touching");
    for device in common::devices() {
        let line = stdout(run(&device.to_string(), text, &["event.txt", "--events", "3", "--repeats", "2"]));
        let time = &serde_json::from_str::<serde_json::Value>(&line).unwrap()["median_us"];
        assert!(time.as_f64().unwrap() > 0.0);
        let head = format!(r#"{{"workload":"tpc","impl":"granum","backend":"{device}","events":3"#);
        let tail = r#""clusters":27,"checksum":8404444144693698}"#;
        assert_eq!(line, format!("{head},\"median_us\":{time},{tail}\n"));
    }
}

/// The lines of a case's CSV, each after the name of its event.
#[cfg(unix)]
fn named(event: &str, name: &str) -> String {
    case(name).1.lines().skip(1).map(|line| format!("{event},{line}\n")).collect()
}

#[test]
#[cfg(unix)]
fn files_and_folders_give_one_table_in_their_order_whatever_the_batch() {
    let text = |name| case(name).0;
    let folder = Folder::with(&[
        ("run/b.txt", text("touching")),
        ("run/a, \"first\".TXT", text("u_shape")),
        ("run/c/d.txt", text("odd_row_last_pad")),
        ("run/c/empty.txt", ""),
        ("run/notes.md", "not an event"),
        ("run/._b.txt", "not an event"),
        ("alone.dat", text("u_shape")),
    ]);
    std::os::unix::fs::symlink("an editor's lock", folder.0.path().join("run/.#b.txt")).unwrap();
    let expected = [
        "event,sector,row,signals,charge,pad,time\n".into(),
        named("\"run/a, \"\"first\"\".TXT\"", "u_shape"),
        named("run/b.txt", "touching"),
        named("run/c/d.txt", "odd_row_last_pad"),
        named("alone.dat", "u_shape"),
    ];
    for device in common::devices() {
        for (batch, method) in [("1", "tiles"), ("2", "sweeps"), ("9", "tiles")] {
            let args = ["run", "alone.dat", "--output", "out.csv", "--batch", batch, "--method", method];
            let output = folder.run(&device.to_string(), &args);
            assert!(output.stderr.is_empty(), "progress is for terminals");
            assert!(stdout(output).starts_with("events 5, clusters 17, checksum "));
            assert_eq!(folder.read("out.csv"), expected.concat(), "on {device}");
            assert_eq!(folder.names(), ["alone.dat", "out.csv", "run"]);
        }
    }
}

#[test]
fn a_malformed_file_leaves_no_output_and_the_first_is_named() {
    let good = case("touching").0;
    let folder = Folder::with(&[
        ("in/1.txt", good),
        ("in/2.txt", good),
        ("in/3.txt", "\n1 1"),
        ("in/4.txt", "x"),
        ("old.csv", "kept"),
    ]);
    for output in [&["--csv"][..], &["--output", "old.csv"], &["--output", "new.csv"]] {
        let args = [&["in", "--batch", "2", "--picture", "row.svg"], output].concat();
        assert_fails(folder.run("serial", &args), 1, "3.txt: line 2: the line ends where the pad should be");
        assert_eq!((folder.names(), folder.read("old.csv")), (vec!["in".into(), "old.csv".into()], "kept".into()));
    }
}

#[test]
fn an_output_that_cannot_be_written_or_would_destroy_an_input_is_refused() {
    let folder = Folder::with(&[("in/1.txt", "1 1 1 0"), ("none/notes.md", "")]);
    for (args, message) in [
        (&["in", "--output", "in/../in/1.txt"][..], "1.txt: this file is already an input or an output"),
        (&["in", "--output", "x", "--picture", "./x"], "./x: this file is already an input or an output"),
        (&["in", "--output", "absent/x.csv"], "error: absent/x.csv: "),
        (&["in", "--output", "new/"], "error: new/: "),
        (&["in", "--output", "in"], "error: in: is a directory"),
        (&["none"], "none: there is no file named *.txt"),
    ] {
        assert_fails(folder.run("serial", args), 1, message);
    }
    assert_eq!((folder.read("in/1.txt"), folder.names().len()), ("1 1 1 0".into(), 2));
}

#[test]
#[cfg(unix)]
fn an_output_keeps_its_links_and_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (text, expected) = case("touching");
    let folder = Folder::with(&[("event.txt", text), ("real.csv", "old")]);
    let [real, link] = ["real.csv", "link.csv"].map(|name| folder.0.path().join(name));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).and_then(|()| symlink(&real, &link)).unwrap();
    stdout(folder.run("serial", &["event.txt", "--output", "link.csv"]));
    assert!(link.is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o640);
    assert_eq!(folder.read("real.csv"), expected);
    fs::remove_file(&real).unwrap();
    stdout(folder.run("serial", &["event.txt", "--output", "link.csv"]));
    assert!(link.is_symlink() && folder.read("real.csv") == expected);
}

#[test]
#[cfg(target_os = "linux")]
fn standard_output_is_appended_to_and_its_failure_leaves_no_file() {
    let (text, expected) = case("touching");
    let folder = Folder::with(&[("event.txt", text), ("log", "kept\n")]);
    let status = |args: &[&str], out: std::process::Stdio| {
        folder.command("serial", &[&["event.txt"], args].concat()).stdout(out).output().unwrap().status.code()
    };
    let appending = |name| fs::File::options().append(true).open(folder.0.path().join(name)).unwrap().into();
    assert!(stdout(folder.run("serial", &["event.txt", "--output", "/dev/stdout"])).starts_with(expected));
    assert_eq!(status(&["--output", "/dev/stdout"], appending("log")), Some(0));
    assert!(folder.read("log").starts_with(&format!("kept\n{expected}events 1, ")));

    assert_eq!(status(&["--csv", "--picture", "row.svg"], appending("/dev/full")), Some(1));
    assert_eq!(folder.names(), ["event.txt", "log"]);
    let (_, unread) = std::io::pipe().unwrap();
    assert_eq!(status(&["--csv", "--picture", "row.svg"], unread.into()), Some(0));
    assert!(folder.read("row.svg").ends_with("</svg>\n"));
}

#[test]
fn generated_events_follow_from_the_seed_alone() {
    let table =
        |more: &[&str]| stdout(run("cpu", "", &[&["--generate", "3", "--tracks", "4", "--csv"], more].concat()));
    let first = table(&[]);
    assert!(first == table(&["--batch", "1", "--seed", "0"]) && first != table(&["--seed", "1"]));
    assert!(["event,", "0,", "1,", "2,"].iter().all(|start| first.lines().any(|line| line.starts_with(start))));
}

#[test]
fn a_picture_has_each_cluster_at_the_centre_of_its_charge() {
    let folder = Folder::with(&[("event.txt", "2 5 40  1 -1 100 9  0\n2 5 50  3 -1 21 3 7 3  0\n3 1 1  1 -1 0 1  0")]);
    let draw = |row: &[&str]| {
        stdout(folder.run("serial", &[&["event.txt", "--picture", "row.svg"], row].concat()));
        folder.read("row.svg")
    };
    let svg = draw(&[]);
    assert!(svg.contains("Sector 2, row 5. Signals: 2. Clusters (+): 2."), "{svg}");
    let numbers =
        |line: &str| -> Vec<f64> { line.split(['"', 'M', 'm', ' ']).filter_map(|word| word.parse().ok()).collect() };
    let cells: Vec<_> = svg.lines().filter(|line| line.starts_with("<rect")).skip(1).take(4).map(numbers).collect();
    let crosses: Vec<_> = svg.lines().filter(|line| line.contains("<title>")).map(numbers).collect();
    for (cell, cross) in [&cells[0], &cells[2]].into_iter().zip(&crosses) {
        assert!(
            (0..2).all(|axis| (cell[axis] + cell[axis + 2] / 2.0 - cross[axis + 1]).abs() < 0.2),
            "{cell:?} {cross:?}"
        );
    }
    // The second has an earlier time, and a higher pad.
    assert!(crosses[1][1] < crosses[0][1] && crosses[1][2] < crosses[0][2]);
    assert!(draw(&["--row", "24:45"]).contains("Sector 24, row 45. Signals: 0. Clusters (+): 0."));
}

#[test]
fn a_bad_file_is_named() {
    assert_fails(run("serial", "", &["absent.txt", "--csv"]), 1, "error: absent.txt: ");
    assert_fails(run("serial", "1 1 1 0\n1 99", &["event.txt", "--csv"]), 1, "error: event.txt: line 2: the row must");
}

#[test]
fn an_unknown_device_is_named() {
    assert_fails(run("abacus", "", &["event.txt", "--csv"]), 1, "abacus");
}

#[test]
fn too_many_events_are_refused() {
    assert_fails(run("serial", "", &["event.txt", "--events", "4000000000"]), 1, "the batch has 4000000000 events");
}

#[test]
fn bad_arguments_are_usage_errors() {
    for (args, message) in [
        (&["--csv"][..], "<PATH|--generate [<N>]>"),
        (&["event.txt", "--generate"], "cannot be used with"),
        (&["event.txt", "--seed", "1"], "cannot be used with"),
        (&["event.txt", "--csv", "--output", "x"], "cannot be used with"),
        (&["event.txt", "--repeats", "2"], "--events <N>"),
        (&["event.txt", "--row", "1:1"], "--picture <FILE>"),
        (&["event.txt", "--picture", "x", "--row", "25:1"], "a sector from 1 to 24 and a row from 1 to 45"),
        (&["event.txt", "--method", "guess"], "tiles, sweeps"),
        (&["event.txt", "--csv", "--events", "2"], "cannot be used with"),
        (&["event.txt", "--csv", "--repeats", "2"], "cannot be used with"),
        (&["event.txt", "--events", "0"], "invalid value '0' for '--events <N>'"),
        (&["event.txt", "--events", "1", "--repeats", "0"], "invalid value '0' for '--repeats <R>'"),
    ] {
        assert_fails(run("serial", "", args), 2, message);
    }
}
