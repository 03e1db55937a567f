//! Random arrays, the views that each launch takes of them, and the order of the launches.

use super::super::program::{
    Element, Expr, Home, Indices, Kernel, MOST_ARRAYS, Name, Pattern, Program, Reducer, Storage, View,
};
use super::pattern::Join;
use super::{Choices, Generator, Owner, Right, Scope};
use fastrand::Rng;
use granum_ir::ir::Scalar::{self, F32, F64, I32, I64, U32, U64};
use std::ops::Range;

/// The first two of each hold totals too.
const DOUBLES: [Element; 4] = [
    Element(&[(0, F64)]),
    Element(&[(0, F64), (8, F64)]),
    Element(&[(0, U64), (8, F64)]),
    Element(&[(0, F64), (8, F64), (16, F64)]),
];
const SINGLES: [Element; 4] = [
    Element(&[(0, F32)]),
    Element(&[(0, F32), (4, F32)]),
    Element(&[(0, F32), (4, U32), (8, F64)]),
    Element(&[(0, F64)]),
];
/// A tape replays a loop that has more steps than this, and does so twice above the square of it.
const LONGEST_RECORDED: usize = 32;

/// What the kernels of a program have in common.
struct Setting {
    shape: Vec<usize>,
    /// Whether each launch takes only a third of the first axis.
    is_sparse: bool,
    is_small: bool,
}

/// A program that `is_small` compiles soon: it has short kernels, and no teams, scans, checkpoints or reducers but sums.
pub fn program(random: &mut Rng, is_small: bool) -> Program {
    let is_long = !is_small && random.one_in(12);
    let shape = match random.u8(..12) {
        _ if is_long => random.pick(&[vec![4], vec![6], vec![3, 3]]),
        0 => vec![random.usize(33..80)],
        1..7 => vec![random.usize(4..20)],
        7..10 => vec![random.usize(3..6), random.usize(3..6)],
        _ => vec![3, random.usize(3..5), 3],
    };
    let has_singles = random.one_in(3);
    let mut arrays: Vec<_> = (0..random.usize(2..=MOST_ARRAYS)).map(|_| storage(random, &shape, has_singles)).collect();
    arrays[0].is_zero = false;
    let count = random.usize(if is_long { 1..4 } else { 2..5 });
    let first_repeated = random.usize(..count);
    let has_loss = first_repeated + 1 < count && random.one_in(if is_small { 6 } else { 2 });
    let repeated = first_repeated..(first_repeated + 2).min(count - usize::from(has_loss));
    let steps = match is_long {
        true if shape == [4] && random.one_in(4) => LONGEST_RECORDED.pow(2) + 1,
        true => LONGEST_RECORDED + random.usize(1..6),
        false => 1 + usize::from(!is_small && random.one_in(4)),
    };
    let mut program = Program {
        arrays,
        kernels: Vec::new(),
        loops: vec![(0..repeated.start, 1), (repeated.clone(), steps), (repeated.end..count, 1)],
        numbers: [F64, if has_singles { F32 } else { F64 }],
        watched: random.usize(..3),
        has_singles,
        has_loss,
    };
    let setting = Setting { shape, is_sparse: random.one_in(8), is_small };
    for number in 0..count {
        let feeds_back = number > 1 || steps > 1 && repeated.contains(&number);
        let kernel = kernel(random, &mut program, &setting, feeds_back, has_loss && number + 1 == count);
        program.kernels.push(kernel);
    }

    // Whatever a kernel writes has been made an output, and whatever it reads an input. Some stop being so.
    let last_output = program.arrays.iter().rposition(|array| array.is_output).filter(|_| !has_loss);
    let has_only_loss = has_loss && !random.one_in(4);
    for (number, array) in program.arrays.iter_mut().enumerate() {
        array.is_input &= number == 0
            || number < MOST_ARRAYS && !array.shape.is_empty() && !array.is_zero && (is_small || !random.one_in(4));
        array.is_output &= Some(number) == last_output || !has_only_loss && (is_small || !random.one_in(6));
    }
    program
}

