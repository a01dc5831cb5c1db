-- The schema registry. Every record in Kafka names a row of `schemas`, so back these up with Kafka's data.
create table schemas (
    id integer generated always as identity primary key,
    guid uuid not null unique,
    definition text not null
);

create table subject_versions (
    subject text not null,
    version integer not null,
    schema_id integer not null references schemas,
    primary key (subject, version),
    unique (subject, schema_id)
);

-- Disposable: a team's state can always be replayed from its journal.
create table snapshots (
    team text primary key,
    format integer not null,
    state bytea not null
);

-- How far each of the encoder's and the indexer's input topics has been handled.
create table positions (
    topic text primary key,
    next_offset bigint not null,
    stored_at bigint not null
);

-- The source of truth for memory, from which Qdrant is rebuilt. Ids count within a team.
create table memory_units (
    team text not null,
    id bigint not null,
    -- Of what makes another unit its duplicate; and of its question, as repeats have it.
    digest bytea not null,
    gist bytea,
    text text not null,
    question text,
    input text,
    payload text,
    summary text,
    topic text,
    tags text[] not null,
    visible_to text[],
    source text not null,
    origin text not null,
    origin_id bigint,
    based_on text[] not null,
    supersedes bigint[] not null,
    created_ms bigint not null,
    affirmed_ms bigint not null,
    expires_ms bigint,
    helpful_to text[] not null default '{}',
    wrong_to text[] not null default '{}',
    -- Empty while it waits to be encoded.
    model text not null,
    embedding bytea not null,
    -- A unit that has ended is superseded or, if erased, a tombstone.
    ended_ms bigint,
    superseded_by bigint,
    erased boolean not null default false,
    primary key (team, id)
);

create index on memory_units (digest);
create index on memory_units (gist) where gist is not null;
create index on memory_units (model) where ended_ms is null;
create index on memory_units (expires_ms) where expires_ms is not null and not erased;
create index on memory_units using gin (tags) with (fastupdate = off);
