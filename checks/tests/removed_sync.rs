//! Removes one synchronisation at a time from the examples and the cluster finder, and runs them on `check`.

use granum_checks::Project;

const EXAMPLES: &str = "crates/granum/examples";
const FINDER: &str = "src/finder/sweeps.rs";
const TILES: &str = "src/finder/tiles/mod.rs";
const PAIRS: &str = "src/bin/pair_histogram/pairs.rs";
const HITS: &str = "src/bin/soa_fill/hits.rs";
const LATTICE: &str = "src/bin/md_range/lattice.rs";

/// A program, the file to change, the old and the new text, and what the report must say if the change is a race.
type Removal = (&'static str, &'static str, &'static str, &'static str, Option<&'static str>);

/// `hello_teams` shares no memory, and `tour` runs the other examples' code.
const REMOVALS: [Removal; 13] = [
    ("pair_histogram", PAIRS, "team.barrier();", "", Some("read-write race on element")),
    (
        "pair_histogram",
        PAIRS,
        "histogram.atomic_add([first, second], counts[[first, second]])",
        "histogram[[first, second]] = counts[[first, second]] + histogram[[first, second]]",
        Some("of \"histogram\": team"),
    ),
    ("pair_histogram", PAIRS, "(team.rank()..SYMBOLS).step_by(team.size())", "0..SYMBOLS", Some(": thread")),
    (
        "md_range",
        LATTICE,
        "counts.add(distance(&norm, point) as usize, 1)",
        "shells.distinct()[distance(&norm, point) as usize] += 1",
        Some("of \"shells\": index"),
    ),
    // In these two, the rivals store the same values.
    ("soa_fill", HITS, "team.is_first()", "team.rank() < 2", None),
    ("soa_fill", HITS, "team.grid(0..rows)", "team.threads(0..rows)", None),
    // Even and odd pairs in one lanes loop.
    (
        "sweeps",
        FINDER,
        "team.lanes(0..pairs).any(|pair| link_pads(batch, &mut label, first + 2 * pair))",
        "team.lanes(first..pads.end - 1).any(|left| link_pads(batch, &mut label, left))",
        Some("of \"label\": lane"),
    ),
    // No scan to give each row a place of its own.
    ("sweeps", FINDER, "first_blob[row] as usize", "0", Some("of \"blobs\": index")),
    // Every lane stores a count of its own.
    (
        "sweeps",
        FINDER,
        "blobs_in_row[row] = roots;",
        "team.lanes(0..2).for_each(|lane| blobs_in_row[row] = roots + lane);",
        Some("of \"blobs_in_row\": lane"),
    ),
    // Nothing follows this range, so its barrier does not matter.
    ("sweeps", FINDER, "first_row + ROWS).for_each", "first_row + ROWS).nowait().for_each", None),
    ("tiles", TILES, "back.atomic_max(other, 0)", "back[other]", Some("race on element")),
    (
        "tiles",
        TILES,
        "(0..count).for_each(|signal| join",
        "(0..count).nowait().for_each(|signal| join",
        Some("race on element"),
    ),
    ("tiles", TILES, "row.atomic_swap(blob, cell / ROW)", "row[blob] = cell", Some("write-write race on element")),
];

fn project() -> Project {
    let manifest = include_str!("../../apps/tpc/Cargo.toml").lines().skip_while(|&line| line != "[dependencies]");
    let others = manifest.skip(1).take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("granum"));
    let dependencies = others.collect::<Vec<_>>().join("\n")
        + r#"
[lib]
name = "granum_tpc"
[[bin]]
name = "finder"
path = "src/main.rs"
[profile.dev]
debug = "line-tables-only"
[profile.dev.package.granum-ir]
opt-level = 2"#;
    let project = Project::new("removals", &[("granum", "crates/granum")], &dependencies);
    project.copy("apps/tpc/src", "src");
    project.copy("apps/tpc/tests/cases", "cases");
    project.copy(EXAMPLES, "src/bin");
    project
}

/// What the program says if it fails.
fn failure(project: &Project, program: &str) -> Option<String> {
    let (program, arguments): (_, &[&str]) = match program {
        "sweeps" | "tiles" => ("finder", &["cases/u_shape.txt", "--method", program]),
        "pair_histogram" => (program, &["3"]),
        _ => (program, &[]),
    };
    let mut cargo = project.cargo(&[&["run", "--quiet", "--bin", program, "--"], arguments].concat());
    let output = cargo.env("GRANUM_DEVICE", "check").output().expect("cargo starts");
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn each_removal_that_matters_is_reported_and_nothing_else() {
    let original = project();
    for program in ["hello_teams", "pair_histogram", "md_range", "soa_fill", "tour", "sweeps", "tiles"] {
        assert_eq!(failure(&original, program), None, "{program}");
    }
    for (program, file, old, new, expected) in REMOVALS {
        let project = project();
        project.replace(file, old, new);
        let report = failure(&project, program);
        let report = report.as_ref().map(|text| text.lines().last().unwrap_or_default().replace('\\', ""));
        // A race that is certain names its "team 0", and one that `check` meets says "one team".
        let report = report.map(|text| text.replace(": one ", ": "));
        println!("without `{old}`:\n    {report:?}");
        match (report, expected) {
            (Some(report), Some(text)) => assert!(report.contains(text) && report.matches(file).count() >= 2),
            (report, _) => assert_eq!(report.as_deref(), expected),
        }
    }
}