fn storage(random: &mut Rng, shape: &[usize], has_singles: bool) -> Storage {
    let element = if has_singles { SINGLES } else { DOUBLES }[random.pick(&[0, 0, 0, 0, 1, 2, 2, 3])];
    let mut shape = shape.to_vec();
    let components = random.one_in(5).then(|| random.pick(&[0, shape.len()]));
    components.inspect(|&axis| shape.insert(axis, 2));
    let is_row_major = random.bool();
    let faster = |axis: usize| if is_row_major { &shape[axis + 1..] } else { &shape[..axis] };
    let strides = (0..shape.len()).map(|axis| faster(axis).iter().product::<usize>().cast_signed()).collect();
    Storage { element, shape, strides, components, is_zero: random.one_in(4), is_input: false, is_output: false }
}

impl View {
    /// Keeps a part of an axis.
    fn narrow(&mut self, axis: usize, part: Range<usize>) {
        self.first = self.first.strict_add_signed(part.start.cast_signed() * self.strides[axis]);
        self.shape[axis] = part.len();
    }

    fn component(mut self, component: usize) -> View {
        let axis = self.components.take().expect("it has components");
        self.narrow(axis, component..component + 1);
        self.shape.remove(axis);
        self.strides.remove(axis);
        self
    }
}

fn kernel(random: &mut Rng, program: &mut Program, setting: &Setting, feeds_back: bool, is_loss: bool) -> Kernel {
    let Setting { ref shape, is_sparse, is_small } = *setting;
    let is_team = !is_small && random.one_in(5);
    let mut g = Generator {
        numbers: program.numbers,
        has_singles: program.has_singles,
        is_stencil: !is_team && random.one_in(if is_sparse { 2 } else { 3 }),
        is_small,
        fuel: random.i32(if is_small { 1..4 } else { 2..7 }),
        functions: u32::from(random.one_in(if is_small { 6 } else { 3 })),
        names: 0,
        labels: 0,
        views: Vec::new(),
        locals: Vec::new(),
        scope: Scope {
            owner: Owner::Team,
            sees_threads: false,
            variables: Vec::new(),
            mixture: 0,
            exits: Vec::new(),
            rights: Vec::new(),
            centre: Vec::new(),
            // Where a launch is long or is often made, its loops stay short.
            trips: if program.loops[1].1 > 2 || shape[0] > 32 { 8 } else { 1 },
            feeds_back,
            has_lanes: false,
        },
        statements: Vec::new(),
        random,
    };
    let is_scan = !is_small && !is_loss && !is_team && shape.len() == 1 && g.random.one_in(7);
    let reducer = match is_loss {
        _ if is_small => is_loss.then(|| g.reducer(Join::Sum, F64, 1)),
        true => Some(g.reducer_of_one()),
        false => (is_scan || g.random.one_in(8)).then(|| g.any_reducer(is_scan)),
    };
    let writes = if reducer.is_some() && !is_scan { g.random.pick(&[0, 0, 1]) } else { g.random.pick(&[1, 1, 1, 2]) };
    g.capture(program, writes);
    let target = reducer.as_ref().filter(|_| !is_loss).map(|reducer| g.target(program, reducer));
    let (indices, pattern) =
        if is_team { g.teams(shape, reducer) } else { g.indices(shape, reducer, is_scan, is_sparse) };
    Kernel { indices, views: g.views, locals: g.locals, names: g.names, pattern, target }
}

