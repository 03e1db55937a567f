//! Finds the cases, runs them, and compares or rewrites their outputs.

use crate::Pass;
use crate::case::{Case, Outcome};
use std::fs;
use std::path::{Path, PathBuf};

/// # Panics
/// With every failure, if there is any.
pub fn run_folder(folder: &Path, passes: &[(&str, Pass)]) {
    let blesses = std::env::var_os("GRANUM_BLESS").is_some_and(|value| value == "1");
    let files = files_in(folder);
    assert!(!files.is_empty(), "{} has no tests", folder.display());
    let failures: Vec<_> = files.iter().flat_map(|path| run_file(path, passes, blesses)).collect();
    assert!(failures.is_empty(), "{} cases failed:\n\n{}", failures.len(), failures.join("\n\n"));
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "ir") {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// Returns the failures.
fn run_file(path: &Path, passes: &[(&str, Pass)], blesses: bool) -> Vec<String> {
    let text = fs::read_to_string(path).unwrap();
    let lines: Vec<_> = text.lines().collect();
    let mut failures = Vec::new();
    let mut blessed = Vec::new();
    let mut line_number = 1;
    for section in lines.chunk_by(|_, next| !next.starts_with("test ")) {
        let (question, answer) =
            section.split_at(section.iter().position(|&line| line == "expect").unwrap_or(section.len()));
        let expected = answer.get(1..).unwrap_or_default().join("\n");
        let mut fail = |problem: String| failures.push(format!("{}:{line_number}: {problem}", path.display()));
        let mut rewritten = section.join("\n");
        if !section[0].starts_with("test ") {
            if !section.iter().all(|line| line.is_empty() || line.starts_with(';')) {
                fail("only comments may come before the first `test`".into());
            }
        } else {
            match run_case(question, passes) {
                Ok(output) if blesses => rewritten = format!("{}\nexpect\n{output}", question.join("\n").trim_end()),
                Ok(output) => difference(&expected, &output).into_iter().for_each(fail),
                Err(error) => fail(error.to_string()),
            }
        }
        blessed.push(format!("{}\n", rewritten.trim_end()));
        line_number += section.len();
    }
    if blesses && blessed.join("\n") != text {
        fs::write(path, blessed.join("\n")).unwrap();
    }
    failures
}

/// The first of `lines` names the pass.
fn run_case(lines: &[&str], passes: &[(&str, Pass)]) -> Outcome {
    let mut words = lines[0].split_whitespace().skip(1);
    let name = words.next().unwrap_or_default();
    let (_, pass) = passes.iter().find(|(known, _)| *known == name).ok_or(format!("there is no pass `{name}`"))?;
    let input = lines[1..].join("\n");
    let case = Case::new(words, &input);
    let output =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| pass(&case))).map_err(|_| "the pass panicked")??;
    match case.unknown_option() {
        Some(option) => Err(format!("`{name}` has no option `{option}`").into()),
        None => Ok(output),
    }
}

fn difference(expected: &str, output: &str) -> Option<String> {
    let same = expected.lines().zip(output.lines()).take_while(|(expected, found)| expected == found).count();
    let [wanted, found] = [expected, output].map(|text| text.lines().nth(same).unwrap_or("(nothing)").trim());
    (expected.trim_end() != output.trim_end()).then(|| {
        format!("line {} of the output is\n    {found}\nand not\n    {wanted}\nGRANUM_BLESS=1 accepts it", same + 1)
    })
}
