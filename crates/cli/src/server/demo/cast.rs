//! The example team, and its members as clients.

use anyhow::Result;
use client::Client;
use protocol::{
    Draft, Name, Seq, StatusUpdate,
    api::{Inbox, InboxQuery, TokenRequest},
};

use crate::{connect::Dir, server::Settings};

pub struct Stage {
    pub url: String,
    pub admin: Client,
    pub team: Name,
}

pub struct Actor {
    pub name: Name,
    pub token: String,
    pub client: Client,
}

impl Stage {
    pub async fn set(dir: &Dir) -> Result<Self> {
        let (url, admin) = (Settings::of_stack(&dir.folder()?)?.gateway_url().to_owned(), dir.admin()?);
        let team = admin.apply_team(include_str!("../../../../../examples/demo.yaml")).await?.team;
        Ok(Self { url, admin, team })
    }

    pub async fn cast(&self, name: &str) -> Result<Actor> {
        let request = TokenRequest {
            member: name.parse()?,
            team: Some(self.team.clone()),
            read_only: false,
            kafka: false,
            rotate: false,
        };
        let token = self.admin.issue_token(&request).await?.token;
        Ok(Actor { name: request.member, client: Client::new(&self.url, &token)?, token })
    }
}

impl Actor {
    pub async fn send(&self, draft: Draft) -> Result<Seq> {
        Ok(self.client.send(&draft).await?)
    }

    pub async fn read_mail(&self) -> Result<Inbox> {
        let inbox = self.client.take(&InboxQuery { budget: Some(2000), ..InboxQuery::default() }).await?;
        self.client.mark_shown(&inbox.messages.iter().map(|message| message.id).collect::<Vec<_>>()).await?;
        Ok(inbox)
    }

    pub async fn state(&self, goal: &str, progress: &str) -> Result<()> {
        let update = StatusUpdate {
            current_goal: Some(goal.into()),
            progress: Some(progress.into()),
            ..StatusUpdate::default()
        };
        Ok(self.client.set_status(update).await.map(drop)?)
    }
}