impl Generator<'_> {
    fn view(&mut self, program: &Program, array: usize) -> View {
        let Storage { element, ref shape, ref strides, components, .. } = program.arrays[array];
        let home = Home::Array(array);
        let mut view = View { home, element, first: 0, shape: shape.clone(), strides: strides.clone(), components };
        if !shape.is_empty() && self.random.one_in(10) {
            let axis = self.random.usize(..shape.len());
            view.first = (shape[axis] - 1) * strides[axis].cast_unsigned();
            view.strides[axis] *= -1;
        }
        view
    }

    fn add_view(&mut self, view: View, right: Right) -> usize {
        self.views.push(view);
        self.scope.rights.push(right);
        self.views.len() - 1
    }

    /// Chooses the views of a launch, of which at most so many are written. The first launch reads the first array.
    fn capture(&mut self, program: &mut Program, writes: usize) {
        let mut order: Vec<_> = (0..program.arrays.len()).collect();
        self.random.shuffle(&mut order);
        let is_first = program.kernels.is_empty();
        let mut written = Vec::new();
        let mut read = Vec::new();
        for array in order {
            let storage = &program.arrays[array];
            if written.len() < writes && !storage.shape.is_empty() && !(is_first && array == 0) {
                written.push(array);
            } else if read.len() < 2 || storage.is_output || is_first && array == 0 {
                read.push(array);
            }
        }
        // The same array is sometimes captured twice.
        read.extend(read.first().copied().filter(|_| self.random.one_in(5)));
        for array in read {
            let mut view = self.view(program, array);
            let axis = self.random.choice(0..view.shape.len()).filter(|&axis| Some(axis) != view.components);
            if let Some(axis) = axis.filter(|_| self.random.one_in(5)) {
                let start = self.random.usize(..2);
                view.narrow(axis, start..start + view.shape[axis] - 1);
            }
            self.add_view(view, Right::Read);
            program.arrays[array].is_input = true;
        }
        for array in written {
            let mut view = self.view(program, array);
            if view.components.is_some() && self.random.bool() {
                self.add_view(view.clone().component(0), Right::Read);
                view = view.component(1);
            }
            let right = match self.random.u8(..8) {
                0 if view.element.only_type().is_some() => Right::Scatter,
                1 | 2 => Right::Accumulate,
                _ => Right::Own(Vec::new()),
            };
            self.add_view(view, right);
            program.arrays[array].is_input = true;
            program.arrays[array].is_output = true;
        }
    }

    /// A new array for a total.
    fn target(&mut self, program: &mut Program, reducer: &Reducer) -> usize {
        program.arrays.push(Storage {
            element: if reducer.ty == F32 { SINGLES } else { DOUBLES }[reducer.identity.len() - 1],
            shape: Vec::new(),
            strides: Vec::new(),
            components: None,
            is_zero: self.random.bool(),
            is_input: false,
            is_output: true,
        });
        let view = self.view(program, program.arrays.len() - 1);
        self.add_view(view, Right::Nothing)
    }

    fn indices(
        &mut self,
        shape: &[usize],
        reducer: Option<Reducer>,
        is_scan: bool,
        is_sparse: bool,
    ) -> (Indices, Pattern) {
        let is_whole = self.random.bool();
        let mut margin = || usize::from(!is_whole && !self.random.one_in(3));
        let mut ranges: Vec<_> = shape.iter().map(|&extent| margin()..extent - margin()).collect();
        // A tape asks which part of its arrays such a launch reaches.
        if is_sparse {
            let len = shape[0] / 3;
            let start = self.random.usize(..=shape[0] - len);
            ranges[0] = start..start + len;
        }
        let ty: Scalar = self.random.pick(&[U64, U64, U64, U64, I64, I32, U32]);
        let bias = if ty.is_signed() { self.random.usize(..3) } else { 0 };
        // The prover does not see that each element has one index if these are rotated.
        let rotation = self.random.pick(&[0, 0, 0, 1]);
        let pattern = self.pattern(shape.len(), reducer, is_scan, &|g, index: &[Name]| {
            let mut own: Vec<_> = index.iter().map(|&at| Expr::Name(at)).collect();
            g.scope.centre = own.iter().cloned().zip(ranges.iter().cloned()).collect();
            if rotation > 0 {
                own[0] = (own[0].clone() + Expr::Integer(rotation)) % Expr::Word(shape[0]);
            }
            for right in &mut g.scope.rights {
                if let Right::Own(index) = right {
                    index.clone_from(&own);
                }
            }
        });
        (Indices::Box { ranges, ty, bias }, pattern)
    }
}
