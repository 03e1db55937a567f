//! Large arrays that never change, indexed at run time.
//!
//! To pick a row of a table is to pick each of its numbers. So the choice is put off until a part is read, and then
//! only that part is picked, from one list.

use super::Lowerer;
use super::value::{Place, Value};
use crate::ir::{LONGEST_SWITCH, Scalar, Val};
use crate::source::Kind;

/// How many scalars a value has, if it is made of nothing else.
fn count_scalars(value: &Value) -> Option<usize> {
    match value {
        Value::Scalar(_) => Some(1),
        Value::Aggregate(..) => value.parts().map(count_scalars).sum(),
        _ => None,
    }
}

impl Lowerer<'_> {
    /// The item of an array at a position that is in range, and known only at run time.
    pub(super) fn item_of_value(&self, array: &Value, position: Val) -> Place {
        let is_table = array.parts().any(|item| matches!(item, Value::Aggregate(..)))
            && count_scalars(array).is_some_and(|count| count > LONGEST_SWITCH);
        match is_table {
            true => Place::Row(self.b.cast(position, Scalar::U64), array.parts().cloned().collect()),
            false => Place::Value(self.pick(position, &array.parts().collect::<Vec<_>>())),
        }
    }

    /// The part at `position` of the row at `row`.
    pub(super) fn part_of_row(&self, row: Val, rows: &[Value], position: Val) -> Place {
        let b = self.b;
        if let Some(position) = position.constant() {
            return Place::Row(row, rows.iter().flat_map(|row| row.parts().nth(position as usize)).cloned().collect());
        }
        debug_assert!(matches!(rows[0], Value::Aggregate(Kind::Array, _)), "only an array has an index");
        let start = b.mul(row, Val::size(rows[0].parts().len()));
        Place::Row(b.add(start, b.cast(position, Scalar::U64)), rows.iter().flat_map(Value::parts).cloned().collect())
    }
}
