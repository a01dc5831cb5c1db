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
