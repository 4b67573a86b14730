//! The method of dreaming. It reads no log and makes no call: the same pool, question and written policies
//! always give the same conclusion, so that an audit can dream again.

mod briefing;
mod field;
mod prior;
mod race;
mod search;
mod valuer;

use std::sync::Arc;

use dreamlog_queries::{Beyond, Candidate, Forest, Outlook, Policy, Pool, Worlds, library};
use dreamlog_schemas::event::{self, Aim};
use dreamlog_schemas::{Error, Limits, Result, Seed};

use self::field::{Field, INCUMBENT};
use self::prior::Prior;
use self::search::Search;
use self::valuer::Valuer;

/// Raise the number whenever the same seed and worlds would dream differently, as after any edit to the library.
pub(crate) const METHOD: &str = "resample-race-2";

/// Every candidate runs on this many worlds, the same for all.
const SEARCH_WORLDS: usize = 64;

/// A written policy is tuned with this share of the library's candidates.
const WRITTEN_SHARE: usize = 5;

/// What a dream is asked.
pub struct Question {
    pub forest: Arc<Forest>,
    pub aim: Aim,
    pub limits: Limits,
    /// How many candidates to draw and breed.
    pub candidates: u32,
    pub seed: Seed,
    pub incumbent: Candidate,
    /// The policy that `aim.anchor` names.
    pub anchor: Option<Candidate>,
    pub threads: usize,
}

/// Is told how many candidates are in the running, and the episodes so far.
pub type Reporter = Arc<dyn Fn(usize, usize) + Send + Sync>;

/// A dream under way.
pub struct Dreamer {
    pool: Arc<Pool>,
    aim: Aim,
    seed: Seed,
    candidates: usize,
    field: Field,
    search: Search,
    search_worlds: Worlds,
    reporter: Reporter,
}

/// How a policy did, for the writer.
pub struct Briefing {
    pub value: f64,
    pub text: String,
}

impl Dreamer {
    /// Searches the library and the incumbent's own policy.
    pub async fn begin(question: Question, reporter: Reporter) -> Result<Self> {
        let Question { forest, aim, limits, candidates, seed, incumbent, anchor, threads } = question;
        let pool = Pool::new(forest.clone());
        let valuer = Valuer::new(&aim, &pool, limits, threads)?;
        let mut dreamer = Self {
            search: Search::new(seed.named("search"), valuer.swept()),
            field: Field::new(valuer, aim.clone()),
            search_worlds: Worlds::recorded(forest, Beyond::Hide, None),
            candidates: candidates as usize,
            pool,
            aim,
            seed,
            reporter,
        };
        if !dreamer.aim.recorded {
            dreamer.search_worlds = dreamer.worlds(seed.named("first worlds"), SEARCH_WORLDS);
        }
        let mut policies = library::all()?;
        if dreamer.aim.objective == "best" && !dreamer.aim.recorded {
            dreamer.field.prior = Some(Prior::new(&dreamer.pool));
        }
        let incumbent = policies.iter().find_map(|policy| incumbent.as_one_of(policy)).unwrap_or_else(|| {
            policies.push(incumbent.policy().clone());
            incumbent.clone()
        });
        let given = [incumbent].into_iter().chain(anchor.clone()).collect();
        dreamer.field.enter(given, &dreamer.search_worlds).await?;
        dreamer.field.anchor = anchor.and_then(|anchor| dreamer.field.place_of(&anchor));
        dreamer.tune(&policies, dreamer.candidates).await?;
        Ok(dreamer)
    }

    /// Tries `policies` as they stand, and in `count` other settings.
    async fn tune(&mut self, policies: &[Arc<Policy>], count: usize) -> Result<()> {
        let (draws, generations) = Search::plan(count);
        let first = policies.iter().map(Candidate::with_defaults).chain(self.search.draws(policies, draws));
        self.field.enter(first.collect(), &self.search_worlds).await?;
        for (turn, &count) in generations.iter().enumerate() {
            self.report(self.field.entrants.len());
            let ranked = self.ranked(policies).into_iter();
            let ranked: Vec<_> = ranked.map(|place| &self.field.entrants[place].candidate).collect();
            let children = self.search.children(&ranked, count, turn as f64 / generations.len() as f64);
            self.field.enter(children, &self.search_worlds).await?;
        }
        Ok(())
    }

    /// The places of the candidates of `policies` that can win, the best first.
    fn ranked(&self, policies: &[Arc<Policy>]) -> Vec<usize> {
        let is_theirs = |&place: &usize| {
            policies.iter().any(|policy| Arc::ptr_eq(policy, self.candidate(place).policy()))
        };
        self.field.ranked((0..self.field.entrants.len()).filter(is_theirs))
    }

    /// Tunes a written policy like any other. The inner error is why it fails as it was written.
    pub async fn admit(&mut self, policy: &Arc<Policy>) -> Result<Result<Briefing>> {
        let (policies, as_written) = ([policy.clone()], Candidate::with_defaults(policy));
        self.field.enter(vec![as_written.clone()], &self.search_worlds).await?;
        let place = self.field.place_of(&as_written).ok_or_else(|| Error::failed("a candidate was lost"))?;
        if let Err(error) = &self.field.entrants[place].results {
            return Ok(Err(error.clone()));
        }
        self.tune(&policies, self.candidates / WRITTEN_SHARE).await?;
        let tuned = self.ranked(&policies).first().copied().unwrap_or(place);
        let lines = self.summary("As written", place) + &self.summary("Tuned", tuned);
        self.briefing(tuned, lines + &self.summary("The leader", self.leader())).await.map(Ok)
    }

    /// The best candidate so far, which is the one to beat, and how it did.
    pub async fn opening(&self) -> Result<(Candidate, Briefing)> {
        let lines = self.summary("The leader", self.leader()) + &self.summary("In use now", INCUMBENT);
        let Limits { workers, budget, max_rounds } = self.field.valuer.limits;
        let setting = format!(
            "The objective is `{}`. An episode has {workers} workers, {budget} attempts and {max_rounds} rounds.\n",
            self.aim.objective
        );
        Ok((self.candidate(self.leader()).clone(), self.briefing(self.leader(), setting + &lines).await?))
    }

    async fn briefing(&self, place: usize, lines: String) -> Result<Briefing> {
        let value = self.field.entrants[place].event().value.unwrap_or(f64::NAN);
        Ok(Briefing { value, text: lines + &self.trace(place).await? })
    }

    fn leader(&self) -> usize {
        self.field.ranked(0..self.field.entrants.len()).first().copied().unwrap_or(INCUMBENT)
    }

    /// The candidate at `place`. The incumbent is the first.
    pub fn candidate(&self, place: usize) -> &Candidate {
        &self.field.entrants[place].candidate
    }

    /// Every candidate, and how it did.
    pub fn results(&self) -> impl Iterator<Item = (&Candidate, event::Candidate)> {
        self.field.entrants.iter().map(|entrant| (&entrant.candidate, entrant.event()))
    }

    /// How many it has replayed.
    pub fn episodes(&self) -> usize {
        self.field.valuer.episodes
    }

    fn outlook(&self) -> Outlook {
        Outlook { standing: self.aim.standing, from_best: self.aim.from_best }
    }

    fn worlds(&self, seed: Seed, count: usize) -> Worlds {
        self.pool.worlds(self.outlook(), seed, count)
    }

    fn report(&self, candidates: usize) {
        (self.reporter)(candidates, self.episodes());
    }
}
