//! Every operation of a run, known before it starts.

use super::*;
use commons::file::Writer;

/// Something that a step reads. Those of each kind are numbered in the order that they are made in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Item {
    Key(RlweKeyUse),
    /// A plaintext of the bootstrap's.
    Table(usize),
    Plaintext(usize),
    Ciphertext(usize),
}

impl Item {
    /// Whether it serves every run.
    pub(super) fn lasts(self) -> bool {
        matches!(self, Self::Key(_) | Self::Table(_))
    }

    pub(super) fn is_key(self) -> bool {
        matches!(self, Self::Key(_))
    }
}

/// One call of the backend.
pub(super) struct Step {
    /// Each once.
    pub reads: Vec<Item>,
    pub makes: Vec<Item>,
}

#[derive(Default)]
pub(crate) struct Trace {
    pub(super) steps: Vec<Step>,
    /// The estimated seconds up to the end of each step.
    seconds: Vec<f64>,
    sizes: HashMap<Item, u64>,
    /// The steps that read each item.
    uses: HashMap<Item, Vec<usize>>,
    /// What the host holds beside the items: the plan, the ring's tables, the public key, and a batch's files.
    pub fixed: u64,
}

impl Trace {
    /// That of a plan with one set of RLWE parameters.
    pub(crate) fn of(plan: &Plan) -> Outcome<Option<Self>> {
        let Some((parameters, keys)) = plan.only_part() else { return Ok(None) };
        let (core, context) = (Core::new(plan, None)?, Context::of(parameters));
        let bench = Paged::bench(&core, plan, None)?;
        core.state().begin(Mode::default());
        for output in plan.rehearse(bench)? {
            core.read_only(&output)?;
        }
        let mut trace = std::mem::take(&mut core.state().rehearsal);
        for (&purpose, &level) in keys {
            let make = |_, _| unreachable!("it only measures");
            let [_, masks] = Writer::measure(|output| {
                backend_default::rlwe::write_evaluation_keys(
                    output,
                    context,
                    &[(purpose, level)],
                    make,
                )
            })?;
            trace.set_bytes(Item::Key(purpose), 2 * masks);
        }
        // In rows. Each prime has tables and a part of the public key, and each key a permutation. The rest
        // is for what the allocator keeps, which was measured.
        let (rows, it) = (10 * context.special.end + 2 * keys.len(), plan.explain());
        let tables = 8 * rows * context.ring.size();
        trace.fixed = plan.layout_bytes() + tables as u64 + 4 * (it.input_bytes + it.output_bytes);
        Ok(Some(trace))
    }

    pub(super) fn push(&mut self, step: Step, seconds: f64) {
        step.reads
            .iter()
            .for_each(|&item| self.uses.entry(item).or_default().push(self.steps.len()));
        self.seconds.push(self.seconds.last().unwrap_or(&0.0) + seconds);
        self.steps.push(step);
    }

    pub(super) fn set_bytes(&mut self, item: Item, bytes: u64) {
        self.sizes.insert(item, bytes);
    }

    pub(crate) fn len(&self) -> usize {
        self.steps.len()
    }

    /// How many steps come before the downloads, which a resumed run must not skip.
    pub(super) fn computing(&self) -> usize {
        self.steps.iter().take_while(|step| !step.makes.is_empty()).count()
    }

    pub(super) fn bytes(&self, item: Item) -> u64 {
        self.sizes.get(&item).copied().unwrap_or(0)
    }

