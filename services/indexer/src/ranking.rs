//! One score from meaning, keywords, neighbours and trust.

use std::collections::HashMap;

use protocol::{Hit, Millis, UnitId};
use store::Standing;

/// How many units each search brings.
pub const DEPTH: usize = 100;
/// What a cosine of 1 is worth, beside 1 for having a query's one rare word.
const KEYWORD_WEIGHT: f32 = 0.8;
/// How far a unit is drawn up towards a better one next to it.
const NEIGHBOUR_PULL: f32 = 0.5;
const NEIGHBOUR_MS: Millis = 10 * 60_000;

/// Best first.
pub type Ranked = Vec<(UnitId, f32)>;

pub fn best_first(scores: impl IntoIterator<Item = (UnitId, f32)>) -> Ranked {
    let mut ranked = Vec::from_iter(scores);
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    ranked
}

/// Puts BM25 on the scale of a cosine, whatever the size of the memory and of the query. Scaling by the best hit instead
/// would make one chance word outweigh any meaning.
pub fn scale_keywords(ranked: &mut Ranked, terms: usize, units: usize) {
    let rarest = (1.0 + (units.max(2) as f32 - 0.5) / 1.5).ln();
    ranked.iter_mut().for_each(|(_, score)| *score *= KEYWORD_WEIGHT / rarest / (terms as f32).sqrt());
}

/// The sums of the searches' scores.
pub struct Fused {
    /// What a unit scores at most that no search brought.
    floor: f32,
    above_floor: HashMap<UnitId, f32>,
}

impl Fused {
    pub fn of(searches: &[Ranked]) -> Self {
        let mut fused = Self { floor: 0.0, above_floor: HashMap::new() };
        for ranked in searches {
            let floor = ranked.get(DEPTH - 1).map_or(0.0, |(_, score)| *score);
            fused.floor += floor;
            ranked
                .iter()
                .take(DEPTH)
                .for_each(|(id, score)| *fused.above_floor.entry(*id).or_default() += score - floor);
        }
        fused
    }

    /// The units that could be among the best `limit`, allowing for some that turn out to be gone.
    pub fn contenders(&self, limit: usize, with_neighbours: bool) -> Vec<UnitId> {
        let best = best_first(self.above_floor.clone()).into_iter().map(|(id, _)| id).take(limit + 10);
        let reach = UnitId::from(with_neighbours);
        best.flat_map(|id| id - reach..=id + reach).collect()
    }

    /// What follows a note often completes it, as an answer does a question. A neighbour never overtakes the unit that
    /// draws it.
    pub fn rank(&self, standings: &[Standing], with_neighbours: bool) -> Ranked {
        let by_id: HashMap<_, _> = standings.iter().map(|unit| (unit.id, unit)).collect();
        let own = |unit: &Standing| self.above_floor.get(&unit.id).copied().unwrap_or(0.0);
        let score = |unit: &Standing| {
            let beside =
                [unit.id - 1, unit.id + 1].into_iter().filter_map(|id| by_id.get(&id).filter(|_| with_neighbours));
            let best =
                beside.filter(|other| belong_together(unit, other)).map(|other| own(other)).fold(own(unit), f32::max);
            let fit = self.floor + own(unit) + NEIGHBOUR_PULL * (best - own(unit));
            (best != 0.0 || self.above_floor.contains_key(&unit.id))
                .then_some((unit.id, fit * (1.0 + unit.trust - Hit::USUAL_TRUST)))
        };
        best_first(standings.iter().filter_map(score))
    }
}

fn belong_together(a: &Standing, b: &Standing) -> bool {
    (&a.source, &a.topic) == (&b.source, &b.topic) && (a.at - b.at).abs() <= NEIGHBOUR_MS
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standing(id: UnitId, source: &str, trust: f32) -> Standing {
        Standing { id, source: source.into(), topic: None, at: 0, trust }
    }

    fn order(searches: &[Ranked], standings: &[Standing]) -> Vec<UnitId> {
        Fused::of(searches).rank(standings, true).into_iter().map(|(id, _)| id).collect()
    }

    #[test]
    fn a_hit_draws_up_its_writers_next_unit_and_nobody_elses() {
        let standings =
            [standing(4, "web", 0.5), standing(5, "api", 0.5), standing(6, "api", 0.5), standing(9, "api", 0.5)];
        assert_eq!(order(&[vec![(5, 0.8), (9, 0.3)]], &standings), [5, 6, 9]);
    }

    #[test]
    fn two_searches_add_up_and_distrust_counts_against_a_unit() {
        let searches = [vec![(1, 0.5), (3, 0.4)], vec![(3, 0.2)]];
        assert_eq!(order(&searches, &[standing(1, "api", 0.5), standing(3, "api", 0.5)]), [3, 1]);
        assert_eq!(order(&searches, &[standing(1, "api", 0.5), standing(3, "api", 0.25)]), [1, 3]);
    }
}
