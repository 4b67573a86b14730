//! The select stage: the dream's winner becomes the current policy, if its logged gain is beyond doubt.

use dreamlog_schemas::event::{Confirmation, Dream, Selection};
use dreamlog_schemas::{Body, Error, Result};

use super::{Driver, Ending, Progress};

impl Driver {
    /// Chooses the next policy, which finishes the open lap.
    pub async fn select(&self) -> Result<Ending> {
        let state = self.state().await?;
        let selection = match (&state.dream, &state.policy) {
            (_, Some(policy)) if self.options.fixed && state.lap_is_open() && !state.deploying => Selection {
                policy: policy.clone(),
                incumbent: policy.clone(),
                reason: "kept: the policy is fixed".into(),
            },
            (Some(dream), _) if !self.options.fixed => choose(dream),
            _ if state.lap_is_open() => {
                let stage = state.next_stage().name();
                let problem = format!("lap {} has not finished its {stage} stage", state.lap);
                return Err(Error::failed(problem).hint(format!("run `dreamlog {stage}` first")));
            }
            _ => return self.log.catalog().expect_task(&self.task.name).await.map(|()| Ending::NothingToDo),
        };
        self.recorder(&state).record([Body::Selection(selection.clone())]).await?;
        (self.progress)(Progress::Selected {
            lap: state.lap,
            policy: &selection.policy,
            reason: &selection.reason,
        });
        Ok(Ending::Done)
    }
}

fn choose(dream: &Dream) -> Selection {
    let Dream { policy: winner, incumbent, .. } = dream;
    let (policy, reason) = match (&dream.incumbent_error, dream.confirmation) {
        _ if winner == incumbent => (incumbent, "kept: no candidate beat it".into()),
        (Some(error), _) => (winner, format!("switched: the incumbent failed: {error}")),
        (None, Some(test)) if test.low > 0.0 => (winner, format!("switched: gains {}", gain(test))),
        (None, Some(test)) => (incumbent, format!("kept: the rival gains {}", gain(test))),
        (None, None) => (incumbent, "kept: the rival's gain is too large a number to test".into()),
    };
    Selection { policy: policy.clone(), incumbent: incumbent.clone(), reason }
}

/// The gain and its interval, with the digits that the interval's width warrants.
fn gain(Confirmation { gain, low, high, .. }: Confirmation) -> String {
    let scale = if high > low { high - low } else { gain.abs() };
    let decimals = (1.0 - libm::log10(scale).floor()).clamp(0.0, 17.0) as usize;
    let shown = |value: f64| match scale {
        0.0 => "0".into(),
        1e-7..1e7 => format!("{value:.decimals$}"),
        _ => format!("{value:.2e}"),
    };
    format!("{} (90%: {} to {})", shown(gain), shown(low), shown(high))
}

#[cfg(test)]
mod tests {
    use dreamlog_schemas::{Limits, Seed};

    use super::*;

    #[test]
    fn the_winner_is_taken_only_if_its_whole_interval_is_above_zero() {
        let chosen = |low, high: f64| {
            let confirmation = Some(Confirmation { worlds: 1024, gain: high.midpoint(low), low, high });
            let Selection { policy, reason, .. } = choose(&Dream {
                method: String::new(),
                run_seed: Seed(0),
                seed: Seed(0),
                pool: Vec::new(),
                limits: Limits::default(),
                candidates: 1,
                incumbent: "old".into(),
                policy: "new".into(),
                confirmation,
                incumbent_error: None,
            });
            format!("{policy}, {reason}")
        };
        assert_eq!(chosen(0.001, 0.003), "new, switched: gains 0.0020 (90%: 0.0010 to 0.0030)");
        assert_eq!(chosen(-0.001, 0.003), "old, kept: the rival gains 0.0010 (90%: -0.0010 to 0.0030)");
        assert_eq!(chosen(0.0, 0.0), "old, kept: the rival gains 0 (90%: 0 to 0)");
    }
}
