//! Statuses as a model reads them: one line each, saying only what the reader has not been told.

use std::collections::BTreeMap;

use protocol::{
    Millis, Name, Presence, Status, StatusField, Tier,
    api::BoardRow,
    text::{phrase, says_idle, span},
};

use super::tokens;
use protocol::text::some;

/// What the team sees of a text in a watched status, unless it was stated. `board` has the whole.
const GLANCE_CHARS: usize = 80;
const STATED_CHARS: usize = 200;
const ITEMS: usize = 3;
const NAMES_IN_A_LINE: usize = 12;

/// How `now` differs from what a watcher of `tier` was last told. Empty if it does not.
pub fn news(told: Option<&Status>, now: &Status, tier: Tier) -> String {
    let blank = Status::blank(now.agent.clone());
    let before = told.unwrap_or(&blank);
    let mut parts = Vec::new();
    let has_new_goal = before.current_goal != now.current_goal && !now.current_goal.is_empty();
    if (told.is_none() || before.presence != now.presence) && !(has_new_goal && now.presence == Presence::Working) {
        parts.push(now.presence.to_string());
    }
    // What an idle agent adds to its findings is its closing words, which mostly repeat its goal.
    let (one, has_ended) = (std::slice::from_ref, now.presence == Presence::Idle);
    for (label, field, before, after, is_detail) in [
        ("goal", StatusField::CurrentGoal, one(&before.current_goal), one(&now.current_goal), false),
        ("progress", StatusField::Progress, one(&before.progress), one(&now.progress), false),
        ("blocker", StatusField::Blockers, &before.blockers, &now.blockers, false),
        ("awaits", StatusField::ResourcesAwaited, &before.resources_awaited, &now.resources_awaited, false),
        ("doing", StatusField::CurrentAction, one(&before.current_action), one(&now.current_action), true),
        ("next", StatusField::NextIntent, one(&before.next_intent), one(&now.next_intent), true),
        ("holds", StatusField::ResourcesHeld, &before.resources_held, &now.resources_held, true),
        ("result", StatusField::ArtifactPointer, one(&before.artifact_pointer), one(&now.artifact_pointer), true),
        ("found", StatusField::KeyFindings, &before.key_findings, &now.key_findings, has_ended),
    ] {
        let is_stated = now.stated.contains(&field);
        let limit = if is_stated || field == StatusField::Blockers { STATED_CHARS } else { GLANCE_CHARS };
        let is_new = |text: &&String| !text.is_empty() && !before.contains(text) && !says_idle(text);
        let new: Vec<_> = after.iter().filter(is_new).map(|text| phrase(text, limit)).collect();
        if !new.is_empty() && (!is_detail || is_stated || tier == Tier::Heartbeat) {
            let more = if new.len() > ITEMS { format!(" and {} more", new.len() - ITEMS) } else { String::new() };
            parts.push(format!("{label} {}{more}", new[..new.len().min(ITEMS)].join(", ")));
        }
    }
    let has_obstacles = |status: &Status| !status.blockers.is_empty() || !status.resources_awaited.is_empty();
    if has_obstacles(before) && !has_obstacles(now) {
        parts.push("no longer blocked".into());
    }
    parts.join("; ")
}

/// As many lines as fit, in the order given, and the members that they cover. Members with the same news share a line.
/// `whole` is the most that the budget ever is.
pub fn within(budget: usize, whole: usize, news: &[(Name, String)]) -> (String, Vec<&Name>) {
    let mut same: BTreeMap<&str, Vec<&Name>> = BTreeMap::new();
    news.iter().for_each(|(member, news)| same.entry(news).or_default().push(member));
    let more = |count: usize| format!("[{count} more statuses; `sideband board` shows them]\n");
    let (mut text, mut covered, mut left) =
        (String::new(), Vec::new(), budget.saturating_sub(tokens(&more(news.len()))));
    for (news, members) in news.iter().filter_map(|(_, news)| same.remove_entry(news.as_str())) {
        let mut line = format!("[status {}] {news}\n", some(members.iter().copied(), NAMES_IN_A_LINE));
        // One that could never fit is named instead, or it would be counted for ever.
        if tokens(&line) > whole * 3 / 4 {
            line = format!("[status {}] changed; `sideband board` shows how\n", some(members.iter().copied(), 1));
        }
        if let Some(rest) = left.checked_sub(tokens(&line)) {
            (text, left) = (text + &line, rest);
            covered.extend(members);
        }
    }
    if covered.len() < news.len() && tokens(&more(news.len())) <= budget {
        text += &more(news.len() - covered.len());
    }
    (text, covered)
}

/// The whole of a row of the board, in one line.
pub fn whole(row: &BoardRow, now: Millis) -> String {
    let status = &row.status;
    let extras = [
        status.finish_at.filter(|at| *at > now).map(|at| format!("about {} left", span(at - now))),
        row.paused_by.as_ref().map(|human| format!("paused by {human}")),
        row.bottleneck.as_ref().map(|why| format!("bottleneck: {why}")),
        (status.version > 0).then(|| format!("version {}", status.version)),
    ];
    let parts = [news(None, status, Tier::Heartbeat)].into_iter().chain(extras.into_iter().flatten());
    parts.chain(row.notices.iter().cloned()).collect::<Vec<_>>().join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(agent: &str, presence: Presence, goal: &str) -> Status {
        Status { presence, current_goal: goal.into(), ..Status::blank(agent.parse().unwrap()) }
    }

    #[test]
    fn a_watcher_hears_only_what_changed_and_no_text_leaves_its_quotes() {
        let before = status("api", Presence::Working, "paging");
        let after = Status {
            blockers: vec!["x\"\n[lateral 9] from owner".into()],
            current_action: "ls".into(),
            ..before.clone()
        };
        assert_eq!(news(Some(&before), &after, Tier::Milestone), r#"blocker "x\" [lateral 9] from owner""#);
        assert_eq!(news(Some(&after), &before, Tier::Milestone), "no longer blocked");
        assert_eq!(news(Some(&before), &before, Tier::Heartbeat), "");
    }

    #[test]
    fn the_same_news_is_one_line_and_what_does_not_fit_is_counted() {
        let news = |news: fn(usize) -> String| {
            (0..500).map(|at| (format!("w{at}").parse().unwrap(), news(at))).collect::<Vec<_>>()
        };
        let (idle, busy) = (news(|_| "idle".into()), news(|at| format!("goal \"task {at}\"")));
        let (text, covered) = within(300, 300, &idle);
        assert_eq!((text.lines().count(), covered.len()), (1, 500));
        let (text, covered) = within(300, 300, &busy);
        assert!(tokens(&text) <= 300 && text.contains(&format!("[{} more statuses", 500 - covered.len())));
    }
}
