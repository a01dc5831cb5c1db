//! Finding a capability by meaning, when no agent offers one by that name.

use std::collections::BTreeMap;

use protocol::{Compare, MemoryTask, NewTask, text::clip};

use crate::{auth::Session, error::ApiResult, routes::memory::ask};

/// Below this cosine two texts are about different things.
const NEAR: f32 = 0.35;

/// A model that cannot read a script gives all texts in it much the same vector.
fn is_readable(text: &str) -> bool {
    let letters = text.chars().filter(|letter| letter.is_alphabetic());
    letters.map(|letter| if letter.len_utf8() <= 2 { 1 } else { -2 }).sum::<i64>() > 0
}

impl Session {
    /// The nearest capability that an agent below offers, if the task needs one and it is near enough.
    pub async fn capability_meant(&self, task: &NewTask) -> ApiResult<Option<String>> {
        let Some(wanted) = task.capability.as_ref().filter(|wanted| task.assignee.is_none() && is_readable(wanted))
        else {
            return Ok(None);
        };
        let offered: BTreeMap<String, String> = {
            let team = &self.view.replica().team;
            let me = team.member(&self.member)?;
            if team.offering(me, wanted).next().is_some() {
                return Ok(None);
            }
            let offers = team.offers(bus::now()).into_iter();
            let below = offers.filter(|offer| team.member(&offer.agent).is_ok_and(|agent| team.is_above(me, agent)));
            let described = below.map(|offer| {
                (
                    format!("{} {}", offer.capability.name.replace(['_', '-'], " "), offer.capability.description),
                    offer.capability.name,
                )
            });
            described.filter(|(text, _)| is_readable(text)).collect()
        };
        let (texts, mut best) = (Vec::from_iter(&offered), None);
        for texts in texts.chunks(Compare::MOST_CANDIDATES) {
            let candidates = texts.iter().map(|(text, _)| clip(text, Compare::LONGEST_CHARS)).collect();
            let compare =
                Compare { wanted: clip(&wanted.replace(['_', '-'], " "), Compare::LONGEST_CHARS), candidates };
            let nearest = ask(self, MemoryTask::Compare(compare)).await?.hits.into_iter().next();
            let is_better = |hit: &protocol::Hit| hit.score >= best.as_ref().map_or(NEAR, |(score, _)| *score);
            best = nearest.filter(is_better).map(|hit| (hit.score, texts[hit.id as usize].1.clone())).or(best);
        }
        Ok(best.map(|(_, name)| name))
    }
}
