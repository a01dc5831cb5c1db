//! Leases on paths and resources, with a queue in which nobody is overtaken.

use std::collections::{BTreeMap, HashSet, VecDeque};

use protocol::{
    Cause, Claim, ClaimRequest, Event, Handover, Member, Millis, Name, Release, Seq,
    api::Behind,
    text::{phrase, some, span},
};
use serde::{Deserialize, Serialize};

use crate::{
    Context, Team,
    decision::{Decision, Outcome, check_length, check_seconds},
    paths,
};

const MOST_PATHS: usize = 10_000;
const PATHS_EACH: usize = 1000;
const GLOBS_EACH: usize = 128;
const HANDOVERS: usize = 500;
const LAST_HOLDERS: usize = 3;
/// A block this near its end may be that of a call which has already returned.
const BLOCK_ENDING: Millis = 3000;
const LONGEST_TEXT: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claims {
    all: BTreeMap<Seq, Claim>,
    /// Newest first.
    handovers: VecDeque<Handover>,
}

impl Claims {
    pub fn get(&self, id: Seq) -> Option<&Claim> {
        self.all.get(&id)
    }

    pub fn set(&mut self, claim: &Claim) {
        if claim.paths.is_empty() {
            self.all.remove(&claim.id);
        } else {
            self.all.insert(claim.id, claim.clone());
        }
    }

    pub fn hand_over(&mut self, handover: &Handover) {
        self.handovers.retain(|old| {
            (&old.by, &old.paths, &old.repository) != (&handover.by, &handover.paths, &handover.repository)
        });
        self.handovers.push_front(handover.clone());
        self.handovers.truncate(HANDOVERS);
    }

    pub fn forget(&mut self, member: &Name) {
        self.all.retain(|_, claim| claim.holder != *member);
    }

    /// What keeps `claim` from being granted: what others hold, and then the one that is just ahead of it in the queue.
    pub fn obstacles<'a>(&'a self, claim: &'a Claim) -> impl Iterator<Item = &'a Claim> {
        let held = || self.all.values().filter(|other| other.since.is_some());
        let ahead = move || {
            let own: Vec<_> = held().filter(|own| own.holder == claim.holder).collect();
            let mut earlier =
                self.all.range(..claim.id).rev().map(|(_, other)| other).filter(|other| other.since.is_none());
            // One that waits for this very member must not hold it up in turn.
            earlier.find(|other| conflict(claim, other) && !own.iter().any(|own| conflict(own, other)))
        };
        held().filter(|other| conflict(claim, other)).chain(std::iter::once_with(ahead).flatten())
    }
}

fn is_same_place(path: &str, one: &str, other: &str) -> bool {
    one.is_empty() || other.is_empty() || one == other || paths::is_resource(path)
}

fn covers(paths: &[String], repository: &str, path: &str, in_repository: &str) -> bool {
    is_same_place(path, repository, in_repository) && paths.iter().any(|own| paths::overlap(own, path))
}

fn conflict(one: &Claim, other: &Claim) -> bool {
    let clashes = |(a, b)| is_same_place(a, &one.repository, &other.repository) && paths::clash(a, b);
    one.holder != other.holder
        && !(one.shared && other.shared)
        && paths::alike_at_the_start(&one.paths, &other.paths).any(clashes)
}

fn listed(paths: &[String]) -> String {
    some(paths.iter().map(|path| phrase(path, 120)), 5)
}

/// Who holds what, why and until when, on one line.
pub fn describe_claim(claim: &Claim, now: Millis) -> String {
    let verb = match (claim.since, claim.shared) {
        (None, _) => "is queued for",
        (_, true) => "shares",
        (_, false) => "holds",
    };
    let time = claim.until().map(|until| format!(" for another {}", span(until - now))).unwrap_or_default();
    let why = if claim.reason.is_empty() { String::new() } else { format!(": {}", phrase(&claim.reason, 200)) };
    format!("{} {verb} {}{time} (claim {}){why}", claim.holder, listed(&claim.paths), claim.id)
}

