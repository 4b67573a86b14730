//! Writes each window out in full. The planner knows named windows only in the select list, drops the one that
//! another builds on, and takes only literals as a frame's bounds.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, Ident, NamedWindowDefinition, NamedWindowExpr, Value, WindowFrameBound, WindowSpec, WindowType,
};

use super::ast::{call, expression, name_of};
use super::{Fault, refuse};
use crate::engine::functions::FRAME_BOUNDS;

/// The WINDOW clause of one SELECT.
#[derive(Default)]
pub(super) struct Windows(HashMap<String, WindowSpec>);

impl Windows {
    pub fn new(definitions: &[NamedWindowDefinition]) -> ControlFlow<Fault, Self> {
        let mut windows = Self::default();
        for NamedWindowDefinition(name, window) in definitions {
            let window = match window {
                NamedWindowExpr::NamedWindow(other) => windows.named(other)?,
                NamedWindowExpr::WindowSpec(window) => windows.built(window.clone())?,
            };
            if windows.0.insert(name_of(name), window).is_some() {
                return refuse(name.span, format!("the window `{name}` is defined twice"), "rename one");
            }
        }
        ControlFlow::Continue(windows)
    }

    pub fn write_out(&self, over: &mut WindowType) -> ControlFlow<Fault> {
        let mut window = match over {
            WindowType::NamedWindow(name) => self.named(name)?,
            WindowType::WindowSpec(window) => self.built(window.clone())?,
        };
        carry_bounds(&mut window);
        *over = WindowType::WindowSpec(window);
        ControlFlow::Continue(())
    }

    fn named(&self, name: &Ident) -> ControlFlow<Fault, WindowSpec> {
        match self.0.get(&name_of(name)) {
            Some(window) => ControlFlow::Continue(window.clone()),
            None => refuse(
                name.span,
                format!("there is no window `{name}`"),
                format!("define it in the same SELECT, ahead of any that builds on it: WINDOW {name} AS (…)"),
            ),
        }
    }

    /// `own`, with the clauses of the window that it builds on.
    fn built(&self, own: WindowSpec) -> ControlFlow<Fault, WindowSpec> {
        let Some(name) = &own.window_name else { return ControlFlow::Continue(own) };
        let base = self.named(name)?;
        let has = |window: &WindowSpec| {
            [!window.partition_by.is_empty(), !window.order_by.is_empty(), window.window_frame.is_some()]
        };
        let mut clauses = ["a PARTITION BY", "an ORDER BY", "a frame"].iter().zip(has(&base)).zip(has(&own));
        if let Some(((clause, _), _)) = clauses.find(|((_, base), own)| *base && *own) {
            let problem = format!("the window `{name}` already has {clause}");
            return refuse(name.span, problem, "leave it out of one of the two");
        }
        ControlFlow::Continue(WindowSpec {
            window_name: None,
            partition_by: [base.partition_by, own.partition_by].concat(),
            order_by: [base.order_by, own.order_by].concat(),
            window_frame: own.window_frame.or(base.window_frame),
        })
    }
}

/// Moves each computed bound into PARTITION BY, where it is planned. The engine takes it out again.
fn carry_bounds(window: &mut WindowSpec) {
    let Some(frame) = &mut window.window_frame else { return };
    for (bound, carrier) in [&mut frame.start_bound].into_iter().chain(&mut frame.end_bound).zip(FRAME_BOUNDS)
    {
        let (WindowFrameBound::Preceding(Some(distance)) | WindowFrameBound::Following(Some(distance))) =
            bound
        else {
            continue;
        };
        let is_plain = match &**distance {
            Expr::Value(literal) => {
                matches!(&literal.value, Value::Number(text, _) if text.parse::<u64>().is_ok())
            }
            other => matches!(other, Expr::Interval(_)),
        };
        if !is_plain {
            let distance = std::mem::replace(&mut **distance, expression("1", &[]));
            window.partition_by.push(call(carrier, &[distance]));
        }
    }
}
