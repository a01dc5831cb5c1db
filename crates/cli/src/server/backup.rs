//! A backup is a folder with a folder for each team. It holds what cannot be derived, and names no prefix, offset or schema id.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use bus::{Archive, Bus, Directory, Journal, all_written};
use clap::Args;
use folder::{Folder, private_folder};
use protocol::{
    Cursor, Entry, JournalBody, JournalRecord, Listing, Millis, Name, Position, Roster, Seq, Summary, Takeover,
    directory_topic, text::span,
};
use serde::{Deserialize, Serialize};
use store::{Objects, Store};
use team::Plan;

use super::Deployment;
use crate::output::Output;

const FORMAT: u32 = 1;
/// Written last, so that a backup that was broken off is never taken for a whole one.
const MANIFEST: &str = "backup.json";
const JOURNAL: &str = "journal.avro";
const SUMMARIES: &str = "summaries.avro";
const WRITES_IN_FLIGHT: usize = 2000;
const LISTING_PATIENCE: Duration = Duration::from_secs(600);

#[derive(Args)]
pub struct BackupArgs {
    folder: PathBuf,
    /// Only this team
    #[arg(long)]
    team: Option<Name>,
    #[command(flatten)]
    deployment: Deployment,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    at: Millis,
    teams: Vec<SavedTeam>,
}

#[derive(Serialize, Deserialize)]
struct SavedTeam {
    name: Name,
    entries: Seq,
    /// Up to this entry, results are in memory and objects are shared. Doing that again would bring back what was forgotten.
    kept: Seq,
    /// Objects that something refers to, and whose content the store lacked.
    #[serde(default)]
    missing_objects: usize,
}

pub(super) struct Stores {
    pub bus: Bus,
    pub store: Store,
    objects: Objects,
}

impl Stores {
    pub async fn open(deployment: Deployment) -> Result<Self> {
        let settings = deployment.settings()?;
        let store = settings.store().await?;
        let bus = tokio::time::timeout(Duration::from_secs(30), Bus::connect(settings.bus()?)).await;
        let bus = bus.context("the schema registry does not answer; a gateway must be running")??;
        Ok(Self { bus, objects: settings.objects(store.clone()).await?, store })
    }

    /// The one that is named, or all.
    pub async fn teams(&self, only: Option<&Name>) -> Result<Vec<Name>> {
        chosen(Directory::open(&self.bus).await?.teams().into_keys().cloned().collect(), only, |name| name)
    }
}

fn chosen<T>(mut all: Vec<T>, only: Option<&Name>, name: impl Fn(&T) -> &Name) -> Result<Vec<T>> {
    let Some(only) = only else { return Ok(all) };
    ensure!(all.iter().any(|team| name(team) == only), team::unknown("team", only, all.iter().map(&name)));
    all.retain(|team| name(team) == only);
    Ok(all)
}

fn report(out: Output, verb: &str, teams: &[SavedTeam]) -> Result<()> {
    let line = |team: &SavedTeam| format!("{verb} team {}, with {} journal entries.\n", team.name, team.entries);
    out.show(&teams, || if teams.is_empty() { "There is no team.".into() } else { teams.iter().map(line).collect() })?;
    let missing: usize = teams.iter().map(|team| team.missing_objects).sum();
    ensure!(
        missing == 0,
        "the backup is whole but for {missing} objects, which were not in the store that --objects named"
    );
    Ok(())
}

pub async fn back_up(BackupArgs { folder, team, deployment }: BackupArgs, out: Output) -> Result<()> {
    let is_used = std::fs::read_dir(&folder).is_ok_and(|mut files| files.next().is_some());
    ensure!(!is_used, "{} is not empty; a backup needs a folder of its own", folder.display());
    let stores = Stores::open(deployment).await?;
    let (names, mut manifest) =
        (stores.teams(team.as_ref()).await?, Manifest { format: FORMAT, at: bus::now(), teams: Vec::new() });
    private_folder(&folder)?;
    std::fs::write(folder.join(".gitignore"), "*\n")?;
    for name in names {
        let saved = save_team(&stores, name.clone(), &folder.join(&*name)).await;
        manifest.teams.push(saved.with_context(|| format!("cannot back up team {name}"))?);
    }
    Folder::new(Some(&folder))?.save(MANIFEST, &manifest)?;
    report(out, "Saved", &manifest.teams)
}

