//! Colours of graphs.

use super::model::Model;
use crate::support::*;
use granum::ErrorKind::InvalidInput;
use granum::{Result, prelude::*};

/// Checks that the colouring is proper and greedy, and that its groups agree with it.
fn colours(q: &Queue, model: &Model<f64>) -> Result<Vec<u32>> {
    let colouring = model.upload(q)?.colouring(q)?;
    let colours = colouring.colours().to_vec()?;
    let mut around = vec![Vec::new(); colours.len()];
    for &(row, column, _) in model.triplets.iter().filter(|(row, column, _)| row != column) {
        around[row as usize].push(colours[column as usize]);
        around[column as usize].push(colours[row as usize]);
    }
    for (&colour, around) in colours.iter().zip(around) {
        assert_eq!((0..).find(|other| !around.contains(other)), Some(colour));
    }
    assert_eq!(colouring.count(), colours.iter().max().map_or(0, |&last| last as usize + 1));
    for (colour, group) in (0..).zip(colouring.groups()) {
        let expected: Vec<u32> =
            (0..).zip(&colours).filter(|&(_, &other)| other == colour).map(|(row, _)| row).collect();
        assert_eq!(group.to_vec()?, expected);
    }
    Ok(colours)
}

#[test]
fn neighbours_differ_and_devices_agree() {
    let unsymmetric = Model::random(1, [101, 101], |row| row % 6);
    let expected = colours(&Queue::new(&"serial".parse().unwrap()).unwrap(), &unsymmetric).unwrap();
    each_device(|q| {
        assert_eq!(colours(q, &unsymmetric)?, expected);
        assert!(colours(q, &Model::random(2, [0, 0], |_| 0))?.is_empty());
        assert_eq!(colours(q, &Model::random(3, [1, 1], |_| 1))?, [0]);
        if is_quick(q) {
            // A clique needs more colours than a word has bits.
            let triplets = (0..70).flat_map(|row| (0..row).map(move |column| (row, column, 1.0))).collect();
            assert_eq!(colours(q, &Model { shape: [70, 70], triplets })?.into_iter().max(), Some(69));
        }
        let oblong = Model::<f64>::random(4, [2, 3], |_| 1).upload(q)?;
        assert_error(oblong.colouring(q), InvalidInput, &["[2, 3]", "square"]);
        Ok(())
    });
}