impl Team {
    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.claims.all.values()
    }

    /// Another's claim that keeps `editor` from a file. One who shares a claim may edit.
    pub fn claim_against(&self, editor: &Name, file: &str, repository: &str) -> Option<&Claim> {
        let held = || {
            self.claims()
                .filter(|claim| claim.since.is_some() && covers(&claim.paths, &claim.repository, file, repository))
        };
        held().next().filter(|_| !held().any(|claim| claim.holder == *editor))
    }

    pub fn is_claimed(&self, file: &str, repository: &str) -> bool {
        self.claim_against(&Name::system(), file, repository).is_some()
    }

    /// For each path, warnings about the work of its last holders other than `editor`.
    pub fn behind(&self, editor: &Name, paths: &[String], repository: &str) -> Vec<Behind> {
        // More than the very last, whose own clone may have been behind.
        let handovers = &self.claims.handovers;
        let last = |path| {
            handovers
                .iter()
                .filter(move |last| covers(&last.paths, &last.repository, path, repository))
                .take(LAST_HOLDERS)
        };
        let warn = |Handover { by, paths, branch, commit, .. }: &Handover| {
            let (paths, branch) = (
                listed(paths),
                if branch.is_empty() { String::new() } else { format!(" on branch {}", phrase(branch, 120)) },
            );
            let text =
                format!("This clone is behind: it lacks commit {commit}{branch}, at which {by} released {paths}.");
            Behind { commit: commit.clone(), text }
        };
        let mut warnings: Vec<_> =
            paths.iter().map(String::as_str).flat_map(last).filter(|last| last.by != *editor).map(warn).collect();
        let mut commits = HashSet::new();
        warnings.retain(|warning| commits.insert(warning.commit.clone()));
        warnings
    }

    pub(crate) fn lapsed_claims(&self, context: &Context) -> Vec<Seq> {
        let has_lapsed = |claim: &&Claim| match claim.until() {
            Some(until) => until <= context.now,
            None => self.died_at(&claim.holder, context).is_some(),
        };
        self.claims().filter(has_lapsed).map(|claim| claim.id).collect()
    }

    pub(crate) fn queued_claims(&self) -> Vec<Seq> {
        self.claims().filter(|claim| claim.since.is_none()).map(|claim| claim.id).collect()
    }
}

