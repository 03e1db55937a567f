//! Literals whose type rustc takes from a cast, and values that are spelled without calls.

use super::Generator;
use super::types::{F32, F64, I32, Ty};

impl Generator {
    /// A literal under a cast, such as `-{ const { 0.1 } } as f32`.
    ///
    /// The type of the cast reaches the literal through some wrappers and not through others, where the literal is an
    /// `i32` or an `f64`. The digits are chosen so that the two give different results.
    pub(super) fn cast_literal(&mut self, ty: &Ty) -> Option<String> {
        if !ty.is_number() {
            return None;
        }
        let is_float = matches!(ty, Ty::Float(_)) != self.one_in(8);
        let mut text =
            if is_float { self.near_tie() } else { (self.random.u64(..) >> self.random.u32(..40)).to_string() };
        let mut is_constant = true;
        for _ in 0..self.random.u8(1..4) {
            text = match self.random.u8(..9) {
                0 | 1 if is_float || ty.is_signed() => format!("-{text}"),
                0 | 1 => format!("!{text}"),
                2 | 3 if is_constant => format!("const {{ {text} }}"),
                4 => format!("({text})"),
                5 => format!("({}: {{ {text} }})", self.fresh("'block")),
                6 => format!("{{ let unused = 0; ({text}) }}"),
                7 => {
                    is_constant = false;
                    let other = if is_float { "0.5" } else { "1" };
                    format!("(if {} {{ {text} }} else {{ {other} }})", self.expr(&Ty::Bool))
                }
                _ => format!("{{ {text} }}"),
            };
        }
        Some(format!("({text} as {ty})"))
    }

    /// A number just above the middle of two `f32`s. It rounds up to an `f32`, but down by way of an `f64`.
    fn near_tie(&mut self) -> String {
        let even = f32::from_bits(self.random.u32(0x3e00_0000..0x4600_0000) & !1);
        format!("{:.40}1", f64::from(even).midpoint(even.next_up().into()))
    }

    /// A value that depends on the bits of `word`, a `u64`. It is a constant if `word` is.
    pub(super) fn made_from(&mut self, word: &str, ty: &Ty) -> String {
        let bits = format!("({word} >> {})", self.random.u32(..32));
        let mut part = |ty: &Ty| self.made_from(word, ty);
        let options = match ty {
            Ty::Integer(_) => vec![format!("({bits} as {ty})")],
            Ty::Float(_) => vec![format!("({bits} as i16 as {ty} / 7.0)")],
            Ty::Bool => vec![format!("({bits} & 1 == 0)")],
            Ty::Pair(first, second) => vec![format!("({}, {})", part(first), part(second))],
            Ty::Array(item, len) => vec![format!("[{}]", (0..*len).map(|_| part(item) + ", ").collect::<String>())],
            Ty::Option(value) => vec![format!("Some({})", part(value)), "None".into()],
            Ty::Result(value, error) => vec![format!("Ok({})", part(value)), format!("Err({})", part(error))],
            Ty::Item => {
                let fields: String = ty.fields().iter().map(|(name, ty)| format!("{name}: {}, ", part(ty))).collect();
                vec![format!("(Item {{ {fields}}})")]
            }
            Ty::Point => vec![format!("Point({bits} as i16, {})", part(&F64))],
            Ty::Shape => vec![
                format!("Shape::Line({})", part(&I32)),
                format!("Shape::Slab {{ width: 2, depth: {} as f64 }}", part(&F32)),
            ],
            Ty::Level => vec!["Level::Low".into(), "Level::High".into()],
            Ty::Own(own) => own.variants.iter().map(|variant| variant.spell(|_, field| part(field))).collect(),
        };
        one_of(&bits, &options)
    }
}

/// An expression that chooses among `options` by the integer `selector`.
pub(super) fn one_of(selector: &str, options: &[String]) -> String {
    match options {
        [earlier @ .., last] if !earlier.is_empty() => {
            let arms: String = earlier.iter().enumerate().map(|(at, option)| format!("{at} => {option}, ")).collect();
            format!("(match {selector} % {} {{ {arms}_ => {last} }})", options.len())
        }
        _ => options.concat(),
    }
}
