//! Sources of items, and adapters on them.

use crate::fuzz::generate::Generator;
use crate::fuzz::generate::types::{I32, I64, Ty, U8, U32, U64, USIZE};

/// An iterator with a few items, and the traits that rustc knows it to have.
pub(super) struct Pipeline {
    /// Statements that declare what it borrows.
    pub opening: String,
    pub text: String,
    pub item: Ty,
    /// Whether the items are references to `item`.
    pub is_borrowed: bool,
    pub is_double_ended: bool,
    pub is_exact: bool,
    pub is_clone: bool,
}

impl Pipeline {
    fn new(text: String, item: Ty, is_double_ended: bool, is_exact: bool) -> Pipeline {
        Pipeline { opening: String::new(), text, item, is_borrowed: false, is_double_ended, is_exact, is_clone: true }
    }

    fn lose_length(&mut self) {
        self.is_exact = false;
    }

    fn lose_end(&mut self) {
        self.is_exact = false;
        self.is_double_ended = false;
    }

    /// An adapter that counts from the front can start at the back only if it knows the length.
    fn count_from_front(&mut self) {
        self.is_double_ended &= self.is_exact;
    }

    fn change_item(&mut self, item: Ty) {
        self.item = item;
        self.is_borrowed = false;
    }
}

/// What `flat_map` makes of `word`. All are double-ended, and have items of the type `u32`.
const INNER: [&str; 7] = [
    "0..word as u32 % 3",
    "(word as u32 % 3..=2).rev()",
    "[word as u32, 7]",
    "(word % 3 != 0).then_some(word as u32)",
    "(0..word as u32 % 4).map(move |step| step ^ word as u32)",
    "(0..3).filter(move |step| word >> *step & 1 == 0)",
    "Countdown(word as u32 % 3, 2)",
];

impl Generator {
    /// The variables in scope must be frozen, since several closures are alive at once.
    ///
    /// If `is_counting`, one closure may record its calls in the variable `calls`.
    pub(super) fn pipeline(&mut self, adapters: u8, mut is_counting: bool) -> Pipeline {
        let mut pipeline = self.source();
        for left in (0..adapters).rev() {
            if is_counting && self.one_in(u32::from(left) + 1) {
                is_counting = false;
                pipeline.is_clone = false;
                pipeline.text += self.pick(&[
                    ".inspect(|item| calls = item.onto(calls))",
                    ".map(|item| { calls = item.onto(calls); item })",
                ]);
            }
            self.adapt(&mut pipeline);
        }
        pipeline
    }

    pub(super) fn own_items(&mut self, pipeline: &mut Pipeline) {
        if pipeline.is_borrowed {
            pipeline.text += self.pick(&[".copied()", ".copied()", ".cloned()", ".map(|&item| item)"]);
            pipeline.is_borrowed = false;
        }
    }

    fn source(&mut self) -> Pipeline {
        let item = self.any_type();
        let has_view = self.visible().any(|(_, variable)| variable.name == "w.a");
        let (template, item, is_double_ended, is_exact) = match self.random.u8(..20) {
            0..5 => return self.range(),
            5..11 => return self.listed(item),
            11 if has_view => {
                return Pipeline { is_borrowed: true, ..Pipeline::new("w.a.iter()".into(), I64, true, true) };
            }
            11 | 12 => ("(@n > 0).then_some($t).into_iter()", item, true, true),
            13 => ("Walk(bits, @n as u8 + 2)", U64, false, false),
            14 => ("Countdown(@n as u32, @n as u32 + 3)", U32, true, true),
            15 => {
                ("std::iter::successors(Some(@n as u8), |&last| (last < 20).then(|| 2 * last + 1))", U8, false, false)
            }
            16 => (
                "({ let mut left = @n + 1; std::iter::from_fn(move || { left = left.checked_sub(1)?; Some(left) }) })",
                USIZE,
                false,
                false,
            ),
            17 => (self.pick(&["std::iter::once($t)", "std::iter::repeat_n($t, @n)"]), item, true, true),
            18 => (self.pick(&["std::iter::empty::<$T>()", "std::iter::repeat($t).take(@n)"]), item, true, true),
            _ => ("(@n as i32 - 2..).take(@n + 1)", I32, false, false),
        };
        Pipeline::new(self.fill_standard(template, &item), item, is_double_ended, is_exact)
    }