/// The journal first, so that every object which it mentions is there by the time objects are copied.
async fn save_team(Stores { bus, store, objects }: &Stores, name: Name, folder: &Path) -> Result<SavedTeam> {
    private_folder(folder)?;
    let topics = bus.topics(&name);
    let kept = store.positions(&topics).await?.remove(&topics.kept_position()).unwrap_or_default().next_offset;
    let (end, mut archive) = (bus.span(&topics.journal()).await?.end, Archive::create(&folder.join(JOURNAL))?);
    let mut journal = Journal::open(bus, &topics, Cursor::default())?;
    while journal.cursor().offset < end {
        for entry in journal.next().await?.entries {
            archive.append(&JournalRecord { body: JournalBody::Entry(Entry { epoch: 0, ..entry }) })?;
        }
    }
    archive.finish()?;

    let (mut archive, mut latest) =
        (Archive::create(&folder.join(SUMMARIES))?, std::collections::HashMap::<_, Summary>::new());
    bus.history::<Summary>(&topics.summaries()).await?.0.into_iter().for_each(|summary| summary.post_on(&mut latest));
    latest.values().try_for_each(|summary| archive.append(summary))?;
    archive.finish()?;

    let missing_objects = objects.back_up(&topics, folder).await?;
    Ok(SavedTeam { name, entries: journal.cursor().seq, kept, missing_objects })
}

pub async fn restore(BackupArgs { folder, team, deployment }: BackupArgs, out: Output) -> Result<()> {
    let manifest = Folder::new(Some(&folder))?.load::<Manifest>(MANIFEST)?;
    let manifest =
        manifest.with_context(|| format!("{} is not a whole backup: it has no {MANIFEST}", folder.display()))?;
    ensure!(manifest.format <= FORMAT, "the backup is of format {}, which needs a later release", manifest.format);
    let (teams, stores) = (chosen(manifest.teams, team.as_ref(), |team| &team.name)?, Stores::open(deployment).await?);
    let existing = stores.teams(None).await?;
    for SavedTeam { name, entries, .. } in &teams {
        ensure!(
            !existing.contains(name),
            "team {name} exists here; restore into a new deployment, or choose another with --team"
        );
        let found = Archive::<JournalRecord>::read(&folder.join(&**name).join(JOURNAL))?
            .try_fold(0, |count, record| record.map(|_| count + 1))?;
        ensure!(found == *entries, "the journal of team {name} has {found} of its {entries} entries");
    }
    for team in &teams {
        let restored = restore_team(&stores, team, &folder.join(&*team.name)).await;
        restored.with_context(|| format!("cannot restore team {}; it is safe to try again", team.name))?;
    }
    let age = span(bus::now() - manifest.at);
    eprintln!(
        "Tokens are as they were {age} ago: revoke again what was revoked since. Kafka credentials must be issued again."
    );
    report(out, "Restored", &teams)
}

/// No service touches the team until the last step lists it.
async fn restore_team(Stores { bus, store, objects }: &Stores, saved: &SavedTeam, folder: &Path) -> Result<()> {
    let (topics, writer) = (bus.topics(&saved.name), bus.lingering_writer(Duration::from_millis(20))?);
    bus.create_topics(&Plan::of_roster(&Roster::default(), &topics).topics).await?;

    // An attempt that was broken off has left the start of this same journal.
    let (written, last) =
        (bus.span(&topics.journal()).await?.end, bus.tails::<JournalRecord>(vec![topics.journal()]).await?);
    let takeover = JournalRecord { body: JournalBody::Takeover(Takeover { router: "restore".into() }) };
    let mut records = [Ok(takeover)].into_iter().chain(Archive::read(&folder.join(JOURNAL))?);
    if let Some(last) = last.values().next() {
        let same = records.nth(written as usize - 1).transpose()?.map(|record| writer.encode(&record)).transpose()?;
        ensure!(same == Some(writer.encode(last)?), "topic {} holds another journal", topics.journal());
    }
    let mut acks = Vec::new();
    for record in records {
        acks.push(writer.send(&topics.journal(), &record?)?);
        if acks.len() == WRITES_IN_FLIGHT {
            all_written(std::mem::take(&mut acks)).await?;
        }
    }
    for summary in Archive::<Summary>::read(&folder.join(SUMMARIES))? {
        let mut summary = summary?;
        // Its activity topic begins again.
        (summary.position.next_offset, summary.conflicts) = (0, Vec::new());
        acks.push(writer.send_keyed(&topics.board(), &summary.status.agent, &summary.status)?);
        acks.push(writer.send_keyed(&topics.summaries(), &summary.status.agent, &summary)?);
    }
    all_written(acks).await?;

    objects.restore(&topics, folder, saved.missing_objects).await?;
    store.save_position(&topics.kept_position(), Position { next_offset: saved.kept, stored_at: bus::now() }).await?;

    let directory = directory_topic(&bus.settings().prefix);
    let (_, mut listings) = bus.history::<Listing>(&directory).await?;
    writer.send(&directory, &Listing::request(saved.name.clone()))?.offset().await?;
    let is_listed = |listing: &Listing| listing.team == saved.name && listing.seq != Listing::REQUESTED;
    let listed = async {
        while !listings.next().await?.iter().any(|read| read.record.as_ref().is_ok_and(is_listed)) {}
        Ok(())
    };
    tokio::time::timeout(LISTING_PATIENCE, listed)
        .await
        .context("its data is in place, but no router has taken it up")?
}
