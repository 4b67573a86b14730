//! Checks that the declared tasks' requirements can all be met.

use std::collections::HashMap;

use dreamlog_schemas::event::Charter;
use dreamlog_schemas::{Error, Result, nearest};

/// Fails on a name that is not declared, and on a cycle.
pub(crate) fn check(declared: &[(String, Charter)]) -> Result<()> {
    let places: HashMap<_, _> = declared.iter().map(|(name, _)| name.as_str()).zip(0..).collect();
    let (mut dependants, mut unmet) = (vec![Vec::new(); declared.len()], Vec::new());
    for (place, (name, charter)) in declared.iter().enumerate() {
        for required in &charter.requires {
            let known: usize = *places.get(required.as_str()).ok_or_else(|| {
                let near = nearest(required, declared.iter().map(|(name, _)| name.as_str()));
                let hint = near
                    .map_or("name the folders of tasks beside it in task.requires".into(), |near| {
                        format!("did you mean `{near}`?")
                    });
                Error::usage(format!("task `{name}` requires `{required}`, which is not in the portfolio"))
                    .hint(hint)
            })?;
            dependants[known].push(place);
        }
        unmet.push(charter.requires.len());
    }
    let mut free: Vec<_> = (0..declared.len()).filter(|place| unmet[*place] == 0).collect();
    while let Some(place) = free.pop() {
        for &dependant in &dependants[place] {
            unmet[dependant] -= 1;
            free.extend((unmet[dependant] == 0).then_some(dependant));
        }
    }
    // Each task that is left requires another that is, so a walk among them comes round.
    let (mut walk, mut next) = (Vec::new(), unmet.iter().position(|unmet| *unmet > 0));
    while let Some(place) = next {
        if let Some(start) = walk.iter().position(|seen| *seen == place) {
            let names: Vec<_> =
                walk[start..].iter().chain([&place]).map(|at| declared[*at].0.as_str()).collect();
            return Err(Error::usage(format!("tasks require each other: {}", names.join(" requires ")))
                .hint("take one of them out of task.requires"));
        }
        walk.push(place);
        next = declared[place].1.requires.iter().map(|name| places[name.as_str()]).find(|at| unmet[*at] > 0);
    }
    Ok(())
}
