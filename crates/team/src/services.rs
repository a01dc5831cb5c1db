//! The least that each service's Kafka user needs.
//!
//! The router keeps topics, users and ACLs in step, so it can do anything. The gateway speaks for every member and admin. The
//! other three can read no mail, and can neither send any nor give anyone access.

use protocol::{Name, Roster, Service, Source, Topics, directory_topic, services_group};

use crate::{
    Access::{self, All, Alter, Delete, Describe, Read, Write},
    Grant, Plan,
    Resource::{self, Cluster, Group, Topic, TopicPrefix},
    Retention, TopicPlan,
};

impl Plan {
    /// What there is once for all teams. The service users are named after `stem`.
    pub fn of_deployment(prefix: &Name, stem: Option<&Name>) -> Self {
        let directory = directory_topic(prefix);
        let mut plan = Self {
            topics: vec![TopicPlan { name: directory.clone(), retention: Retention::Journal }],
            ..Self::default()
        };
        let Some(stem) = stem else { return plan };
        for service in Service::ALL {
            plan.allow(service.user(stem), &[Read], [Topic(directory.clone()), Group(services_group(prefix))]);
        }
        plan.allow(Service::Gateway.user(stem), &[Write], [Topic(directory)]);
        plan.allow(Service::Router.user(stem), &[All], [TopicPrefix(format!("{prefix}."))]);
        plan.allow(Service::Router.user(stem), &[Alter], [Cluster]);
        plan
    }

    pub fn grant_services(&mut self, stem: &Name, roster: &Roster, topics: &Topics) {
        let [gateway, summarizer, encoder, indexer] =
            [Service::Gateway, Service::Summarizer, Service::Encoder, Service::Indexer]
                .map(|service| move || service.user(stem));
        let statuses = || {
            [
                TopicPrefix(topics.statuses()),
                Topic(topics.board()),
                Topic(topics.heartbeats()),
                Topic(topics.summaries()),
            ]
        };
        let complaints = || [topics.reports(), topics.dead_letters()].map(Topic);
        // An ACL matches only a name's start, and these topics differ from an outbox in their end.
        let members = || roster.members.iter().map(|member| &member.name);
        let sources = |source| members().map(move |member| Topic(topics.source(member, source)));

        self.allow(
            gateway(),
            &[Write],
            [TopicPrefix(topics.inputs()), Topic(topics.control()), Topic(topics.captured())],
        );
        self.allow(gateway(), &[Read], [topics.journal(), topics.gateway_answers(), topics.dead_letters()].map(Topic));
        self.allow(gateway(), &[Read], statuses());
        self.allow(gateway(), &[Describe], [Topic(topics.encoded())]);

        self.allow(summarizer(), &[Read, Write, Delete], sources(Source::Activity));
        self.allow(
            summarizer(),
            &[Write],
            statuses().into_iter().chain(complaints()).chain([Topic(topics.captured())]),
        );
        self.allow(summarizer(), &[Read], [Topic(topics.summaries())]);

        self.allow(encoder(), &[Read, Delete], sources(Source::Memory).chain([Topic(topics.captured())]));
        self.allow(encoder(), &[Write], complaints().into_iter().chain([Topic(topics.encoded())]));

        self.allow(indexer(), &[Read, Delete], [Topic(topics.encoded())]);
        let answers = members().map(|member| topics.memory_answers(member)).chain([topics.gateway_answers()]);
        self.allow(indexer(), &[Write], answers.map(Topic));
    }

    fn allow(&mut self, user: String, accesses: &[Access], resources: impl IntoIterator<Item = Resource>) {
        for resource in resources {
            self.grants.extend(accesses.iter().map(|access| Grant {
                user: user.clone(),
                access: *access,
                resource: resource.clone(),
            }));
        }
    }
}
