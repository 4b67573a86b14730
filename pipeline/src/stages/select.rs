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
                reason: Selection::FIXED.into(),
                confirmation: None,
                forecast: None,
            },
            (Some(dream), _) if !self.options.fixed => choose(dream),
            _ if state.lap_is_open() => {
                let stage = state.next_stage_of_search().name();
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
            switched: selection.policy != selection.incumbent,
        });
        Ok(Ending::Done)
    }
}

/// The choice that the logged values of `dream` make.
pub fn choose(dream: &Dream) -> Selection {
    let Dream { policy: winner, incumbent, confirmation, .. } = dream;
    let explained = |test| explain(test, dream);
    let (policy, reason) = match (&dream.incumbent_error, &dream.incumbent_fault, *confirmation) {
        _ if winner == incumbent => (incumbent, "kept: no candidate beat it".into()),
        (Some(error), ..) => (winner, format!("switched: the incumbent failed: {error}")),
        (_, Some(fault), test) => {
            let dreamt = test.map(|test| format!("; in dreams its successor {}", explained(test)));
            (winner, format!("switched from the incumbent: {fault}{}", dreamt.unwrap_or_default()))
        }
        _ if dream.aim.recorded => (winner, "switched: it does best on the recorded worlds".into()),
        (.., Some(test)) if test.low > 0.0 => (winner, format!("switched: {}", explained(test))),
        (.., Some(test)) => (incumbent, format!("kept: the rival {}", explained(test))),
        (.., None) => (incumbent, "kept: the rival's gain is too large a number to test".into()),
    };
    let forecast = dream.forecasts.get(policy).copied();
    Selection {
        policy: policy.clone(),
        incumbent: incumbent.clone(),
        reason,
        confirmation: *confirmation,
        forecast,
    }
}

/// The winner's gain with the digits that its interval warrants, and what that rests on.
fn explain(Confirmation { gain, low, high, doubt, .. }: Confirmation, dream: &Dream) -> String {
    let (low, high) = doubt.map_or((low, high), |doubt| (doubt.low, doubt.high));
    let scale = if high > low { high - low } else { gain.abs() };
    let decimals = (1.0 - libm::log10(scale).floor()).clamp(0.0, 17.0) as usize;
    let shown = |value: f64| match scale {
        0.0 => "0".into(),
        1e-7..1e7 => format!("{value:.decimals$}"),
        _ => format!("{value:.2e}"),
    };
    let gain = match (&dream.aim.anchor, dream.aim.saves_usd) {
        (None, _) => format!("gains {}", shown(gain)),
        (_, false) => format!("saves {} calls", shown(gain)),
        (_, true) => format!("saves ${}", shown(gain)),
    };
    let branches = doubt.map(|doubt| format!(", from {} branches", doubt.branches)).unwrap_or_default();
    let borrowed =
        dream.forecasts.get(&dream.policy).map(|own| format!("; {:.0}% borrowed", 100.0 * own.borrowed));
    format!("{gain} (90%: {} to {}{branches}{})", shown(low), shown(high), borrowed.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_winner_is_taken_only_if_its_whole_interval_is_above_zero() {
        let chosen = |low, high: f64| {
            let confirmation =
                Some(Confirmation { worlds: 1024, gain: high.midpoint(low), low, high, doubt: None });
            let Selection { policy, reason, .. } = choose(&Dream {
                incumbent: "old".into(),
                policy: "new".into(),
                confirmation,
                ..Dream::default()
            });
            format!("{policy}, {reason}")
        };
        assert_eq!(chosen(0.001, 0.003), "new, switched: gains 0.0020 (90%: 0.0010 to 0.0030)");
        assert_eq!(chosen(-0.001, 0.003), "old, kept: the rival gains 0.0010 (90%: -0.0010 to 0.0030)");
        assert_eq!(chosen(0.0, 0.0), "old, kept: the rival gains 0 (90%: 0 to 0)");
    }
}
