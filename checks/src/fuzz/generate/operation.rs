//! Operators, methods and constructors, as templates.
//!
//! | Hole | Filled with |
//! |---|---|
//! | `$t`, `$T` | an expression of the wanted type, and that type |
//! | `$h` | the same, or a literal that takes its type from the context |
//! | `$x`, `$X`; `$n`, `$N`; `$s` | the same for one number type, one integer type, and one comparable type |
//! | `$a`, `$A`; `$z`, `$Z` | the same for the first and the second parameter of the wanted type |
//! | `$b`, `$u`, `$k`, `$d`, `$f`, `$g` | a `bool`, `u32`, `usize`, `i32`, `f32` and `f64` |
//! | `$I`, `$P`, `$L` | an `Item`, a `Point` and a `Level` |

use super::Generator;
use super::types::{F32, F64, I32, Ty, U32, USIZE};

#[rustfmt::skip]
const NUMBER: &[&str] = &[
    "($t + $h)", "($t - $h * $t)", "($t * $h + $t)", "($x as $T)", "($x as $N as $T)", "($x as $T + $h)",
    "polynomial($t, $h)", "(&{ $t } + $t)", "[$t, $h, $h].iter().sum::<$T>()", "[$t, $h].into_iter().product::<$T>()",
    "$T::of($g)", "($I.weight() as $T)",
];

#[rustfmt::skip]
const INTEGER: &[&str] = &[
    "($t & $h | $t ^ $h)", "(!$t)", "($t << $n)", "($t >> $n)", "($b as $T)", "($L as $T)", "$T::from($b)",
    "($t / ($t % 64 | 1).max(2))", "($t % 7)", "$t.min($h)", "$t.max($h)", "std::cmp::min($t, $h)", "$t.clamp(1, 9)",
    "$t.wrapping_add($h)", "$t.wrapping_sub($h)", "$t.wrapping_mul($h)", "$t.wrapping_neg()", "$t.wrapping_shl($u)",
    "$t.wrapping_shr($u)", "$t.wrapping_pow($u)", "$t.pow(3)", "$t.saturating_add($h)", "$t.saturating_sub($h)",
    "$t.saturating_mul($h)", "$t.checked_add($h).unwrap_or($h)", "$t.checked_sub($h).unwrap_or($h)",
    "$t.checked_mul($h).unwrap_or($h)", "$t.checked_div($h).unwrap_or($h)", "$t.checked_rem($h).unwrap_or($h)",
    "$t.overflowing_add($h).0", "$t.div_euclid($t.max(1))", "$t.rem_euclid($t.max(1))", "$t.max(0).isqrt()",
    "($n.max(1).ilog2() as $T)", "($n.count_ones() as $T)", "($n.count_zeros() as $T)", "($n.leading_zeros() as $T)",
    "($n.trailing_zeros() as $T)", "$t.rotate_left($u)", "$t.rotate_right($u)", "$t.reverse_bits()", "$t.swap_bytes()",
    "($n.abs_diff($n) as $T)", "scramble($t, $u)", "(PRIMES[$k % 4] as $T)", "(($k % 9..$k % 9).len() as $T)",
    "($g.digest() as $T)", "($T::MAX - $h)", "($T::MIN + $h)",
];

#[rustfmt::skip]
const SIGNED: &[&str] = &[
    "(-$t)", "$t.abs()", "$t.wrapping_abs()", "$t.signum()", "($t.unsigned_abs() as $T)", "($t / -3)",
    "$t.div_euclid(-3)", "$t.rem_euclid(-5)",
];

#[rustfmt::skip]
const UNSIGNED: &[&str] = &[
    "$t.div_ceil($t | 1)", "$t.next_multiple_of($t | 1)", "$t.next_power_of_two()", "$t.wrapping_add_signed(-3)",
    "$t.checked_add_signed(-2).unwrap_or($h)",
];

const PANICKING: &[&str] = &["($t / $t)", "($t % $t)", "$t.checked_add($h).unwrap()"];

#[rustfmt::skip]
const FLOAT: &[&str] = &[
    "($t / $h)", "($t % $h)", "(-$t)", "$t.abs()", "$t.floor()", "$t.ceil()", "$t.round()", "$t.round_ties_even()",
    "$t.trunc()", "$t.fract()", "$t.sqrt()", "$t.recip()", "$t.signum()", "$t.mul_add($h, $h)", "($t.min($h) + 0.0)",
    "($t.max($h) + 0.0)", "$t.clamp(-1.0, 2.5)", "$t.copysign($n as $T)", "$t.div_euclid($h)", "$t.rem_euclid($h)",
    "$t.to_degrees()", "$t.to_radians()", "$t.powi(2)", "norm($t, $h)", "(f32::from_bits($u >> 2) as $T)",
    "$T::from($f)", "granum::math::erfc($t)", "granum::math::bessel_j1($t)",
];

