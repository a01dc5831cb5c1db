-- An index of the audit trail. Disposable: it is made again from the journal.
create table trail (
    team text collate "C" not null,
    -- The entry's id, and in the low 16 bits the line's number within it.
    place bigint not null,
    at_ms bigint not null,
    event text not null,
    kind text,
    channel text,
    sender text,
    recipients text[] not null,
    -- In lowercase, for searching.
    words text not null,
    line text not null,
    primary key (team, place)
);
create index on trail (team, at_ms);

-- The lists in which a line appears: a member's panes, and channels.
create table trail_lists (
    team text collate "C" not null,
    list text collate "C" not null,
    place bigint not null,
    primary key (team, list, place)
);

-- When a member's work stood still. A later word on the same matter ends a stall.
create table stalls (
    team text collate "C" not null,
    matter text not null,
    member text not null,
    cause smallint not null,
    started_ms bigint not null,
    ended_ms bigint not null
);
create index on stalls (team, ended_ms);

-- What gateways have put in agents' contexts besides mail, in tokens. The journal does not have this.
create table token_use (
    team text not null,
    member text not null,
    awareness bigint not null,
    spared bigint not null,
    fetched bigint not null,
    primary key (team, member)
);
