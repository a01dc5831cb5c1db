//! What the admin token can do.

use std::time::Duration;

use protocol::api::{
    Accepted, Applied, Invite, InviteRequest, MemberRef, SignInRequest, TeamFile, Token, TokenRequest, WebhookAccess,
    WebhookRequest,
};

use crate::{Client, Result};

/// These wait for topics and ACLs, of which a large team has thousands.
pub(crate) const PATIENCE: Duration = Duration::from_secs(360);

impl Client {
    /// Creates or updates a team from a team file's text, and returns once it can be used.
    pub async fn apply_team(&self, yaml: &str) -> Result<Applied> {
        self.post("/v1/admin/teams", &TeamFile { yaml: yaml.into(), dry_run: false }, PATIENCE).await
    }

    /// Who [`Self::apply_team`] would add and retire.
    pub async fn preview_team(&self, yaml: &str) -> Result<Applied> {
        self.post("/v1/admin/teams", &TeamFile { yaml: yaml.into(), dry_run: true }, PATIENCE).await
    }

    pub async fn issue_token(&self, request: &TokenRequest) -> Result<Token> {
        self.post("/v1/admin/tokens", request, PATIENCE).await
    }

    /// Makes a link that [`Self::join`] can use once.
    pub async fn invite(&self, request: &InviteRequest) -> Result<Invite> {
        self.post("/v1/admin/invitations", request, PATIENCE).await
    }

    /// Makes a link that signs one browser in to the dashboard.
    pub async fn sign_in_link(&self, request: &SignInRequest) -> Result<Invite> {
        self.post("/v1/admin/sign-ins", request, PATIENCE).await
    }

    pub async fn webhook(&self, request: &WebhookRequest) -> Result<WebhookAccess> {
        self.post("/v1/admin/webhooks", request, PATIENCE).await
    }

    /// Ends all of a member's tokens and Kafka credentials.
    pub async fn revoke(&self, member: &MemberRef) -> Result<Accepted> {
        self.post("/v1/admin/revocations", member, PATIENCE).await
    }
}
