//! Setting fields: what a member states wins over what is derived.

use protocol::{
    StatusField as Field, StatusUpdate,
    text::{clip, says_idle},
};

use super::Fold;

const STATED_CHARS: usize = 1000;
const STATED_ITEMS: usize = 20;

impl Fold<'_> {
    pub(super) fn is_stated(&self, field: Field) -> bool {
        self.status.stated.contains(&field)
    }

    /// Sets a field, unless the member has stated it.
    pub(super) fn derive(&mut self, field: Field, text: &str) {
        self.derive_all(field, Vec::from_iter((!text.is_empty()).then(|| text.to_owned())));
    }

    pub(super) fn derive_all(&mut self, field: Field, items: Vec<String>) {
        if !self.is_stated(field) {
            self.set(field, items);
        }
    }

    pub(super) fn derive_confidence(&mut self, confidence: f32) {
        self.derive(Field::Confidence, &format!("{confidence:.2}"));
    }

    pub(super) fn state(&mut self, update: &StatusUpdate) {
        let one = |text: &Option<String>| text.as_ref().map(|text| items(std::slice::from_ref(text)));
        let confidence = update.confidence.map(|sure| if sure >= 0.0 { sure.to_string() } else { String::new() });
        for (field, stated) in [
            (Field::CurrentGoal, one(&update.current_goal)),
            (Field::Progress, one(&update.progress)),
            (Field::CurrentAction, one(&update.current_action)),
            (Field::NextIntent, one(&update.next_intent)),
            (Field::Blockers, update.blockers.as_deref().map(items)),
            (Field::KeyFindings, update.key_findings.as_deref().map(items)),
            (Field::Confidence, one(&confidence)),
            (Field::ArtifactPointer, one(&update.artifact_pointer)),
            (Field::ResourcesHeld, update.resources_held.as_deref().map(items)),
            (Field::ResourcesAwaited, update.resources_awaited.as_deref().map(items)),
        ] {
            let Some(stated) = stated else { continue };
            self.status.stated.retain(|other| *other != field);
            self.status.stated.extend((!stated.is_empty()).then_some(field));
            let said =
                if stated.is_empty() { format!("cleared {field}") } else { format!("{field}: {}", stated.join(", ")) };
            if self.set(field, stated) {
                self.change.push(said);
                if field == Field::CurrentGoal {
                    self.start_goal();
                }
            }
        }
        self.status.stated.sort();
    }

    /// A stated "idle" stops being true when work starts, whoever said it.
    pub(super) fn unsay_idle(&mut self) {
        for (field, text) in [
            (Field::CurrentGoal, &mut self.status.current_goal),
            (Field::Progress, &mut self.status.progress),
            (Field::CurrentAction, &mut self.status.current_action),
        ] {
            if says_idle(text) {
                text.clear();
                self.status.stated.retain(|other| *other != field);
            }
        }
    }

    /// Says whether that changed it.
    fn set(&mut self, field: Field, items: Vec<String>) -> bool {
        fn put<T: PartialEq>(place: &mut T, value: T) -> bool {
            std::mem::replace(place, value) != *place
        }
        let status = &mut *self.status;
        match field {
            Field::CurrentGoal => put(&mut status.current_goal, items.concat()),
            Field::Progress => put(&mut status.progress, items.concat()),
            Field::CurrentAction => put(&mut status.current_action, items.concat()),
            Field::NextIntent => put(&mut status.next_intent, items.concat()),
            Field::Blockers => put(&mut status.blockers, items),
            Field::KeyFindings => put(&mut status.key_findings, items),
            Field::Confidence => {
                let number = items.concat().parse().ok().filter(|number: &f32| number.is_finite());
                put(&mut status.confidence, number.map(|number| number.clamp(0.0, 1.0)))
            }
            Field::ArtifactPointer => put(&mut status.artifact_pointer, items.concat()),
            Field::ResourcesHeld => put(&mut status.resources_held, items),
            Field::ResourcesAwaited => put(&mut status.resources_awaited, items),
        }
    }
}

/// Stated texts, without blank ones and within a status's size. What is left out is counted.
fn items(texts: &[String]) -> Vec<String> {
    let mut texts = texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty());
    let mut items: Vec<_> = texts.by_ref().take(STATED_ITEMS).map(|text| clip(text, STATED_CHARS)).collect();
    let more = texts.count();
    items.extend((more > 0).then(|| format!("… and {more} more")));
    items
}
