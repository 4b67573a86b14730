//! The plan and the execution of as many attempts as a budget allows. An attempt may have put anything in those files.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dreamlog_runner::{Program, abridged};
use dreamlog_schemas::Digest;
use serde::Serialize;

use super::diffs::{Spot, least_charge};
use super::programs::{IN_FLIGHT, Programs};
use super::remarks::Remarks;
use super::samples::Sample;
use super::worlds::World;
use crate::Log;

/// A PNG file's signature, and the start of its header, after which come its width and its height.
const PNG_START: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR";

/// Of one file. A small one can unpack to more pixels than a browser can hold.
const MOST_BYTES: usize = 1_000_000;
const MOST_PIXELS: u64 = 4_000_000;

const INSTRUCTION_BYTES: usize = 1_000;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Strip {
    NotPng,
    TooLarge,
    #[serde(untagged)]
    Held {
        width: u32,
        height: u32,
        base64: String,
    },
}

impl Strip {
    fn of(bytes: &[u8]) -> Self {
        let sides = bytes.strip_prefix(PNG_START).map(|header| header.as_chunks().0);
        let Some(&[width, height, ..]) = sides else { return Self::NotPng };
        let [width, height] = [width, height].map(u32::from_be_bytes);
        match u64::from(width) * u64::from(height) {
            0 => Self::NotPng,
            pixels if pixels > MOST_PIXELS || bytes.len() > MOST_BYTES => Self::TooLarge,
            _ => Self::Held { width, height, base64: BASE64_STANDARD.encode(bytes) },
        }
    }
}

/// What the page shows of one attempt's files.
#[derive(Serialize)]
pub struct Strips {
    instruction: Option<String>,
    plan: Option<Strip>,
    execution: Option<Strip>,
}

impl Strips {
    fn of(program: &Program) -> Option<Self> {
        let [plan, execution] =
            ["plan.png", "execution.png"].map(|name| Some(Strip::of(&program.files.get(name)?.bytes)));
        let instruction = program.files.get("instruction.txt").and_then(|file| file.text());
        let instruction = instruction.map(|text| abridged(text.trim(), INSTRUCTION_BYTES));
        (plan.is_some() || execution.is_some()).then_some(Self { instruction, plan, execution })
    }

    fn bytes(&self) -> usize {
        serde_json::to_string(self).map_or(0, |json| json.len())
    }
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Budget {
    megabytes: u32,
    /// How many nodes are shown in pictures, and how many were not looked at for want of room.
    pub held: usize,
    pub left_out: usize,
}

#[derive(Default)]
pub struct Pictures {
    pub strips: Vec<Strips>,
    pub budget: Budget,
}

/// What the page knows of the pictures of a node that may have some.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shown {
    LeftOut,
    /// Their place in [`Pictures::strips`].
    #[serde(untagged)]
    Held(usize),
}

/// The attempts whose pictures are wanted, in this order.
pub struct Wanted<'a> {
    pub chosen: Option<Spot>,
    pub samples: &'a mut [Sample],
    pub others: &'a [Spot],
}

impl Pictures {
    /// Reads the `wanted` attempts until `megabytes` are spent, and notes the outcome in them and in `remarks`.
    pub async fn read(
        log: &Arc<Log>,
        worlds: &[World],
        remarks: &mut [Vec<Remarks>],
        Wanted { chosen, samples, others }: Wanted<'_>,
        megabytes: u32,
        trouble: &mut Option<String>,
    ) -> Self {
        let program_at = |&(world, node): &Spot| worlds[world].programs[node].as_ref();
        let sampled: Vec<_> = samples.iter().map(|sample| sample.blob.clone()).collect();
        let mut seen = HashSet::new();
        let mut queue = (chosen.iter().filter_map(program_at).chain(&sampled))
            .chain(others.iter().filter_map(program_at))
            .filter(|digest| seen.insert(*digest));
        let (mut pictures, store) = (Self::default(), Programs::new(log, worlds));
        let (mut room, mut places) = (megabytes as usize * 1_000_000, HashMap::<&Digest, _>::new());
        while room > 0 {
            let batch: Vec<_> = queue.by_ref().take(IN_FLIGHT).collect();
            let programs = store.read(batch.iter().copied(), trouble).await;
            for digest in batch {
                let program = programs.get(digest);
                let strips = program.and_then(|program| Strips::of(program));
                let charge = strips.as_ref().map_or(0, Strips::bytes);
                if charge > room {
                    room = 0;
                    break;
                }
                room = room.saturating_sub(charge.max(program.map_or(0, |program| least_charge(program))));
                places.insert(digest, strips.is_some().then_some(pictures.strips.len()));
                pictures.strips.extend(strips);
            }
            // Most tasks have no pictures, and their programs are not all read to learn that.
            if programs.is_empty() || pictures.strips.is_empty() {
                break;
            }
        }

        pictures.budget.megabytes = megabytes;
        samples.iter_mut().for_each(|sample| sample.strips = places.get(&sample.blob).copied().flatten());
        if pictures.strips.is_empty() {
            return pictures;
        }
        for (world, nodes) in worlds.iter().zip(remarks) {
            for (program, remarks) in world.programs.iter().zip(nodes) {
                remarks.pictures = program.as_ref().and_then(|program| {
                    places.get(program).map_or(Some(Shown::LeftOut), |place| place.map(Shown::Held))
                });
                pictures.budget.held += usize::from(matches!(remarks.pictures, Some(Shown::Held(_))));
                pictures.budget.left_out += usize::from(matches!(remarks.pictures, Some(Shown::LeftOut)));
            }
        }
        pictures
    }
}
