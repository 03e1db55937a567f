//! The modified Bessel functions I and K, of the orders 0 and 1. They compute in `f64`.
//!
//! Near zero each is a polynomial in `x²`, to which K adds its singular terms. Far from it, each is `e^±x / √x` times a
//! polynomial in a reciprocal.

use super::exponential::exp_parts;
use super::logarithm::ln;
use super::machine::Machine;
use super::pair::Pair;
use super::primitive::Float;
use super::value::{Value, polynomial};

/// From here on I is infinite, and K zero.
const LIMIT: f64 = 750.0;

#[inline(always)]
pub fn bessel_i0<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    first_kind::<M, 0>(x.cast().abs()).cast()
}

#[inline(always)]
pub fn bessel_i1<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    first_kind::<M, 1>(x.cast().abs()).cast().copysign(x)
}

#[inline(always)]
pub fn bessel_k0<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    second_kind::<M, 0>(x.cast()).cast()
}

#[inline(always)]
pub fn bessel_k1<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    second_kind::<M, 1>(x.cast()).cast()
}

#[inline(always)]
fn first_kind<M: Machine, const ORDER: u64>(size: Value<M, f64>) -> Value<M, f64> {
    size.ge(8.0).patch(
        first_kind_near::<M, ORDER>(size),
        #[inline(always)]
        || first_kind_far::<M, ORDER>(size.at_most(LIMIT)),
    )
}

#[inline(always)]
fn second_kind<M: Machine, const ORDER: u64>(x: Value<M, f64>) -> Value<M, f64> {
    x.lt(1.0).patch(
        second_kind_far::<M, ORDER>(x.at_most(LIMIT)),
        #[inline(always)]
        || second_kind_near::<M, ORDER>(x),
    )
}

#[inline(always)]
fn first_kind_near<M: Machine, const ORDER: u64>(x: Value<M, f64>) -> Value<M, f64> {
    let Pair { high: z, low: lost } = Pair::product(x, x);
    let series = if ORDER == 0 {
        polynomial!(z;
            0.25, 0.015624999999999993, 4.340277777777865e-4, 6.7816840277736236e-6, 6.78168402788204e-8,
            4.709502795485338e-10, 2.4028075652231312e-12, 9.385965923756498e-15, 2.896908496994309e-17,
            7.242083822449171e-20, 1.4967626651449205e-22, 2.5903544513503254e-25, 3.932240992100804e-28,
            4.204633105703456e-31, 8.557350363812973e-34)
    } else {
        polynomial!(z;
            0.12499999999999993, 0.005208333333333465, 1.085069444443604e-4, 1.3563368055818373e-6,
            1.130280670822021e-8, 6.727861192798898e-11, 3.0035090237974793e-13, 1.0428874022061506e-15,
            2.8968222341342945e-18, 6.586011446985935e-21, 1.2429790867247945e-23, 2.0486206502006915e-26,
            2.3324870183349743e-29, 5.190400816726135e-32)
    };
    // The function would magnify the rounding of `z` four times. Its derivative is about 0.065 of the sum there.
    let beyond_one = series.mul_add(z, (series * z) * (0.065 * lost));
    if ORDER == 0 { 1.0 + beyond_one } else { 0.5 * x.mul_add(beyond_one, x) }
}

#[inline(always)]
fn first_kind_far<M: Machine, const ORDER: u64>(x: Value<M, f64>) -> Value<M, f64> {
    let v = 1.0 / x - 0.0625;
    let series = if ORDER == 0 {
        polynomial!(v;
            0.4021765094450081, 0.05376883173868634, 0.03487131504277313, 0.045641866394666504, 0.09724545087865769,
            0.31180448480820366, 1.4884405040244844, 10.556302827746231, 92.70509029352843, 519.2307102909036,
            -7621.448810995873, -235760.7986497991, -1353254.9825917017, 33775367.85128672, 442852330.0033679,
            -3870055284.887344, -75561267200.46272, 380259289118.55865, 8745286985078.662, -27539402556172.574,
            -631947868458776.5, 1020606976220748.6, 2.1311402520438484e16)
    } else {
        polynomial!(v;
            0.38939845902587233, -0.15599323509177151, -0.05612435554123076, -0.06159788934708973, -0.1202526753100526,
            -0.36530863399187535, -1.677910549843826, -11.577835538694504, -100.46281458732462, -578.315315978313,
            7515.0439648803695, 245936.3402778754, 1577007.7091784044, -33727175.79633028, -503821782.9185781,
            3626634057.8082128, 88743267132.95137, -326718593515.7705, -10818513730321.508, 21527712097355.863,
            830288286884797.4, -731646393459981.8, -2.9786508330452344e16)
    };
    let (k, significand) = exp_parts(x);
    k.scale(significand * series / x.sqrt())
}

/// `∓ln x I(x)` and a polynomial. The order 1 also has a pole.
#[inline(always)]
fn second_kind_near<M: Machine, const ORDER: u64>(x: Value<M, f64>) -> Value<M, f64> {
    let z = x * x;
    let series = if ORDER == 0 {
        polynomial!(z;
            0.11593151565841245, 0.2789828789146032, 0.02524892993216033, 8.460350907274077e-4, 1.4914719224301756e-5,
            1.6271071865078943e-7, 1.2082435509173977e-9, 6.618427194279151e-12)
    } else {
        polynomial!(z;
            -0.3079657578292062, -0.08537071972865115, -0.004642182766468206, -1.12536070380727e-4,
            -1.5592887365295805e-6, -1.4030208230845314e-8, -8.868633768241875e-11, -4.2803334365232247e-13)
    };
    let regular = first_kind_near::<M, ORDER>(x);
    if ORDER == 0 {
        return ln(x).mul_add(-regular, series);
    }
    x.eq(0.0).select(f64::INFINITY, ln(x).mul_add(regular, x * series) + 1.0 / x)
}

#[inline(always)]
fn second_kind_far<M: Machine, const ORDER: u64>(x: Value<M, f64>) -> Value<M, f64> {
    let v = 1.0 / (x + 1.0) - 0.25;
    let series = if ORDER == 0 {
        polynomial!(v;
            1.2085585393824039, -0.2076165680027998, -0.1447656688593945, -0.15003865845515782, -0.14710273031503088,
            -0.16668961161106435, -0.17828091672062005, -0.21316536741627845, -0.23534757283183994,
            -0.29490032360204993, -0.325266936935183, -0.432394358078002, -0.4506390937500689, -0.6766767546374136,
            -0.7483955787959863, -1.0407501214177322, 1.2009613749660009, -3.9859202352471286, -16.381624300411556,
            12.315224594633136, 68.02022842186308, -104.83171753813193)
    } else {
        polynomial!(v;
            1.3970089271126294, 0.7101509352834015, 0.6984098502003612, 0.8086661170676609, 0.9453688135944267,
            1.1539813247900654, 1.4095436171633895, 1.7648474858815937, 2.1991426032962726, 2.7979121779393483,
            3.5217511305213263, 4.538453946396813, 5.721169166205438, 7.489289476754608, 9.60734825067661,
            12.529244381203089, 12.681008334506945, 22.554164845682507, 45.81586189871514, 22.925763742764342,
            -25.17003965961178, 178.1893964852621)
    };
    let (k, significand) = exp_parts(-x);
    k.scale(significand * series / x.sqrt())
}
