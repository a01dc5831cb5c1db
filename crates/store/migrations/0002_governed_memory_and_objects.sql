-- Ids count within a team. A unit that has ended is superseded or, if `erased`, a tombstone with only its digest.
alter table memory_units
    alter id drop identity,
    drop constraint memory_units_pkey,
    drop constraint memory_units_team_digest_key,
    add primary key (team, id),
    add gist bytea,
    add input text,
    add payload text,
    add summary text,
    add topic text,
    add visible_to text[],
    add expires_ms bigint,
    add origin text not null default 'written',
    add origin_id bigint,
    add based_on text[] not null default '{}',
    add supersedes bigint[] not null default '{}',
    add superseded_by bigint,
    add helpful_to text[] not null default '{}',
    add wrong_to text[] not null default '{}',
    add ended_ms bigint,
    add erased boolean not null default false;

drop index memory_units_team_id_idx;
create index on memory_units (digest);
create index on memory_units (gist) where gist is not null;
create index on memory_units (model) where ended_ms is null;
create index on memory_units (expires_ms) where expires_ms is not null and not erased;
create index on memory_units using gin (tags) with (fastupdate = off);

-- The content is in the object store. `mentions` are the references in it.
create table objects (
    team text not null,
    reference text not null,
    bytes bigint not null,
    mentions text[] not null,
    -- Until then it lives without a hold. Null once it is known to have one for good.
    kept_until_ms bigint,
    primary key (reference, team)
);

create index on objects (kept_until_ms) where kept_until_ms is not null;

-- Who may read an object, since which journal entry, and because of what: a unit's id, 0 for the journal, or -1 for
-- having put it, which alone does not keep it alive.
create table object_holds (
    team text not null,
    reference text not null,
    reader text not null,
    holder bigint not null,
    since_seq bigint not null,
    primary key (reference, team, reader, holder),
    foreign key (reference, team) references objects on delete cascade
);

create index on object_holds (holder, team) where holder > 0;
