//! Who may read and register which subjects.

use axum::{extract::FromRequestParts, http::request::Parts};
use protocol::{Activity, Command, MemoryRequest, Record, SCHEMAS, Source};

use super::error::Error;
use crate::{
    Shared,
    auth::{Caller, Session, basic, hash, secret},
};

pub enum User {
    /// A service or the admin.
    Trusted,
    Member(Session),
}

impl FromRequestParts<Shared> for User {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, gateway: &Shared) -> Result<Self, Error> {
        let login = basic(&parts.headers);
        // Services need the registry before any team is loaded, so their login is a setting.
        if login.is_some() && login.as_deref().map(hash) == gateway.settings.bus.registry.login.as_deref().map(hash) {
            return Ok(Self::Trusted);
        }
        let token = secret(&parts.headers).ok_or_else(|| Error::new(40101, "log in with a token as the password"))?;
        Ok(match gateway.identify(&token, 0).await? {
            Caller::Admin => Self::Trusted,
            Caller::Member(session) => Self::Member(session),
        })
    }
}

impl User {
    /// A member sees Sideband's own records, and the subjects of the topics that it writes.
    pub fn sees(&self, subject: &str) -> bool {
        let Self::Member(session) = self else { return true };
        SCHEMAS.iter().any(|(name, _)| *name == subject)
            || subject.starts_with(&session.view.team.topics.written_by(&session.member))
    }

    /// The name and schema of the record with which a service reads what is written under `subject`, if this user is
    /// held to one. Fails if the user may not add to the subject at all.
    pub fn reader_behind(&self, subject: &str) -> Result<Option<(&'static str, &'static str)>, Error> {
        let Self::Member(session) = self else { return Ok(None) };
        session.check_may_write()?;
        let readers = [
            (Source::Outbox, Command::NAME, Command::SCHEMA),
            (Source::Activity, Activity::NAME, Activity::SCHEMA),
            (Source::Memory, MemoryRequest::NAME, MemoryRequest::SCHEMA),
        ];
        for (source, name, schema) in readers {
            let rest = subject.strip_prefix(&session.view.team.topics.source(&session.member, source));
            if rest.and_then(|rest| rest.strip_prefix('-')).is_some_and(|rest| rest == "value" || rest == name) {
                return Ok(Some((name, schema)));
            }
        }
        Err(Error::new(40301, "a member registers schemas only for the values of its own topics"))
    }
}
