//! The true score: lays the table again, repeats the actions, and looks at where the cups are.

use super::paint::length;
use super::scene::{Scene, Session};
use super::table::{Cup, LINE, surface};
use crate::senses::{Action, Frame, MOVES, Robot, SIDE, contrast};

/// How far a cup that was not named may be moved, in pixels.
const NUDGE: f32 = 1.0;

/// What came of a rollout.
pub struct Verdict {
    /// The repeated rollout.
    pub session: Session,
    /// How many pushes succeeded before one failed.
    pub done: usize,
    /// Whether the first push that failed had a right plan. `None` if none failed, or it had no plan.
    pub planned_well: Option<bool>,
}

/// Repeats `actions`, [`MOVES`] to a push. `plan` is laid out like [`Session::frames`], or is empty.
pub fn repeat(scene: &Scene, actions: &[Action], plan: &[Frame]) -> Verdict {
    let mut session = scene.start();
    let (mut done, mut planned_well) = (0, None);
    for (push, (name, actions)) in session.named.clone().into_iter().zip(actions.chunks(MOVES)).enumerate() {
        if push > 0 {
            session.retract();
        }
        let before = session.table.cups.clone();
        actions.iter().for_each(|&action| session.act(action));
        if done < push {
            continue;
        }
        let as_asked = |(old, new): (&Cup, &Cup)| match old.name == name {
            true => new.y < LINE && in_view(new),
            false => length(new.x - old.x, new.y - old.y) <= NUDGE,
        };
        if before.iter().zip(&session.table.cups).all(as_asked) {
            done += 1;
        } else {
            planned_well = plan.get(push * (MOVES + 1) + MOVES).map(|end| shows_success(end, &before, name));
        }
    }
    Verdict { session, done, planned_well }
}

fn in_view(cup: &Cup) -> bool {
    [cup.x, cup.y].iter().all(|place| (0.0..SIDE as f32).contains(place))
}

/// Whether a plan's last frame has the named cup gone from its place and over the line, and the rest in theirs.
fn shows_success(end: &Frame, cups: &[Cup], name: &str) -> bool {
    cups.iter().all(|cup| {
        let seen_in_row = |y: usize| {
            let y = y.min(SIDE - 1);
            let pixel = end.at((cup.x as usize).min(SIDE - 1), y);
            contrast(pixel, cup.rgb) < contrast(pixel, surface(y)).min(contrast(pixel, [1.0; 3]))
        };
        let stayed = seen_in_row(cup.y as usize);
        if cup.name == name { !stayed && (0..LINE as usize).any(seen_in_row) } else { stayed }
    })
}
