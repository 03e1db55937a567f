//! Moves scalars between lanes and vectors.

use super::{Printer, Type, value};

impl Printer<'_> {
    /// Each source is a lane of the two vectors in a row, or `None` if it does not matter.
    pub(super) fn shuffle(
        &mut self,
        ty: Type,
        first: &str,
        second: &str,
        sources: impl Iterator<Item = Option<usize>>,
    ) -> String {
        let source = |source: Option<usize>| source.map_or("i32 undef".into(), |lane| format!("i32 {lane}"));
        let sources: Vec<_> = sources.map(source).collect();
        value!(self, "shufflevector {ty} {first}, {ty} {second}, <{} x i32> <{}>", sources.len(), sources.join(", "))
    }

    /// A vector whose every lane comes from some lane of one of `vectors`.
    pub(super) fn assemble(&mut self, ty: Type, vectors: &[String], sources: &[Option<(usize, usize)>]) -> String {
        let mut so_far = "poison".to_string();
        for (number, vector) in vectors.iter().enumerate() {
            let source = |(place, source): (usize, &Option<(usize, usize)>)| match *source {
                Some((from, lane)) if from == number => Some(ty.lanes + lane),
                Some((from, _)) if from < number => Some(place),
                _ => None,
            };
            so_far = self.shuffle(ty, &so_far, vector, sources.iter().enumerate().map(source));
        }
        so_far
    }

    /// Joins parts of one type, whose number is a power of two, into one vector.
    pub(super) fn concatenate(&mut self, mut ty: Type, mut parts: Vec<String>) -> String {
        if ty.lanes == 1 {
            let whole = Type { lanes: parts.len(), ..ty };
            let insert = |so_far, (lane, part)| value!(self, "insertelement {whole} {so_far}, {ty} {part}, i64 {lane}");
            return parts.iter().enumerate().fold("poison".into(), insert);
        }
        while parts.len() > 1 {
            parts =
                parts.chunks(2).map(|pair| self.shuffle(ty, &pair[0], &pair[1], (0..2 * ty.lanes).map(Some))).collect();
            ty.lanes *= 2;
        }
        parts.swap_remove(0)
    }

    /// `len` lanes from `first` on. One lane is a scalar.
    pub(super) fn slice(&mut self, ty: Type, vector: &str, first: usize, len: usize) -> String {
        match len {
            1 => value!(self, "extractelement {ty} {vector}, i64 {first}"),
            _ => self.shuffle(ty, vector, "poison", (first..first + len).map(Some)),
        }
    }

    /// Takes `n` vectors for a row of squares of `n` by `n` scalars, and transposes each square.
    pub(super) fn transpose(&mut self, ty: Type, mut vectors: Vec<String>) -> Vec<String> {
        let lanes = ty.lanes;
        for distance in (0..vectors.len().ilog2()).map(|level| 1 << level) {
            for upper in (0..vectors.len()).filter(|row| row & distance == 0) {
                let [first, second] = [upper, upper + distance].map(|row| vectors[row].clone());
                for (row, shift) in [(upper, 0), (upper + distance, distance)] {
                    let source = |lane| Some(shift + if lane & distance == 0 { lane } else { lanes + lane - distance });
                    vectors[row] = self.shuffle(ty, &first, &second, (0..lanes).map(source));
                }
            }
        }
        vectors
    }
}
