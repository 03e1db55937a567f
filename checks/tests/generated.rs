//! Kernels of the size that generated chemistry and equations of state have. They must build, and give on each device
//! of `GRANUM_TEST_DEVICES` what a loop gives: rustc itself cannot compile the longest as plain Rust.

use granum_checks::Project;

const TERMS: usize = 5000;
const ARMS: usize = 1000;

fn program() -> String {
    let terms: String = (0..TERMS).map(|k| format!(" + {k}.5 * v")).collect();
    let arms: String = (0..ARMS).map(|k| format!("{k} => {k}.5 * v,\n")).collect();
    let links: String = (0..ARMS).map(|k| format!(".mul_add(0.5, {k}.0)")).collect();
    format!(
        r#"use granum::prelude::*;

#[granum::device]
fn damped(v: f64) -> f64 {{
    v{links}
}}

fn main() -> granum::Result<()> {{
    let inputs = [0.1, 1.0, 283.3, 999.9, 1000.0];
    for name in std::env::var("GRANUM_TEST_DEVICES").unwrap_or("cpu,check".into()).split(',') {{
        let q = Queue::new(&name.parse()?)?;
        let x = Array::<f64, 1>::from_slice(&q, "x", [5], &inputs)?;

        let sum = Array::from_fn(&q, "sum", [5], kernel!(|[i]| {{ let v = x[i]; v{terms} }}))?;
        assert_eq!(sum.to_vec()?, inputs.map(|v| (0..{TERMS}).fold(v, |sum, k| sum + (k as f64 + 0.5) * v)));

        let arm = Array::from_fn(&q, "arm", [5], kernel!(|[i]| {{ let v = x[i]; match v as u32 {{ {arms} _ => 0.0 }} }}))?;
        assert_eq!(arm.to_vec()?, inputs.map(|v| if v < {ARMS}.0 {{ (v.floor() + 0.5) * v }} else {{ 0.0 }}));

        let chain = Array::from_fn(&q, "chain", [5], kernel!(|[i]| damped(x[i])))?;
        assert_eq!(chain.to_vec()?, inputs.map(|v| (0..{ARMS}).fold(v, |v, k| v.mul_add(0.5, k as f64))));
        println!("agreed on {{name}}");
    }}
    Ok(())
}}
"#
    )
}

#[test]
fn a_sum_of_5000_terms_and_a_match_of_1000_arms_build_and_run() {
    let project = Project::new("generated", &[("granum", "crates/granum")], "");
    project.write("src/main.rs", &program());
    let output = project.cargo(&["run", "--quiet"]).output().unwrap();
    let stderr: String = String::from_utf8_lossy(&output.stderr).chars().take(4000).collect();
    assert!(output.status.success() && output.stdout.starts_with(b"agreed"), "{}\n{stderr}", output.status);
}
