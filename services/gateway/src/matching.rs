//! Finding a capability by meaning, when no agent offers one by that name.

use std::collections::BTreeMap;

use protocol::{Compare, MemoryTask, NewTask, text::clip};

use crate::{auth::Session, error::ApiResult};

/// Below this cosine two texts are about different things.
const NEAR: f32 = 0.3;

impl Session {
    /// The nearest capability that an agent below offers, if the task needs one and it is near enough.
    pub async fn capability_meant(&self, task: &NewTask) -> ApiResult<Option<String>> {
        let Some(wanted) = task.capability.as_ref().filter(|_| task.assignee.is_none()) else {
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
            described.collect()
        };
        let (texts, mut best) = (Vec::from_iter(&offered), None);
        for texts in texts.chunks(Compare::MOST_CANDIDATES) {
            let candidates = texts.iter().map(|(text, _)| clip(text, Compare::LONGEST_CHARS)).collect();
            let compare =
                Compare { wanted: clip(&wanted.replace(['_', '-'], " "), Compare::LONGEST_CHARS), candidates };
            for (cosine, (_, name)) in self.ask(MemoryTask::Compare(compare)).await?.nearness.into_iter().zip(texts) {
                if cosine > best.map_or(NEAR, |(nearest, _)| nearest) {
                    best = Some((cosine, *name));
                }
            }
        }
        Ok(best.map(|(_, name)| name.clone()))
    }
}