    fn range(&mut self) -> Pipeline {
        let integer = Ty::integer(&mut self.random);
        let template = self.pick(&[
            "(0..@n as $T + 2)",
            "(@n as $T..@n as $T + 3)",
            "($T::MAX - @n as $T..$T::MAX)",
            "(@n as $T..=@n as $T + 2)",
            "($T::MAX - @n as $T..=$T::MAX)",
            "($T::MIN..=$T::MIN + @n as $T)",
        ]);
        let name = integer.to_string();
        let is_exact = if template.contains("..=") { matches!(&name[1..], "8" | "16") } else { &name[1..] != "64" };
        Pipeline::new(self.fill_standard(template, &integer), integer, true, is_exact)
    }

    /// An iterator over an array, a slice of it, or its windows or chunks.
    fn listed(&mut self, item: Ty) -> Pipeline {
        let name = self.fresh("list");
        let len = self.random.usize(4..7);
        let opening = format!("let {name} = {};\n", self.list(&item, len));
        let (template, item, is_borrowed) = match self.random.u8(..7) {
            0 | 1 => (".into_iter()", item, false),
            2 => (".iter()", item, true),
            3 | 4 => (self.pick(&["[@n..].iter()", "[..@n].iter()"]), item, true),
            _ => {
                let parts = self.pick(&[
                    ".windows(@n + 1).map(digest_of)",
                    ".chunks(@n + 1).map(digest_of)",
                    ".rchunks(@n + 1).map(|part| digest_of(part))",
                    ".chunks_exact(@n + 1).map(|part| digest_of(part))",
                ]);
                (parts, U64, false)
            }
        };
        let text = name + &self.fill_standard(template, &item);
        Pipeline { opening, is_borrowed, ..Pipeline::new(text, item, true, true) }
    }

    fn adapt(&mut self, pipeline: &mut Pipeline) {
        let other = self.any_type();
        let template = match self.random.u8(..24) {
            0..3 if pipeline.is_double_ended => ".rev()",
            0..7 => {
                pipeline.count_from_front();
                self.pick(&[".take(@n + 1)", ".take(@n)", ".skip(@n)", ".skip(@n / 2)", ".step_by(@n / 2 + 1)"])
            }
            7 | 8 => {
                pipeline.change_item(other.clone());
                ".map(@f)"
            }
            9 => {
                self.own_items(pipeline);
                let (template, item) = self.pick(&[
                    (".map(Some)", Ty::Option(pipeline.item.clone().into())),
                    (".map(Digest::digest)", U64),
                    (".map(std::convert::identity)", pipeline.item.clone()),
                ]);
                pipeline.change_item(item);
                template
            }
            10 | 11 => {
                pipeline.lose_length();
                ".filter(@p)"
            }
            12 => {
                pipeline.lose_length();
                pipeline.change_item(other.clone());
                self.pick(&[".filter_map(@o)", ".map(@o).flatten()"])
            }
            13 => {
                pipeline.lose_end();
                self.pick(&[".take_while(@p)", ".skip_while(@p)"])
            }
            14 => {
                pipeline.lose_end();
                pipeline.change_item(U64);
                self.pick(&[
                    ".scan(bits, |state, item| { *state = item.onto(*state); (*state % 8 != 0).then_some(*state) })",
                    ".map_while(|item| item.onto(bits).checked_sub(1 << 61))",
                ])
            }
            15 | 16 => {
                self.own_items(pipeline);
                pipeline.count_from_front();
                pipeline.change_item(Ty::Pair(USIZE.into(), pipeline.item.clone().into()));
                ".enumerate()"
            }
            17 => {
                pipeline.lose_length();
                pipeline.change_item(U32);
                pipeline.text += &format!(".flat_map(|item| {{ let word = item.onto(bits); {} }})", self.pick(&INNER));
                return;
            }
            18 if pipeline.is_clone => {
                pipeline.lose_end();
                ".cycle().take(@n + 4)"
            }
            18 | 19 => self.pick(&[".peekable()", ".fuse()"]),
            joint => return self.join(pipeline, joint < 22),
        };
        pipeline.text += &self.fill_standard(template, &other);
    }

    /// `zip` or `chain`.
    fn join(&mut self, first: &mut Pipeline, is_zip: bool) {
        let adapters = u8::from(self.one_in(3));
        let mut second = self.pipeline(adapters, false);
        self.own_items(first);
        self.own_items(&mut second);
        first.opening += &second.opening;
        first.is_double_ended &= second.is_double_ended;
        first.is_exact &= second.is_exact;
        if is_zip {
            first.count_from_front();
            first.text += &format!(".zip({})", second.text);
            first.change_item(Ty::Pair(first.item.clone().into(), second.item.into()));
        } else {
            let conversion = if second.item == first.item { "" } else { ".map(@f)" };
            first.lose_length();
            first.text += &format!(".chain({}{})", second.text, self.fill_standard(conversion, &first.item));
        }
    }
}
