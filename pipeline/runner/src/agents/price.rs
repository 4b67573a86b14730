//! What tokens cost.

use dreamlog_schemas::event::Usage;

/// Anthropic bills a token that it writes to its five-minute cache at this many times the input price.
const CACHE_WRITE_FACTOR: f64 = 1.25;

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy)]
pub struct Price {
    /// Of input.
    pub input: f64,
    /// Of input that was read from a cache.
    pub cached_input: f64,
    /// Of output, reasoning included.
    pub output: f64,
}

/// What a provider says that a call used.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tokens {
    /// All input, the two kinds below included.
    pub input: u64,
    pub cache_read: u64,
    /// Only those that cost extra.
    pub cache_written: u64,
    pub output: u64,
}

impl Price {
    pub(super) fn of(self, tokens: Tokens) -> f64 {
        let uncached = tokens.input.saturating_sub(tokens.cache_read) as f64
            + tokens.cache_written as f64 * (CACHE_WRITE_FACTOR - 1.0);
        (uncached * self.input
            + tokens.cache_read as f64 * self.cached_input
            + tokens.output as f64 * self.output)
            / 1e6
    }
}

/// A call that reports neither its cost nor its tokens is charged the most that it could have cost.
pub(super) fn usage(
    tokens: Option<Tokens>,
    usd: Option<f64>,
    price: Option<Price>,
    most_usd: Option<f64>,
) -> Usage {
    Usage {
        input_tokens: tokens.map(|tokens| tokens.input),
        cached_tokens: tokens.map(|tokens| tokens.cache_read),
        output_tokens: tokens.map(|tokens| tokens.output),
        usd: usd.filter(|usd| *usd >= 0.0).or_else(|| Some(price?.of(tokens?))).or(most_usd),
    }
}
