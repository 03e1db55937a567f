//! The methods of a team: queries, scratch, barriers and collectives.

use super::value::Value;
use super::{Lowered, Lowerer, Scope, position};
use crate::ir::{Effect, Exchange, Expr, Home, Level, Message, Position, Scalar, SiteId, Source, Val};
use crate::source::{Fact, Reducer, Type};
use std::rc::Rc;

impl Lowerer<'_> {
    pub(super) fn team_method(&mut self, name: &str, facts: &[Fact], arguments: &[Value]) -> Lowered {
        let b = self.b;
        let rank = position(Position::TeamRank);
        if matches!(name, "rank" | "size" | "is_first" | "once" | "reduce" | "scan" | "broadcast" | "thread_scratch") {
            self.notice_team_size();
        }
        match (name, facts) {
            ("league_rank", _) => Ok(Value::Scalar(position(Position::LeagueRank))),
            ("league_size", _) => Ok(Value::Scalar(position(Position::LeagueSize))),
            ("rank", _) => Ok(Value::Scalar(rank)),
            ("size", _) => Ok(Value::Scalar(position(Position::TeamSize))),
            ("is_first", _) => Ok(Value::Scalar(b.and(b.is(position(Position::LeagueRank), 0), b.is(rank, 0)))),
            ("barrier", _) => self.barrier().map(|()| Value::unit()),
            ("threads", _) => self.spread(Level::Threads, &arguments[1]),
            ("lanes", _) => self.spread(Level::Lanes, &arguments[1]),
            ("all", _) => self.spread(Level::All, &arguments[1]),
            ("grid", _) => self.spread(Level::Grid, &arguments[1]),
            ("scratch" | "thread_scratch", [Fact::Type(view)]) => self.scratch(view, &arguments[1], name != "scratch"),
            ("once", [Fact::Reducer(reducer)]) => {
                let identity = self.invoke((reducer.identity)(), vec![arguments[1].clone()])?;
                Ok(self.choose(b.is(rank, 0), &arguments[2], &identity))
            }
            ("reduce" | "scan", [Fact::Reducer(reducer)]) => {
                let reducer = &self.admit_reducer(reducer);
                let reduction = self.reduction(arguments[1].clone(), reducer)?;
                let exchange = if name == "scan" { Exchange::Scan(reduction) } else { Exchange::Reduce(reduction) };
                let state = self.widen(reducer, arguments[2].clone())?;
                let joined = self.collective(exchange, state, &self.state_scalars(reducer)?)?;
                self.round_joined(reducer, &joined)
            }
            ("broadcast", [Fact::Type(ty)]) => {
                let source = self.scalar(arguments[2].clone())?;
                let in_team = b.lt(source, position(Position::TeamSize));
                self.require(in_team, "`broadcast` names a rank that is not below the team's size")?;
                let sent = Value::scalars(&self.flatten_as(ty, arguments[1].clone())?);
                let received = self.collective(Exchange::Broadcast(source), sent, &self.scalars_of(ty)?)?;
                Ok(Value::assemble(ty, &received))
            }
            ("admit_warps", _) => self.warp_width(&arguments[1]).map(|_| Value::unit()),
            ("shuffle_in_warps", [Fact::Type(ty)]) => {
                let width = self.warp_width(&arguments[1])?;
                let is_whole = b.is(b.rem(position(Position::TeamSize), Val::size(width)), 0);
                self.require(is_whole, "a team does not consist of whole warps")?;
                let from = b.rem(self.scalar(arguments[3].clone())?, Val::size(width));
                let sent = Value::scalars(&self.flatten_as(ty, arguments[2].clone())?);
                let received = self.collective(Exchange::Shuffle { width, from }, sent, &self.scalars_of(ty)?)?;
                Ok(Value::assemble(ty, &received))
            }
            ("single", [Fact::Type(ty)]) => {
                let locals = self.fence();
                let scope = Scope { apart: Some("`single`"), shared_out: true, frozen_locals: locals, ..self.scope };
                let body = self.function(scope, &[], &self.scalars_of(ty)?, |l, _| {
                    let value = l.apply(&arguments[1], &[])?;
                    l.flatten_as(ty, value).map(|scalars| Value::scalars(&scalars))
                })?;
                let received = self.collective(Exchange::Single(body), Value::unit(), &self.scalars_of(ty)?)?;
                Ok(Value::assemble(ty, &received))
            }
            _ => unreachable!("the team method `{name}` has a twin but no lowering"),
        }
    }

    fn warp_width(&mut self, width: &Value) -> Lowered<usize> {
        let width = self.scalar(width.clone())?.constant().filter(|width| width.is_power_of_two());
        let width = width.expect("the width of a warp is a constant power of two") as usize;
        self.notice_team_size();
        self.widest_warp = self.widest_warp.max(width);
        Ok(width)
    }

    /// Admits a point where all threads of the team meet, and returns its site.
    pub(super) fn meeting(&mut self) -> Lowered<SiteId> {
        if let Some(construct) = self.scope.apart {
            return self.refuse(format!(
                "the threads of a team cannot meet inside {construct}; move this barrier, collective or range out of it"
            ));
        } else if self.element_borrows > 0 {
            return self.refuse("a `&mut` to an array element is in scope at this barrier; end it with a block first");
        }
        self.pins.meetings += 1;
        Ok(self.site(Message::DivergentBarrier, 0))
    }

    pub(super) fn barrier(&mut self) -> Lowered<()> {
        let site = self.meeting()?;
        self.b.effect(Effect::Barrier { site });
        Ok(())
    }

    fn collective(&mut self, exchange: Exchange, value: Value, scalars: &[Scalar]) -> Lowered<Vec<Val>> {
        let results: Vec<_> = scalars.iter().map(|&ty| self.b.register(ty)).collect();
        let values = self.flatten(value)?;
        let site = self.meeting()?;
        if !matches!(exchange, Exchange::Scan(_) | Exchange::Shuffle { .. }) {
            self.team_wide.extend(&results);
        }
        self.b.effect(Effect::Collective { site, exchange, values, results: results.clone() });
        Ok(results)
    }

    /// The value of a state that several threads or lanes have joined. If all threads share the one, so they do the
    /// other.
    pub(super) fn round_joined(&mut self, reducer: &Reducer, state: &[Val]) -> Lowered {
        let value = self.round(reducer, state)?;
        if state.iter().any(|scalar| self.team_wide.contains(scalar)) {
            let scalars = self.flatten(value.clone())?;
            self.team_wide.extend(scalars);
        }
        Ok(value)
    }

    fn scratch(&mut self, ty: &Type, shape: &Value, per_thread: bool) -> Lowered {
        let shape = self.flatten(shape.clone())?;
        if !shape.iter().all(|&extent| self.is_known_at_launch(extent)) {
            return self.refuse(
                "the shape of scratch must follow from captured integers and `team.size()` alone, without `mut` \
                 variables; ask for the largest that any team needs",
            );
        } else if per_thread && self.scope.in_lanes {
            return self.refuse("`thread_scratch` belongs to a thread, not a lane; move it out of this closure");
        }
        let site = if per_thread { self.site(Message::DivergentBarrier, 0) } else { self.meeting()? };
        let view = self.whole_view(ty, Home::Scratch { shape: shape.clone(), per_thread, location: self.at }, shape);
        self.b.effect(Effect::Clear { array: view.array, site });
        Ok(Value::View(Rc::new(view)))
    }

    fn is_known_at_launch(&self, value: Val) -> bool {
        match value.source {
            // The host sizes the memory, and a GPU may round otherwise.
            _ if value.ty.is_float() => false,
            Source::Const(_) | Source::Word(_) => true,
            Source::Position(position) => position == Position::TeamSize,
            Source::Register(_) => self.b.definition(value).is_some_and(|expr| {
                !matches!(expr, Expr::Get(..))
                    && expr.operands().into_iter().all(|input| self.is_known_at_launch(input))
            }),
        }
    }
}
