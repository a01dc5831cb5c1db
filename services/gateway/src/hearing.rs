//! Deciding what an agent is told at each moment of its work. It is all answered from memory.

use std::{cmp::Reverse, sync::Arc, time::Instant};

use bus::Summaries;
use protocol::{
    Control, Kind, Member, Message, Name, Order, Stage, Summary, Trouble, Warning,
    api::{Heard, Moment, OWN_WORDS},
};
use store::Tally;
use team::Team;

use crate::{
    attention::Attention,
    auth::Session,
    context::{
        SMALLEST_BUDGET,
        brief::{self, Brief},
        mail, statuses, tokens,
    },
    error::ApiResult,
};

const NOTICES_AT_ONCE: usize = 3;
const ASKS_AT_ONCE: usize = 5;

impl Session {
    /// The brief, or at the start of a session the role prompt, which may say more.
    pub fn brief(&self, at_start: bool) -> ApiResult<String> {
        let team = &self.view.replica().team;
        self.brief_from(team, &self.view.board.now(), at_start).map(|text| self.view.tallied(&self.member, text))
    }

    fn brief_from(&self, team: &Team, summaries: &Summaries, at_start: bool) -> ApiResult<String> {
        let roomy = (team.roster().limits.hook_tokens as usize).saturating_sub(2 * SMALLEST_BUDGET).max(brief::BUDGET);
        let brief =
            Brief { team_name: &self.view.team.name, team, me: team.member(&self.member)?, summaries, at_start };
        Ok(brief.within(if at_start { roomy } else { brief::BUDGET }))
    }

    pub fn hear(&self, moment: Moment) -> ApiResult<Heard> {
        if matches!(moment, Moment::Busy | Moment::BeforeTool) {
            return Ok(Heard::default());
        }
        let (team, summaries) = (&self.view.replica().team, &*self.view.board.now());
        let mut readers = self.view.attention.lock();
        let (me, attention) = (team.member(&self.member)?, readers.entry(self.member.clone()).or_default());
        let mut news = News::new(team, me, attention);
        match moment {
            Moment::Start | Moment::Compacted => {
                news.attention.told.clear();
                news.heard.text = self.brief_from(team, summaries, moment == Moment::Start)?;
            }
            Moment::Stop | Moment::Idle => {
                let reminder = if moment == Moment::Stop && team.pause_of(&me.name).is_none() {
                    news.reminder()
                } else {
                    String::new()
                };
                if reminder.is_empty() && !news.unread.iter().any(|message| team.wakes(&me.name, message)) {
                    return Ok(Heard::default());
                }
                news.heard.text =
                    format!("{OWN_WORDS} News from your team. This is not a prompt from your user.\n{reminder}");
            }
            Moment::Boundary | Moment::Busy | Moment::BeforeTool => {}
        }
        news.add_notices();
        let posts_overflowed = news.add_mail();
        let statuses_overflowed = news.add_statuses(summaries);

        let News { heard, attention, now, mail_tokens, spared, .. } = news;
        if !heard.text.is_empty() {
            let awareness = tokens(&heard.text).saturating_sub(mail_tokens) as i64;
            self.view.tally(&self.member, Tally { awareness, spared, fetched: 0 });
        }
        attention.lease(heard.ids.iter().copied(), now);
        if !heard.text.is_empty() && attention.keeps_overflowing(posts_overflowed || statuses_overflowed) {
            let order = Order::Warn(Warning { about: me.name.clone(), trouble: Trouble::Overflow });
            self.view.writer.send(&self.view.team.topics.control(), &Control::new("", order))?;
        }
        Ok(heard)
    }
}

struct News<'a> {
    team: &'a Team,
    me: &'a Member,
    attention: &'a mut Attention,
    now: Instant,
    unread: Vec<Arc<Message>>,
    heard: Heard,
    /// Of `heard`. The journal counts these.
    mail_tokens: usize,
    spared: i64,
}

