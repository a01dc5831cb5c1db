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

-- The source of truth for memory. Qdrant is an index of `embedding`, and is rebuilt from it.
create table memory_units (
    id bigint generated always as identity primary key,
    team text not null,
    digest bytea not null,
    source text not null,
    created_ms bigint not null,
    text text not null,
    question text,
    tags text[] not null,
    model text not null,
    embedding bytea not null,
    unique (team, digest)
);

create index on memory_units (team, id);
