//! Adding, replacing and erasing units. Each can be done again, after a crash, with the same outcome.

use anyhow::Result;
use protocol::{Capture, Cause, Embedding, Millis, Name, Origin, Space, Unit, UnitId, task_readers};
use store::{Author, NewUnit, StoredUnit, holds};

use super::{Memory, Reader};
use crate::sameness::{audience, gist, identity};

const QUICKLY_REBUILT: usize = 5000;

/// When and why units are written.
pub(super) struct Occasion {
    pub at: Millis,
    pub origin: Origin,
    pub origin_id: Option<i64>,
    /// Those who may see its tasks may see the units too.
    pub supervisor: Option<Name>,
}

impl Memory {
    pub(super) async fn check_units(&self, writer: &Reader, units: &[Unit]) -> Result<()> {
        for unit in units {
            let is_known = |name: &Name| {
                self.team.listing.borrow().members.iter().any(|it| it.name == *name || it.groups.contains(name))
            };
            if let Some(unknown) = unit.visible_to.iter().flatten().find(|name| !is_known(name)) {
                Err(Cause::NotFound.because(format!("there is no member or group named {unknown}")))?;
            }
            for id in &unit.supersedes {
                let old = self.find(writer, *id).await?;
                let Some(new) = unit.visible_to.as_ref().map(|readers| audience(readers, &writer.name)) else {
                    continue;
                };
                if !old.visible_to.is_some_and(|readers| audience(&readers, &old.source).is_subset(&new)) {
                    Err(Cause::Forbidden
                        .because(format!("what supersedes memory {id} must be visible to all who see that")))?;
                }
            }
        }
        Ok(())
    }

    pub(super) async fn capture(
        &mut self,
        space: &Space,
        capture: Capture,
        embeddings: &[Option<Embedding>],
    ) -> Result<()> {
        let Capture { source, at, origin, origin_id, supervisor, mut unit } = capture;
        // Postgres cannot hold a NUL in text, and here there is no writer to refuse.
        for text in unit.question.iter_mut().chain(&mut unit.topic).chain([&mut unit.text]) {
            text.retain(|character| character != '\0');
        }
        self.write(
            space,
            &self.reader(source),
            Occasion { at, origin, origin_id: Some(origin_id), supervisor },
            &[unit],
            embeddings,
        )
        .await
        .map(drop)
    }

    pub(super) async fn write(
        &mut self,
        space: &Space,
        writer: &Reader,
        Occasion { at, origin, origin_id, supervisor }: Occasion,
        units: &[Unit],
        embeddings: &[Option<Embedding>],
    ) -> Result<Vec<UnitId>> {
        self.open(space).await?.units += units.len();
        let (source, identities) = (&writer.name, holds::identities(&writer.name, writer.names.clone()));
        let new = units.iter().zip(embeddings).map(|(unit, embedding)| {
            let of_tasks = supervisor.as_ref().map(task_readers);
            let readers = unit
                .visible_to
                .as_ref()
                .map(|names| names.iter().map(Name::to_string).chain(of_tasks.clone()).collect());
            // A result is the same whoever gave it, and whoever then owned that.
            let audience =
                of_tasks.map(|name| [name].into()).or_else(|| Some(audience(unit.visible_to.as_ref()?, source)));
            let gist = unit.question.as_ref().map(|question| gist(question, unit.input.as_ref()));
            NewUnit { unit, identity: identity(unit, audience.as_ref()), gist, readers, embedding: embedding.as_ref() }
        });
        let author = Author { source, identities, at, origin, origin_id, model: &space.model };
        let ids = self.store.remember(&self.team.topics, &author, &Vec::from_iter(new)).await?;
        let superseded = units.iter().flat_map(|unit| &unit.supersedes);
        self.mirror(space, &Vec::from_iter(ids.iter().chain(superseded).copied())).await.map(|()| ids)
    }

    pub(super) async fn refresh(
        &mut self,
        space: &Space,
        ids: &[UnitId],
        embeddings: &[Option<Embedding>],
    ) -> Result<()> {
        self.open(space).await?;
        let vectors =
            Vec::from_iter(ids.iter().zip(embeddings).filter_map(|(id, embedding)| Some((*id, embedding.as_ref()?))));
        self.store.refresh(&self.team.topics, &space.model, &vectors).await?;
        metrics::counter!("sideband_units_refreshed_total").increment(vectors.len() as u64);
        self.mirror(space, ids).await
    }

    /// Makes the indexes agree with Postgres on these units.
    async fn mirror(&mut self, space: &Space, ids: &[UnitId]) -> Result<()> {
        self.searches.clear();
        self.unoptimized += ids.len();
        let units = self.store.stored_units(&self.team.topics, ids).await?;
        let (current, superseded): (Vec<_>, Vec<_>) =
            units.into_iter().partition(|unit| unit.hit.provenance.superseded_by.is_none());
        let catalog = self.open(space).await?;
        catalog.remove(&superseded).await?;
        catalog.add(&current).await
    }

    /// Says what is left of it elsewhere.
    pub(super) async fn forget(
        &mut self,
        space: &Space,
        reader: &Reader,
        id: UnitId,
        at: Millis,
    ) -> Result<Option<String>> {
        let unit = self.find(reader, id).await?;
        // What a member that has left wrote is the team's.
        let may = self
            .team
            .listing
            .borrow()
            .member(&unit.source)
            .is_none_or(|source| source.in_charge().any(|over| *over == reader.name));
        if !may && unit.source != reader.name {
            let source = unit.source;
            let cause = format!(
                "only {source} and those in charge of it may forget memory {id}; supersede it, or mark it as wrong"
            );
            return Err(Cause::Forbidden.because(cause).into());
        }
        self.open(space).await?.has_remains = true;
        self.erase(&[id], at).await?;
        Ok(unit.provenance.origin_id.map(|origin_id| match unit.provenance.origin {
            Origin::Task => format!("Task {origin_id}, which it was made from, stays in the audit trail"),
            _ => format!("The status of {}, which it was made from, stays in its history", unit.source),
        }))
    }

    pub async fn sweep(&mut self) -> Result<()> {
        let now = bus::now();
        while let expired @ [_, ..] = &self.store.expired(&self.team.topics, now).await?[..] {
            self.erase(expired, now).await?;
        }
        if self.catalog.as_ref().is_some_and(|catalog| catalog.has_remains && catalog.units <= QUICKLY_REBUILT) {
            self.close().await?;
        }
        Ok(())
    }

    /// A closed index is mended when it is next opened.
    async fn erase(&mut self, ids: &[UnitId], at: Millis) -> Result<()> {
        self.searches.clear();
        if let Some(catalog) = &mut self.catalog {
            let units: Vec<StoredUnit> = self.store.stored_units(&self.team.topics, ids).await?;
            catalog.units = catalog.units.saturating_sub(units.len());
            catalog.remove(&units).await?;
        }
        self.store.erase(&self.team.topics, ids, at).await
    }
}