    pub(super) fn total<'a>(&self, items: impl IntoIterator<Item = &'a Item>) -> u64 {
        items.into_iter().map(|&item| self.bytes(item)).sum()
    }

    /// The first step from one on that reads an item. For one that lasts, that may be in the next run.
    pub(super) fn next_use(&self, item: Item, from: usize) -> Option<usize> {
        let uses = self.uses.get(&item)?;
        let again = item.lasts().then(|| uses[0] + self.len());
        uses.get(uses.partition_point(|&step| step < from)).copied().or(again)
    }

    /// The temporaries of a step. A keyswitch has the digits of its operand, which are half as large as its key.
    pub(super) fn scratch(&self, step: &Step) -> u64 {
        let largest = |items: &[Item], keys: bool| {
            items
                .iter()
                .filter(|it| it.is_key() == keys)
                .map(|&it| self.bytes(it))
                .max()
                .unwrap_or(0)
        };
        let value = largest(&step.reads, false).max(largest(&step.makes, false));
        match largest(&step.reads, true) {
            0 => value,
            key => key / 2 + 4 * value,
        }
    }

    /// The bytes of all the keys.
    pub(super) fn key_bytes(&self) -> u64 {
        self.total(self.sizes.keys().filter(|it| it.is_key()))
    }

    /// The most that a step holds at once, where rotations of one value go one by one. The keys may be left out.
    pub(crate) fn least(&self, with_keys: bool) -> u64 {
        let need = |step: &Step| {
            let (keys, others): (Vec<Item>, Vec<_>) = step.reads.iter().partition(|it| it.is_key());
            let key = keys.iter().map(|&it| self.bytes(it)).max().filter(|_| with_keys);
            self.total(others.iter().chain(step.makes.first()))
                + key.unwrap_or(0)
                + self.scratch(step)
        };
        // Making or taking in any item needs as much again.
        let taken = self
            .sizes
            .iter()
            .filter(|(it, _)| with_keys || !it.is_key())
            .map(|(_, bytes)| 2 * bytes);
        self.steps.iter().map(need).chain(taken).max().unwrap_or(0)
    }

    /// About the most that is held if nothing is ever evicted. It errs on the high side.
    pub(super) fn most(&self) -> u64 {
        let own =
            |step: &Step| self.total(step.reads.iter().chain(&step.makes)) + 2 * self.scratch(step);
        let steps = zip(&self.steps, self.live_bytes()).map(|(step, live)| own(step) + live);
        self.total(self.sizes.keys().filter(|it| it.lasts()))
            + steps.max().unwrap_or(0)
            + self.least(true)
    }

    /// The bytes of the ciphertexts that are still needed after each step.
    fn live_bytes(&self) -> impl Iterator<Item = u64> {
        self.steps.iter().zip(1..).scan(0, |live, (step, next)| {
            let is_needed = |item: &&Item| self.next_use(**item, next).is_some();
            *live += self.total(step.makes.iter().filter(is_needed));
            *live -= self.total(
                step.reads.iter().filter(|it| matches!(it, Item::Ciphertext(_)) && !is_needed(it)),
            );
            Some(*live)
        })
    }

    /// Those ciphertexts, once so many steps are done.
    pub(super) fn live_after(&self, done: usize) -> Vec<Item> {
        let made = self.steps[..done].iter().flat_map(|step| &step.makes).copied();
        made.filter(|&item| self.next_use(item, done).is_some()).collect()
    }

    /// The share of the work that so many steps are.
    pub(super) fn share_before(&self, done: usize) -> f64 {
        done.checked_sub(1).map_or(0.0, |last| self.seconds[last] / self.seconds[self.len() - 1])
    }

    /// After how many steps to save. Each stop is from half of a share of the work to all of it after the last, where
    /// the fewest bytes are live.
    pub(super) fn stops(&self, share: f64) -> Vec<usize> {
        let (live, mut stops, mut last) = (Vec::from_iter(self.live_bytes()), Vec::new(), 0);
        while self.share_before(last) + share < 1.0 {
            let gone = |done: usize| self.share_before(done) - self.share_before(last);
            let within = (last + 1..self.len()).take_while(|&done| gone(done) <= share);
            let late = within.clone().filter(|&done| gone(done) >= share / 2.0);
            let best = late.min_by_key(|&done| (live[done - 1], std::cmp::Reverse(done)));
            last = best.or(within.last()).unwrap_or(last + 1);
            stops.push(last);
        }
        stops.retain(|&done| done <= self.computing());
        stops
    }
}