impl Decision<'_> {
    pub(crate) fn claim(&mut self, member: &Member, request: ClaimRequest) -> Outcome {
        let (team, ClaimRequest { paths, repository, shared, seconds, reason, queue }) = (self.team, request);
        team.check_unpaused(member)?;
        check_seconds(seconds)?;
        check_length("a reason", &reason, LONGEST_TEXT)?;
        check_length("a repository's name", &repository, LONGEST_TEXT)?;
        let (holder, paths) = (member.name.clone(), paths::normalize(&paths)?);
        if paths.is_empty() {
            return Err(Cause::Invalid.because("there is nothing to claim"));
        }
        if team.claims().map(|claim| claim.paths.len()).sum::<usize>() + paths.len() > MOST_PATHS {
            return Err(Cause::TooLarge
                .because(format!("a team holds at most {MOST_PATHS} claimed paths; claim folders instead")));
        }
        let own = team.claims().filter(|claim| claim.holder == holder).flat_map(|claim| &claim.paths);
        let own: Vec<_> = own.chain(&paths).collect();
        if own.len() > PATHS_EACH
            || own.iter().filter(|path| !paths::is_literal(path.trim_end_matches("/**"))).count() > GLOBS_EACH
        {
            return Err(Cause::TooLarge
                .because(format!("a member claims at most {PATHS_EACH} paths, {GLOBS_EACH} of them globs")));
        }
        // Claiming again with no time renews the time that it had.
        let renewed =
            team.claims().filter(|old| old.holder == holder && old.paths.iter().any(|path| paths.contains(path)));
        let seconds = seconds.or_else(|| renewed.filter_map(|old| old.seconds).max());
        let claim = Claim { id: self.seq, holder, paths, repository, shared, reason, seconds, since: None };
        let Some(obstacle) = team.claims.obstacles(&claim).next().map(|other| describe_claim(other, self.now)) else {
            self.hold(claim);
            return Ok(());
        };
        if !queue {
            return Err(Cause::Conflict.because(format!("{obstacle}; ask that member, or queue with --wait")));
        }
        self.notice = Some(format!("Queued, since {obstacle}"));
        // Asking again keeps its place.
        let mut queued = team.claims().filter(|old| old.since.is_none());
        self.subject = queued.find(|old| (&old.holder, &old.paths) == (&claim.holder, &claim.paths)).map(|old| old.id);
        self.events.push(Event::Claimed(Claim { id: self.subject.unwrap_or(claim.id), ..claim }));
        Ok(())
    }

    /// Grants a claim, in place of what its holder had of the same paths.
    fn hold(&mut self, claim: Claim) {
        let is_own =
            |old: &&Claim| old.holder == claim.holder && old.repository == claim.repository && old.id != claim.id;
        for old in self.team.claims().filter(is_own) {
            self.drop_paths(old, |path| claim.paths.contains(path));
        }
        self.events.push(Event::Claimed(Claim { since: Some(self.now), ..claim }));
    }

    fn drop_paths(&mut self, claim: &Claim, chosen: impl Fn(&String) -> bool) -> Vec<String> {
        let (dropped, paths): (Vec<_>, _) = claim.paths.iter().cloned().partition(chosen);
        self.events.extend((!dropped.is_empty()).then(|| Event::Claimed(Claim { paths, ..claim.clone() })));
        dropped
    }

    pub(crate) fn release(&mut self, member: &Member, release: Release) -> Outcome {
        let (team, Release { released, claim: only, repository, holder, branch, commit }) = (self.team, release);
        let holder = &holder.map_or(Ok(member), |typed| team.member(&typed))?.name;
        if !team.is_in_charge(member, holder) {
            return Err(Cause::Forbidden
                .because(format!("only {holder}, and those who supervise or own it, can release its claims")));
        }
        check_length("a branch", &branch, LONGEST_TEXT)?;
        let is_hash = (7..=64).contains(&commit.len()) && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !commit.is_empty() && !is_hash {
            return Err(Cause::Invalid.because("a commit is named by 7 to 64 hexadecimal digits"));
        }
        let (around, mut all) = (paths::normalize(&released)?, Vec::new());
        for claim in team.claims().filter(|claim| claim.holder == *holder && only.is_none_or(|id| id == claim.id)) {
            let is_here = |path: &String| is_same_place(path, &claim.repository, &repository);
            let is_chosen = |path: &String| {
                around.is_empty() || (is_here(path) && around.iter().any(|around| paths::is_within(path, around)))
            };
            let dropped = self.drop_paths(claim, is_chosen);
            let files: Vec<_> =
                dropped.iter().filter(|path| !paths::is_resource(path) && is_here(path)).cloned().collect();
            if claim.since.is_some() && *holder == member.name && !commit.is_empty() && !files.is_empty() {
                let (by, repository, branch, commit) =
                    (holder.clone(), claim.repository.clone(), branch.clone(), commit.clone());
                self.events.push(Event::HandedOver(Handover { by, paths: files, repository, branch, commit }));
            }
            self.cause = if dropped.is_empty() { self.cause } else { Some(claim.id) };
            all.extend(dropped);
        }
        if all.is_empty() && !around.is_empty() {
            let own: Vec<_> =
                team.claims().filter(|claim| claim.holder == *holder).flat_map(|claim| claim.paths.clone()).collect();
            let instead = if own.is_empty() { "nothing".into() } else { format!("only {}", listed(&own)) };
            return Err(Cause::NotFound
                .because(format!("{holder} has not claimed {}; it has claimed {instead}", listed(&around))));
        }
        self.notice = Some(format!("Released {}", if all.is_empty() { "nothing".into() } else { listed(&all) }));
        if *holder != member.name && !all.is_empty() {
            self.inform(vec![holder.clone()], format!("{} has released your claim on {}.", member.name, listed(&all)));
        }
        Ok(())
    }

    pub(crate) fn lapse(&mut self, id: Seq) {
        let Some(claim) = self.team.claims.get(id) else { return };
        let why = if claim.until().is_some() { "expired" } else { "ended, since you were offline" };
        let paths = listed(&self.drop_paths(claim, |_| true));
        self.cause = Some(id);
        self.inform(
            vec![claim.holder.clone()],
            format!("Your claim {id} on {paths} has {why}. Claim it again before you edit."),
        );
    }

    pub(crate) fn grant_if_free(&mut self, id: Seq) {
        let claims = &self.team.claims;
        let Some(claim) = claims.get(id).filter(|claim| claims.obstacles(claim).next().is_none()) else { return };
        self.cause = Some(id);
        self.hold(claim.clone());
        // One that blocks on it learns so from its own call.
        if !self.team.blocks_on(&claim.holder, id, self.now + BLOCK_ENDING) {
            self.inform(vec![claim.holder.clone()], format!("You now hold {} (claim {id}).", listed(&claim.paths)));
        }
    }
}
