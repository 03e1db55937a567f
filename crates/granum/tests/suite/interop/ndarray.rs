use crate::support::*;
use granum::prelude::*;
use ndarray::{Array3, arr0, arr1, s};

#[test]
fn ndarrays_of_any_strides_go_in_and_come_back() {
    let whole = Array3::from_shape_fn((4, 5, 6), |(i, j, k)| (100 * i + 10 * j + k) as i32);
    let row = arr1(&[1, 2, 3]);
    let views = [
        whole.view(),
        whole.t(),
        whole.view().permuted_axes([1, 2, 0]),
        whole.slice(s![1..;2, ..;-1, 2..5]),
        whole.slice(s![2..3;-1, .., ..]),
        whole.slice(s![.., 2..2, ..]),
        row.broadcast((2, 4, 3)).unwrap(),
    ];
    each_device(|q| {
        for view in views {
            let array = Array::from_ndarray(q, "array", &view)?;
            assert_holds(&array, &view.iter().copied().collect::<Vec<_>>());
            assert_eq!((array.to_ndarray()?.view(), array.host()?.into_ndarray()?), (view, view));
        }
        assert_eq!(Array::from_ndarray(q, "one", &arr0(2.5))?.to_ndarray()?, arr0(2.5));
        let mut array = Array::<i32, 3>::zeros(q, "array", [4, 6, 5])?;
        assert_invalid(&error_of(array.copy_from_ndarray(&whole)), &["[4, 5, 6]", "[4, 6, 5]"]);
        Ok(())
    });
}

#[test]
fn ndarray_borrows_the_hosts_copy_in_place() {
    each_device(|q| {
        let mut x = Array::<u32, 2>::zeros(q, "x", [3, 4])?;
        x.host_mut()?.slice_mut(((0..3).step_by(2), 1..)).into_ndarray()?.column_mut(1).fill(5);
        increment(q, &mut x.slice_mut((0, ..)))?;
        let lent = x.host()?.into_ndarray()?;
        assert_eq!(
            (lent.as_ptr(), lent),
            (x.host()?.as_ptr(), ndarray::arr2(&[[1, 1, 6, 1], [0; 4], [0, 0, 5, 0]]).view())
        );
        assert!(x.host_mut()?.slice_mut((3.., ..)).into_ndarray()?.is_empty());

        assert_invalid(&error_of(x.slice((.., 0)).into_ndarray()), &["\"x\"", "`host`"]);
        let endless = Array::<u8, 2>::zeros(q, "endless", [0, usize::MAX])?;
        assert_invalid(&error_of(endless.to_ndarray()), &["\"endless\""]);
        assert_invalid(&error_of(endless.host()?.into_ndarray()), &["\"endless\""]);
        Ok(())
    });
}
