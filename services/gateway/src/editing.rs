//! What an agent is told before a tool runs: that it must not, or who else works on the same files.

use protocol::{
    Millis,
    api::{Edits, Heard, OWN_WORDS},
    text::{phrase, span},
};
use team::{describe_claim, paths};

use crate::{auth::Session, error::ApiResult};

/// How long another's edit of a file counts as work under way.
const RECENT: Millis = 30 * 60 * 1000;
const MOST_FILES: usize = 256;
const WARNINGS_AT_ONCE: usize = 3;
const WARNINGS_KEPT: usize = 1000;

impl Session {
    pub fn before_tool(&self, Edits { files, repository }: &Edits) -> ApiResult<Heard> {
        let (team, now) = (&self.view.replica().team, bus::now());
        let (me, refuse) = (team.member(&self.member)?, |why: String| Heard {
            refusal: Some(format!("{OWN_WORDS} {why}")),
            ..Heard::default()
        });
        if let Err(paused) = team.check_unpaused(me) {
            return Ok(refuse(paused.message));
        }
        let files: Vec<_> = files.iter().take(MOST_FILES).filter_map(|file| paths::canonical(file).ok()).collect();
        if let Some((file, claim)) =
            files.iter().find_map(|file| Some((file, team.claim_against(&me.name, file, repository)?)))
        {
            let (file, claim) = (phrase(file, 200), describe_claim(claim, now));
            return Ok(refuse(format!(
                "{file} was not edited, since {claim}. Ask that member, or queue with `claim --wait`."
            )));
        }

        let (summaries, mut warnings) = (self.view.board.now(), Vec::new());
        let mut readers = self.view.attention.lock();
        let warned = &mut readers.entry(me.name.clone()).or_default().warned;
        for file in files.iter().filter(|file| !team.is_claimed(file, repository)) {
            for other in team.roster().members.iter().filter(|other| other.name != me.name) {
                let mut edits = summaries.of.get(&other.name).into_iter().flat_map(|summary| &summary.work.edits);
                let Some(edit) = edits.find(|edit| edit.file == *file && now - edit.at < RECENT) else { continue };
                if warnings.len() < WARNINGS_AT_ONCE && warned.insert((other.name.clone(), file.clone())) {
                    let who = if team.roster().may_see(me, other) { &other.name } else { "another member" };
                    let (file, ago) = (phrase(file, 200), span(now - edit.at));
                    warnings
                        .push(format!("[notice] {who} also edited {file}, {ago} ago, and nobody has claimed it.\n"));
                }
            }
        }
        if warned.len() > WARNINGS_KEPT {
            warned.clear();
        }
        let mut behind = team.behind(&me.name, &files, repository);
        behind.truncate(WARNINGS_AT_ONCE);
        Ok(Heard { text: warnings.concat(), behind, ..Heard::default() })
    }
}
