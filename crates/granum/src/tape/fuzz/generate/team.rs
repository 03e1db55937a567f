//! Random kernels of teams.
//!
//! Each team owns a *share* of the elements, and has scratch of that length. Its code is a series of *phases*, each of
//! which ends where the threads meet, and has rights of its own to the scratch.

use super::super::program::{
    Element, Exchange, Expr, Function, Home, Indices, Name, Nested, Pattern, Reducer, Stmt, View,
};
use super::{Choices, Generator, Kind, Owner, Right};
use granum_ir::ir::{BinaryOp, Level, Scalar};

struct Team<'s> {
    shape: &'s [usize],
    share: usize,
    size: usize,
    lanes: usize,
    league_rank: Name,
    rank: Name,
    /// Those of the launch. `Own` has no index yet.
    rights: Vec<Right>,
    /// The mixture of each thread.
    own_mixture: usize,
}

impl Generator<'_> {
    pub(super) fn teams(&mut self, shape: &[usize], reducer: Option<Reducer>) -> (Indices, Pattern) {
        let len: usize = shape.iter().product();
        let league = self.random.pick(&Vec::from_iter((1..=4).filter(|&league| len.is_multiple_of(league))));
        let size = self.random.pick(&[1, 2, 3, 4, 4, 4, 5, 8, 8, if league <= 2 { 36 } else { 6 }]);
        let lanes = self.random.pick(&[1, 1, 2]);
        let parameters = [(); 4].map(|()| self.name());
        let [league_rank, league_size, rank, team_size] = parameters;
        let rights = self.scope.rights.clone();
        let mut team = Team { shape, share: len / league, size, lanes, league_rank, rank, rights, own_mixture: 0 };
        self.scope.has_lanes = true;
        self.forbid_writes();

        let mut results = Vec::new();
        let body = self.block(|g| {
            if reducer.is_none() && g.random.one_in(8) {
                return g.grid(&team, len);
            }
            g.scratch(&mut team);
            [league_size, team_size, league_rank].into_iter().for_each(|name| g.admit(Kind::Name(name), Scalar::U64));
            g.begin_mixture();
            team.own_mixture = g.as_thread(&team, |g| {
                g.admit(Kind::Name(rank), Scalar::U64);
                g.begin_mixture();
                g.scope.mixture
            });
            (0..g.random.u8(1..3)).for_each(|_| g.phase(&team));
            match &reducer {
                Some(reducer) => results = g.thread_phase(&team, |g| g.operands(reducer)),
                None if size <= team.share && g.random.bool() => g.thread_phase(&team, |_| ()),
                None => g.shared_range(&team, None, false),
            }
        });
        let body = Function { parameters: parameters.to_vec(), body, results };
        (Indices::Teams { league, size, lanes }, Pattern { body, reducer, output: None })
    }

    fn grid(&mut self, team: &Team, len: usize) {
        let pattern = self.pattern(1, None, false, &|g, index| g.take_position(team, Expr::Name(index[0])));
        let counts = vec![self.known(len)];
        let nested = Nested { level: Level::Grid, lower: vec![0], counts, pattern, results: Vec::new() };
        self.push(Stmt::Nested(Box::new(nested)));
    }

    fn scratch(&mut self, team: &mut Team) {
        for per_thread in [false, true] {
            if self.random.one_in(4) != per_thread {
                continue;
            }
            let element =
                Element(if self.float_type() == Scalar::F32 { &[(0, Scalar::F32)] } else { &[(0, Scalar::F64)] });
            let shape = vec![if per_thread { 2 } else { team.share }];
            let home = Home::Scratch { per_thread };
            self.views.push(View { home, element, first: 0, shape, strides: vec![1], components: None });
            self.scope.rights.push(Right::Nothing);
            team.rights.push(Right::Nothing);
            self.push(Stmt::Clear(self.views.len() - 1));
        }
    }

    fn scratch_view(&self, per_thread: bool) -> Option<usize> {
        self.views.iter().position(|view| view.home == Home::Scratch { per_thread })
    }

    /// Gives the rights of whoever has this position among all elements.
    fn take_position(&mut self, team: &Team, mut rest: Expr) {
        let mut index = Vec::new();
        for &extent in team.shape[1..].iter().rev() {
            index.insert(0, Expr::Name(self.hidden(rest.clone() % Expr::Integer(extent))));
            rest = rest.with(BinaryOp::Div, Expr::Integer(extent));
        }
        index.insert(0, Expr::Name(self.hidden(rest)));
        self.scope.centre = index.iter().cloned().zip(team.shape.iter().map(|&extent| 0..extent)).collect();
        let with_index =
            |right: &Right| if let Right::Own(_) = right { Right::Own(index.clone()) } else { right.clone() };
        self.scope.rights = team.rights.iter().map(with_index).collect();
    }

    /// One of the uses that all threads may make of the team's scratch in the same phase.
    fn use_of_scratch(&mut self) -> Right {
        self.random.pick(&[Right::Read, Right::Read, Right::Own(Vec::new()), Right::Own(Vec::new()), Right::Accumulate])
    }

    /// Gives the rights of whoever has this position in the team's share.
    fn take_part(&mut self, team: &Team, position: Expr, scratch: &Right) {
        self.take_position(team, Expr::Name(team.league_rank) * Expr::Integer(team.share) + position.clone());
        if let Some(view) = self.scratch_view(false) {
            self.scope.rights[view] =
                if let Right::Own(_) = scratch { Right::Own(vec![position]) } else { scratch.clone() };
        }
    }

    /// What it declares stays in scope for later code of single threads.
    fn as_thread<R>(&mut self, team: &Team, make: impl FnOnce(&mut Self) -> R) -> R {
        let mut outer = self.scope.clone();
        self.scope.owner = Owner::Thread;
        self.scope.sees_threads = true;
        self.scope.mixture = team.own_mixture;
        self.scope.exits.clear();
        let result = make(self);
        std::mem::swap(&mut outer.variables, &mut self.scope.variables);
        self.scope = outer;
        result
    }

    /// Code for each thread. The caller must let them meet.
    fn thread_phase<R>(&mut self, team: &Team, end: impl FnOnce(&mut Self) -> R) -> R {
        self.as_thread(team, |g| {
            let scratch = g.use_of_scratch();
            if team.size <= team.share {
                g.take_part(team, Expr::Name(team.rank), &scratch);
            } else if let Some(view) = g.scratch_view(false) {
                g.scope.rights[view] = if let Right::Own(_) = scratch { Right::Read } else { scratch };
            }
            g.scratch_view(true).inspect(|&view| g.scope.rights[view] = Right::Private);
            g.work();
            end(g)
        })
    }

    fn phase(&mut self, team: &Team) {
        self.fuel -= 1;
        let phases = &mut |g: &mut Self| {
            g.phase(team);
            if g.random.bool() {
                g.leave();
                g.phase(team);
            }
        };
        match self.random.u8(..if self.fuel > 0 && self.scope.trips == 1 { 16 } else { 12 }) {
            0 => {
                self.thread_phase(team, |_| ());
                self.push(Stmt::Barrier);
            }
            1 | 2 => self.shared_range(team, None, false),
            3..6 => {
                let is_scan = self.random.one_in(3);
                let reducer = self.any_reducer(is_scan);
                self.shared_range(team, Some(reducer), is_scan);
            }
            6 => self.single(team),
            7 if let Some(view) = self.scratch_view(false) => {
                self.shared_range(team, None, false);
                self.push(Stmt::Clear(view));
            }
            7..12 => self.collective(team),
            12 => self.branch(phases),
            13 => self.while_loop(phases),
            _ => self.counted_loop(false, phases),
        }
    }

    fn shared_range(&mut self, team: &Team, reducer: Option<Reducer>, is_scan: bool) {
        let level = self.random.pick(&[Level::Threads, Level::Threads, Level::All]);
        let is_box = team.share >= 2 && !is_scan && self.random.one_in(4);
        let counts = match self.random.u8(..4) {
            _ if is_box => vec![self.known(team.share / 2), Expr::Integer(2)],
            0 => vec![self.below(team.share + 1)],
            _ => vec![self.known(team.share)],
        };
        let lower: Vec<_> = counts.iter().map(|_| self.random.pick(&[0, 0, 3])).collect();
        let scratch = self.use_of_scratch();
        let results = reducer.as_ref().map_or(Vec::new(), |reducer| self.receivers(reducer));
        let ty = reducer.as_ref().map(|reducer| reducer.ty);
        let pattern = self.pattern(counts.len(), reducer, is_scan, &|g, index| {
            let steps = index.iter().zip(&lower).map(|(&at, &lower)| Expr::Name(at) - Expr::Integer(lower));
            let position = steps.reduce(|rows, step| rows * Expr::Integer(2) + step).expect("it has an axis");
            g.take_part(team, position, &scratch);
            g.scope.has_lanes = level == Level::Threads;
            g.scope.trips *= 2;
        });
        self.push(Stmt::Nested(Box::new(Nested { level, lower, counts, pattern, results: results.clone() })));
        match ty {
            Some(ty) => self.receive(ty, &results),
            None => self.push(Stmt::Barrier),
        }
    }

    fn single(&mut self, team: &Team) {
        let ty = self.float_type();
        let enter = |g: &mut Self, _: &[Name]| {
            g.take_part(team, Expr::Integer(0), &Right::Private);
            g.scope.has_lanes = false;
        };
        let function = self.function(0, None, &enter, |g| {
            g.work();
            vec![g.outcome(ty)]
        });
        let result = self.name();
        self.push(Stmt::Collective(Exchange::Single(function), Vec::new(), vec![result]));
        self.receive(ty, &[result]);
    }

    fn collective(&mut self, team: &Team) {
        let choice = self.random.u8(..6);
        let reducer = self.any_reducer(choice == 0);
        let ty = reducer.ty;
        let results = self.receivers(&reducer);
        let values = self.thread_phase(team, |g| g.operands(&reducer));
        let width = self.random.pick(&[2, 4]);
        let exchange = match choice {
            0 => Exchange::Scan(reducer),
            1 => Exchange::Broadcast(self.below(team.size)),
            2 | 3 if team.size.is_multiple_of(width) && team.lanes == 1 => {
                Exchange::Shuffle { width, from: self.as_thread(team, |g| g.below(width)) }
            }
            _ => Exchange::Reduce(reducer),
        };
        let is_shuffle = matches!(exchange, Exchange::Shuffle { .. });
        let is_own = is_shuffle || matches!(exchange, Exchange::Scan(_));
        self.push(Stmt::Collective(exchange, values, results.clone()));
        if is_shuffle {
            self.push(Stmt::Barrier);
        }
        if is_own { self.as_thread(team, |g| g.receive(ty, &results)) } else { self.receive(ty, &results) }
    }
}
