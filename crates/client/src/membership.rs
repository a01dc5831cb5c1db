//! Joining and leaving a team, and adding workers to it.

use protocol::{
    Cause, Name,
    api::{Accepted, BEFORE_PIN, Invite, JoinRequest, SpawnRequest, Token},
};

use crate::{Client, Result, admin::PATIENCE, new_key};

impl Client {
    /// Spends an invitation, and gives the gateway's address and a token.
    pub async fn join(link: &str) -> Result<(String, Token)> {
        let not_a_link =
            || Cause::Invalid.because("that is not a whole invitation, which looks like http://host:7420/join#sbi_…");
        let (url, code) = link.trim().split_once(Invite::BEFORE_CODE).ok_or_else(not_a_link)?;
        let (code, url) = match code.split_once(Invite::BEFORE_PIN) {
            Some((code, pin)) => (code, [url, BEFORE_PIN, pin].concat()),
            None => (code, url.to_owned()),
        };
        let token = Self::new(&url, "")?.post("/v1/join", &JoinRequest { code: code.into() }, PATIENCE).await?;
        Ok((url, token))
    }

    /// Ends this client's own token.
    pub async fn leave(&self) -> Result<()> {
        self.post::<Accepted>("/v1/leave", &(), crate::http::PATIENCE).await.map(drop)
    }

    /// Adds an agent below me, and gives its token.
    pub async fn spawn(&self, name: Name, role: &str) -> Result<Token> {
        self.post("/v1/members", &SpawnRequest { name, role: role.into() }, PATIENCE).await
    }

    /// Removes a spawned agent below me.
    pub async fn retire(&self, name: &Name) -> Result<Accepted> {
        self.command(&format!("/v1/members/{name}/retire"), &new_key(), &()).await
    }
}
