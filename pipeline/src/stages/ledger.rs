//! Keeps a task within `limits.*`. The most that a call can cost is set aside before it is made.

use dreamlog_schemas::Result;
use serde::Deserialize;
use tokio::sync::watch;

use super::Driver;
use super::halt::{Cap, Halt};
use crate::Best;
use crate::settings::Caps;

/// Sums of prices are not exact, and a cap that is a whole number of calls should allow them all.
pub(super) const ROUNDING_USD: f64 = 1e-9;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Books {
    /// Calls that were made or are in flight, over all runs.
    calls: u64,
    /// What those that have ended cost.
    usd: f64,
    #[serde(skip)]
    reserved_usd: f64,
    #[serde(skip)]
    in_flight: u32,
    /// Once this is set, no call starts.
    #[serde(skip)]
    halt: Option<Halt>,
}

/// Its clones keep the same books.
#[derive(Clone)]
pub(super) struct Ledger {
    caps: Caps,
    minimize: bool,
    books: watch::Sender<Books>,
}

/// A call in flight. Dropping it charges `usd`.
pub(super) struct Reservation<'a> {
    ledger: &'a Ledger,
    reserved: f64,
    pub usd: f64,
}

impl Driver {
    /// What the task has spent. Its scores count towards the target unless it has `changed` since them.
    pub(super) async fn ledger(&self, minimize: bool, changed: bool) -> Result<Ledger> {
        let (catalog, task, caps) = (self.log.catalog(), self.task.name.as_str(), self.task.settings.caps);
        let sql = "SELECT sum(calls) AS calls, sum(usd) AS usd FROM spending WHERE task = $1";
        let books = watch::Sender::new(catalog.records(sql, &[task]).await?.pop().unwrap_or_default());
        let ledger = Ledger { caps, minimize, books };
        if caps.target.is_some() && !changed {
            Best::all(catalog, task)
                .await?
                .iter()
                .filter(|best| best.measurements > 0)
                .for_each(|best| ledger.note_score(best.score));
        }
        Ok(ledger)
    }
}

impl Ledger {
    /// The calls and the dollars that the caps leave.
    pub fn left(&self) -> (Option<u64>, Option<f64>) {
        let books = self.books.borrow();
        (
            self.caps.calls.map(|cap| u64::from(cap).saturating_sub(books.calls)),
            self.caps.usd.map(|cap| (cap - books.usd).max(0.0)),
        )
    }

    /// Why no call can start, if that is so whatever it costs.
    pub fn halted(&self) -> Option<Halt> {
        let books = self.books.borrow();
        books.halt.clone().or_else(|| self.refusal(&books, 0.0))
    }

    /// Stops further calls. An error is reported in place of a cap.
    pub fn halt(&self, halt: Halt) {
        self.books.send_modify(|books| books.halt = Some(halt.after(books.halt.take())));
    }

    /// Waits until the ledger is halted.
    pub async fn until_halted(&self) {
        self.books.subscribe().wait_for(|books| books.halt.is_some()).await.ok();
    }

    /// Whether `score`, as stored, meets the target.
    pub fn meets_target(&self, score: f64) -> bool {
        self.caps.target.is_some_and(|target| score >= if self.minimize { -target } else { target })
    }

    /// Halts if `score`, which is a fresh one, meets the target.
    pub fn note_score(&self, score: f64) {
        if let Some(target) = self.caps.target.filter(|_| self.meets_target(score)) {
            self.halt(Halt::Capped(Cap::Target(target)));
        }
    }

    /// Sets `usd` aside for one call. If calls in flight hold the rest of the cap, waits to see what they leave.
    pub async fn reserve(&self, usd: f64) -> Result<Reservation<'_>, Halt> {
        let mut changes = self.books.subscribe();
        loop {
            let mut answer = None;
            self.books.send_if_modified(|books| {
                let fits = self
                    .caps
                    .usd
                    .is_none_or(|cap| books.usd + books.reserved_usd + usd <= cap + ROUNDING_USD);
                answer = match books.halt.clone().or_else(|| self.refusal(books, usd)) {
                    Some(halt) => Some(Err(halt)),
                    None if fits || books.in_flight == 0 => {
                        (books.calls, books.in_flight) = (books.calls + 1, books.in_flight + 1);
                        books.reserved_usd += usd;
                        Some(Ok(()))
                    }
                    None => None,
                };
                false
            });
            match answer {
                Some(answer) => {
                    return answer.map(|()| Reservation { ledger: self, reserved: usd, usd: 0.0 });
                }
                None => drop(changes.changed().await),
            }
        }
    }

    fn refusal(&self, books: &Books, usd: f64) -> Option<Halt> {
        let calls = self.caps.calls.filter(|&cap| books.calls >= cap.into());
        let calls = calls.map(|limit| Cap::Calls { made: books.calls, limit });
        let dollars = self.caps.usd.filter(|cap| books.usd + usd > cap + ROUNDING_USD);
        let dollars = dollars.map(|limit| Cap::Usd { spent: books.usd, next: usd, limit });
        calls.or(dollars).map(Halt::Capped)
    }
}

impl Reservation<'_> {
    /// Gives it back, for a call that was not made after all.
    pub fn cancel(self) {
        self.ledger.books.send_modify(|books| books.calls -= 1);
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.ledger.books.send_modify(|books| {
            books.in_flight -= 1;
            books.reserved_usd -= self.reserved;
            books.usd += self.usd;
        });
    }
}
