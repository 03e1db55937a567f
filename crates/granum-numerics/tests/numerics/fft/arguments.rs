//! Arguments that are wrong or empty.

use super::each_engine;
use super::reference::C64;
use crate::support::*;
use granum::{ErrorKind::InvalidInput, prelude::*};
use granum_numerics::fft::{Fft, RealFft, fftshift};

#[test]
fn wrong_axes_and_shapes_are_errors_that_change_nothing() {
    each_device(|q| {
        assert_error(Fft::<f64, 2>::new(q, [4, 6], &[]), InvalidInput, &["[4, 6]", "no axes"]);
        assert_error(Fft::<f64, 2>::new(q, [4, 6], &[2]), InvalidInput, &["no axis 2", "below 2"]);
        assert_error(RealFft::<f64, 2>::new(q, [4, 6], &[1, 1]), InvalidInput, &["axis 1 twice"]);

        let ones = [C64::ONE; 24];
        let mut right = Array::from_slice(q, "right", [4, 6], &ones)?;
        let mut wrong = Array::from_slice(q, "wrong", [6, 4], &ones)?;
        let parts = ["\"wrong\" has the shape [6, 4]", "needs [4, 6]"];
        let mut fft = Fft::new(q, [4, 6], &[0, 1])?;
        assert_error(fft.forward(&mut right, &wrong), InvalidInput, &parts);
        assert_error(fft.inverse(&mut wrong, &right), InvalidInput, &parts);
        assert_error(fft.forward_in_place(&mut wrong), InvalidInput, &parts);
        assert_error(fftshift(q, &mut wrong, &right, &[0]), InvalidInput, &parts);

        let mut signal = Array::zeros(q, "signal", [4, 6])?;
        let mut fft = RealFft::new(q, [4, 6], &[0, 1])?;
        assert_error(fft.forward(&mut right, &signal), InvalidInput, &["\"right\"", "spectrum", "[4, 4]"]);
        assert_error(fft.inverse(&mut signal, &wrong), InvalidInput, &["\"wrong\"", "spectrum", "[4, 4]"]);
        assert_error(fft.forward_in_place(&mut right), InvalidInput, &["\"right\"", "in place", "[4, 4]"]);
        assert_eq!([right.to_vec()?, wrong.to_vec()?], [ones; 2]);
        Ok(())
    });
}

#[test]
fn an_array_of_another_device_is_an_error() {
    each_engine(|q, engine| {
        let other = Queue::new(&"check:8".parse()?)?;
        let far = Array::<C64, 2>::zeros(&other, "far", row_major([3, 4]))?;
        let mut near = Array::from_slice(q, "near", row_major([3, 4]), &[C64::ONE; 12])?;
        assert_error(Fft::new(q, [3, 4], &[1])?.engine(engine).forward(&mut near, &far), InvalidInput, &["\"far\""]);
        assert_eq!(near.to_vec()?, [C64::ONE; 12]);
        Ok(())
    });
}

#[test]
fn a_plan_may_move_to_another_thread() {
    each_engine(|q, engine| {
        let mut values = line(q, &[C64::ONE; 4])?;
        let mut fft = Fft::new(q, [4], &[0])?.engine(engine);
        fft.forward_in_place(&mut values)?;
        let values = std::thread::spawn(move || fft.inverse_in_place(&mut values).map(|()| values)).join().unwrap()?;
        assert_eq!(values.to_vec()?, [C64::ONE; 4]);
        Ok(())
    });
}

#[test]
fn empty_views_are_transformed() {
    each_device(|q| {
        for (shape, spectrum_shape) in [([0, 4], [0, 3]), ([4, 0], [4, 0])] {
            let mut fft = RealFft::<f64, 2>::new(q, shape, &[1])?;
            assert_eq!(fft.spectrum_shape(), spectrum_shape);
            let mut signal = Array::zeros(q, "signal", shape)?;
            let mut spectrum = Array::zeros(q, "spectrum", spectrum_shape)?;
            fft.forward(&mut spectrum, &signal)?;
            fft.inverse(&mut signal, &spectrum)?;
            fft.inverse_in_place(&mut spectrum)?;
            Fft::new(q, spectrum_shape, &[0, 1])?.forward_in_place(&mut spectrum)?;
            fftshift(q, &mut signal, &Array::zeros(q, "other", shape)?, &[0, 1])?;
        }
        q.fence()
    });
}
