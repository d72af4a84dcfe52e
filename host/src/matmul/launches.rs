//! The launches of a run. Each: write inputs, poison C, launch (the only timed step), read, judge.

use std::borrow::Cow;
use std::time::Duration;

use measure::observer::Observer;
use measure::record::DeviceKind;
use measure::{Call, Result, measure};
use verify::matrix::Matrix;
use verify::{Arrival, Context, Extra, Init, Inputs, Judgement, Operands, Saved};

use super::fit::Fitted;
use super::job::{Event, Job, Wrong};
use super::plan::RunPlan;
use super::second_opinion::blame_programs;
use super::session::Session;
use super::tally::Tally;
use crate::Design;
use crate::npu::{Launch, Simulation, Unfinished};

/// Which operands a launch gets. They can be made again from this, so none need be kept.
#[derive(Clone, Copy, PartialEq)]
enum Draw {
    Own,
    Round(u64),
    Extra(Extra),
}

pub(super) struct Launches<'a> {
    session: Session,
    design: &'a Design,
    plan: &'a RunPlan,
    job: &'a Job,
    inputs: Inputs,
    observer: &'a dyn Observer,
    narrate: &'a mut dyn FnMut(Event),
    launches: u64,
    on_device: Option<Draw>,
    /// The user's product, if it is not of the design's shape.
    fitted: Option<Fitted<'a>>,
    /// The operands and the result of the launch before.
    previous: Option<(Draw, Matrix)>,
    pub(super) tally: Tally,
    /// Of the last timed launch.
    pub(super) simulation: Option<Simulation>,
    pub(super) trace: Option<Vec<u8>>,
    pub(super) unfinished: Option<(Unfinished, Arrival)>,
}

impl<'a> Launches<'a> {
    pub(super) fn new(
        session: Session,
        design: &'a Design,
        plan: &'a RunPlan,
        job: &'a Job,
        observer: &'a dyn Observer,
        narrate: &'a mut dyn FnMut(Event),
    ) -> Self {
        let init = job.operands.as_ref().map_or(job.init, |_| Init::Exact);
        Self {
            session,
            design,
            plan,
            job,
            inputs: Inputs::new(&plan.problem, init, &job.settings),
            observer,
            narrate,
            launches: 0,
            on_device: None,
            fitted: (job.operands.as_ref()).and_then(|own| Fitted::new(&plan.problem, own)),
            previous: None,
            tally: Tally::default(),
            simulation: None,
            trace: None,
            unfinished: None,
        }
    }

    /// Warms up, times, and adds the untimed launches that the verdict needs.
    pub(super) fn launch_all(&mut self) -> Result<Vec<f64>> {
        let job = self.job;
        let varies = job.verify && job.operands.is_none();
        let timed = job.calls.timed;
        let samples = measure(job.calls, "Launching", self.observer, |call| match call {
            Call::Warmup(index) => self.warm_up(varies, index + 1 == job.calls.warmup),
            Call::Timed(index) => {
                let draw = self.draw(index);
                self.checked_launch(draw, &format!("timed launch {}", index + 1))
            }
        })?;

        self.simulation = self.session.loaded.npu.simulation();

        let for_fault = job
            .placement
            .simulated
            .fault
            .map_or(1, |(fault, _)| fault.launches_needed() as u64);
        let rounds = for_fault.max(self.inputs.rounds());
        // The user's operands may hide a fault, so exact ones follow. They are saved only if wrong.
        let own_result = (self.previous.as_ref())
            .filter(|_| !varies && job.save.is_some())
            .cloned();
        let (rounds, kind) = match (job.verify, varies) {
            (true, true) => (timed..rounds, "untimed"),
            (true, false) => (0..rounds, "untimed exact"),
            (false, _) => (0..0, ""),
        };
        let extras = if varies {
            self.inputs.extras()
        } else {
            Vec::new()
        };
        let rounds =
            rounds.map(|round| (Draw::Round(round), format!("{kind} launch {}", round + 1)));
        let extras = extras
            .into_iter()
            .map(|extra| (Draw::Extra(extra), format!("the untimed {extra} launch")));
        for (draw, name) in rounds.chain(extras) {
            if self.tally.wrong.is_some() {
                break;
            }
            self.observer.checkpoint()?;
            self.checked_launch(draw, &name)?;
        }
        let last = own_result.as_ref().or(self.previous.as_ref());
        if let (Some((draw, c)), None) = (last, &self.tally.wrong) {
            self.save(&self.operands(*draw), c)?;
        }
        Ok(samples.hot_us)
    }

    /// The operands of a warm-up or a timed launch.
    fn draw(&self, round: u64) -> Draw {
        match self.job.operands {
            Some(_) => Draw::Own,
            None => Draw::Round(if self.job.verify { round } else { 0 }),
        }
    }

    /// The warm-up has operands of its own, so that a device which keeps them is found out.
    fn warm_up(&mut self, varies: bool, is_last: bool) -> Result<Duration> {
        let draw = self.draw(u32::MAX.into());
        if self.on_device != Some(draw) {
            let operands = self.operands(draw);
            self.write(draw, &operands)?;
        }
        let elapsed = self.launch()?;
        if is_last && varies {
            self.previous = Some((draw, self.read_c()?));
        }
        Ok(elapsed)
    }