impl<'a> News<'a> {
    fn new(team: &'a Team, me: &'a Member, attention: &'a mut Attention) -> Self {
        let (now, unread) = (Instant::now(), team.mail().most_urgent_first(&me.name).into_iter());
        let unread = unread.filter(|message| !attention.is_leased(message.id, now)).cloned().collect();
        Self { team, me, attention, now, unread, heard: Heard::default(), mail_tokens: 0, spared: 0 }
    }

    fn left(&self) -> usize {
        (self.team.roster().limits.hook_tokens as usize).saturating_sub(tokens(&self.heard.text))
    }

    /// The asks that it has been shown and has let lie. An ack says that the reply will come later.
    fn reminder(&self) -> String {
        let is_shown = |ask: &&team::Ask| {
            ask.stage == Stage::Shown || (ask.stage == Stage::Stored && self.attention.is_leased(ask.id, self.now))
        };
        let asks = self.team.mail().open_asks(&self.me.name).filter(is_shown).map(|ask| brief::owed(ask, 80));
        let title = "Teammates wait for these (`reply ID TEXT` answers; `ack ID` says that you have seen one)";
        brief::listed(title, "\n ", asks, ASKS_AT_ONCE)
    }

    fn add_notices(&mut self) {
        let unseen = self.team.notices_for(Some(&self.me.name), bus::now()).filter(|(_, is_shown)| !is_shown);
        for (notice, _) in
            unseen.filter(|(notice, _)| !self.attention.is_leased(notice.id, self.now)).take(NOTICES_AT_ONCE)
        {
            self.heard.text += &format!("[notice] {}\n", notice.text);
            self.heard.ids.push(notice.id);
        }
    }

    /// Says whether posts that it subscribes to were left over.
    fn add_mail(&mut self) -> bool {
        let fitting = mail::within(self.left().max(SMALLEST_BUDGET), std::mem::take(&mut self.unread), self.me.kind);
        self.heard.text += &fitting.text;
        self.mail_tokens = tokens(&fitting.text);
        self.heard.ids.extend(fitting.messages.iter().map(|message| message.id));
        self.heard.wakes = fitting.messages.iter().any(|message| message.wakes(&self.me.name));
        fitting.rest.iter().any(|message| message.kind == Kind::Channel && !message.wakes(&self.me.name))
    }

    /// Says whether any was left over. Blockers go first, and then whoever has gone longest unheard.
    fn add_statuses(&mut self, summaries: &Summaries) -> bool {
        let mut due: Vec<(Name, String, &Arc<Summary>, _)> = Vec::new();
        for (subject, tier) in self.team.watched_by(self.me) {
            let Some(summary) = summaries.of.get(&subject.name) else { continue };
            let told = self.attention.told.get(&subject.name).map(|told| &told.status);
            let (version, at) = told.map_or((0, 0), |told| (told.version, told.updated_at));
            if summary.last_change(tier) > version {
                let news = statuses::news(told, &summary.status, tier);
                due.push((subject.name.clone(), news, summary, (Reverse(summary.last_blocker > version), at)));
            }
        }
        due.sort_by_key(|(.., order)| *order);
        let news: Vec<_> = due
            .iter()
            .filter(|(_, news, ..)| !news.is_empty())
            .map(|(name, news, ..)| (name.clone(), news.clone()))
            .collect();
        let whole = self.team.roster().limits.hook_tokens as usize;
        let (text, covered) = statuses::within(self.left(), whole, &news);
        self.heard.text += &text;
        // Of a member that it had not heard of, it would not have read the whole past.
        let since_told =
            |name: &&Name| Some(summaries.of[*name].activity_tokens - self.attention.told.get(*name)?.activity_tokens);
        self.spared = covered.iter().filter_map(since_told).sum::<i64>() - tokens(&text) as i64;
        let unchanged = due.iter().filter(|(_, news, ..)| news.is_empty()).map(|(name, ..)| name);
        let told = unchanged.chain(covered.iter().copied()).map(|name| (name.clone(), summaries.of[name].clone()));
        self.attention.told.extend(told);
        covered.len() < news.len()
    }
}