#[rustfmt::skip]
const BOOL: &[&str] = &[
    "($x < $x)", "($x <= $x)", "($x > $x)", "($x >= $x)", "($x == $x)", "($n < 3)", "($n & 1 == 0)", "({ $s } == $s)",
    "({ $s } != $s)", "({ $P } == $P)", "({ $P } != $P)", "($b && $b)", "($b || $b)", "($b || $b && $b)", "($b ^ $b)",
    "($b & $b | $b)", "(!$b)", "($b < $b)", "$g.is_nan()", "$f.is_finite()", "$g.is_infinite()", "$d.is_negative()",
    "$d.is_positive()", "($n as f32).is_sign_negative()", "$u.is_power_of_two()", "$k.is_multiple_of($k)",
    "($x..$x).contains(&{ $x })", "($n..=$n).is_empty()", "$n.overflowing_mul($n).1", "$n.overflowing_sub($n).1",
    "$n.checked_add($n).is_some()", "$n.checked_mul($n).is_none()",
];

const PAIR: &[&str] = &["($a, $z)"];

#[rustfmt::skip]
const OPTION: &[&str] = &[
    "Some($a)", "None::<$A>", "$b.then_some($a)", "(if $b { Ok($a) } else { Err($x) }).ok()",
];

const RESULT: &[&str] = &["Ok::<$A, $Z>($a)", "Err::<$A, $Z>($z)"];
const POINT: &[&str] = &["Point($x as i16, $g)", "Point(LIMIT, 0.5)", "($P + $P)", "(-$P)"];
const LEVEL: &[&str] = &["Level::Low", "Level::Middle", "Level::High"];
const SHAPE: &[&str] = &["Shape::Empty", "Shape::Line($d)", "(Shape::Slab { depth: $g, width: $x as u8 })"];

#[rustfmt::skip]
const ITEM: &[&str] = &[
    "Item::new($d, $f)", "(Item { on: $b, id: $d, ..$I })",
    "(Item { at: $P, mass: $f, id: 4, on: $b, tags: [$x as u8; 3] })",
];

#[rustfmt::skip]
const ANY: &[&str] = &[
    "nearest(&[$t, $t], $k)", "($t, $x).0", "[$t, $t][$k % 2]", "$b.then_some($t).unwrap_or($t)", "(*&$t)", "$t.clone()",
];

impl Generator {
    pub(super) fn operation(&mut self, ty: &Ty) -> String {
        let tables: &[&[&str]] = match ty {
            _ if self.one_in(15) => &[ANY],
            Ty::Integer(_) if !self.context.must_not_panic && self.one_in(40) => &[PANICKING],
            Ty::Integer(_) => &[NUMBER, INTEGER, if ty.is_signed() { SIGNED } else { UNSIGNED }],
            Ty::Float(_) => &[NUMBER, FLOAT],
            _ => return self.construction(ty, usize::MAX),
        };
        let template = self.pick(&tables.concat());
        self.fill(template, ty)
    }

    /// One of the first `few` templates of a type that is not a number.
    pub(super) fn construction(&mut self, ty: &Ty, few: usize) -> String {
        let table = match ty {
            Ty::Array(_, len) if self.random.bool() => return self.fill(&format!("[$a; {len}]"), ty),
            Ty::Array(_, len) => return self.fill(&format!("[{}]", "$a, ".repeat(*len)), ty),
            Ty::Own(own) => return self.pick(&own.variants).spell(|_, field| self.hinted(field)),
            Ty::Pair(..) => PAIR,
            Ty::Option(_) => OPTION,
            Ty::Result(..) => RESULT,
            Ty::Point => POINT,
            Ty::Level => LEVEL,
            Ty::Shape => SHAPE,
            Ty::Item => &ITEM[..few.clamp(2, 4) - 1],
            _ => BOOL,
        };
        let template = self.pick(&table[..few.min(table.len())]);
        self.fill(template, ty)
    }

    pub(super) fn fill(&mut self, template: &str, ty: &Ty) -> String {
        let (number, integer) = (Ty::number(&mut self.random), Ty::integer(&mut self.random));
        let comparable = Some(self.any_type()).filter(Ty::is_comparable).unwrap_or(Ty::Level);
        let (first, second) = match ty {
            Ty::Pair(a, b) | Ty::Result(a, b) => (&**a, &**b),
            Ty::Array(a, _) | Ty::Option(a) => (&**a, ty),
            _ => (ty, ty),
        };
        let mut parts = template.split('$');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for (hole, rest) in parts.map(|part| part.split_at(1)) {
            let hole_type = match hole {
                "t" | "T" | "h" => ty,
                "x" | "X" => &number,
                "n" | "N" => &integer,
                "a" | "A" => first,
                "z" | "Z" => second,
                "s" => &comparable,
                "b" => &Ty::Bool,
                "u" => &U32,
                "k" => &USIZE,
                "d" => &I32,
                "f" => &F32,
                "g" => &F64,
                "I" => &Ty::Item,
                "P" => &Ty::Point,
                _ => &Ty::Level,
            };
            text += &match hole {
                "T" | "X" | "N" | "A" | "Z" => hole_type.to_string(),
                "h" => self.hinted(hole_type),
                _ => self.expr(hole_type),
            };
            text += rest;
        }
        text
    }
}
