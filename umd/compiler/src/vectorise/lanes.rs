//! Lowers a draft's exchanges between lanes to the cheapest instruction that serves.

use tuff_isa::{Builder, LANES, Value};

pub fn exchange(b: &mut Builder, x: Value, sources: Value) -> Value {
    match (b.uniform(sources), b.known_lanes(sources)) {
        (Some(lane), _) => b.read_lane(x, lane),
        (_, Some(lanes)) => b.shuffle(x, x, lanes.map(|lane| lane as u8 % LANES as u8)),
        _ => b.permute(x, sources),
    }
}
