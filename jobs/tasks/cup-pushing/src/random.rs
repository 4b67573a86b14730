//! All randomness, initial weights included, comes from a seed and the name of what it is for.

use rand::SeedableRng;

/// A stream of random numbers that is the same on every platform.
pub type Stream = rand_chacha::ChaCha8Rng;

/// The stream called `name`, of which the first 24 bytes count. Streams of two names are independent.
pub fn stream(seed: u64, name: &str) -> Stream {
    let mut key = [0; 32];
    for (slot, byte) in key.iter_mut().zip(seed.to_le_bytes().into_iter().chain(name.bytes())) {
        *slot = byte;
    }
    Stream::from_seed(key)
}
