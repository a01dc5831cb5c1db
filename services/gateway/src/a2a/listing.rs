//! `ListTasks`: filters and pages, the latest change first.

use std::cmp::Reverse;

use protocol::{Millis, Seq};
use serde::{Deserialize, Serialize};

use super::{
    rpc::{Code, Result},
    task::{Standing, State, TaskJson},
};

const USUAL_PAGE: i64 = 50;
const LARGEST_PAGE: i64 = 100;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListTasks {
    context_id: String,
    status: State,
    page_size: Option<i64>,
    page_token: String,
    status_timestamp_after: Option<String>,
    include_artifacts: Option<bool>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    tasks: Vec<TaskJson>,
    next_page_token: String,
    page_size: usize,
    total_size: usize,
}

/// A page's token is that of its last task.
type Place = (Millis, Seq);

fn place(standing: &Standing) -> Place {
    (standing.updated_at(), standing.task.id)
}

impl ListTasks {
    pub fn page(&self, mut tasks: Vec<Standing>) -> Result<Page> {
        let (page_size, earliest, last_seen) = (self.page_size()?, self.earliest()?, self.last_seen()?);
        tasks.retain(|task| {
            (self.context_id.is_empty() || task.context() == self.context_id)
                && [State::Unspecified, task.state].contains(&self.status)
                && task.updated_at() >= earliest
        });
        tasks.sort_by_key(|task| Reverse(place(task)));
        let rest = &tasks[tasks.partition_point(|task| last_seen.is_some_and(|seen| place(task) >= seen))..];
        let (page, later) = rest.split_at(page_size.min(rest.len()));
        let next = page.last().filter(|_| !later.is_empty()).map(place);
        Ok(Page {
            tasks: page.iter().map(|task| task.json(self.include_artifacts == Some(true))).collect(),
            next_page_token: next.map(|(at, id)| format!("{at}-{id}")).unwrap_or_default(),
            page_size,
            total_size: tasks.len(),
        })
    }

    fn page_size(&self) -> Result<usize> {
        match self.page_size.unwrap_or(USUAL_PAGE) {
            size @ 1..=LARGEST_PAGE => Ok(size as usize),
            _ => Err(Code::InvalidParams.because(format!("pageSize is from 1 to {LARGEST_PAGE}"))),
        }
    }

    fn earliest(&self) -> Result<Millis> {
        let Some(typed) = &self.status_timestamp_after else { return Ok(Millis::MIN) };
        let invalid = |_| Code::InvalidParams.because("statusTimestampAfter is a time like 2027-01-04T10:00:00Z");
        Ok(typed.parse::<jiff::Timestamp>().map_err(invalid)?.as_millisecond())
    }

    fn last_seen(&self) -> Result<Option<Place>> {
        if self.page_token.is_empty() {
            return Ok(None);
        }
        let place = self.page_token.split_once('-').and_then(|(at, id)| at.parse().ok().zip(id.parse().ok()));
        place.map(Some).ok_or_else(|| Code::InvalidParams.because("pageToken is not one that ListTasks gave"))
    }
}