    fn checked_launch(&mut self, draw: Draw, name: &str) -> Result<Duration> {
        let is_first = self.launches == self.job.calls.warmup;
        if !self.job.verify && !is_first {
            return self.launch_unchecked(draw);
        }
        let operands = self.operands(draw);
        if is_first {
            (self.narrate)(Event::Operands(&operands));
        }
        // Before the new operands are written, so that a result which lags a launch still shows.
        if self.session.loaded.npu.may_be_asleep() {
            self.submit()?;
        }
        self.write(draw, &operands)?;
        if !self.job.verify {
            return self.launch_unchecked(draw);
        }
        let elapsed = self.launch()?;
        let c = self.read_c()?;
        let judge = match draw {
            Draw::Own if is_first && self.job.from_files => verify::judge_own,
            _ => verify::judge,
        };
        let judgement = judge(&operands, &c, &self.job.settings);
        (self.narrate)(Event::Judged(&judgement));
        let is_new_kind = is_first || matches!(draw, Draw::Extra(_) | Draw::Round(0));
        self.tally.count(name, &judgement, is_new_kind);
        if judgement.passed() || self.tally.wrong.is_some() {
            self.previous = Some((draw, c));
        } else {
            self.investigate(name, &operands, c, judgement)?;
        }
        Ok(elapsed)
    }

    fn launch_unchecked(&mut self, draw: Draw) -> Result<Duration> {
        let elapsed = self.launch()?;
        if self.job.save.is_some() {
            self.previous = Some((draw, self.read_c()?));
        }
        Ok(elapsed)
    }

    fn investigate(
        &mut self,
        name: &str,
        operands: &Operands,
        c: Matrix,
        judgement: Judgement,
    ) -> Result<()> {
        let second_read = self.read_c()?;
        let previous = self
            .previous
            .take()
            .map(|(draw, c)| (self.operands(draw), c))
            .filter(|(before, _)| before.shape() == operands.shape());
        let flaw = self.plan.flaw();
        let diagnosis = self.with_context(|context| {
            let previous = previous
                .as_ref()
                .map(|(operands, c)| (operands.as_ref(), c));
            verify::diagnose(
                operands,
                &c,
                &judgement,
                &Context {
                    previous,
                    second_read: Some(&second_read),
                    flaw: flaw.as_deref(),
                    ..context
                },
            )
        });
        let saved = self.save(operands, &c);
        self.tally.wrong = Some(Wrong {
            launch: name.into(),
            c,
            judgement,
            diagnosis,
            second_opinion: self.second_opinion(operands),
        });
        saved
    }

    fn operands(&self, draw: Draw) -> Cow<'a, Operands> {
        match (&self.job.operands, draw) {
            (Some(own), Draw::Own) => Cow::Borrowed(own),
            (_, Draw::Extra(extra)) => Cow::Owned(self.inputs.extra(extra)),
            (_, Draw::Round(round)) => Cow::Owned(self.inputs.operands(round)),
            (None, Draw::Own) => unreachable!("only a job with operands draws them"),
        }
    }

    fn write(&mut self, draw: Draw, operands: &Operands) -> Result<()> {
        self.on_device = Some(draw);
        if draw == Draw::Own && self.fitted.is_some() {
            return Ok(());
        }
        self.session
            .write_inputs(operands.a.bytes(), operands.b.bytes())
    }

    fn read_c(&mut self) -> Result<Matrix> {
        match (&self.fitted, self.on_device) {
            (Some(fitted), Some(Draw::Own)) => Ok(fitted.c.clone()),
            _ => self.session.read_c(),
        }
    }

    fn launch(&mut self) -> Result<Duration> {
        (self.narrate)(Event::Launching(self.launches));
        self.launches += 1;
        self.submit()
    }

    /// Poisons C and launches. An unfinished launch is an error, and leaves its account behind.
    fn submit(&mut self) -> Result<Duration> {
        let problem = self.plan.problem;
        let launch = match (&mut self.fitted, self.on_device) {
            (Some(fitted), Some(Draw::Own)) => fitted.launch(&mut self.session, self.observer)?,
            _ => {
                let poison = verify::poison(problem.dtype_out, problem.shape.m, problem.shape.n);
                self.session.write_c(poison.bytes())?;
                self.session.loaded.launch(self.observer)?
            }
        };
        (self.session.loaded).keep_trace(&launch, &mut self.trace, self.observer)?;
        match launch {
            Launch::Completed(elapsed) => Ok(elapsed),
            Launch::Unfinished(mut launch) => {
                if let (Some(cause), Some(draw), false) =
                    (&mut launch.cause, self.on_device, launch.needs_more_time)
                    && let Some(opinion) = self.second_opinion(&self.operands(draw))
                {
                    *cause += &format!("\n{opinion}");
                }
                let error = launch.to_error();
                let c = self.read_c()?;
                let arrival = self.with_context(|context| verify::arrival(&c, &context));
                self.unfinished = Some((launch, arrival));
                Err(error)
            }
        }
    }

    fn second_opinion(&self, operands: &Operands) -> Option<&'static str> {
        (self.session.loaded.npu.info().kind == DeviceKind::Sim)
            .then(|| blame_programs(self.design, self.plan, self.job, operands, self.observer))?
    }

    fn with_context<T>(&self, work: impl FnOnce(Context) -> T) -> T {
        let plan = self.plan;
        let core = |row, col| plan.producer(row, col);
        work(Context {
            tile: plan.tile(),
            core: Some(&core),
            ..Context::default()
        })
    }

    fn save(&self, operands: &Operands, c: &Matrix) -> Result<()> {
        let Some(folder) = &self.job.save else {
            return Ok(());
        };
        files::output::as_set(folder, |folder| {
            [("a.npy", &operands.a), ("b.npy", &operands.b), ("c.npy", c)]
                .into_iter()
                .try_for_each(|(name, matrix)| {
                    verify::npy::write_matrix(&folder.join(name), matrix)
                })?;
            Saved::new(operands, c, &self.job.settings).write(&folder.join(Saved::FILE))
        })
    }
}
